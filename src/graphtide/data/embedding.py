"""Vectors by id, and the result of placing newcomers."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from graphtide._core.arrays import Labels, Mask, Strings, Values, Vectors
from graphtide._core.atomic import PathLike
from graphtide._core.checks import check_integer
from graphtide._core.errors import InputError, counted, shown
from graphtide._core.kernels import readonly
from graphtide.data.ids import Ids
from graphtide.data.inputs.vectors import as_ids, from_array
from graphtide.data.similarity import check_query, inverse_norms, rows_among, top_cosines
from graphtide.io.cells.ids import as_id
from graphtide.io.records import VectorList

if TYPE_CHECKING:
    import pandas as pd


class UnknownIdError(InputError, KeyError):
    """An id has no vector. It is a `KeyError` too, as code written for mappings expects."""

    __str__ = InputError.__str__


class Embedding:
    """One float32 vector per id, in the order given. The arrays are copied and read-only.

    >>> vectors = Embedding(["a", "b", 7], [[1, 0], [3, 4], [0, 1]])
    >>> vectors["b"].tolist(), 7 in vectors, len(vectors)
    ([3.0, 4.0], True, 3)
    >>> [(node, round(cosine, 2)) for node, cosine in vectors.most_similar("a", k=2)]
    [('b', 0.6), ('7', 0.0)]
    """

    _given_ids: Ids | list[str]
    _vectors: Vectors
    _confidence: Values | None = None
    _inferred: Mask | None = None
    _clusters: Labels | None = None
    _keys: Vectors | None = None

    def __init__(self, ids: Iterable[Any], vectors: Any) -> None:
        checked = from_array(as_ids(ids), vectors)
        self._given_ids, self._vectors = Ids.from_arrow(checked.ids), checked.vectors

    @classmethod
    def from_parts(
        cls,
        ids: Ids | list[str],
        vectors: Vectors,
        confidence: Values | None = None,
        inferred: Mask | None = None,
        clusters: Labels | None = None,
        keys: Vectors | None = None,
    ) -> Self:
        """Wrap parts that already obey the rules, without a check or a copy."""
        self = cls.__new__(cls)
        self._given_ids, self._vectors, self._keys = ids, vectors, keys
        self._confidence, self._inferred, self._clusters = confidence, inferred, clusters
        return self

    @staticmethod
    def from_record(record: VectorList) -> "Embedding":
        ids = Ids.from_arrow(record.ids)
        extras = record.confidence, record.inferred, record.clusters
        return Embedding.from_parts(ids, record.vectors, *extras)

    def with_vectors(self, vectors: Vectors) -> "Embedding":
        """Return other vectors under the same ids, as sure as these and inferred where they are."""
        return Embedding.from_parts(self.id_table, vectors, self._confidence, self.inferred)

    @property
    def searched(self) -> Vectors:
        """What a search compares its query with: the vectors, unless some are queries themselves.

        Under ``objective="links"`` an inferred vector points at its node's likely neighbours, so
        all such vectors are near each other. Those nodes are found by their own position, or key.
        """
        return self._vectors if self._keys is None else self._keys

    def _record(self) -> VectorList:
        extras = self._confidence, self._inferred, self._clusters
        return VectorList(self.id_table.to_arrow(), self.vectors, *extras)

    def sorted_by_id(self) -> "Embedding":
        """Return the rows in the order of their ids, as a model keeps them. Sorted ones stay."""
        order = self.id_table.order()
        if (np.diff(order) > 0).all():
            return self
        marks = None if self._confidence is None else self._confidence[order], self.inferred[order]
        return Embedding.from_parts(self.id_table.take(order), self._vectors[order], *marks)

    def __getstate__(self) -> dict[str, Any]:
        kept = ["_given_ids", "_vectors", "_confidence", "_inferred", "_clusters", "_unplaced"]
        return {name: value for name, value in vars(self).items() if name in [*kept, "_keys"]}

    @cached_property
    def id_table(self) -> Ids:
        given = self._given_ids
        return given if isinstance(given, Ids) else Ids.from_strings(given)

    @property
    def ids(self) -> Strings:
        """The ids, as an array of `str`."""
        return _strings(self._given_ids) if len(self._given_ids) < 64 else self.id_table.strings

    @property
    def vectors(self) -> Vectors:
        """The vectors as the rows of a float32 matrix, in the order of `ids`."""
        return readonly(self._vectors)

    @property
    def confidence(self) -> Values:
        """From 0 to 1 for each vector, and 1 unless it was inferred. It is no probability."""
        return self._ones if self._confidence is None else readonly(self._confidence)

    @property
    def inferred(self) -> Mask:
        """Whether each vector was inferred from edges, rather than given or trained."""
        return self._default_inferred if self._inferred is None else readonly(self._inferred)

    @property
    def clusters(self) -> Labels | None:
        """The cluster of each vector, if a clustering came with them."""
        return None if self._clusters is None else readonly(self._clusters)

    @cached_property
    def _ones(self) -> Values:
        return readonly(np.ones(len(self), np.float32))

    @cached_property
    def _default_inferred(self) -> Mask:
        return readonly(np.full(len(self), isinstance(self, Placement)))

    @cached_property
    def inverse_norms(self) -> Values:
        return inverse_norms(self.searched)

    def __len__(self) -> int:
        return len(self._vectors)

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def __contains__(self, node: object) -> bool:
        try:
            return self.id_table.row(as_id(node)) >= 0
        except InputError:
            return False

    def __getitem__(self, node: Any) -> Vectors:
        """Return the vector of an id, or the matrix of a list of ids."""
        if not isinstance(node, list | np.ndarray):
            return readonly(self._vectors[self._row(node), :])
        wanted = as_ids(node)
        rows = self.id_table.find(wanted)
        if (rows < 0).any():
            raise self._unknown(wanted[int(np.argmin(rows))])
        return np.asarray(self._vectors[rows])

    def _row(self, node: object) -> int:
        if (row := self.id_table.row(as_id(node))) < 0:
            raise self._unknown(as_id(node))
        return row

    def _unknown(self, node: str) -> UnknownIdError:
        like = f"; ids here look like {shown(self.id_table[0])}" if len(self) else ""
        return UnknownIdError(f"There is no vector for the id {shown(node)}{like}.")

    def __repr__(self) -> str:
        dimensions = counted(self._vectors.shape[1], "dimension")
        return f"<{type(self).__name__}: {counted(len(self), 'vector')}, {dimensions}>"

    def most_similar(
        self, query: Any, k: int = 10, among: str | Iterable[Any] | None = None
    ) -> list[tuple[str, float]]:
        """Return the ``k`` nearest ids with their cosines, best first, by exact search.

        ``query`` is an id, which is left out of the result, or a vector. ``among`` narrows the
        search to the ids with a prefix, or to a collection of ids.
        """
        k, exclude = check_integer("k", k), None
        if not isinstance(query, list) and np.ndim(query) == 0:
            exclude = np.array([self._row(query)])
            if not self._vectors[exclude[0]].any():
                raise InputError(f"The vector of {shown(query)} is zero, so none is similar to it.")
            query = self._vectors[exclude[0]]
        rows, cosines = top_cosines(
            self.searched,
            self.inverse_norms,
            check_query(query, self._vectors.shape[1]),
            k,
            among=rows_among(self.id_table, among),
            exclude=exclude,
        )
        return list(
            zip(map(self.id_table.__getitem__, rows.tolist()), cosines.tolist(), strict=True)
        )

    def to_frame(self) -> "pd.DataFrame":
        """Return the columns id, x0, x1, ..., and confidence, inferred and cluster if known."""
        return pa.table(self._record().columns()).to_pandas().copy()

    def save(self, path: PathLike, *, format: str | None = None) -> None:
        """Write the vectors in the format that the extension names, or as TSV to stdout for "-".

        The file appears whole or not at all. An id that the format cannot hold is an error.
        """
        from graphtide.io.write import write_vectors

        write_vectors(path, self._record(), format)


class Placement(Embedding):
    """The vectors inferred for newcomers, and in `unplaced` the newcomers that got none."""

    _unplaced: Ids | list[str] | None = None

    @classmethod
    def from_parts(  # type: ignore[override]
        cls,
        ids: Ids | list[str],
        vectors: Vectors,
        confidence: Values,
        unplaced: Ids | list[str] | None = None,
        clusters: Labels | None = None,
        inferred: Mask | None = None,
    ) -> Self:
        self = cls.__new__(cls)
        self._inferred = inferred
        self._given_ids = ids
        self._vectors = vectors
        self._confidence = confidence
        self._unplaced = unplaced
        self._clusters = clusters
        return self

    @property
    def unplaced(self) -> Strings:
        """The ids of newcomers with no path to a known node."""
        return _strings(self._unplaced or [])

    def _record(self) -> VectorList:
        extras = self.confidence, self.inferred, self._clusters
        return VectorList(self.id_table.to_arrow(), self.vectors, *extras)

    def _unknown(self, node: str) -> UnknownIdError:
        if node in self.unplaced:
            return UnknownIdError(f"{shown(node)} is unplaced: it has no path to a known node.")
        return super()._unknown(node)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, {len(self._unplaced or []):,} unplaced>"


def _strings(ids: Ids | list[str]) -> Strings:
    return ids.strings if isinstance(ids, Ids) else readonly(np.array(ids, object))
