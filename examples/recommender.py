"""Recommend items to a user who signed up after the model was made."""

import numpy as np
import pandas as pd

import graphtide as gt

# Users with an even number like items 0 to 19, and the others items 20 to 39.
rng = np.random.default_rng(0)
users = np.repeat(np.arange(200), 6)
likes = pd.DataFrame({"user": users, "item": rng.integers(20, size=len(users)) + 20 * (users % 2)})

graph = gt.Graph(likes, bipartite=("user:", "item:"))
model = gt.DepthLGP(objective="links", embedder=gt.Node2Vec(n_components=32, walk_length=20))
model.fit(graph).save("recommender")

with gt.Store("recommender") as store:
    store.add([("ada", 21), ("ada", 34)])  # The model adds the prefixes.
    for item, cosine in store.most_similar("user:ada", k=5, among="item:", exclude_neighbors=True):
        print(item, f"{cosine:.2f}")
