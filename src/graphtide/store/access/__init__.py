"""An open folder: following its changes, locking it, and committing to it."""
