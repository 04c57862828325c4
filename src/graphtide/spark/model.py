"""The model that users hold."""

import os
from typing import Any, Self

from pyspark.sql import DataFrame, SparkSession

from graphtide._core.atomic import PathLike
from graphtide._core.checks import check_integer, check_seed
from graphtide._core.errors import InputError, counted, logger
from graphtide.data.prefixes import check_prefixes
from graphtide.data.reading import Prefixes, Reading
from graphtide.io.options import Choice, ReadOptions
from graphtide.spark.fitting import fit_tables
from graphtide.spark.inputs.edges import check_sides, choose_columns, read_edges
from graphtide.spark.inputs.features import read_features
from graphtide.spark.inputs.frames import check_session
from graphtide.spark.inputs.vectors import read_vectors
from graphtide.spark.placing import place
from graphtide.spark.tables import Tables

_MAX_GROUP_EDGES = 250_000


class SparkModel:
    """DepthLGP with its nodes in Spark tables. Get one from `fit`, `from_local` or `load`.

    A model never changes. Neither the driver nor any executor holds all of its vectors.
    """

    def __init__(self, tables: Tables | None = None, /) -> None:
        if not isinstance(tables, Tables):
            raise TypeError("Get a SparkModel from SparkModel.fit, .from_local or .load.")
        self._tables = tables

    @classmethod
    def fit(
        cls,
        edges: DataFrame,
        vectors: DataFrame,
        *,
        source: Choice = None,
        target: Choice = None,
        weight: Choice = None,
        time: Choice = None,
        bipartite: Prefixes | None = None,
        objective: str = "vectors",
        n_steps: int | None = None,
        sample_nodes: int = 200_000,
        max_group_edges: int = _MAX_GROUP_EDGES,
        random_state: int | None = 0,
        **local_only: Any,
    ) -> Self:
        """Return a model of a graph and its vectors. Nodes without one are placed like newcomers.

        Parameters
        ----------
        vectors
            A column of ids, and one of arrays or Spark ML vectors, or one per dimension.
        source, target, weight, time
            Columns of ``edges``, where the usual names do not settle it. False ignores one.
        bipartite
            Prefixes for sources and targets, as for `graphtide.Graph`.
        objective, n_steps, random_state
            As for `graphtide.DepthLGP`.
        sample_nodes
            The most nodes that the driver trains on. It takes up to 25 edges for each.
        max_group_edges
            As for `predict`.
        """
        from graphtide.models.depthlgp import DepthLGP  # Executors need no scikit-learn.

        for name in local_only:
            if name not in ("features", "directed", "relation", "repeats"):
                raise TypeError(f"SparkModel.fit() got an unexpected keyword argument {name!r}")
            raise InputError(
                f"SparkModel.fit cannot take {name}=. Fit such a model locally, and convert it "
                "with SparkModel.from_local, which keeps them."
            )
        seed, prefixes = check_seed(random_state), check_prefixes(bipartite)
        estimator = DepthLGP(objective=objective, n_steps=n_steps, random_state=seed)
        estimator.make_recipe()
        sizes = {
            "sample_nodes": check_integer("sample_nodes", sample_nodes, least=32),
            "limit": _check_limit(max_group_edges),
        }
        options = ReadOptions(source=source, target=target, weight=weight, time=time)
        columns = choose_columns(edges, options)
        used = {role: name for role, name in columns._asdict().items() if name}
        refused = {role: False for role in ("weight", "time") if options.refuses(role)}
        reading = Reading(used | refused, prefixes=prefixes)
        checked = read_edges(edges, columns, reading, batch=False)
        check_sides(edges, columns, prefixes)
        given, count = read_vectors(vectors)
        return cls(fit_tables(estimator, checked, given, count, reading, seed=seed, **sizes))

    @classmethod
    def from_local(cls, spark: SparkSession, model: Any) -> Self:
        """Convert a fitted model, or the model folder at a path with all that was added to it."""
        from graphtide.models.base import FittedModel
        from graphtide.store.loading import load

        check_session(spark)
        if isinstance(model, str | os.PathLike):
            model = load(model)
        if not isinstance(model, FittedModel):
            raise InputError(
                f"model is a {type(model).__name__}; give a fitted gt.DepthLGP or a model's folder."
            )
        return cls(Tables.of(spark, model.fitted_state()))

    @classmethod
    def load(cls, spark: SparkSession, path: PathLike) -> Self:
        """Open what `save` wrote. Only the shared parameters are read now."""
        check_session(spark)
        return cls(Tables.load(spark, os.fspath(path)))

    def save(self, path: PathLike) -> None:
        """Write the model as Parquet tables in a new folder, on any file system that Spark has."""
        self._tables.save(os.fspath(path))

    @property
    def vectors(self) -> DataFrame:
        """The known nodes: id, vector, confidence, and whether the vector was inferred."""
        return self._tables.vectors

    def predict(
        self,
        edges: DataFrame | None = None,
        features: DataFrame | None = None,
        *,
        source: Choice = None,
        target: Choice = None,
        weight: Choice = None,
        relation: Choice = None,
        max_group_edges: int = _MAX_GROUP_EDGES,
    ) -> DataFrame:
        """Return id, vector, confidence and split for the unknown nodes of edges and features.

        The vectors are those of a local model's `predict`. A newcomer with no path to a known node
        has a null vector. Newcomers connected through newcomers are solved in one task, unless
        their degrees add up to more than ``max_group_edges``: then the group is solved in pieces,
        approximately, and ``split`` is true.

        The call checks the edges and finds the groups. Solving waits until the result is used.
        """
        limit, shared = _check_limit(max_group_edges), self._tables.shared
        if edges is None:
            edges = self._tables.edges.selectExpr("source", "target", "'' as relation").limit(0)
        chosen = {"source": source, "target": target, "weight": weight, "relation": relation}
        given = {role: column for role, column in chosen.items() if column is not None}
        columns = choose_columns(edges, shared.reading.batch_options(given | {"time": False}))
        checked = read_edges(edges, columns, shared.reading, batch=True)
        encoded = None if features is None else read_features(features, shared)
        if shared.weighted and checked.blanks:
            count = counted(checked.blanks, "edge has", "edges have")
            note = "%s no weight and will count as the model's median weight, %g."
            logger.info(note, count, shared.unit)
        return place(self._tables, checked.weighed(shared.unit), limit, encoded)


def _check_limit(max_group_edges: int) -> int:
    return check_integer("max_group_edges", max_group_edges, least=16, most=2_000_000)
