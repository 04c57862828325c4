"""Small tables as text, and defaults that make training quick where quality is not under test."""

import io
from pathlib import Path

import pandas as pd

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


def write(name, text):
    Path(name).write_text(text.replace("; ", "\n").replace(" ", "\t") + "\n")
    return name


def table(text):
    return pd.read_csv(io.StringIO(text), sep="\t", dtype={"id": str}, keep_default_na=False)
