"""What is clustered: points, vectors with ids, a graph or a matrix of affinities."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.utils.validation import validate_data

from graphtide._core.arrays import Vectors
from graphtide._core.errors import InputError, logger
from graphtide.clustering.distances import refuse_distances
from graphtide.data.convert import as_embedding, as_graph, as_ids
from graphtide.data.embedding import Embedding
from graphtide.data.graph import Graph
from graphtide.data.ids import Ids
from graphtide.data.inputs.frames import as_table, is_instance
from graphtide.data.reading import Prefixes
from graphtide.dynamics.entries import Sparse
from graphtide.dynamics.inputs import check_finite
from graphtide.io.columns.edge_names import named_ends
from graphtide.io.columns.vectors import Points, points_from_table
from graphtide.io.options import DEFAULTS

MAX_DENSIFIED = 200_000_000
_NUMBERED = re.compile(r"(x|column )?\d+")


@dataclass(frozen=True)
class Items:
    """Checked input: either ``points`` or ``weights``, with one row per item."""

    points: Vectors | None = None
    weights: Sparse = None
    ids: Ids | None = None
    are_vectors: bool = False  # An embedding, in which direction counts and length does not.
    bipartite: Prefixes | None = None
    columns: tuple[str, ...] | None = None

    def __len__(self) -> int:
        return int((self.weights if self.points is None else self.points).shape[0])

    @property
    def has_names(self) -> bool:
        """Whether each coordinate has a name of the user's, and not just a number."""
        names = self.columns or ()
        return len(names) > 1 and not any(map(_NUMBERED.fullmatch, names))


def fit_items(estimator: Any, x: Any, *, precomputed: bool) -> Items:
    """Read the input of ``fit``, and record its features on the estimator."""
    for stale in ("n_features_in_", "feature_names_in_"):
        vars(estimator).pop(stale, None)
    if _holds_edges(x, precomputed):
        items = graph_items(as_graph(x))
    elif precomputed:
        items = Items(weights=_symmetric(affinity_rows(estimator, x, reset=True)))
    else:
        items = point_items(estimator, x, reset=True)
    if not len(items):
        raise InputError("The input is empty; give at least one point or edge.")
    return items


def graph_items(graph: Graph) -> Items:
    weights = graph.adjacency.astype(np.float64)
    return Items(weights=weights, ids=graph.id_table, bipartite=graph.bipartite)


def table_items(table: Points) -> Items:
    """Return a table's points. Ids beside many dimensions x0, x1, ... mark an embedding."""
    width = table.coordinates.shape[1]
    generic = len(table.columns) == 1 or table.columns[0] in ("x0", "0", "column 2")
    return Items(
        points=table.coordinates,
        ids=None if table.ids is None else Ids.from_arrow(table.ids),
        are_vectors=table.ids is not None and width >= (8 if generic else 32),
        columns=tuple(table.columns),
    )


def file_items(path: str | os.PathLike[str], **options: Any) -> Items:
    from graphtide.io.read import read_points

    items = table_items(read_points(path, **options))
    bare_matrix = ".npy" in os.fspath(path)[-8:] and not options.get("ids")
    return Items(points=items.points, columns=items.columns) if bare_matrix else items


def point_items(estimator: Any, x: Any, *, reset: bool) -> Items:
    """Read points or vectors. Unless ``reset``, they must have the fitted features."""
    if isinstance(x, Graph):
        raise InputError("The fit was to points, but this is a Graph; give points.")
    if isinstance(x, Items):
        items = x
    elif isinstance(x, str | os.PathLike):
        items = file_items(x)
    elif _holds_vectors(x):
        vectors = as_embedding(x)
        items = Items(points=vectors.vectors, ids=vectors.id_table, are_vectors=True)
    elif is_instance(x, "pandas", "DataFrame") and x.index.dtype.kind == "O":
        return _indexed_items(estimator, x, reset)
    elif _has_ids(x) and (table := as_table(x, "X")) is not None:
        items = table_items(points_from_table(table, DEFAULTS))
    else:
        matrix = _validated(estimator, x, reset)
        if sparse.issparse(matrix):
            if matrix.shape[0] * matrix.shape[1] > MAX_DENSIFIED:
                raise InputError(
                    f"X is a sparse matrix of shape {matrix.shape}, too large to take as points. "
                    "If it holds affinities, pass affinity='precomputed'; otherwise reduce it "
                    "first, for example with TruncatedSVD."
                )
            matrix = matrix.toarray()
        check_finite("X", matrix)
        return Items(points=matrix)
    assert items.points is not None
    if reset:
        estimator.n_features_in_ = items.points.shape[1]
        if items.has_names:
            estimator.feature_names_in_ = np.array(items.columns, object)
    elif len(items) and items.points.shape[1] != estimator.n_features_in_:
        raise InputError(
            f"The new points have {items.points.shape[1]} dimensions but the fitted ones had "
            f"{estimator.n_features_in_}; give the same columns."
        )
    elif items.has_names and hasattr(estimator, "feature_names_in_"):
        for new, old in zip(items.columns or (), estimator.feature_names_in_, strict=True):
            if new != old:
                raise InputError(
                    f"The new points have the column {new!r} where the fitted ones had {old!r}; "
                    "give the same columns, in the same order."
                )
    return items


