import numpy as np
import pyarrow as pa

from graphtide.depthlgp.placement.retries import fingerprint
from graphtide.io.records import EdgeList


def test_fingerprints_stay_as_stores_have_kept_them():
    ends = pa.array(["a", "bb"]), pa.array([1, 22])
    names = {"relation": pa.array(["r", "s"]), "nodes": pa.array(["x", "y", "zzz"])}
    full = EdgeList(*ends, np.array([np.nan, 2]), np.array([1.0, 2]), **names)
    found = fingerprint(full, directed=True), fingerprint(EdgeList(*ends), directed=False)
    assert [digest.hex() for digest in found] == [
        "02000000000000005b8ede78e9c94b2eda96a00d4bac3add",
        "02000000000000000a34f322f841c0f40000000000000000",
    ]
