"""What features say about a link, which is all there is to know of a node without edges."""

from functools import cached_property
from typing import Any

import numpy as np

from graphtide._core.arrays import Mask, Matrix, Rows, Values, Vectors
from graphtide._core.kernels import inner_kernel, subroutine
from graphtide._core.lanes import LANES, fma, load, singles, store
from graphtide.depthlgp.state.features import features_of
from graphtide.depthlgp.state.state import State
from graphtide.features.carrying import unit_length
from graphtide.features.rows import FeatureRows
from graphtide.links.signals.columns import NOBODY, Lists, S
from graphtide.links.signals.rows import wide

_OWN, _ALL_SEEDS, _SOME_SEEDS = range(3)  # Lanes of a profile. The seeds share out the rest.
_ALIKE, _NEARLY = 12, 0.6  # So many lenders at most, with this share of the best one's cosine.
_BY_WORDS, _BY_VECTORS = 48, 16  # Places in a short list.
_FAINT = 0.01  # A cosine that says nothing.


class Content:
    """The features of a model's nodes, and those that a call gives for some rows."""

    def __init__(
        self, state: State, n_columns: int, given: tuple[Rows, FeatureRows] | None = None
    ) -> None:
        self.state, self.n_columns, self.given = state, n_columns, given
        if given:
            order = np.argsort(given[0])
            self.given = given[0][order], given[1].take(order)

    def of(self, nodes: Rows) -> FeatureRows:
        found = features_of(self.state, np.where(nodes < 0, NOBODY, nodes))
        if self.given:
            rows, features = self.given
            named = np.isin(nodes, rows)
            found.put(named, features.take(np.searchsorted(rows, nodes[named])))
        return found

    def pool(self, nodes: Rows) -> "Pool":
        """Return those of some nodes that have features."""
        features = self.of(nodes)
        return Pool(self.state, nodes[features.present], features.take(features.present))

    def describe(self, owners: Rows, lists: Lists) -> None:
        """Write the signals of features. Without edges, the latent one comes from them too."""
        nodes, places = np.unique(lists.candidates, return_inverse=True)
        pool, places = (
            Pool(self.state, nodes, self.of(nodes)),
            places.reshape(lists.candidates.shape),
        )
        signals, features = lists.signals, pool.features
        signals[..., S.own_content : S.nearest_content + 1] = pool.cosines(
            self, owners, lists.seeds, places
        )
        n_terms = features.present + np.count_nonzero(features.weights, axis=1)
        signals[..., S.n_terms] = np.log1p(n_terms)[places]
        known = (lists.seeds >= 0) & (lists.seeds < len(self.state.ids))
        signals[..., S.borrowed] = ~known.any(axis=1, keepdims=True)
        cold = is_cold(lists)
        for i in np.flatnonzero(cold.any(axis=1)):
            products = pool.directions[places[i, cold[i]]] * self.taste(lists.seeds[i])
            signals[i, cold[i], S.latent] = products.sum(axis=1)

    def taste(self, seeds: Rows) -> Values:
        """Return the direction of the seeds' summed latent states."""
        states = self.state.table.take(seeds[seeds >= 0])[:, self.state.layout.latent]
        return unit_length(states.sum(axis=0, keepdims=True)).ravel()


def is_cold(lists: Lists) -> Mask:
    """Mark the candidates that have features and no edges."""
    signals = lists.signals
    bare = signals[..., S.degree] + signals[..., S.is_seed] == 0
    return np.asarray(bare & (signals[..., S.n_terms] > 0))


