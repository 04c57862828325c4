"""What a store answered to its latest batches, so that a retry gets the same answer."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Rows
from graphtide.depthlgp.state.log import Log
from graphtide.storage.packing import Arrays

# The latest so many are kept, or fewer if their answers hold more nodes than this together.
MOST_RECEIPTS, MOST_ROWS = 100_000, 20_000_000

RECEIPT = np.dtype([("key", "V16"), ("content", "V16"), ("version", "<i8"), ("count", "<i8")])
_WORDS = RECEIPT.itemsize // 8


class Receipt(NamedTuple):
    """``key`` and ``content`` are digests of 16 bytes. The state fills in the ``version``."""

    key: bytes
    content: bytes
    rows: Rows
    version: int = 0


def receipt_table(receipts: Iterable[Receipt] = ()) -> Arrays:
    """Return receipts as they are stored: ``batches``, oldest first, and their ``rows`` in turn."""
    receipts = list(receipts)
    batches = np.array([(r.key, r.content, r.version, len(r.rows)) for r in receipts], RECEIPT)
    rows = np.concatenate([np.zeros(0, "<i4"), *(r.rows for r in receipts)], dtype="<i4")
    return {"batches": batches, "rows": rows}


def renumbered(table: Arrays, numbers: Rows) -> Arrays:
    """Return a table with row r as ``numbers[r]``, or without it if that is negative."""
    batches, rows = table["batches"].copy(), numbers[table["rows"]].astype("<i4")
    kept = np.concatenate([[0], np.cumsum(rows >= 0)])
    batches["count"] = np.diff(kept[np.cumsum(batches["count"])], prepend=0)
    return {"batches": batches, "rows": rows[rows >= 0]}


class Receipts:
    """Stored tables of receipts, and those that came since."""

    def __init__(self) -> None:
        self._tables: Log[Arrays] = Log()
        self._recent: Log[Receipt] = Log()
        self._by_key: dict[bytes, Receipt] = {}

    def lay(self, version: int, table: Arrays) -> None:
        self._tables.add(version, table)

    def add(self, receipt: Receipt) -> None:
        self._recent.add(receipt.version, receipt)
        self._by_key[receipt.key] = receipt

    def get(self, key: bytes) -> Receipt | None:
        """Return the latest receipt with this key."""
        if key in self._by_key:
            return self._by_key[key]
        start = int.from_bytes(key[:8], "little", signed=True)
        for table in reversed(self._tables.after()):
            if not len(batches := table["batches"]):
                continue
            for at in (batches.view("<i8")[::_WORDS] == start).nonzero()[0][::-1]:
                found, content, version, count = batches[at].tolist()
                if found == key:
                    rows = table["rows"][batches["count"][:at].sum() :][:count]
                    return Receipt(key, content, rows.astype(np.int64), version)
        return None

    def table(self, after: int = -1) -> Arrays:
        """Return the receipts after a version as one table, within the limits."""
        tables = [*self._tables.after(after), receipt_table(self._recent.after(after))]
        batches = np.concatenate([table["batches"] for table in tables])[-MOST_RECEIPTS:]
        rows = np.concatenate([table["rows"] for table in tables])
        later = np.cumsum(batches["count"][::-1])[::-1] - batches["count"]
        batches = batches[later < MOST_ROWS]
        return {"batches": batches, "rows": rows[len(rows) - batches["count"].sum() :]}
