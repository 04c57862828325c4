"""The `graphtide` command. Modules here import numerical libraries only inside commands."""

from graphtide.cli.app import main

__all__ = ["main"]
