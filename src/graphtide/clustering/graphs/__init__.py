"""The graphs on which mass moves: among points, and given ones."""
