"""A nightly job: add the day's edges, and write what a vector database must change.

    python nightly.py MODEL EDGES OUTBOX

It is safe to run again after a failure. OUTBOX/bookmark says how far the outbox has got, and the
files are to be applied in the order of their names. For PostgreSQL, use `graphtide sync` instead.
"""

import sys
from pathlib import Path

import pandas as pd

import graphtide as gt

if len(sys.argv) != 4:
    sys.exit(__doc__)
model, edges, outbox = map(Path, sys.argv[1:])
outbox.mkdir(exist_ok=True)
saved = outbox / "bookmark"
# A restored store's versions repeat, so the files are numbered by run.
run, bookmark = saved.read_text().split() if saved.exists() else (0, None)
run = f"{int(run) + 1:05}"

with gt.Store(model) as store:
    store.add(edges, revise=True)
    info = store.info()
    if info["refresh_advised"] and info["embedder"]:
        store.refresh()
    with store.pinned():
        try:
            changes = bookmark and store.changes(bookmark)
        except gt.StaleBookmarkError:  # The store was refreshed, rebuilt or restored.
            changes = None
        if not changes:
            store.export().save(outbox / f"{run}-everything.parquet")
        elif len(changes.upserts) or len(changes.removed):
            changes.upserts.save(outbox / f"{run}-set.parquet")
            pd.DataFrame({"id": changes.removed}).to_parquet(outbox / f"{run}-delete.parquet")
        bookmark = store.bookmark

(outbox / "next").write_text(f"{run} {bookmark}\n")
(outbox / "next").replace(saved)
print(f"The outbox is at {bookmark}.")
