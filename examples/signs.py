"""Trust and distrust are two relations. Which of a newcomer's ratings are likely to be bad?

Give it the ratings of Bitcoin OTC (Kumar and others, 2016; snap.stanford.edu), as a Parquet file
with the columns source, target, rating and time:

    python examples/signs.py RATINGS.parquet
"""

import sys

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import graphtide as gt

if len(sys.argv) != 2:
    sys.exit(__doc__)
ratings = pd.read_parquet(sys.argv[1]).sort_values("time")
ratings["sign"] = np.where(ratings.rating > 0, "trusts", "distrusts")
edges = ratings[["source", "target", "sign"]]
past, later = edges[: len(edges) * 7 // 10], edges[len(edges) * 7 // 10 :]

model = gt.DepthLGP().fit(gt.Graph(past, directed=True, relation="sign"))

# The last rating that each newcomer gets is hidden, and guessed from all the others.
asked = later[~later.target.isin(model.embedding_.ids)].groupby("target").tail(1)
shown = later.drop(asked.index)
asked = asked[asked.source.isin(model.embedding_.ids) & asked.target.isin(shown.target)]
trust, distrust = (
    model.score_links(asked, edges=shown, relation=sign, direction="in")  # The newcomer asks.
    for sign in ("trusts", "distrusts")
)
auc = roc_auc_score(asked.sign == "distrusts", distrust - trust)
print(f"AUC for distrust among {len(asked)} ratings of newcomers: {auc:.2f}")
