import re
import runpy
import sys
from pathlib import Path

import pytest

import graphtide as gt
from tests.depthlgp.helpers import TRI, edges

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(ROOT / "examples" / name))
        return capsys.readouterr().out

    return run


def test_gensim_finds_the_newcomers_in_their_community(example):
    nearest = re.findall(r"\('(\w+)'", example("gensim_newcomers.py"))
    assert len(nearest) == 3
    assert set(nearest) <= {"newcomer", *map(str, range(12))}


def test_the_recommender_suggests_unseen_items_of_the_right_kind(example):
    items = set(map(int, re.findall(r"item:(\d+)", example("recommender.py"))))
    assert len(items) == 5
    assert items <= set(range(20, 40)) - {21, 34}


def test_the_nightly_job_sends_everything_then_changes_then_everything_after_a_refresh(example):
    gt.DepthLGP(embedder=gt.Node2Vec(n_components=4), n_steps=3).fit(TRI).save("model")
    for batch in ("x a", "y x", "y x", "z f"):
        gt.Graph(edges(batch)).save("day.tsv")
        example("nightly.py", "model", "day.tsv", "outbox")
    sent = {
        path.stem: len(gt.read_embedding(path)) for path in Path("outbox").glob("*[gt].parquet")
    }
    assert sent == {"1-everything": 7, "2-set": 2, "4-everything": 9}


@pytest.mark.parametrize("name", ["newcomers.md", "store.md"])
def test_the_manual_s_code_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / name).read_text(), re.DOTALL)
    code = "\n".join(blocks)
    assert "assert " in code
    exec(compile(code, name, "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
