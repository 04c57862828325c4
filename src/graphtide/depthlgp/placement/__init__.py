"""From a batch of edges to its newcomers' vectors."""
