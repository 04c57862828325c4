"""A nightly job: add the day's edges, and write what a vector database must change.

    python nightly.py MODEL EDGES OUTBOX

It is safe to run again after a failure. OUTBOX/version says how far the outbox has got.
"""

import sys
from pathlib import Path

import pandas as pd

import graphtide as gt

model, edges, outbox = map(Path, sys.argv[1:])
outbox.mkdir(exist_ok=True)
bookmark = outbox / "version"

with gt.Store(model) as store:
    store.add(edges, revise=True)
    info = store.info()
    if info["refresh_advised"] and info["embedder"]:
        store.refresh()
    try:
        changes = store.changes(since=int(bookmark.read_text()))
    except (FileNotFoundError, ValueError):  # The first night, or the first after a refresh.
        version = store.version
        store.export().save(outbox / f"{version}-everything.parquet")
    else:
        version = changes.version
        if len(changes.upserts) or len(changes.removed):
            changes.upserts.save(outbox / f"{version}-set.parquet")
            pd.DataFrame({"id": changes.removed}).to_parquet(outbox / f"{version}-delete.parquet")

bookmark.write_text(str(version))
print(f"The outbox is at version {version}.")
