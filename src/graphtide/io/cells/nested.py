"""Columns in another library's wrapping: categories, views, tensors and Spark's vectors."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide.io import limits
from graphtide.io.records import Column
from graphtide.io.source import parsing


def unwrapped(column: Column, origin: str) -> Column:
    """Return categories as their values, vectors as lists, and any other column as it is."""
    kind = column.type
    if pa.types.is_dictionary(kind):  # Arrow cannot take rows from string views.
        flat = pa.large_string() if "string" in str(kind.value_type) else kind.value_type
        return column.cast(pa.dictionary(kind.index_type, flat)).cast(flat)
    if kind == pa.string_view():
        return column.cast(pa.large_string())
    if getattr(kind, "extension_name", "") == "arrow.fixed_shape_tensor":
        return column.cast(kind.storage_type)
    if pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind):
        return pa.array(column.to_pylist(), pa.large_list(kind.value_type))
    fields = {field.name for field in kind} if pa.types.is_struct(kind) else set()
    if not {"type", "values"} <= fields <= {"type", "size", "indices", "values"}:
        return column
    values = pc.struct_field(column, "values")
    sparse = np.asarray(pc.equal(pc.struct_field(column, "type"), 0).fill_null(False))
    if not sparse.any():
        return values
    with parsing(origin, "Spark's vectors"):
        counts = np.asarray(pc.list_value_length(values).fill_null(0))
        sizes = np.where(sparse, pc.struct_field(column, "size").fill_null(0), counts).astype(int)
        limits.check("DIMENSIONS", int(sizes.max()), origin, "the number of dimensions")
        limits.check_unpacked(8 * int(sizes.sum()), column.nbytes, origin)
        places = np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts)
        indices = pc.struct_field(column, "indices").filter(sparse)
        places[sparse.repeat(counts)] = pc.list_flatten(indices)
        if ((places < 0) | (places >= sizes.repeat(counts))).any():
            raise ValueError("an index is outside its vector")
        starts = np.concatenate([[0], np.cumsum(sizes)])
        flat = np.zeros(starts[-1])
        flat[starts[:-1].repeat(counts) + places] = pc.list_flatten(values)
    return pa.LargeListArray.from_arrays(starts, flat, mask=pa.array(np.asarray(column.is_null())))
