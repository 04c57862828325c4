"""A model as tables, and those tables as Parquet."""

import io
import json
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from graphtide._core.errors import InputError
from graphtide.data.rules import merge_roles
from graphtide.depthlgp.state.snapshot import INFERRED
from graphtide.depthlgp.state.state import State
from graphtide.depthlgp.transform.predictor import Predictor
from graphtide.spark.joins import hold
from graphtide.spark.tasks import pack_rows, pack_vectors

FORMAT = 1
_PAIRS = "source string, target string, weight double"
_SCHEMAS = {
    "nodes": "id string, row binary",
    "vectors": "id string, vector array<float>, confidence float, inferred boolean",
    "edges": _PAIRS,
    "waiting": _PAIRS,
}
_PARAMETERS = "format int, settings string, predictor binary"
_CHUNK, _PART_BYTES = 16_384, 64 << 20


@dataclass(frozen=True)
class Shared:
    """What all nodes share. ``unit`` is the weight that counts as 1."""

    predictor: Predictor
    unit: float
    weighted: bool
    bipartite: list[str] | None

    @classmethod
    def of(cls, state: State) -> Self:
        settings, prefixes = state.settings, list(state.prefixes) if state.prefixes else None
        return cls(state.predictor, settings.unit, settings.weighted, prefixes)


@dataclass(frozen=True)
class Tables:
    """``edges`` join nodes that have vectors, and ``waiting`` ones join nodes that have none."""

    shared: Shared
    nodes: DataFrame
    vectors: DataFrame
    edges: DataFrame
    waiting: DataFrame

    @classmethod
    def of(cls, spark: SparkSession, state: State) -> Self:
        """Convert a local model."""
        base = state.snapshot()
        known, ids = len(base.table), base.ids.to_arrow()
        records = base.records[:known]

        def frame(name: str, *columns: Any) -> DataFrame:
            """Hand a table over in parts, since each passes through the driver's JVM."""
            names = [part.split()[0] for part in _SCHEMAS[name].split(", ")]
            table = pa.table(list(columns), names)
            step = max(_PART_BYTES * len(table) // max(table.nbytes, 1), 1)
            parts = [table.slice(start, step) for start in range(0, max(len(table), 1), step)]
            frames = (spark.createDataFrame(part, _SCHEMAS[name]) for part in parts)
            return reduce(lambda one, other: one.union(other), map(hold, frames))

        # One Arrow array holds at most 2 GB.
        blocks = [slice(start, start + _CHUNK) for start in range(0, known, _CHUNK)]
        rows = pa.chunked_array([pack_rows(base.table[block]) for block in blocks])
        vectors = pa.chunked_array([pack_vectors(base.vectors[block]) for block in blocks])
        first, second, weights, *_ = merge_roles(
            base.edges.entries(), state.reading.repeats
        ).filled()
        ranks = np.argsort(base.ids.order())
        once = ranks[first] < ranks[second]
        pairs = {
            name: frame(name, ids.take(first[kept]), ids.take(second[kept]), weights[kept])
            for name, kept in (
                ("edges", once & (first < known)),
                ("waiting", once & (first >= known)),
            )
        }
        inferred = records["status"] == INFERRED
        return cls(
            Shared.of(state),
            frame("nodes", ids[:known], rows),
            frame("vectors", ids[:known], vectors, records["confidence"].copy(), inferred),
            **pairs,
        )

    def save(self, path: str) -> None:
        """Write the parameters last, so that a save that was cut short is not taken for a model."""
        spark, arrays = self.nodes.sparkSession, io.BytesIO()
        np.savez(arrays, **self.shared.predictor.to_arrays())  # type: ignore[arg-type]
        shared = self.shared
        settings = {"unit": shared.unit, "weighted": shared.weighted, "bipartite": shared.bipartite}
        parameters = pa.table(
            {
                "format": [FORMAT],
                "settings": [json.dumps(settings)],
                "predictor": [arrays.getvalue()],
            }
        )
        frames = {name: getattr(self, name) for name in _SCHEMAS}
        frames["parameters"] = spark.createDataFrame(parameters, _PARAMETERS).coalesce(1)
        try:
            # Spark refuses a folder that exists, so writing nothing there claims it.
            spark.range(0).selectExpr("id", "id as part").write.partitionBy("part").parquet(path)
        except AnalysisException as error:
            if error.getCondition() != "PATH_ALREADY_EXISTS":
                raise
            raise InputError(
                f"{path} exists, and is never replaced; choose another name."
            ) from None
        for name, frame in frames.items():
            frame.write.parquet(f"{path}/{name}")

    @classmethod
    def load(cls, spark: SparkSession, path: str) -> Self:
        def read(name: str, schema: str) -> DataFrame:
            try:
                return spark.read.schema(schema).parquet(f"{path}/{name}")
            except AnalysisException as error:
                if error.getCondition() != "PATH_NOT_FOUND":
                    raise
                raise _incomplete(path, name) from None

        found = read("parameters", _PARAMETERS).head()
        if found is None or found["format"] is None:
            raise _incomplete(path, "parameters")
        if found["format"] > FORMAT:
            raise InputError(f"{path} is from a newer graphtide; upgrade graphtide to open it.")
        with np.load(io.BytesIO(found["predictor"]), allow_pickle=False) as arrays:
            shared = Shared(Predictor.from_arrays(arrays), **json.loads(found["settings"]))
        return cls(shared, **{name: read(name, schema) for name, schema in _SCHEMAS.items()})


def _incomplete(path: str, table: str) -> InputError:
    return InputError(
        f"{path} has no table `{table}`. Give a folder that SparkModel.save finished writing, or "
        "convert a local model with SparkModel.from_local."
    )
