"""Carrying clusters over to new items and later fits."""
