"""Answers from a state: vectors by id or by likeness, what changed, and a summary."""
