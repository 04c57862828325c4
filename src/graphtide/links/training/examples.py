"""From lessons to the lists that a scorer is trained on."""

from collections import defaultdict

import numpy as np

from graphtide._core.arrays import Mask, Rows, Weights
from graphtide._core.kernels import run_tasks
from graphtide.data.entries import Entries, EntryTable, pick
from graphtide.depthlgp.state.current import Current
from graphtide.depthlgp.state.state import State
from graphtide.links.askers import Askers, Newcomers
from graphtide.links.scene import WIDTH, Scene, leads_nowhere
from graphtide.links.scorer import Examples
from graphtide.links.signals.census import Census, distinct_in_order
from graphtide.links.signals.columns import N_SIGNALS, Lists, S
from graphtide.links.signals.content import Content, Pool
from graphtide.links.signals.gathering import Retrieval
from graphtide.links.training.lessons import Lesson

_BLOCK = 100
_STRANGERS = 6
_FEATURES_ALONE = 0.15


def as_of(scene: Scene, time: float) -> Scene:
    """Return the scene with only the edges from before a time."""
    table = scene.edges.base
    census = Census(scene.edges, scene.census.sides, scene.ranker.pace, until=time)
    timeless = table._replace(first_times=table.first_times[:0], last_times=table.last_times[:0])
    starts = np.append(0, np.cumsum(census.degrees, dtype=np.int64))
    edges = EntryTable(starts, *pick(timeless[1:], ~(table.first_times >= time)))
    return Scene(scene.state, scene.ranker, Current.of(edges), census)


def walked_lists(
    scene: Scene,
    past: Scene,
    side: int,
    lessons: list[Lesson],
    rng: np.random.Generator,
    n_jobs: int,
) -> list[Examples]:
    """Retrieve candidates in ``past`` for lessons, whose entries are those of ``scene``."""
    groups = defaultdict(list)
    for lesson in lessons:
        groups[lesson.question].append(lesson)
    blocks = [g[k : k + _BLOCK] for g in groups.values() for k in range(0, len(g), _BLOCK)]
    others = np.flatnonzero(past.census.sides == -side)

    def examples(task: tuple[list[Lesson], np.random.Generator]) -> Examples:
        block, own_rng = task
        askers, hidden = _askers(scene, past, side, block, own_rng)
        # A few nodes drawn at random show the scorer what an unlikely pair looks like.
        popular, always, allowed = past.retrieval(side, block[0].question, WIDTH)
        popular = distinct_in_order(np.append(own_rng.choice(others, _STRANGERS), popular))
        retrieval = Retrieval(popular, always + _STRANGERS, allowed)
        lists = past.retrieve(askers, block[0].question, retrieval, WIDTH)
        linked = _linked(scene.state, askers.owners, lists.candidates)
        if past is scene:
            # Where all nodes have the same degree, one less would give the hidden edge away.
            degrees = lists.signals[..., S.degree]
            degrees += (linked > 0) & (degrees > 2) & (own_rng.random(linked.shape) < 0.5)
        past.complete(askers, lists, scene.content, linked)
        # A node whose only edge is a hidden one would not be known at all.
        filled = (lists.signals[..., S.degree] > 0) | (lists.signals[..., S.is_seed] > 0)
        return _examples(scene, lists, filled & ~leads_nowhere(lists)[:, None], hidden)

    return run_tasks(examples, zip(blocks, rng.spawn(len(blocks)), strict=True), n_jobs=n_jobs)


def _askers(
    scene: Scene, past: Scene, side: int, lessons: list[Lesson], rng: np.random.Generator
) -> tuple[Askers, list[Rows]]:
    """Return the nodes with the edges that they show, and those that they hide."""
    owners, newcomers = (
        np.array([lesson.node for lesson in lessons]),
        Newcomers(len(scene.census.degrees)),
    )
    bare = np.zeros(len(lessons), bool)
    if scene.content:
        bare = scene.content.of(owners).present & (rng.random(len(owners)) < _FEATURES_ALONE)
    shown = [
        lesson.shown[: 0 if none else None] for lesson, none in zip(lessons, bare, strict=True)
    ]
    nodes = np.arange(len(owners)).repeat(list(map(len, shown)))
    entries = Entries(nodes, *pick(scene.edges.base[1:], np.concatenate(shown))).filled()
    # A repeat in the future must not show.
    last = np.where(entries.last_times < past.census.until, entries.last_times, entries.first_times)
    entries = entries._replace(last_times=last)
    if scene.content and bare.any():
        alike = past.lenders(side).alike(scene.content, owners[bare])
        newcomers, entries = newcomers.lending(np.flatnonzero(bare), alike, entries)
    wanted = scene.ask(lessons[0].question).wanted
    hidden = [lesson.hidden for lesson in lessons]
    for i in np.flatnonzero(bare):
        roles = pick([scene.edges.base.roles], lessons[i].shown)[0]
        hidden[i] = np.append(
            hidden[i], lessons[i].shown[wanted[roles] if len(roles) else slice(None)]
        )
    return newcomers.askers(owners, entries), hidden


def _linked(state: State, nodes: Rows, candidates: Rows) -> Weights:
    """Return the weight of each node's edge with its candidates, in the model's unit."""
    first, second, weights, _ = state.edges.around(np.unique(nodes))
    pairs, wanted = first << 32 | second, nodes[:, None] << 32 | candidates
    at = np.minimum(np.searchsorted(pairs, wanted), len(pairs) - 1)
    return np.where(pairs[at] == wanted, weights[at] / state.settings.unit, 0)


def cold_lists(scene: Scene, content: Content, pool: Pool, lessons: list[Lesson]) -> list[Examples]:
    """Retrieve candidates from a pool of nodes by their features, as if they had no edges."""
    found = []
    for start in range(0, len(lessons), _BLOCK):
        block = lessons[start : start + _BLOCK]
        owners, sizes = np.array([(lesson.node, len(lesson.shown)) for lesson in block]).T
        seeds = np.full((len(block), sizes.max()), -1)
        shown = scene.edges.base.neighbors[np.concatenate([lesson.shown for lesson in block])]
        seeds[np.arange(sizes.max()) < sizes[:, None]] = shown
        candidates = pool.retrieve(content, owners, seeds, 0)
        signals = np.zeros((*candidates.shape, N_SIGNALS), np.float32)
        signals[..., S.own_degree] = np.log1p(sizes)[:, None]
        content.describe(owners, lists := Lists(candidates, signals, seeds, np.zeros(0)))
        found.append(_examples(scene, lists, candidates >= 0, [lesson.hidden for lesson in block]))
    return found


def _examples(scene: Scene, lists: Lists, filled: Mask, hidden: list[Rows]) -> Examples:
    n_hidden, numbers = np.array(list(map(len, hidden))), np.arange(len(hidden))
    answers = numbers.repeat(n_hidden) << 32 | scene.edges.base.neighbors[np.concatenate(hidden)]
    hits = filled & np.isin(numbers[:, None] << 32 | np.maximum(lists.candidates, 0), answers)
    kept = np.flatnonzero(filled.any(axis=1))
    return Examples(lists.signals[kept], filled[kept], hits[kept], n_hidden[kept].astype(float))
