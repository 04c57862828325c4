"""Limits that stop a damaged or hostile file early. Environment variables raise them."""

import os

from graphtide._core.errors import InputError

_DEFAULTS = {
    "LINE_BYTES": 16 << 20,
    "DIMENSIONS": 65_536,
    # Nodes that a file declares by a number alone, beyond those that its edges could touch.
    "NODES": 2_000_000,
    "UNPACKED_BYTES": 64 << 30,
    # Unpacked bytes per packed byte, checked beyond `FREE_BYTES`.
    "EXPANSION": 200,
}
FREE_BYTES = 64 << 20


def limit(name: str) -> int:
    text = os.environ.get(f"GRAPHTIDE_MAX_{name}")
    if text is None:
        return _DEFAULTS[name]
    try:
        return int(float(text))
    except (ValueError, OverflowError):
        raise InputError(f"GRAPHTIDE_MAX_{name} is {text!r}; it must be a number.") from None


def check(name: str, value: int, where: str, what: str) -> None:
    """Raise if ``value``, described by ``what``, is over the limit."""
    if value > (most := limit(name)):
        raise InputError(
            f"{where}: {what} is over the limit of {most:,}. If the file is sound, raise the "
            f"limit with the environment variable GRAPHTIDE_MAX_{name}."
        )


def check_unpacked(unpacked: int, packed: int, where: str) -> None:
    """Raise if compressed data unpacks to too much, in all or for its size."""
    check("UNPACKED_BYTES", unpacked, where, "the unpacked size in bytes")
    if unpacked > FREE_BYTES:
        check(
            "EXPANSION",
            unpacked // max(packed, 1),
            where,
            "the expansion in memory",
        )


def check_declared(nodes: int, edges: int, where: str) -> None:
    """Raise if a file declares far more nodes than it has edges for: each takes memory."""
    check("NODES", nodes - 2 * edges, where, "the declared number of nodes without edges")
