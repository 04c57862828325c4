"""Edges from a table: which column is which."""

import logging
import re

import numpy as np
import pyarrow as pa

from graphtide._core.arrays import Times, Weights
from graphtide._core.errors import InputError, counted, logger, shown
from graphtide.io.cells.ids import TEXT, first, table_ids
from graphtide.io.cells.numbers import check_weights, holds_numbers, sample, table_numbers
from graphtide.io.cells.times import holds_dates, resemble_times, table_times
from graphtide.io.columns.edge_doubts import check_sides
from graphtide.io.columns.edge_names import (
    AMOUNTS,
    ROW_NUMBERS,
    TIMES,
    WEIGHTS,
    named_ends,
    paired_ends,
)
from graphtide.io.options import Choice, ReadOptions, option
from graphtide.io.records import Column, EdgeList
from graphtide.io.table import Table, plain, words


def choose_columns(table: Table, options: ReadOptions) -> tuple[int, int, int | None, int | None]:
    """Return the columns of the source, the target, the weight and the time."""
    weight, time = table.choose("weight", options.weight), table.choose("time", options.time)
    source, target = _choose_ends(table, options, {weight, time})
    used = [i for i in (source, target, weight, time) if i is not None]
    if len(set(used)) < len(used):
        twice = next(i for i in used if used.count(i) > 1)
        raise InputError(f"{table.origin}: {table.title(twice)} was chosen for two roles.")
    rest = [i for i in range(table.width) if i not in used]
    if table.names is None:
        return source, target, *_by_position(table, options, rest, weight, time)
    if options.weight is None:
        weight = _by_name(table, rest, WEIGHTS, "weight")
    if options.time is None:
        time = _by_name(table, [i for i in rest if i != weight], TIMES, "time")
    return source, target, weight, time


def edges_from_table(table: Table, options: ReadOptions, *, two_sided: bool = False) -> EdgeList:
    """Return the edges of a table. ``two_sided`` says that the ends will get prefixes."""
    if table.height == 0 and table.width < 2:
        return EdgeList(pa.array([], TEXT), pa.array([], TEXT))
    if table.width < 2:
        raise InputError(
            f"{table.at(0)}: there is only one column, but an edge needs a source and a target; "
            f"if something else separates them, name it with {option('delimiter')}."
        )
    source, target, weight, time = choose_columns(table, options)
    if table.names and weight is not None and options.weight is None:
        _warn_of_times(table, weight)
    edges = EdgeList(
        table_ids(table, source, "source"),
        table_ids(table, target, "target"),
        None if weight is None else _weights(table, weight),
        None if time is None else times(table, time, options),
    )
    if table.names and not two_sided:
        check_sides(table, edges, source, target)
    if table.names and options.source is None and 0 < target < source:
        _warn_of_provenance(table, source, target)
    roles = {"source": source, "target": target, "weight": weight, "time": time}
    ignored = [i for i in range(table.width) if i not in roles.values()]
    amounts = [i for i in table.named(AMOUNTS) if i in ignored] if ignored else []
    advice = ""
    if amounts and table.names and weight is None and options.weight is None:
        advice = f", of which {option('weight', table.names[amounts[0]])} would give weights"
    taken = [f"{role} {table.title(i)}" for role, i in roles.items() if i is not None]
    table.report(taken, ignored, advice)
    return edges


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
    for spare in (WEIGHTS + TIMES, AMOUNTS, ROW_NUMBERS):
        fewer = sorted(set(free) - set(table.named(spare)))
        if len(fewer) >= needed and (spare is not ROW_NUMBERS or _may_drop_id(table, fewer)):
            free = fewer
    if not names:
        free = free[:needed]
    elif len(free) > needed and not named:  # Words followed only by numbers are the ends.
        measures = [_is_measure(table, i) for i in free]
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


