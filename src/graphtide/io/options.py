"""The options that every reader understands."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from graphtide._core.atomic import PathLike
from graphtide._core.checks import check_choice

# A column's name, its position counted from 1, or False ("none" as text) for no column.
Choice = str | int | None
ROLES = ("source", "target", "weight", "time", "relation")
_CHOICES = {
    "directed": (True, False),
    "header": (True, False),
    "decimal": (".", ","),
    "date_order": ("dmy", "mdy"),
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file or table. Whatever is None is worked out from the input."""

    format: str | None = None
    source: Choice = None
    target: Choice = None
    weight: Choice = None
    time: Choice = None
    relation: Choice = None
    directed: bool = False
    # The columns that a model was fitted on. Each is used if it is there and no other is chosen.
    remembered: Mapping[str, Choice] = field(default_factory=dict)
    id_column: Choice = None
    ids: PathLike | None = None
    sheet: str | int | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) is not None:
                check_choice(name, value, choices)

    def refuses(self, role: str) -> bool:
        """Return whether the user asked for no column in a role."""
        choice = getattr(self, role)
        return choice is not None and str(choice).lower() in ("false", "none")

    def names(self) -> set[str]:
        """Return the names of columns that were asked for, by which a header is known."""
        given = [getattr(self, role) for role in (*ROLES, "id_column")]
        given += [self.remembered.get(end) for end in ROLES[:2] if getattr(self, end) is None]
        named = {name.strip().casefold() for name in given if isinstance(name, str)}
        return {name for name in named - {"false", "none"} if not name.isdecimal()}


DEFAULTS = ReadOptions()


def option(name: str, value: object = None) -> str:
    """Spell an option for both kinds of user, for messages.

    >>> option("date_order", "dmy"), option("sheet")
    ("--date-order dmy (in Python, date_order='dmy')", '--sheet (in Python, sheet=)')
    """
    flag = "--" + name.replace("_", "-")
    if value is None:
        return f"{flag} (in Python, {name}=)"
    return f"{flag} {value} (in Python, {name}={value!r})"


def bipartite(left: str, right: str) -> str:
    """Spell the option that keeps two kinds of node apart."""
    return f"--bipartite {left}: {right}: (in Python, bipartite=('{left}:', '{right}:'))"
