"""Files of vectors that are not tables."""
