"""Which history a version belongs to.

Versions repeat: a rebuilt store starts at 0 again, and a restored backup counts through the
versions that it lost. So each writer draws a random stamp, and a store remembers the version from
which each stamp was in use. A version and its stamp name one state of one store.
"""

import secrets

import numpy as np

from graphtide._core.arrays import Records

STRETCH = np.dtype([("version", "<i8"), ("stamp", "<i8")])
NO_HISTORY = np.zeros(0, STRETCH)


def new_stamp() -> int:
    return secrets.randbits(63)


def extended(history: Records, version: int, stamp: int) -> Records:
    """Return the history with one more version, the latest."""
    if len(history) and history["stamp"][-1] == stamp:
        return history
    return np.concatenate([history, np.array([(version, stamp)], STRETCH)])


def stamp_at(history: Records, version: int) -> int | None:
    """Return the stamp of a version that the store has reached, if its history goes back so far.

    >>> history = extended(extended(NO_HISTORY, 2, 70), 5, 80)
    >>> [stamp_at(history, version) for version in (1, 2, 4, 5)]
    [None, 70, 70, 80]
    """
    count = int(np.searchsorted(history["version"], version, side="right"))
    return int(history["stamp"][count - 1]) if count else None
