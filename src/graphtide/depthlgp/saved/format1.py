"""Reading a folder of format 1. Nothing writes one: the first change to it writes the new format.

Its manifest lists a .npy file for each array, with the CRC-32 of the header and of the rest. A row
of its journal is 13 lengths, then the 13 arrays of `_CHANGE`. It has no layers and no tally.
"""

import hashlib
import re
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphtide._core.errors import DamagedError
from graphtide.data.entries import EntryTable
from graphtide.data.ids import Ids
from graphtide.depthlgp.saved.names import settings_from_json
from graphtide.depthlgp.state.change import EDGE, Change, rows_of
from graphtide.depthlgp.state.snapshot import Part, Snapshot
from graphtide.depthlgp.transform.predictor import Predictor
from graphtide.storage.history import NO_HISTORY, extended
from graphtide.storage.manifest import MANIFEST, Manifest

_ARRAY_NAME = re.compile(r"[a-z0-9_.]+")
_CHUNK_BYTES = 1 << 24
_EDGE = np.dtype([("first", "<i4"), ("second", "<i4"), ("weight", "<f8"), ("time", "<f8")])
_SHIFT = np.dtype([("target", "<i4"), ("source", "<i4"), ("weight", "<f8"), ("count", "<f4")])
_RECORD = np.dtype(
    [
        ("version", "<i8"),
        ("confidence", "<f4"),
        ("cluster", "<i4"),
        ("status", "u1"),
        ("stale", "?"),
    ]
)
_CHANGE: dict[str, Any] = {
    "id_text": "u1",
    "id_offsets": "<i8",
    "edges": _EDGE,
    "cleared": "<i8",
    "withdrawn": _SHIFT,
    "removed": "<i8",
    "placed": "<i8",
    "vectors": "<f4",
    "latent": "<f4",
    "node_weights": "<f4",
    "joined": _SHIFT,
    "recorded": "<i8",
    "records": _RECORD,
}


def read_snapshot(manifest: Manifest) -> Snapshot:
    """Map the arrays. Each has a single checksum, so all are read now."""
    arrays = {name: _read_array(manifest, name) for name in manifest.content["arrays"]}

    def group(prefix: str) -> dict[str, NDArray[Any]]:
        return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

    reading = {"prefixes": manifest.settings["bipartite"]}
    settings = settings_from_json({**manifest.settings, "reading": reading})
    return Snapshot(
        settings=settings,
        predictor=Predictor.from_arrays(group("predictor.")),
        ids=Ids(arrays["ids.text"], arrays["ids.offsets"], arrays["ids.slots"]),
        vectors=arrays["vectors"],
        table=arrays["table"],
        records=arrays["records"],
        edges=EntryTable(*(arrays[name] for name in ("starts", "neighbors", "weights", "times"))),
        parts={"clusters": Part({}, group("clusters."))} if settings.clusters else {},
        history=extended(NO_HISTORY, settings.version, _stamp(manifest.generation.name.encode())),
    )


def _read_array(manifest: Manifest, name: str) -> NDArray[Any]:
    if not _ARRAY_NAME.fullmatch(name):
        raise DamagedError(manifest.folder, f"{MANIFEST} names files outside the folder")
    path, expected = manifest.generation / f"{name}.npy", manifest.content["arrays"][name]
    try:
        with path.open("rb") as file:
            header, checksum = zlib.crc32(file.read(expected["header_bytes"])), 0
            while chunk := file.read(min(_CHUNK_BYTES, expected["bytes"])):
                checksum = zlib.crc32(chunk, checksum)
        if (header, checksum) != (expected["header_crc32"], expected["crc32"]):
            raise DamagedError(manifest.folder, f"{path.name} does not match its checksum")
        return np.asarray(np.lib.format.open_memmap(path, "r"))
    except FileNotFoundError:
        raise DamagedError(manifest.folder, f"{path.name} is missing") from None


def read_change(content: bytes, last_stamp: int) -> Change:
    sizes = np.frombuffer(content, "<i8", len(_CHANGE)).tolist()
    parts: dict[str, Any] = {}
    offset = 8 * len(_CHANGE)
    for size, (name, dtype) in zip(sizes, _CHANGE.items(), strict=True):
        parts[name] = np.frombuffer(content, dtype, size, offset).copy()
        offset += parts[name].nbytes
    first, second, weight, time = (parts["edges"][name] for name in _EDGE.names or ())
    parts["edges"] = rows_of(EDGE, first, second, weight, time, time, 0)
    return Change(**parts, stamp=_stamp(last_stamp.to_bytes(8) + content))


def _stamp(content: bytes) -> int:
    """No stamps were stored, so every reader derives the same ones from what was."""
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest()) >> 1
