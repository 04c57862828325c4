"""Which columns of a table hold the ends of its edges, their weights, times and relations."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa

from graphtide._core.errors import InputError
from graphtide.io.cells.numbers import holds_numbers, sample, table_numbers
from graphtide.io.cells.times import holds_dates, holds_measures, resemble_times
from graphtide.io.columns.edge_doubts import unexplained_text
from graphtide.io.columns.edge_names import NO_ENDS, TIMES, WEIGHTS, named_ends, paired_ends
from graphtide.io.options import ROLES, Choice, ReadOptions, option
from graphtide.io.records import Column
from graphtide.io.table import Table, plain, words


class EdgeColumns(NamedTuple):
    source: int
    target: int
    weight: int | None
    time: int | None
    relation: int | None


def with_remembered(table: Table, options: ReadOptions) -> ReadOptions:
    """Fill in the remembered columns that the table has: names if it has any, else positions."""
    if not options.remembered:
        return options
    taken = {table.choose(role, getattr(options, role)) for role in ROLES}
    names = [name.strip().casefold() for name in table.names or ()]
    positions = () if names else range(1, table.width + 1)
    found: dict[str, Any] = {}
    for role, choice in options.remembered.items():
        if type(choice) is str and choice.isdecimal() and choice not in names:
            choice = int(choice)  # A position, from the command line.
        if role == "relation" and str(choice).strip().casefold() not in names and names:
            choice = "relation"  # As `Graph.save` calls it.
        present = choice.strip().casefold() in names if type(choice) is str else choice in positions
        if getattr(options, role) is None and present and table.choose(role, choice) not in taken:
            found[role] = choice
    if all(getattr(options, end) is None for end in ROLES[:2]) and not found.keys() >= {*ROLES[:2]}:
        found = {role: choice for role, choice in found.items() if role not in ROLES[:2]}
    return replace(options, remembered={}, **found)


def choose_columns(table: Table, options: ReadOptions) -> EdgeColumns:
    """Return the columns that were asked for, and for the other roles the likely ones."""
    weight, time, relation = (table.choose(role, getattr(options, role)) for role in ROLES[2:])
    source, target = _choose_ends(table, options, {weight, time, relation})
    used = [i for i in (source, target, weight, time, relation) if i is not None]
    if len(set(used)) < len(used):
        twice = next(i for i in used if used.count(i) > 1)
        raise InputError(f"{table.origin}: {table.title(twice)} was chosen for two roles.")
    rest = [i for i in range(table.width) if i not in used]
    if table.names is None:
        weight, time = _by_position(table, options, rest, weight, time)
    if options.weight is None and table.names:
        weight = _by_name(table, rest, WEIGHTS, "weight")
    if options.time is None and table.names:
        time = _by_name(table, [i for i in rest if i != weight], TIMES, "time")
    return EdgeColumns(source, target, weight, time, relation)


def _choose_ends(table: Table, options: ReadOptions, taken: set[int | None]) -> tuple[int, int]:
    source, target = table.choose("source", options.source), table.choose("target", options.target)
    if source is not None and target is not None:
        return source, target
    spans = _spans(table) if source is None and target is None else []
    names = ["" if i in spans else name for i, name in enumerate(table.names or [])]
    free = [i for i in range(table.width) if i not in {*taken, *spans, source, target}]
    if named := named_ends(names):
        sources, targets = (_narrow(names, [i for i in side if i in free]) for side in named)
        found = sources if source is None else [source], targets if target is None else [target]
        if len(found[0]) == len(found[1]) == 1:
            return found[0][0], found[1][0]
    needed = (source is None) + (target is None)
    if needed == 2 and not named and (pair := paired_ends(names)) and set(pair) <= set(free):
        return pair
    for spare in NO_ENDS:
        fewer = sorted(set(free) - set(table.named(spare)))
        if len(fewer) >= needed and ("id" not in spare or _may_drop_id(table, fewer)):
            free = fewer
    if not names:
        free = free[:needed]
    elif len(free) > needed and not named:  # Words followed only by numbers are the ends.
        measures = [holds_measures(table.column(i)) for i in free]
        free = free[:needed] if all(measures[needed:]) and not any(measures[:needed]) else free
    if len(free) != needed:
        raise _unknown_ends(table)
    return free[0] if source is None else source, free[-1] if target is None else target


def _unknown_ends(table: Table) -> InputError:
    return InputError(
        f"{table.origin}: cannot tell which of the columns {table.titles()} hold the two ends "
        "of an edge; name them with --source and --target (in Python, source= and target=)."
    )


def _spans(table: Table) -> list[int]:
    """Return columns such as ``from`` and ``to`` that say how long an edge lasted."""
    spans = table.named(("from", "to", "start", "end")) if table.width > 3 else []
    if dated := [i for i in spans if holds_dates(table.column(i))]:
        return dated
    if len(spans) == 2 and all(holds_numbers(table.column(i)) for i in spans):
        before = (table.names or [])[: spans[0]]
        if named_ends(before):
            return spans
        if paired_ends(before):
            raise _unknown_ends(table)
    return []


def _may_drop_id(table: Table, others: list[int]) -> bool:
    """``id`` numbers the rows of ``id,person,friend``, but is an end in ``id,name,boss_id``."""
    if not (found := table.named(["id"])):
        return True
    cells, names = sample(table.column(found[0])), table.names or []
    references = sum(words(names[i])[-1:] == ["id"] for i in others)
    return len(set(cells)) == len(cells) and references != 1


def _narrow(names: list[str], candidates: list[int]) -> list[int]:
    """Of ``user_id`` and ``user_name``, keep the id."""
    return [i for i in candidates if "name" not in words(names[i])] or candidates


def _by_name(table: Table, rest: list[int], known: tuple[str, ...], role: str) -> int | None:
    if not rest or not table.names:
        return None
    names = {i: re.sub(r"\s*[(\[:].*", "", table.names[i][:200]) for i in rest}
    for name in known:
        found = [i for i in rest if plain(names[i]) == name]
        if role == "time" and name == "time":  # Beside a date, this is often the time of day.
            found = [i for i in found if not _is_clock(table.column(i))]
        if len(found) > 1:
            raise InputError(
                f"{table.origin}: {len(found)} columns could hold the {role}; "
                f"give the position of one with {option(role)}."
            )
        if found:
            return found[0]
    return None


def _is_clock(column: Column) -> bool:
    # Python cannot spell a timestamp after the year 9999.
    cells = [] if pa.types.is_timestamp(column.type) else sample(column, 20)
    return bool(cells) and all(re.match(r"\d\d?:\d\d", cell) for cell in cells)


def _by_position(
    table: Table, options: ReadOptions, rest: list[int], weight: int | None, time: int | None
) -> tuple[int | None, int | None]:
    """Without a header, the ends are followed by a weight, a time, or both."""
    wanted: dict[str, Choice] = {"weight": options.weight, "time": options.time}
    if options.source is not None or options.target is not None:
        rest = [i for i in rest if i >= 2 and holds_measures(table.column(i))]
    elif len(rest) > 2 and options.weight is None:
        raise InputError(
            f"{table.at(0)}: there are {table.width} columns and no header, too many for source, "
            "target, weight and time. Choose columns by position, as in --source 1 --target 2 "
            f"--weight 3, or pass {option('format', 'adjlist')} for an adjacency list."
        )
    fourth = 3 + (table.choose("relation", options.relation) in range(4))  # Of the other columns.
    for index in rest:
        column = table.column(index)
        if not sample(column):
            if index == rest[0] and options.weight is None:
                weight = wanted["weight"] = index
            continue
        if not holds_measures(column):
            if index == 2 and options.weight is None:
                raise unexplained_text(table)
            continue
        if not wanted.keys() - {role for role, choice in wanted.items() if choice is not None}:
            break
        values = None if holds_dates(column) else table_numbers(table, index, "weight")[0]
        timely = values is None or resemble_times(values)
        if not timely and wanted["weight"] is None:
            weight = wanted["weight"] = index
            if values is not None and ((values >= 1900) & (values <= 2100)).all():
                table.warn(
                    f"column {index + 1} was read as weights but looks like years; if so, pass "
                    f"{option('time', index + 1)}."
                )
        elif wanted["time"] is None and (timely or (index == fourth and weight is not None)):
            time = wanted["time"] = index
    return weight, time
