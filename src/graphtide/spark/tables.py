"""A model as tables, and those tables as Parquet."""

import io
import json
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, Row, SparkSession

from graphtide._core.errors import InputError
from graphtide.data.reading import Reading
from graphtide.depthlgp.state.features import encoder_of
from graphtide.depthlgp.state.snapshot import INFERRED
from graphtide.depthlgp.state.state import State
from graphtide.depthlgp.transform.predictor import Predictor
from graphtide.features.encoder import Encoder
from graphtide.spark.joins import hold
from graphtide.spark.tasks import pack_rows, pack_vectors

FORMAT = 2
_PAIRS = "source string, target string, weight double, role int"
_SCHEMAS = {
    "nodes": "id string, row binary",
    "vectors": "id string, vector array<float>, confidence float, inferred boolean",
    "edges": _PAIRS,
    "waiting": _PAIRS,
}
_PARAMETERS = "format int, settings string, predictor binary, encoder binary"
_CHUNK, _PART_BYTES = 16_384, 64 << 20


@dataclass(frozen=True)
class Shared:
    """What all nodes share. ``unit`` is the weight that counts as 1."""

    predictor: Predictor
    unit: float
    weighted: bool
    reading: Reading
    encoder: Encoder | None

    @classmethod
    def of(cls, state: State) -> Self:
        settings = state.settings
        return cls(
            state.predictor, settings.unit, settings.weighted, state.reading, encoder_of(state)
        )

    def to_row(self) -> dict[str, Any]:
        """Return the one row of the table of parameters."""
        encoding, arrays = self.encoder.to_part() if self.encoder else (None, {})
        settings = {"unit": self.unit, "weighted": self.weighted, "encoder": encoding}
        return {
            "format": FORMAT,
            "settings": json.dumps(settings | {"reading": self.reading.to_json()}),
            "predictor": _to_npz(self.predictor.to_arrays()),
            "encoder": _to_npz(arrays),
        }

    @classmethod
    def from_row(cls, row: Row) -> Self:
        settings = json.loads(row["settings"])
        if row["format"] == 1:
            settings |= {"reading": {"prefixes": settings["bipartite"]}, "encoder": None}
        encoding = settings["encoder"]
        return cls(
            Predictor.from_arrays(_from_npz(row["predictor"])),
            settings["unit"],
            settings["weighted"],
            Reading.from_json(settings["reading"]),
            encoding and Encoder.from_part(encoding, _from_npz(row["encoder"])),
        )


def _to_npz(arrays: dict[str, Any]) -> bytes:
    np.savez(content := io.BytesIO(), **arrays)
    return content.getvalue()


def _from_npz(content: bytes) -> dict[str, Any]:
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return dict(arrays)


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
            table = pa.table(list(columns), _columns(name))
            step = max(_PART_BYTES * len(table) // max(table.nbytes, 1), 1)
            parts = [table.slice(start, step) for start in range(0, max(len(table), 1), step)]
            frames = (spark.createDataFrame(part, _SCHEMAS[name]) for part in parts)
            return reduce(lambda one, other: one.union(other), map(hold, frames))

        # One Arrow array holds at most 2 GB.
        blocks = [slice(start, start + _CHUNK) for start in range(0, known, _CHUNK)]
        rows = pa.chunked_array([pack_rows(base.table[block]) for block in blocks])
        vectors = pa.chunked_array([pack_vectors(base.vectors[block]) for block in blocks])
        entries, ranks = base.edges.entries().filled(), np.argsort(base.ids.order())
        once = entries.take(ranks[entries.nodes] < ranks[entries.neighbors])
        pairs = {
            name: frame(name, ids.take(e.nodes), ids.take(e.neighbors), e.weights, e.roles)
            for name, e in (
                ("edges", once.take(once.nodes < known)),
                ("waiting", once.take(once.nodes >= known)),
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
        spark, parameters = self.nodes.sparkSession, pa.Table.from_pylist([self.shared.to_row()])
        frames = {name: getattr(self, name).select(*_columns(name)) for name in _SCHEMAS}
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
        tables = {name: read(name, schema) for name, schema in _SCHEMAS.items()}
        if found["format"] == 1:
            tables |= {name: tables[name].fillna({"role": 0}) for name in ("edges", "waiting")}
        return cls(Shared.from_row(found), **tables)


def _columns(table: str) -> list[str]:
    return [part.split()[0] for part in _SCHEMAS[table].split(", ")]


def _incomplete(path: str, table: str) -> InputError:
    return InputError(
        f"{path} has no table `{table}`. Give a folder that SparkModel.save finished writing, or "
        "convert a local model with SparkModel.from_local."
    )
