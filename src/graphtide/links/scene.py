"""A graph at one moment, ready to find and score candidates in."""

import weakref
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from graphtide._core.arrays import Mask, Rows, Values, Weights
from graphtide.depthlgp.state.current import Current
from graphtide.depthlgp.state.features import encoder_of
from graphtide.depthlgp.state.state import State
from graphtide.links.among import Among
from graphtide.links.askers import Askers
from graphtide.links.ranker import Ranker
from graphtide.links.scorer import Scorer
from graphtide.links.signals.census import Census, distinct_in_order
from graphtide.links.signals.columns import N_SIGNALS, Lists, S
from graphtide.links.signals.content import Content, Pool, is_cold
from graphtide.links.signals.gathering import Retrieval, gather
from graphtide.links.signals.latent import describe_latent
from graphtide.links.signals.rows import Walkable
from graphtide.links.signals.rules import Fillers
from graphtide.links.signals.sides import SOURCES, TARGETS, UNKNOWN, column_leanings
from graphtide.links.signals.slots import MOST_SEEDS
from graphtide.links.signals.walk import Ask

WIDTH = 160  # Candidates for a short list.
LARGEST_POOL = 1 << 14  # Nodes whose features are searched for one list.
_POPULAR_PLACES = 24
_EVERYONE = np.zeros(0, np.bool_)


