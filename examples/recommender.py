"""Recommend items to a visitor, to a new customer and to a returning one, with no retraining."""

import numpy as np
import pandas as pd

import graphtide as gt

# Users with an even number like items 0 to 19, and the others items 20 to 39.
rng = np.random.default_rng(0)
users = np.repeat(np.arange(200), 6)
likes = pd.DataFrame({"user": users, "item": rng.integers(20, size=len(users)) + 20 * (users % 2)})

graph = gt.Graph(likes, bipartite=("user:", "item:"))
gt.DepthLGP(embedder=gt.Node2Vec(n_components=32, walk_length=20)).fit(graph).save("recommender")

with gt.Store("recommender") as store:
    # A visitor has only a basket, and nothing is stored. Edges take the model's prefixes.
    basket = [("ada", 21), ("ada", 34)]
    found = store.recommend("user:ada", k=5, edges=basket, explain=True)
    for item, score, via in zip(found.candidate, found.score, found.via, strict=True):
        reasons = " and ".join(name.removeprefix("item:") for name in via)
        print(f"{item} scores {score:.3f}, because of {reasons}")

    # Once she has bought it, her id is enough, as for those who were there at the fit.
    store.add(basket)
    store.recommend(["user:ada", "user:0", "user:1"]).to_csv("lists.csv", index=False)
