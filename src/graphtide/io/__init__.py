"""Files to and from plain arrays."""
