"""The story that `graphtide demo` tells."""
