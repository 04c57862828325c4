"""Training the ranker on nodes of the graph that hide some of their edges."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from graphtide._core.kernels import run_tasks
from graphtide.depthlgp.state.snapshot import Snapshot
from graphtide.depthlgp.state.state import State
from graphtide.links.following import Follower
from graphtide.links.ranker import PART, SIDES, scorer_name, survey
from graphtide.links.scene import Scene
from graphtide.links.scorer import Examples, Scorer, train_scorer
from graphtide.links.signals.columns import S
from graphtide.links.signals.sides import SOURCES, TARGETS, UNKNOWN
from graphtide.links.training import lessons
from graphtide.links.training.examples import as_of, cold_lists, walked_lists

LEAST_EDGES = 2500  # A smaller graph is served as well by the fixed rule.
_LEAST_LISTS = 100
# The embedder saw the hidden edges, so the latent signal looks better in training than it is. The
# harm outweighs the gain where so few edges shape each vector, or so many are hidden at once.
_FEWEST_HIDDEN, _MOST_HIDDEN = 8, 64
_COLD_SHARE, _MOST_COLD = 0.2, 3000


def with_ranker(snapshot: Snapshot, *, seed: int, n_jobs: int) -> Snapshot:
    """Return a fitted snapshot that also holds a ranker trained on its graph."""
    state = State(snapshot)
    ranker, sides = surveyed = survey(state, seed)
    if len(snapshot.edges.neighbors) >= 2 * LEAST_EDGES:
        with threadpool_limits(1, "blas"):  # The result must not depend on the number of cores.
            scorers = _scorers(Follower(state, surveyed).scene(state), seed, n_jobs)
        ranker = replace(ranker, scorers=scorers)
    return replace(
        snapshot,
        parts=snapshot.parts | {PART: ranker.to_part()},
        node_arrays=snapshot.node_arrays | ({} if sides is None else {SIDES: sides}),
    )


def _scorers(scene: Scene, seed: int, n_jobs: int) -> dict[str, Scorer]:
    """Train a scorer for each side that has enough lists, and one for candidates without edges."""
    rng = np.random.default_rng([seed, 1])
    sides = (SOURCES, TARGETS) if scene.ranker.two_sided else (UNKNOWN,)
    found = {(side, False): parts for side, parts in _walked(scene, sides, rng, n_jobs).items()}
    found |= {(side, True): _cold(scene, side, rng) for side in sides}
    enough = [key for key, parts in found.items() if 2 * _n_useful(parts) >= _LEAST_LISTS]

    def train(task: tuple[tuple[int, bool], np.random.Generator]) -> tuple[str, Scorer]:
        (side, cold), own_rng = task
        examples = Examples(*map(np.concatenate, zip(*found.pop((side, cold)), strict=True)))
        usual = _FEWEST_HIDDEN <= examples.n_hidden.mean() <= _MOST_HIDDEN
        if not cold and not (usual and scene.state.reading.n_roles == 1):
            examples.signals[..., S.latent] = 0
        scorer = train_scorer(scene.ranker.prior(cold=cold), examples, own_rng)
        return scorer_name(side, cold=cold), scorer

    return dict(run_tasks(train, zip(enough, rng.spawn(len(enough)), strict=True), n_jobs=n_jobs))


def _n_useful(parts: list[Examples]) -> int:
    return sum(int(part.hits.any(axis=1).sum()) for part in parts)


def _walked(
    scene: Scene, sides: tuple[int, ...], rng: np.random.Generator, n_jobs: int
) -> dict[int, list[Examples]]:
    """Return the lists of each side, in time order if that gives enough."""
    parts: dict[int, list[Examples]] = {side: [] for side in sides}
    windows = lessons.windows(scene)
    for window in windows:
        past, count = as_of(scene, window[0]), lessons.N_LESSONS // len(windows)
        for side in sides:
            chosen = list(lessons.in_time(scene, past, side, window, count, rng))
            parts[side] += walked_lists(scene, past, side, chosen, rng, n_jobs)
    for side in sides:
        if _n_useful(parts[side]) < _LEAST_LISTS:
            chosen = list(lessons.at_random(scene, side, rng))
            parts[side] = walked_lists(scene, scene, side, chosen, rng, n_jobs)
            for part in parts[side]:  # These would give the hidden edges away.
                part.signals[..., [S.trend, S.slow_trend, S.age, S.rest, S.own_rest]] = 0
    return parts


def _cold(scene: Scene, side: int, rng: np.random.Generator) -> list[Examples]:
    """Return lists of some nodes of the other side, which pretend to have only features."""
    if not scene.content:
        return []
    linked = np.flatnonzero((scene.census.sides == -side) & (scene.census.degrees > 0))
    count = min(int(_COLD_SHARE * len(linked)), _MOST_COLD)
    pool = scene.content.pool(np.sort(rng.choice(linked, count, replace=False)))
    if not len(pool.nodes):
        return []
    chosen = list(lessons.without(scene, side, pool.nodes, rng))
    parts = cold_lists(scene, scene.content, pool, chosen)
    # Scores are to be chances among all nodes, of which the pool is a sample.
    return [part._replace(n_hidden=part.n_hidden * len(linked) / count) for part in parts]
