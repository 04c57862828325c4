import re
from pathlib import Path

import graphtide as gt


def run_blocks(page):
    """Run each block of a page alone, and return the names that each defines."""
    text = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8")
    for code in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(code, names := {})
        yield names


def test_the_page_on_clustering_runs():
    first, diffusion = run_blocks("clustering.md")
    assert first["clusters"].n_clusters_ == 2
    assert diffusion["mapping"].embedding_.shape == (500, 2)


def test_the_page_on_clusters_over_time_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(gt.DepthLGP.__init__.__kwdefaults__, "n_steps", 0)
    refit, stored = run_blocks("tracking.md")
    assert (refit["later"].labels_[:500] == refit["earlier"].labels_).all()
    assert stored["history"].events["event"].tolist() == ["born"] * 7
