"""The error that bad input raises, and the logger that carries notes about input."""

import logging
from collections.abc import Sequence

logger = logging.getLogger("graphtide")


def wants_notes() -> bool:
    """Return whether notes are logged. A shortcut that gives none must then stand back."""
    return logger.isEnabledFor(logging.INFO)


class InputError(ValueError):
    """A file, table or argument cannot be used. The message names the cause and the remedy."""


class DamagedError(InputError):
    """A model folder is not as it was written."""

    def __str__(self) -> str:
        folder, cause = self.args
        return (
            f"{folder} is damaged: {cause}. Restore it from a backup, or delete it and fit again."
        )


class LostChangesError(DamagedError):
    """A store's changes are damaged, and what came before them may be sound."""

    def __str__(self) -> str:
        folder, cause = self.args
        return (
            f"{folder} is damaged: {cause}. Restore it from a backup, or keep what is left with "
            "`graphtide salvage` (gt.salvage)."
        )


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return a count with its noun, for messages.

    >>> counted(1, "edge"), counted(1200, "edge")
    ('1 edge', '1,200 edges')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def shown(value: object) -> str:
    """Quote a value for a message, shortened if it is long."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:50]}...{text[-1]}"


def listed(items: Sequence[str], most: int = 8) -> str:
    """Join items for a message, leaving out the middle of a long list."""
    if len(items) > most:
        items = [*items[: most - 2], "...", items[-1]]
    return ", ".join(items)
