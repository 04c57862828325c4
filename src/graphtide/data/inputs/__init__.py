"""Edges, vectors and features from paths and from other libraries' objects."""
