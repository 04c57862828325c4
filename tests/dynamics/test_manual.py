import re
import runpy
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import adjusted_rand_score as ari

from graphtide import dynamics as dy

ROOT = Path(__file__).parents[2]
EXAMPLE = str(ROOT / "examples/fokker_planck.py")
PAGE = (ROOT / "docs/dynamics.md").read_text("utf-8")


def test_each_block_of_the_manual_runs_alone():
    chain, flow = results = {}, {}
    for code, names in zip(re.findall(r"```python\n(.*?)```", PAGE, re.S), results, strict=True):
        exec(code, names)
    assert chain["later"][chain["nodes"]].min() > 0
    assert (np.diff(flow["values"]) < 0).all()


def test_the_example_draws_every_picture_of_the_manual(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [EXAMPLE, str(tmp_path), "--points", "80"])
    monkeypatch.setattr(Figure, "set_layout_engine", lambda *_, **__: None)  # Layout is slow.
    runpy.run_path(EXAMPLE, run_name="__main__")
    pages = PAGE + (ROOT / "docs/clustering.md").read_text("utf-8")
    shown = set(re.findall(r"images/(fokker-planck-.*?)\)", pages))
    assert {path.name for path in tmp_path.iterdir()} == shown


def test_a_noisy_density_traps_mean_shift_and_a_little_diffusion_frees_it():
    points, truth = runpy.run_path(EXAMPLE)["two_ridges"](800)
    chains = (dy.fokker_planck_generator(points, b, epsilon=0.03, delta=0.04) for b in (1, 0.9))
    trapped, freed = (ari(truth, dy.dynamic_clustering(q, 2, 10)) for q in chains)
    assert trapped < 0.3 < 0.95 < freed
