"""The usual names of the columns of an edge table."""

import re
from collections.abc import Sequence
from functools import lru_cache

from graphtide.io.cells.numbers import holds_fractions
from graphtide.io.table import Table, plain, words


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Earlier names win when a table has several.
SOURCES = _names("source src from sender origin citing follower parent head start u")
TARGETS = _names(
    "target tgt trg dst dest destination to receiver recipient cited followee followed child "
    "tail end v"
)
# These belong together, even beside a column "source" that says where an edge was found.
_PAIRS = _names(
    "source-target src-dst src-dest src-tgt src-trg from-to origin-destination origin-dest "
    "sender-receiver sender-recipient citing-cited follower-followee follower-followed "
    "parent-child head-tail subject-object"
)
ACTORS = _names("user uid customer client member reviewer buyer visitor author actor student")
THINGS = _names(
    "item iid product movie film book song track artist video article paper business sku asin "
    "isbn game course tag post page group"
)
PEERS = _names("friend friends contact neighbor neighbors neighbour neighbours other")
ONE_KIND = {*SOURCES, *TARGETS, *PEERS}  # Names that do not tell two kinds of node apart.
_FILLERS = _names("id ids nid node nodes vertex name key idx index no")
WEIGHTS = _names("weight weights wt w edgeweight gewicht poids peso")
AMOUNTS = _names("value count rating score strength amount frequency freq similarity n")
TIMES = _names(
    "time timestamp ts t date datetime unixtime epoch createdat created eventtime year datum"
)
RELATIONS = _names(
    "relation relationship rel predicate type edgetype reltype relationtype kind sign"
)
ROW_NUMBERS = ("", "unnamed0", "id", "index", "edgeid", "row", "rowid", "no", "indexlevel0")
NO_ENDS = (WEIGHTS + TIMES, AMOUNTS, ROW_NUMBERS, RELATIONS)  # The least likely first.
NEO4J_END = re.compile(r":(START|END)_ID(?:\((\w+)\))?")  # With its space of ids.


@lru_cache(maxsize=4096)
def role_of(name: str) -> str:
    """Return what a column's name says of its node: ``user`` for ``userId`` and ``USERID``."""
    core = "".join(word for word in words(name) if word not in _FILLERS)
    known = SOURCES + TARGETS + ACTORS + THINGS
    return core if core in known else re.sub("(node)?n?id$|node$|name$", "", core)


def named_ends(names: Sequence[str]) -> tuple[list[int], list[int]] | None:
    """Return the candidates for source and for target, if the names point out both."""
    typed = [(found := NEO4J_END.search(name[:200])) and found[1] for name in names]
    if "START" in typed and "END" in typed:
        return [typed.index("START")], [typed.index("END")]
    roles = [role_of(name) for name in names]
    pairs = ([[side] for side in pair.split("-")] for pair in _PAIRS)
    for sides in (*pairs, (SOURCES, TARGETS), (ACTORS, THINGS)):
        best = [next((role for role in side if role in roles), None) for side in sides]
        # "start" and "end" may be the span of an edge whose ends have other names.
        if None not in best and not (best[0] == "start" and set(roles) & set(ACTORS)):
            source, target = ([i for i, role in enumerate(roles) if role == b] for b in best)
            return source, target
    return None


def paired_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """Return the first two columns named like ``node_1`` and ``node_2``, or ``idA`` and ``idB``."""
    split = [words(name) for name in names[:200]]
    for one, two in (("1", "2"), ("a", "b")):
        for i, parts in enumerate(split):
            if one in parts and len(parts) > 1 and parts[0] != "x":
                twin, third = (
                    [new if part == one else part for part in parts]
                    for new in (two, chr(ord(two) + 1))
                )
                if twin in split and third not in split:
                    return i, split.index(twin)
    return None


def is_edge_name(name: str) -> bool:
    """Return whether a cell is a usual name for a column of an edge table."""
    known = SOURCES + TARGETS + ACTORS + THINGS + PEERS + WEIGHTS + AMOUNTS + TIMES
    return role_of(name) in known or plain(name) in (*_FILLERS, "nodeid")


def table_ends(table: Table) -> list[int]:
    """Return the two columns that are named like ends. Under a vague name, fractions are not."""
    found = [side[0] for side in named_ends((table.names or [])[:64]) or ()]
    vague = {*found} & {*table.named(("start", "from", "head", "origin", "parent", "u"))}
    return [] if vague and any(holds_fractions(table.column(i)) for i in found) else found
