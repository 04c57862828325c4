"""Backtests: what inferred vectors lose against embedding again."""
