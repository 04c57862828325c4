"""Importing this loads the libraries and kernels that a writer uses."""

import graphtide as gt

_model = gt.DepthLGP(embedder=gt.Node2Vec(n_components=2, n_jobs=1), n_steps=1, n_jobs=1)
_model.fit([("a", "b"), ("b", "c")]).predict([("x", "a"), ("y", "x"), ("a", "c")])
_ = gt.Store
