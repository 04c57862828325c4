"""From the arguments of `recommend`, `score_links` and `explain` to numbered nodes."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from graphtide._core.arrays import Labels, Mask, Rows, Values, Weights
from graphtide._core.errors import InputError, shown
from graphtide.data.convert import as_ids
from graphtide.data.embedding import UnknownIdError
from graphtide.data.entries import Entries, join_entries
from graphtide.data.ids import Ids
from graphtide.data.inputs.few import read_few
from graphtide.depthlgp.placement.arrivals import Arrivals, entries_after, resolve
from graphtide.depthlgp.placement.batches import read_batch
from graphtide.depthlgp.placement.lone import lone_edges
from graphtide.depthlgp.placement.waiting import NO_ROWS
from graphtide.depthlgp.solver.batch import distinct, spans
from graphtide.depthlgp.state.features import encode
from graphtide.depthlgp.state.snapshot import REMOVED
from graphtide.depthlgp.state.state import State
from graphtide.links.among import Among, SameSideError
from graphtide.links.askers import Askers, Newcomers, one_asker
from graphtide.links.following import current_scene, sides_of_ids
from graphtide.links.frames import text_of
from graphtide.links.ranker import declared_sides
from graphtide.links.signals.content import Content
from graphtide.links.signals.rules import question_of
from graphtide.links.signals.sides import SOURCES, TARGETS, UNKNOWN, by_features

_NO_IDS = Ids.from_strings([])


class Call(NamedTuple):
    """The arguments that all three methods take."""

    state: State
    edges: Any
    features: Any
    relation: Any
    direction: str
    n_jobs: int


class Request:
    """A model with the newcomers that one call describes, which are numbered after its nodes.

    A node is served from the model and from its own edges in the call. Other edges of the call
    count only where they leave a newcomer that it is linked to.
    """

    def __init__(self, call: Call, asked: Ids) -> None:
        state, edges, features, relation, direction, self.n_jobs = call
        self.question = question_of(state.reading, relation, direction)
        self.state, self.scene, self.n_known = state, current_scene(state), len(state.ids)
        self.coming, self.newcomers, self._named = _NO_IDS, Newcomers(self.n_known), NO_ROWS
        self.content = self.scene.content
        vote = 0
        if (
            len(asked) == 1
            and features is None
            and (basket := _plain_basket(state, asked[0], edges))
        ):
            self.coming, self.newcomers = asked, Newcomers(self.n_known, 1)
            self.askers, self.most_edges = one_asker(self.n_known, *basket), len(basket[0])
            vote = 0 if declared_sides(state) else int(self.scene.census.sides[basket[0]].sum())
        elif edges is None and features is None:
            rows = self.rows(asked)
            self.askers = Askers(self.scene.edges, rows, rows)
            self.most_edges = int(self.scene.census.degrees[rows].max(initial=0))
        else:
            batch, given = read_batch(state, edges), encode(state, features)
            self._take_in(resolve(state, batch, features=given, n_jobs=self.n_jobs), asked)
        self.sides = np.array([TARGETS if vote > 0 else SOURCES]) if vote else self._sides()
        if self.content and len(asked):
            self._borrow_edges(self.content)

    def _take_in(self, arrivals: Arrivals, asked: Ids) -> None:
        self.coming, self._named = arrivals.coming, arrivals.named
        if self.content and arrivals.features:
            self.content = Content(self.state, self.content.n_columns, arrivals.features)
        rows, coming = self.rows(asked), self.n_known + np.arange(len(self.coming))
        entries = entries_after(self.state, arrivals, distinct(rows, coming))
        theirs = entries.take(entries.nodes >= self.n_known)
        self.newcomers = Newcomers(self.n_known, len(coming), theirs)
        starts, stops = (np.searchsorted(entries.nodes, rows, end) for end in ("left", "right"))
        mine, positions = spans(starts, stops)
        self.askers = self.newcomers.askers(rows, entries.take(mine)._replace(nodes=positions))
        self.most_edges = int((stops - starts).max(initial=0))

    def _find(self, ids: Ids) -> Rows:
        rows = self.state.ids.find(ids)
        if len(self.coming) and (unknown := rows < 0).any():
            later = self.coming.find(ids)
            rows = np.where(unknown & (later >= 0), later + self.n_known, rows)
        return rows

    def rows(self, ids: Ids) -> Rows:
        """Return the row of each id, all of which must be known or described."""
        rows = self._find(ids)
        if (rows < 0).any():
            node, prefixes = ids[int(rows.argmin())], declared_sides(self.state)
            if prefixes and not node.startswith(prefixes):
                raise UnknownIdError(
                    f"There is no node {shown(node)}. Ids of this graph carry a prefix; write "
                    f"{shown(prefixes[0] + node)} or {shown(prefixes[1] + node)}."
                )
            raise UnknownIdError(
                f"There is no node {shown(node)}; ids here look like "
                f"{shown(self.state.ids.base[0])}. For a newcomer, give its edges too."
            )
        bare = rows[self.scene.census.degrees.take(rows, mode="clip") == 0]
        if len(bare) and (gone := self._is_removed(bare)).any():
            raise UnknownIdError(f"{shown(self.ids(bare[gone])[0])} was removed.")
        return rows

    def _is_removed(self, rows: Rows) -> Mask:
        """Mark the nodes that were removed, and that the call does not bring back."""
        gone = (rows < self.n_known) & ~np.isin(rows, self._named)
        gone[gone] = self.state.records.take(rows[gone])["status"] == REMOVED
        return gone

    def ids(self, rows: Rows) -> Ids:
        return Ids.from_arrow(self.text(rows))

    def text(self, rows: Rows) -> pa.Array:
        if rows.max(initial=0) < len(self.state.ids.base):
            return text_of(self.state.ids.base, rows)
        return self.state.ids.take(rows, self.coming).to_arrow()

    def sides_of(self, rows: Rows) -> Labels:
        """Return the side of each row, as the model has it or as its edges, id or features show."""
        sides = self.scene.census.sides.take(rows, mode="clip")
        if (new := rows >= self.n_known).any():
            sides[new] = sides_of_ids(self.state, self.scene.ranker, self.ids(rows[new]))
            if not declared_sides(self.state):
                votes = self._votes[rows[new] - self.n_known]
                sides[new] = np.where(votes, -np.sign(votes), sides[new])
        if self.content and (unknown := sides == UNKNOWN).any():
            sides[unknown] = by_features(self.content.of(rows[unknown]), self.scene.leanings)
        return sides

    @cached_property
    def _votes(self) -> Values:
        """For each newcomer, the sum of its known neighbours' sides."""
        entries = self.newcomers.entries
        entries = entries.take(entries.neighbors < self.n_known)
        sides = self.scene.census.sides[entries.neighbors]
        return np.asarray(np.bincount(entries.nodes - self.n_known, sides, len(self.coming)), float)

    def _sides(self) -> Labels:
        known, owners = self.scene.census.sides, self.askers.owners
        if not self.scene.ranker.two_sided:
            return np.zeros(len(owners), np.int8)
        if declared_sides(self.state):
            return self.sides_of(owners)
        sides = known.take(owners, mode="clip") * (owners < self.n_known)
        for i in np.flatnonzero(sides == UNKNOWN).tolist():
            neighbors = self.askers.basket(i).neighbors
            vote = known[neighbors[neighbors < self.n_known]].sum()
            sides[i] = -np.sign(vote) or self._side_of_stranger(owners[i : i + 1], neighbors)
        return sides

    def _side_of_stranger(self, own: Rows, neighbors: Rows) -> int:
        """Go by its id and features, or by those of its neighbours. Or else it is a user."""
        if side := self.sides_of(own)[0] or -np.sign(self.sides_of(neighbors).sum()):
            return int(side)
        return UNKNOWN if (neighbors < self.n_known).any() else SOURCES

    def _borrow_edges(self, content: Content) -> None:
        """Let the nodes that have features, and edges that lead nowhere, start from their like."""
        owners = self.askers.owners
        baskets = [self.askers.basket(i) for i in range(len(owners))]
        bare = list(map(self._leads_nowhere, owners.tolist(), baskets))
        if not (lonely := content.of(owners).present & bare).any():
            return
        nodes = np.arange(len(owners)).repeat([basket.size for basket in baskets])
        entries = join_entries(*baskets)._replace(nodes=nodes)
        for side in set(self.sides[lonely].tolist()):
            positions = np.flatnonzero(lonely & (self.sides == side))
            alike = self.scene.lenders(side).alike(content, owners[positions])
            self.newcomers, entries = self.newcomers.lending(positions, alike, entries)
        self.askers = self.newcomers.askers(owners, entries)

    def _leads_nowhere(self, owner: int, basket: Entries) -> bool:
        """Whether none of a node's known neighbours has a stored edge besides its own."""
        degrees = self.scene.census.degrees
        known = basket.neighbors[basket.neighbors < self.n_known]
        return not (degrees[known] > int(owner < self.n_known and degrees[owner] > 0)).any()

    def confine(self, among: Any) -> tuple[Among, Rows]:
        """Return the known nodes and the newcomers that have a prefix, or are in a collection."""
        if isinstance(among, str):
            known, cause = self.scene.with_prefix(among), f"starts with {shown(among)}"
            new = np.flatnonzero(
                [node.startswith(among) for node in self.coming.to_arrow().to_pylist()]
            )
        elif not isinstance(among, Iterable | Ids):
            raise InputError(f"among is {shown(among)}; give a prefix, or a collection of ids.")
        else:
            rows, marked = distinct(self._find(as_ids(among))), np.zeros(self.n_known, bool)
            marked[rows[(rows >= 0) & (rows < self.n_known)]] = True
            known, cause = Among(self.scene.census, marked), "is in the collection"
            new = rows[rows >= self.n_known] - self.n_known
        if not (known.has_edges or len(new)) and self._is_removed(known.rows).all():
            raise InputError(
                f"among matches no node: no id {cause}. Ids here look like "
                f"{shown(self.state.ids.base[0])}."
            )
        if (
            len(known.sides) == 1
            and not len(new)
            and known.sides == set(self.sides.tolist()) - {UNKNOWN}
        ):
            raise SameSideError(
                "The graph has two sides, and among names only nodes on the side of "
                f"{shown(self.ids(self.askers.owners[:1])[0])}. Candidates come from the other "
                "side; for nodes that are alike, use `graphtide similar` (in Python, most_similar)."
            )
        return known, new + self.n_known


def _plain_basket(state: State, node: str, edges: Any) -> tuple[Rows, Weights] | None:
    """Return the sorted neighbours and the weights of the commonest request: a few edges.

    Each must join the newcomer ``node`` to another known node. All else takes the general path.
    """
    few = read_few(edges, state.reading)
    found = few and lone_edges(state, few)
    return found[1:] if found and found[0] == node else None
