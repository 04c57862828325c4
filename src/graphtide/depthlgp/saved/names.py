"""Snapshots and changes under the names that they have on disk, which docs/store-format.md lists.

Renaming a field in the code must leave these names as they are. A name that is absent on reading
stands for the field's default.
"""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphtide.data.entries import EntryTable
from graphtide.data.ids import Ids
from graphtide.depthlgp.state.change import Change
from graphtide.depthlgp.state.receipts import Receipt, receipt_table
from graphtide.depthlgp.state.snapshot import Part, Settings, Snapshot
from graphtide.depthlgp.transform.predictor import Predictor
from graphtide.storage.arrays import ArrayFile
from graphtide.storage.packing import Arrays, Group, Json, pack, prefixed, unpack

_SETTINGS = {  # From the field to its name.
    "options": "options",
    "embedder": "embedder",
    "estimator": "estimator",
    "unit": "unit",
    "weighted": "weighted",
    "reading": "reading",
    "edges_gained": "edges_gained",
    "edges_lost": "edges_lost",
    "keeps_latent": "keeps_latent",
    "version": "version",
    "edited": "edited",
    "space": "space",
    "oldest_version": "oldest_version",
    "clusters": "clusters",
}
_EDGES = ("starts", "neighbors", "weights", "first_times", "last_times", "roles")
_CHANGE: dict[str, tuple[str, Any]] = {  # From the field to its name and its type.
    "id_text": ("ids/text", "u1"),
    "id_offsets": ("ids/offsets", "<i8"),
    "edges": ("edges", None),
    "cleared": ("sums/cleared", "<i8"),
    "withdrawn": ("sums/withdrawn", None),
    "joined": ("sums/joined", None),
    "removed": ("removed", "<i8"),
    "placed": ("placed/rows", "<i8"),
    "vectors": ("placed/vectors", "<f4"),
    "latent": ("placed/latent", "<f4"),
    "node_weights": ("placed/weights", "<f4"),
    "recorded": ("records/rows", "<i8"),
    "records": ("records/values", None),
}


def settings_to_json(settings: Settings) -> dict[str, Any]:
    return {_SETTINGS[field.name]: getattr(settings, field.name) for field in fields(settings)}


def settings_from_json(values: Json) -> Settings:
    return Settings(**_by_field(values))


def _by_field(values: Json) -> dict[str, Any]:
    return {field: values[name] for field, name in _SETTINGS.items() if name in values}


def parts_to_disk(parts: Mapping[str, Part | None]) -> tuple[Json, dict[str, NDArray[Any]]]:
    arrays: dict[str, NDArray[Any]] = {}
    for name, part in parts.items():
        arrays |= prefixed(f"parts/{name}", part.arrays if part else {})
    return {name: part and part.values for name, part in parts.items()}, arrays


def parts_from_disk(values: Json, arrays: Arrays) -> dict[str, Part | None]:
    return {
        name: None if own is None else Part(own, Group(f"parts/{name}", arrays))
        for name, own in values.items()
    }


def snapshot_to_disk(snapshot: Snapshot) -> tuple[Json, Json, Arrays]:
    """Return the manifest's settings, and the base's values and arrays."""
    parts, arrays = parts_to_disk(snapshot.parts)
    arrays |= {
        "ids/text": snapshot.ids.text,
        "ids/offsets": snapshot.ids.offsets,
        "ids/slots": snapshot.ids.slots,
        "vectors": snapshot.vectors,
        "table": snapshot.table,
        "records": snapshot.records,
        **{f"edges/{name}": getattr(snapshot.edges, name) for name in _EDGES},
        "history": snapshot.history,
        **prefixed("predictor", snapshot.predictor.to_arrays()),
        **prefixed("nodes", snapshot.node_arrays),
        **prefixed("receipts", snapshot.receipts),
    }
    return settings_to_json(snapshot.settings), {"parts": parts}, arrays


def snapshot_from_disk(settings: Json, file: ArrayFile) -> Snapshot:
    """Return a snapshot whose edges and rows of nodes are not checked yet. A `State` does that."""
    parts = parts_from_disk(file.metadata["parts"], file)
    return Snapshot(
        settings=settings_from_json(settings),
        predictor=Predictor.from_arrays(dict(Group("predictor", file))),
        ids=Ids(file["ids/text"], file["ids/offsets"], file["ids/slots"]),
        vectors=file.unchecked("vectors"),
        table=file.unchecked("table"),
        records=file.unchecked("records"),
        edges=EntryTable(**{name: file.unchecked(f"edges/{name}") for name in _EDGES}),
        parts={name: part for name, part in parts.items() if part},
        node_arrays={name: file.unchecked(f"nodes/{name}") for name in Group("nodes", file)},
        receipts=Group("receipts", file),
        history=file["history"],
    )


def change_to_bytes(change: Change) -> bytes:
    parts, arrays = parts_to_disk(change.parts)
    for field, (name, dtype) in _CHANGE.items():
        if len(array := getattr(change, field)):
            arrays[name] = np.asarray(array, dtype)
    for name, (rows, values) in change.node_arrays.items():
        arrays |= prefixed(f"nodes/{name}", {"rows": np.asarray(rows, "<i8"), "values": values})
    if change.receipt:
        arrays |= prefixed("receipts", receipt_table([change.receipt]))
    settings = {_SETTINGS[field]: value for field, value in change.settings.items()}
    return pack({"stamp": change.stamp, "settings": settings, "parts": parts}, arrays)


def change_from_bytes(content: bytes) -> Change:
    values, arrays = unpack(content)
    plain: dict[str, Any] = {
        field: arrays[name] for field, (name, _) in _CHANGE.items() if name in arrays
    }
    nodes, receipt = Group("nodes", arrays), None
    names = (name.removesuffix("/rows") for name in nodes if name.endswith("/rows"))
    if "receipts/batches" in arrays:
        key, digest, *_ = arrays["receipts/batches"].item()
        receipt = Receipt(key, digest, arrays["receipts/rows"].astype(np.int64))
    return Change(
        **plain,
        node_arrays={name: (nodes[f"{name}/rows"], nodes[f"{name}/values"]) for name in names},
        parts=parts_from_disk(values["parts"], arrays),
        settings=_by_field(values["settings"]),
        receipt=receipt,
        stamp=values["stamp"],
    )
