"""Vectors for a whole graph, from its edges."""
