"""Defaults that make commands and the manual's code quick, where quality is not under test."""

import graphtide as gt

WALKS = {"n_components": 8, "n_walks": 2, "walk_length": 20}
DEFAULTS = {
    "DepthLGP": {"n_steps": 2},
    "Node2Vec": WALKS,
    "Node2VecPlusPlus": WALKS | {"n_steps": 2},
    "LINE": {"n_components": 8, "n_samples": 20_000},
    "GraRep": {"n_components": 8},
}


def train_briefly(monkeypatch):
    for name, options in DEFAULTS.items():
        for option, value in options.items():
            monkeypatch.setitem(getattr(gt, name).__init__.__kwdefaults__, option, value)
