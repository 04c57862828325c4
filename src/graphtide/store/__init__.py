"""A saved model that remembers newcomers."""