class Scene:
    """Reading it is thread-safe, and holds until the state changes."""

    def __init__(self, state: State, ranker: Ranker, edges: Current, census: Census) -> None:
        # The state keeps its scene. With a cycle, its arrays would wait for the collector.
        self.state: State = weakref.proxy(state) if type(state) is State else state
        self.ranker, self.edges, self.census = ranker, edges, census
        encoder = encoder_of(state)
        self.content = Content(self.state, encoder.n_columns) if encoder else None
        self._graph = Walkable(
            edges, census.degrees, float(state.settings.unit), ranker.pace, ranker.two_sided
        )
        self._asks: dict[int, Ask] = {}
        self._prefixes: dict[str, Among] = {}
        self._pools: dict[int, Pool] = {}
        self._examples: dict[int, Rows] = {}

    def with_prefix(self, prefix: str) -> Among:
        if (among := self._prefixes.get(prefix)) is None:
            ids = self.state.ids.take(np.arange(len(self.state.ids))).to_arrow()
            among = Among(self.census, np.asarray(pc.starts_with(ids, prefix)))
            self._prefixes = dict([*self._prefixes.items()][-3:]) | {prefix: among}
        return among

    @cached_property
    def unlinked(self) -> Rows:
        """The rows that have no edge."""
        return np.flatnonzero(self.census.degrees == 0)

    def lenders(self, side: int) -> Pool:
        """Return the nodes of a side that may lend their edges to one that has only features."""
        if side not in self._pools:
            assert self.content
            self._pools[side] = self.content.pool(
                self.census.popular(side, LARGEST_POOL - 1)[:LARGEST_POOL]
            )
        return self._pools[side]

    @cached_property
    def leanings(self) -> Values:
        """Which side uses each column of the features."""
        assert self.content
        sources, targets = self.lenders(SOURCES).features, self.lenders(TARGETS).features
        return column_leanings(sources, targets, self.content.n_columns)

    def ask(self, question: int) -> Ask:
        if question not in self._asks:
            self._asks[question] = self.ranker.rules.ask(self.state.reading, question)
        return self._asks[question]

    def examples(self, question: int) -> Rows | None:
        """Return nodes with features that fill a relation, over some that only fill others.

        A node without edges shows by its likeness to them whether it is of the kind asked for.
        """
        reading = self.state.reading
        if not self.content or len(reading.relations) < 2 or question >= reading.n_roles:
            return None
        if question not in self._examples:
            fillers, found = self.state.derived_from_base(_fillers), np.full((2, MOST_SEEDS), -1)
            own = fillers.best(question)
            for row, nodes in enumerate([own, fillers.of_others(question)] if len(own) else []):
                featured = self.content.pool(nodes).nodes
                some = featured[:: 1 + len(featured) // MOST_SEEDS]
                found[row, : len(some)] = some
            self._examples[question] = found
        return self._examples[question]

    def retrieval(
        self, side: int, question: int, count: int, among: Among | None = None
    ) -> Retrieval:
        """Return where the candidates for nodes of a side come from, ``count`` popular ones too."""
        census, typed = self.census, self.state.reading.n_roles > 1
        if among:
            popular = among.popular(side, count)
        elif self.ranker.two_sided and side == UNKNOWN:
            return Retrieval(np.zeros(0, np.int64), 0, _EVERYONE)
        else:
            popular = census.popular(-side, count)
        if typed:
            fillers = self.state.derived_from_base(_fillers).best(question)
            usable = among.known[fillers] if among else census.sides[fillers] == -side
            popular = distinct_in_order(np.concatenate([fillers[usable], popular]))
        always = _POPULAR_PLACES * (2 if census.pace else 1)
        return Retrieval(popular, always, among.known if among else _EVERYONE)

    def retrieve(self, askers: Askers, question: int, retrieval: Retrieval, width: int) -> Lists:
        """Find candidates. `complete` must follow."""
        return self._gather(askers, question, retrieval, np.full((len(askers.rows), width), -1))

    def describe(
        self, askers: Askers, question: int, candidates: Rows, content: Content | None
    ) -> Lists:
        """Return the signals of given candidates, which are what `retrieve` would give them."""
        return self.complete(askers, self._gather(askers, question, None, candidates), content)

    def _gather(
        self, askers: Askers, question: int, retrieval: Retrieval | None, candidates: Rows
    ) -> Lists:
        count = len(candidates)
        signals = np.zeros((*candidates.shape, N_SIGNALS), np.float32)
        lists = Lists(candidates, signals, np.full((count, MOST_SEEDS), -1), np.empty(count))
        gather(self._graph, self.ask(question), *askers, retrieval, lists)
        return lists

    def complete(
        self, askers: Askers, lists: Lists, content: Content | None, linked: Weights | None = None
    ) -> Lists:
        """Add the signals that the walk does not give, and put all on the ranker's scale."""
        self.census.describe(lists.candidates, lists.latest, lists.signals)
        np.log(np.add(lists.signals, 1, out=lists.signals), out=lists.signals)
        describe_latent(self.state, lists, askers.owners, linked)
        if content:
            content.describe(askers.owners, lists)
        return lists

    def scores(self, lists: Lists, side: int) -> Values:
        """Return each candidate's score, between 0 and 1, and -1 for an empty place."""
        signals, lost = lists.signals, leads_nowhere(lists)
        scores = self.ranker.scorer(side).scores(signals)
        if np.count_nonzero(lost):
            scores[lost] = self._by_popularity.scores(signals[lost])
        if self.content and (cold := is_cold(lists)).any():
            scores[cold] = self.ranker.scorer(side, cold=True).scores(signals[cold])
        scores[lists.candidates < 0] = -1
        return scores

    @cached_property
    def _by_popularity(self) -> Scorer:
        """Scores a node by about its share of the edges, of the recent ones if there are times."""
        bias = -float(np.log(self.census.total_degree + 2))
        weights = (
            {"trend": 0.7, "slow_trend": 0.25, "degree": 0.05}
            if self.census.pace
            else {"degree": 1.0}
        )
        if self.state.reading.n_roles > 1:
            weights = {name: weight / 4 for name, weight in weights.items()} | {"role_degree": 0.75}
        return Scorer.rule(bias, **weights)


def leads_nowhere(lists: Lists) -> Mask:
    """Mark the lists whose walk reached nothing that the node does not have already."""
    return np.asarray(lists.signals[:, 0, S.best_near] + lists.signals[:, 0, S.best_far] == 0)


def is_reached(lists: Lists) -> Mask:
    """Mark the candidates to which some path leads or, if they have no edges, like features."""
    paths = lists.signals[..., [S.far_any_role, S.near_count, S.direct_rule]].any(axis=2)
    return np.asarray(paths | is_cold(lists) & (lists.signals[..., S.content] > 0))


def _fillers(state: State) -> Fillers:
    return Fillers.of(state.edges.current().base, state.reading.n_roles)
