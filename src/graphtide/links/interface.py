"""The methods that models and stores share for links."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import numpy as np

from graphtide._core.arrays import Strings, Values
from graphtide.depthlgp.state.snapshot import REMOVED
from graphtide.depthlgp.state.state import State

if TYPE_CHECKING:
    import pandas as pd


class Recommender:
    """Answers about links, from the edges as they are now. None of them stores anything."""

    def _serving(self) -> tuple[AbstractContextManager[State], int]:
        """Return what holds the state still while it is read, and the number of threads."""
        raise NotImplementedError

    def recommend(
        self,
        ids: Any,
        k: int = 10,
        edges: Any = None,
        features: Any = None,
        among: Any = None,
        relation: Any = None,
        direction: str = "out",
        *,
        explain: bool = False,
    ) -> "pd.DataFrame":
        """Return the ``k`` nodes that each of ``ids`` is most likely to link to next.

        A list leaves out the node itself and its neighbours in the role asked for. In a two-sided
        graph it holds nodes of the other side. A node without edges gets what is popular now.

        Parameters
        ----------
        ids
            One id or many: known nodes, or newcomers that ``edges`` or ``features`` describe.
        edges, features
            As for `predict`. They count, for this call, beside what the model holds.
        among
            A prefix or a collection of ids, to which candidates are confined.
        relation, direction
            The kind of edge, and ``"out"`` or ``"in"``. None means any relation.
        explain
            Add the column ``via``: up to three of the neighbours that `explain` would name.

        Returns
        -------
        DataFrame
            The columns id, rank (from 1), candidate and score, in the order of ``ids``. A score
            is about the chance that the node's next edge leads to the candidate.

        Examples
        --------
        >>> import graphtide as gt
        >>> bought = [("ann", "tea"), ("ann", "cups"), ("bob", "tea"), ("bob", "cups"),
        ...           ("bob", "beer"), ("cid", "beer"), ("cid", "nuts")]
        >>> model = gt.DepthLGP(n_steps=5).fit(bought)
        >>> model.recommend("dan", k=2, edges=[("dan", "tea")]).candidate.tolist()
        ['cups', 'beer']
        >>> model.explain("ann", "beer").via.sort_values().tolist()
        ['cups', 'tea']
        """
        from graphtide.links import answers

        held, n_jobs = self._serving()
        with held as state:
            call = answers.Call(state, edges, features, relation, direction, n_jobs)
            return answers.recommend(call, ids, k, among, explain=explain)

    def score_links(
        self,
        pairs: Any,
        edges: Any = None,
        features: Any = None,
        relation: Any = None,
        *,
        direction: str = "out",
    ) -> Values:
        """Return the score that `recommend` gives the second id of each pair for the first.

        ``pairs`` is a list of pairs, or a table of two columns. The scores come in its order.
        Columns named as those of the edges are read as edges: with ``direction="in"`` the target
        asks, and without ``relation`` each row has its own.
        """
        from graphtide.links import answers

        held, n_jobs = self._serving()
        with held as state:
            call = answers.Call(state, edges, features, relation, direction, n_jobs)
            return answers.score_links(call, pairs)

    def explain(
        self,
        id: Any,
        candidate: Any,
        edges: Any = None,
        features: Any = None,
        relation: Any = None,
        *,
        direction: str = "out",
    ) -> "pd.DataFrame":
        """Return the node's own neighbours that lead to a candidate, the strongest first.

        The columns are via and share. Shares add up to 1, in proportion to how far the score
        falls without that neighbour. There is no row if the candidate is only popular.
        """
        from graphtide.links import answers

        held, n_jobs = self._serving()
        with held as state:
            call = answers.Call(state, edges, features, relation, direction, n_jobs)
            return answers.explain(call, id, candidate)

    def node_ids(self) -> Strings:
        """Return the ids of all nodes, sorted, with those that have no vector yet."""
        with self._serving()[0] as state:
            ids = state.ids.take(np.flatnonzero(state.all_records()["status"] != REMOVED))
        return ids.take(ids.order()).strings
