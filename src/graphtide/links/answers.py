"""`recommend`, `score_links` and `explain`, over the state of a model or of a store."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from graphtide._core.arrays import Values
from graphtide._core.checks import check_integer
from graphtide.data.ids import Ids
from graphtide.data.inputs.vectors import as_ids, one_or_many
from graphtide.links.explanation import shares_of_neighbors
from graphtide.links.frames import frame, text_of
from graphtide.links.pairs import read_pairs
from graphtide.links.ranking import best_candidates, pair_scores
from graphtide.links.request import Call as Call
from graphtide.links.request import Request

_MOST_REASONS = 3


def recommend(call: Call, ids: Any, k: int, among: Any, *, explain: bool) -> pd.DataFrame:
    k, asked = (
        check_integer("k", k),
        _one(ids) if type(ids) is str and ids.isascii() and ids else _each_once(one_or_many(ids)),
    )
    request = Request(call, asked)
    candidates, scores = best_candidates(request, k, among)
    owners, ranks = (scores >= 0).nonzero()
    lists = frame(
        id=text_of(asked, owners),
        rank=ranks + 1,
        candidate=request.text(candidates[owners, ranks]),
        score=scores[owners, ranks],
    )
    if explain:
        reasons = [
            request.text(via[:_MOST_REASONS]).to_pylist()
            for i, found in enumerate(scores >= 0)
            for via, _ in shares_of_neighbors(request, i, candidates[i, found])
        ]
        lists["via"] = pd.Series(reasons, dtype=object)
    return lists


def score_links(call: Call, pairs: Any) -> Values:
    if isinstance(call.edges, Iterator):  # They may be read more than once.
        call = call._replace(edges=list(call.edges))
    first, second, relations = read_pairs(pairs, call.state.reading, call.direction)
    if relations is None or call.relation is not None:
        return _scores(call, first, second)
    scores, kinds = np.empty(len(first)), _each_once(relations)
    which = kinds.find(relations)
    for k in range(len(kinds)):
        rows = np.flatnonzero(which == k)
        scores[rows] = _scores(
            call._replace(relation=kinds[k]), first.take(rows), second.take(rows)
        )
    return scores


def _scores(call: Call, first: Ids, second: Ids) -> Values:
    request = Request(call, asked := _each_once(first))
    owners, rows = asked.find(first), request.rows(second)
    scores = pair_scores(request, owners, rows)
    # No walk from a stored node reaches a visitor, so such a pair is scored from the visitor's end.
    entries, known = request.newcomers.entries, request.n_known
    visitors = entries.nodes[entries.neighbors < known]
    if len(turned := np.flatnonzero(np.isin(rows, visitors) & (request.rows(first) < known))):
        back = call._replace(direction="in" if call.direction == "out" else "out")
        scores[turned] = _scores(back, second.take(turned), first.take(turned))
    return scores


def explain(call: Call, node: Any, candidate: Any) -> pd.DataFrame:
    request = Request(call, as_ids([node]))
    ((via, shares),) = shares_of_neighbors(request, 0, request.rows(as_ids([candidate])))
    return frame(via=request.text(via), share=shares)


def _one(node: str) -> Ids:
    return Ids(np.frombuffer(node.encode(), np.uint8), np.array([0, len(node)]))


def _each_once(ids: Ids) -> Ids:
    return ids if len(ids) < 2 else Ids.from_arrow(pc.unique(ids.to_arrow()))