def _indexed_items(estimator: Any, frame: Any, reset: bool) -> Items:
    """Read a frame as if it had no index, which then names the rows if nothing else does."""
    plain = frame.reset_index(drop=True)
    if (
        not frame.index.is_unique
        or frame.index.nlevels > 1
        or "id" in map(str.lower, _column_names(frame))
    ):
        return point_items(estimator, plain, reset=reset)
    is_text = [len(column) > 0 and isinstance(column.iloc[0], str) for _, column in plain.items()]
    if any(is_text):
        logger.info(
            "Left out the columns of text: %s.", ", ".join(map(str, plain.columns[is_text]))
        )
    items = point_items(estimator, plain.loc[:, np.logical_not(is_text)], reset=reset)
    return replace(items, ids=as_ids(frame.index.tolist()))


def affinity_rows(estimator: Any, x: Any, *, reset: bool) -> Sparse:
    """Return a private sparse copy of non-negative affinities."""
    weights = sparse.csr_array(_validated(estimator, x, reset), dtype=np.float64, copy=True)
    weights.sum_duplicates()
    weights.eliminate_zeros()
    if not np.isfinite(weights.data).all():
        raise InputError("X holds NaN or infinity; every affinity must be finite.")
    if weights.nnz and weights.data.min() < 0:
        raise InputError(
            f"Negative values in data: X holds {weights.data.min():g}; affinities must be at "
            "least 0, and larger for closer pairs."
        )
    return weights


def _validated(estimator: Any, x: Any, reset: bool) -> Any:
    if np.shape(x)[:1] == (0,) if hasattr(x, "shape") else isinstance(x, list) and not x:
        raise InputError("X is empty, with 0 samples; give at least one point.")
    options = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}
    try:
        return validate_data(estimator, x, reset=reset, ensure_all_finite=False, **options)
    except ValueError as error:
        raise InputError(str(error)) from None


def _symmetric(weights: Sparse) -> Sparse:
    if weights.shape[0] != weights.shape[1]:
        raise InputError(
            f"X has shape {weights.shape}, but affinity='precomputed' needs a square matrix; "
            "for points, leave affinity out."
        )
    refuse_distances(weights)
    if weights.nnz and abs(weights - weights.T).max() > 1e-6 * weights.data.max():
        logger.info("The affinities are not symmetric; each pair takes the larger of its two.")
        return sparse.csr_array(weights.maximum(weights.T))
    return weights


def _holds_edges(x: Any, precomputed: bool) -> bool:
    if isinstance(x, Graph) or any(
        is_instance(x, home, "Graph") for home in ("networkx", "igraph")
    ):
        return True
    if isinstance(x, str | os.PathLike):
        return precomputed
    if isinstance(x, list | tuple):
        return bool(x) and isinstance(x[0], tuple | list) and any(isinstance(c, str) for c in x[0])
    names = [name if len(name) > 1 else "" for name in _column_names(x)]
    ends = named_ends(names) if len(names) <= 8 else None
    if ends is None or (table := as_table(x, "X")) is None:
        return False
    # Fractions are measurements, whatever their columns are called.
    names = list(table.names or ())
    columns = (table.column(names.index(_column_names(x)[side[0]])) for side in ends)
    fractional = (np.asarray(c) % 1 > 0 for c in columns if pa.types.is_floating(c.type))
    return not any(marks.any() for marks in fractional)


def _holds_vectors(x: Any) -> bool:
    by_id = isinstance(x, Embedding | Mapping) and not sparse.issparse(x)
    return by_id or hasattr(getattr(x, "wv", x), "index_to_key")


def _has_ids(x: Any) -> bool:
    """Whether a table has more than numbers: text, lists, or a column of ids."""
    names = [name.lower() for name in _column_names(x)]
    return bool(names) and ("id" in names or np.asarray(x[:1]).dtype.kind in "OUS")


def _column_names(x: Any) -> list[str]:
    if isinstance(x, Items):
        return []
    return [str(name) for name in getattr(x, "column_names", getattr(x, "columns", ()))]
