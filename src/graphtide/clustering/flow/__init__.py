"""Following the flow through time."""
