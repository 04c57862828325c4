"""Graphs and embeddings, and conversion to them from paths and other libraries' objects."""
