"""Vectors for newcomers, in the space of an existing embedding."""