class Pool:
    """Some nodes and their features, to be searched exactly."""

    def __init__(self, state: State, nodes: Rows, features: FeatureRows) -> None:
        self.state, self.nodes, self.features = state, nodes, features
        self._unit = _unit(features)

    @cached_property
    def directions(self) -> Vectors:
        """Those of the latent states that the features predict."""
        return unit_length(self.state.predictor.means(self.features))

    def cosines(
        self, content: Content, owners: Rows, seeds: Rows, places: Rows | None = None
    ) -> Matrix:
        """Compare the whole pool, or a row of ``places`` in it, with each node and its seeds.

        Return three cosines for each: with the node's own features, with the sum of its seeds',
        and with the nearest seed's.
        """
        places = np.arange(len(self.nodes))[None] if places is None else places
        wanted = np.column_stack([owners, seeds])
        nodes, rows = np.unique(wanted, return_inverse=True)
        rows = np.where(wanted < 0, -1, rows.reshape(wanted.shape))
        out = np.zeros((len(owners), places.shape[1], 3), np.float32)
        room = (
            np.zeros((content.n_columns, LANES), np.float32),
            np.empty((2, LANES), np.float32),
        )
        _cosines(_unit(content.of(nodes)), rows, self._unit, places, *room, out)
        return out

    def alike(self, content: Content, owners: Rows) -> Rows:
        """Return, for each node, the few others whose features are nearest, or -1."""
        found = []
        for block in np.array_split(owners, 1 + len(owners) // 64):
            cosines = self.cosines(content, block, np.zeros((len(block), 0), np.int64))[..., 0]
            cosines[block[:, None] == self.nodes] = 0
            cosines[cosines < _NEARLY * cosines.max(axis=1, initial=0, keepdims=True)] = 0
            found.append(self._best(cosines, _ALIKE))
        return np.vstack(found)

    def suitability(self, content: Content, examples: Rows | None) -> Values:
        """Return 1 for each node, or less if it is far more like the second row of ``examples``."""
        if examples is None:
            return np.ones(len(self.nodes), np.float32)
        right, wrong = self.cosines(content, np.full(2, -1), examples)[..., 2] + _FAINT
        return np.asarray(np.minimum(2 * right / wrong, 1) ** 2)

    def retrieve(
        self, content: Content, owners: Rows, seeds: Rows, k: int, examples: Rows | None = None
    ) -> Rows:
        """Return candidates for lists of ``k``: by features, and by the vectors they predict."""
        near = self.cosines(content, owners, seeds).sum(axis=2)
        near[(near != 0).any(axis=1)] += 3  # Even opposite features say something.
        near *= self.suitability(content, examples)
        by_words = self._best(near, max(_BY_WORDS, 2 * k))
        tastes = np.array([content.taste(row) for row in seeds])
        by_vectors = self._best(tastes @ self.directions.T, _BY_VECTORS)
        by_vectors[(by_vectors[:, :, None] == by_words[:, None]).any(axis=2)] = -1
        found = np.hstack([by_words, by_vectors])
        return np.where(found == owners[:, None], -1, found)

    def _best(self, values: Matrix, count: int) -> Rows:
        if count < len(self.nodes):
            best = np.sort(np.argpartition(-values, count, axis=1)[:, :count])
        else:
            best = np.tile(np.arange(len(self.nodes)), (len(values), 1))
        return np.where(np.take_along_axis(values, best, 1) > 0, self.nodes[best], -1)


def _unit(features: FeatureRows) -> tuple[Matrix, Rows, Matrix]:
    """Return the parts of rows of length 1, with 0 in the column that only marks them."""
    numbers, terms, weights = features
    squares = np.square(numbers[:, 1:]).sum(axis=1) + np.square(weights).sum(axis=1)
    scale = 1 / np.sqrt(squares[:, None] + np.float32(1e-12))
    numbers = numbers * scale
    numbers[:, 0] = 0
    return numbers, np.array(terms), weights * scale


@subroutine
def _dots(features: Any, row: int, profile: Matrix) -> Any:
    """Return a row's product with each lane of a profile."""
    numbers, terms, weights = features
    dots = singles(0)
    for column in range(1, numbers.shape[1]):
        dots = fma(numbers[row, column], load(profile, column, 0), dots)
    for k in range(terms.shape[1]):
        if weights[row, k] != 0:
            dots = fma(weights[row, k], load(profile, terms[row, k], 0), dots)
    return dots


@subroutine
def _mix(features: Any, row: int, profile: Matrix, lane: int, kept: float) -> None:
    """Add a row to one lane of a profile, and multiply the sums by ``kept``."""
    numbers, terms, weights = features
    for column in range(1, numbers.shape[1]):
        profile[column, lane] = kept * (profile[column, lane] + numbers[row, column])
    for k in range(terms.shape[1]):
        profile[terms[row, k], lane] = kept * (profile[terms[row, k], lane] + weights[row, k])


@subroutine
def _mix_all(features: Any, rows: Rows, profile: Matrix, kept: float) -> None:
    _mix(features, rows[0], profile, wide(_OWN), kept)
    for k in range(1, len(rows)):
        if rows[k] >= 0:
            _mix(features, rows[k], profile, wide(_ALL_SEEDS), kept)
            _mix(features, rows[k], profile, _SOME_SEEDS + k % (LANES - _SOME_SEEDS), kept)


@inner_kernel
def _cosines(
    mine: Any, rows: Rows, theirs: Any, places: Rows, profile: Matrix, work: Matrix, out: Matrix
) -> None:
    # With more seeds than lanes, "the nearest seed" is the nearest sum of a few.
    for i in range(len(rows)):
        _mix_all(mine, rows[i], profile, 1.0)
        store(work, 0, 0, 1e-12)  # The squared length of each lane, and then one over its root.
        for k in range(rows.shape[1]):
            if rows[i, k] >= 0:
                store(work, 1, 0, _dots(mine, rows[i, k], profile))
                lane = _SOME_SEEDS + k % (LANES - _SOME_SEEDS) if k else _OWN
                work[0, lane] += work[1, lane]
                work[0, _ALL_SEEDS] += work[1, _ALL_SEEDS] * (k > 0)
        for lane in range(LANES):
            work[0, lane] = 1 / np.sqrt(max(work[0, lane], 1e-12))
        for k in range(places.shape[1]):
            dots = _dots(theirs, places[i % len(places), k], profile)
            store(work, 1, 0, dots * load(work, 0, 0))
            out[i, k, 0], out[i, k, 1] = work[1, _OWN], work[1, _ALL_SEEDS]
            for lane in range(_SOME_SEEDS, LANES):
                out[i, k, 2] = max(out[i, k, 2], work[1, lane])
        _mix_all(mine, rows[i], profile, 0.0)
