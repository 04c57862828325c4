"""How `fit` trains the ranker."""
