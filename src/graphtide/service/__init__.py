"""The HTTP service behind `graphtide serve`."""
