"""Graph files and adjacency matrices."""
