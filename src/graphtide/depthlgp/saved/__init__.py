"""A model in a folder: the names that its parts have there, and reading and writing them."""
