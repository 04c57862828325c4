"""What a layer holds: the present value of all that changed after some version."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphtide._core.arrays import Rows
from graphtide.data.ids import Ids
from graphtide.depthlgp.saved.names import (
    parts_from_disk,
    parts_to_disk,
    settings_from_json,
    settings_to_json,
)
from graphtide.depthlgp.state.change import EDGE
from graphtide.depthlgp.state.layered import Layered, Run
from graphtide.depthlgp.state.state import State
from graphtide.storage.arrays import ArrayFile
from graphtide.storage.packing import Group, Json, Source, prefixed


class _Selection(NamedTuple):
    """Rows that are gathered as they are written, so that memory never holds them twice."""

    array: Layered
    rows: Rows

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.array.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.rows), *self.array.row_shape

    def __getitem__(self, rows: slice) -> NDArray[Any]:  # type: ignore[override]
        return self.array.take(self.rows[rows])


def layer_after(state: State, version: int) -> tuple[Json, dict[str, Source]]:
    """Return the values and the arrays that lead from ``version`` to the state's own."""
    first_row = min(state.first_rows.after(version), default=len(state.ids))
    ids = state.ids.take(np.arange(first_row, len(state.ids)))
    parts, part_arrays = parts_to_disk(
        {name: state.parts.get(name) for name in state.part_names.after(version)}
    )
    edges = [read().data for read in state.edge_rows.after(version)]
    arrays: dict[str, Source] = {
        "ids/text": ids.text,
        "ids/offsets": ids.offsets,
        "ids/slots": ids.slots,
        "edges": np.frombuffer(b"".join(edges), EDGE),
        "history": state.history[state.history["version"] > version],
        **prefixed("receipts", state.receipts.table(version)),
        **part_arrays,
    }
    for name, array in state.row_arrays().items():
        if len(rows := array.changed(version)):
            arrays |= {f"{name}/rows": rows, f"{name}/values": _Selection(array, rows)}
    values = {"first_row": first_row, "settings": settings_to_json(state.settings), "parts": parts}
    return values, arrays


def lay(state: State, file: ArrayFile, version: int) -> None:
    """Take a state to ``version`` by a layer. Its rows and edges stay on disk until needed."""
    values = file.metadata
    state.version = version
    state.files.append(file)
    state.set_settings(settings_from_json(values["settings"]))
    state.first_rows.add(version, len(state.ids))
    ids = Ids(file["ids/text"], file["ids/offsets"], file["ids/slots"])
    known = len(state.ids) - values["first_row"]  # A layer may repeat the end of the one before.
    state.ids.lay(Ids(ids.text, ids.offsets[known:]) if known else ids)
    state.set_parts(parts_from_disk(values["parts"], file))
    state.edge_rows.add(version, partial(file.__getitem__, "edges"))
    state.receipts.lay(version, Group("receipts", file))
    if len(history := file["history"]):
        state.history = np.concatenate([state.history, history], dtype=history.dtype)
    for name in (name.removesuffix("/values") for name in file if name.endswith("/values")):
        if not name.startswith("parts/"):
            run = Run(file, name)
            state.row_array(name, like=run.values).lay(version, run, len(state.ids))
