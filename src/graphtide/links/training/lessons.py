"""Which nodes the ranker learns from, and which of their edges each of them hides."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Mask, Rows
from graphtide.links.scene import Scene
from graphtide.links.signals.rules import any_relation
from graphtide.links.signals.slots import MOST_SEEDS

N_LESSONS = 1500
_LARGEST_DEGREE = 5000
_MOST_CUTS = 16
_WINDOW = 0.05
_ANY_RELATION = 0.15


class Lesson(NamedTuple):
    """A node that shows some of its entries and hides others, all of which answer a question."""

    node: int
    question: int
    shown: Rows
    hidden: Rows


def windows(scene: Scene) -> list[tuple[float, float]]:
    """Return windows of time in the graph's later half, each with a twentieth of its edges."""
    if not scene.ranker.pace:
        return []
    times = scene.edges.base.first_times
    count = int(np.clip(2e7 // len(times), 3, _MOST_CUTS))  # Each costs a pass over the edges.
    sample = times[:: 1 + len(times) // 100_000]
    levels = np.linspace(1 - _WINDOW, max(0.55, 1 - count * _WINDOW), count)
    starts, stops = np.nanquantile(
        sample, [levels, np.minimum(levels + _WINDOW, 1)], method="lower"
    )
    return list(dict(zip(starts.tolist(), stops.tolist(), strict=True)).items())


def _some(count: int, rng: np.random.Generator) -> int:
    """Return how many of ``count`` edges to show: from 1 to one less, and more often few."""
    return max(int(count ** rng.random()), 1)


def _pool(scene: Scene, side: int) -> Mask:
    degrees = scene.census.degrees
    return (degrees > 1) & (degrees <= _LARGEST_DEGREE) & np.equal(scene.census.sides, side)


def at_random(scene: Scene, side: int, rng: np.random.Generator) -> Iterator[Lesson]:
    """Yield newcomers, which show a few edges, and established nodes, which hide a few."""
    table, pool = scene.edges.base, np.flatnonzero(_pool(scene, side))
    if not len(pool):
        return
    degrees, count = scene.census.degrees[pool], min(N_LESSONS, 4 * len(pool))
    late = 0.5 if len(table.roles) else 0.3  # With roles, one missing fact is the usual question.
    for weights, share, established in (
        (np.minimum(degrees, 10), 1 - late, False),
        (degrees, late, True),
    ):
        for node in rng.choice(pool, int(share * count), p=weights / weights.sum()):
            entries = rng.permutation(np.arange(*table.starts[node : node + 2]))
            shown = (
                len(entries) - _some(len(entries) // 8, rng)
                if established
                else _some(len(entries), rng)
            )
            yield _lesson(scene, node, entries[:shown], entries[shown:], rng)


def in_time(
    scene: Scene,
    past: Scene,
    side: int,
    window: tuple[float, float],
    count: int,
    rng: np.random.Generator,
) -> Iterator[Lesson]:
    """Yield nodes that hide their edges in a window. A newcomer shows its first ones."""
    table, known = scene.edges.base, past.census.degrees > 0
    times = table.first_times
    inside = np.flatnonzero((times >= window[0]) & (times <= window[1]))
    nodes = np.unique(
        np.searchsorted(table.starts, inside[known[table.neighbors[inside]]], "right") - 1
    )
    for node in rng.permutation(nodes[_pool(scene, side)[nodes]])[: 3 * count]:
        entries = rng.permutation(np.arange(*table.starts[node : node + 2]))
        entries = entries[known[table.neighbors[entries]] & ~(times[entries] > window[1])]
        entries = entries[np.argsort(np.nan_to_num(times[entries], nan=-np.inf), kind="stable")]
        shown = int(past.census.degrees[node])
        if not shown or rng.random() < 0.2:
            shown += _some(len(entries) - shown, rng)
        if shown < len(entries):
            yield _lesson(scene, node, entries[:shown], entries[shown:], rng)
            if not (count := count - 1):
                return


def _lesson(scene: Scene, node: int, shown: Rows, hidden: Rows, rng: np.random.Generator) -> Lesson:
    """Ask for the role of the first hidden entry, or now and then for any in its direction."""
    if not len(roles := scene.edges.base.roles):
        return Lesson(node, 0, np.sort(shown), hidden)
    questions = roles[hidden]
    if rng.random() < _ANY_RELATION:
        questions = any_relation(scene.state.reading, questions)
    return Lesson(node, int(questions[0]), np.sort(shown), hidden[questions == questions[0]])


def without(scene: Scene, side: int, held: Rows, rng: np.random.Generator) -> Iterator[Lesson]:
    """Yield nodes that hide their edges to the nodes ``held``, as if those had none."""
    table = scene.edges.base
    turns = (rng.random(N_LESSONS // 2), rng.choice(held, N_LESSONS // 2))
    nodes = table.neighbors[
        table.starts[turns[1]] + (turns[0] * scene.census.degrees[turns[1]]).astype(int)
    ]
    is_held = np.zeros(len(scene.census.degrees), bool)
    is_held[held] = True
    for node in nodes[_pool(scene, side)[nodes]].tolist():
        entries = rng.permutation(np.arange(*table.starts[node : node + 2]))
        hidden = is_held[table.neighbors[entries]]
        shown = entries[~hidden]
        shown = shown[: _some(len(shown), rng)] if rng.random() < 0.5 else shown
        yield Lesson(node, 0, shown[:MOST_SEEDS], entries[hidden])
