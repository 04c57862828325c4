"""Vectors as the rows of PostgreSQL's binary COPY.

They are encoded a block at a time, which is several times as fast as psycopg's row by row.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphtide.data.embedding import Embedding

COLUMNS = "vector, confidence, cluster, id"  # The id is last, as the only part of varying size.
HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
TRAILER = b"\xff\xff"
_BLOCK_BYTES = 1 << 20


def encoded_blocks(embedding: Embedding) -> Iterator[tuple[int, memoryview]]:
    """Yield the number of rows in each block, and their bytes."""
    ids, width = embedding.id_table.to_arrow().cast(pa.large_binary()), embedding.vectors.shape[1]
    clusters = embedding.clusters
    # A row is its number of fields, then each field's length and value. A null has length -1.
    layout = np.dtype(
        [
            ("fields", ">i2"),
            ("vector_length", ">i4"),
            ("dimensions", ">i2"),
            ("reserved", ">i2"),
            ("vector", ">f4", (width,)),
            ("confidence_length", ">i4"),
            ("confidence", ">f4"),
            ("cluster_length", ">i4"),
            *([] if clusters is None else [("cluster", ">i4")]),
            ("id_length", ">i4"),
        ]
    )
    step = max(1, _BLOCK_BYTES // layout.itemsize)
    for start in range(0, len(ids), step):
        block = slice(start, start + step)
        rows = np.zeros(len(ids[block]), layout)
        rows["fields"], rows["vector_length"], rows["dimensions"] = 4, 4 + 4 * width, width
        rows["vector"] = embedding.vectors[block]
        rows["confidence_length"], rows["confidence"] = 4, embedding.confidence[block]
        rows["cluster_length"] = -1 if clusters is None else 4
        if clusters is not None:
            rows["cluster"] = clusters[block]
        rows["id_length"] = pc.binary_length(ids[block])
        buffers = [None, pa.py_buffer(rows.view(np.uint8))]
        fixed = pa.Array.from_buffers(pa.binary(layout.itemsize), len(rows), buffers)
        glue = pa.scalar(b"", ids.type)
        joined = pc.binary_join_element_wise(fixed.cast(ids.type), ids[block], glue)
        size = pc.sum(pc.binary_length(joined)).as_py()
        yield len(rows), memoryview(joined.buffers()[2])[:size].cast("B")
