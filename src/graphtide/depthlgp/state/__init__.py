"""A fitted model in memory: a snapshot, and the changes that lie over it."""