def _is_measure(table: Table, index: int) -> bool:
    return holds_numbers(table.column(index)) or holds_dates(table.column(index))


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
    cells = sample(column, 20)
    return bool(cells) and all(re.match(r"\d\d?:\d\d", cell) for cell in cells)


def _by_position(
    table: Table, options: ReadOptions, rest: list[int], weight: int | None, time: int | None
) -> tuple[int | None, int | None]:
    """Without a header, the ends are followed by a weight, a time, or both."""
    wanted: dict[str, Choice] = {"weight": options.weight, "time": options.time}
    if options.source is not None or options.target is not None:
        rest = [i for i in rest if i >= 2 and _is_measure(table, i)]
    elif len(rest) > 2 and options.weight is None:
        raise InputError(
            f"{table.at(0)}: there are {table.width} columns and no header, too many for source, "
            "target, weight and time. Choose columns by position, as in --source 1 --target 2 "
            f"--weight 3, or pass {option('format', 'adjlist')} for an adjacency list."
        )
    for index in rest:
        column = table.column(index)
        if not sample(column):
            continue
        if not _is_measure(table, index):
            if index == 2 and options.weight is None:
                raise InputError(
                    f"{table.at(0)}: column 3 holds text such as "
                    f"{shown(sample(column)[0])}, not weights or times. To ignore it, "
                    f"pass {option('weight', 'none')}; or choose the ends with --source and "
                    "--target; or, if the first row names the columns, pass --header."
                )
            continue
        if not wanted.keys() - {role for role, choice in wanted.items() if choice is not None}:
            break
        values = None if holds_dates(column) else table_numbers(table, index, "weight")[0]
        timely = values is None or resemble_times(values)
        if not timely and wanted["weight"] is None:
            weight = wanted["weight"] = index
            if values is not None and ((values >= 1900) & (values <= 2100)).all():
                logger.warning(
                    "%s: column %d was read as weights but looks like years; if so, pass %s.",
                    *(table.origin, index + 1, option("time", index + 1)),
                )
        elif wanted["time"] is None and (timely or (index == 3 and weight is not None)):
            time = wanted["time"] = index
    return weight, time


def _warn_of_provenance(table: Table, source: int, target: int) -> None:
    """In ``drug,target,source``, the last column says where an edge was found."""
    own, other = (len(set(sample(table.column(i)))) for i in (source, target - 1))
    if source in table.named(["source"]) and own < other and not _is_measure(table, target - 1):
        logger.warning(
            "%s: edges were read as starting at %s; if they start at %s, pass %s.",
            *(table.origin, table.title(source), table.title(target - 1), option("source", target)),
        )


def _warn_of_times(table: Table, index: int) -> None:
    cells = sample(table.column(index), 20)
    whole = len(cells) > 2 and all(cell.isdecimal() and len(cell) > 8 for cell in cells)
    if whole and resemble_times(np.array([float(cell) for cell in cells])):
        logger.warning(
            "%s: %s was read as weights, by its name, but looks like Unix times; if so, pass %s.",
            *(table.origin, table.title(index), option("time", index + 1)),
        )


def _weights(table: Table, index: int) -> Weights | None:
    values, blank = table_numbers(table, index, "weight")
    weights = check_weights(values, blank, table.at)
    if weights is not None and blank is not None:
        logger.log(
            logging.WARNING if table.names else logging.INFO,
            "%s: the weight is missing (%s in all); such an edge counts one unit.",
            *(table.at(first(blank)), counted(int(blank.sum()), "row")),
        )
    return weights


def times(table: Table, index: int, options: ReadOptions) -> Times | None:
    times = table_times(table, index, options.date_order)
    blank = np.isnan(times)
    if not blank.any():
        return times
    if options.time is not None:
        raise InputError(f"{table.at(first(blank))}: the time is missing; give every edge one.")
    if not blank.all():
        logger.warning(
            "%s: the time is missing (%s in all), so no times are used; give every edge one.",
            *(table.at(first(blank)), counted(int(blank.sum()), "row")),
        )
    return None
