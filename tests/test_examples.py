import re
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer.main

import graphtide as gt
from graphtide.cli.app import build_app
from tests.cli.shortcuts import train_briefly
from tests.depthlgp.helpers import edges, planted

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TOPICS = "README newcomers features relations store aging backtest embedders formats paper methods"
RUN = [page for page in PAGES if page.stem in TOPICS.split()]


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(gt.DepthLGP.__init__.__kwdefaults__, "n_steps", 10)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_gensim_finds_the_newcomers_in_their_community(example):
    nearest = re.findall(r"\('(\w+)'", example("gensim_newcomers.py"))
    assert len(nearest) == 3
    assert set(nearest) <= {"newcomer", *map(str, range(12))}


def test_a_new_word_lands_in_the_topic_of_its_sentence(example):
    nearest = re.findall(r"\('(\w+)'", example("new_words.py"))
    assert len(nearest) == 3
    assert all(word in "pour boil drink sip cup mug kettle tea coffee cocoa" for word in nearest)


def test_the_example_of_signs_scores_one_rating_of_each_newcomer(example):
    rng = np.random.default_rng(0)
    time = np.arange(3000)
    source, target = rng.integers(60, size=3000), 60 + time // 10
    ratings = {"source": source, "target": target, "rating": np.where(source % 3, 1, -1)}
    pd.DataFrame(ratings | {"time": time}).astype({"source": str, "target": str}).to_parquet("r.pq")
    assert "among 90 ratings of newcomers" in example("signs.py", "r.pq")


def test_the_recommender_suggests_unseen_items_of_the_right_kind(example):
    items = set(map(int, re.findall(r"item:(\d+)", example("recommender.py"))))
    assert len(items) == 5
    assert items <= set(range(20, 40)) - {21, 34}


def test_the_nightly_job_sends_everything_then_changes_then_everything_after_a_refresh(example):
    model = gt.DepthLGP(embedder=gt.Node2Vec(n_components=4), n_steps=3)
    model.fit([(f"n{k}", f"n{(k + 1) % 100}") for k in range(100)]).save("model")
    many = [(f"n{k}", f"n{k + 50}") for k in range(50)]  # Enough for a refresh to be advised.
    for batch in ([("x", "n1")], [("y", "x")], [("y", "x")], many):
        gt.Graph(batch).save("day.tsv")
        example("nightly.py", "model", "day.tsv", "outbox")
    sent = {
        path.stem: len(gt.read_embedding(path)) for path in Path("outbox").glob("*[gt].parquet")
    }
    assert sent == {"00001-everything": 101, "00002-set": 2, "00004-everything": 102}


def test_the_communities_example_reports_the_birth_and_the_merge_that_it_planted(example):
    events = re.findall(r"(\d{4}) +(born|split|merged|ended)", example("communities_over_time.py"))
    assert events == [("2022", "born"), ("2023", "merged")]


def blocks(page, language):
    return re.findall(rf"```(?:{language})\n(.*?)```", page.read_text(), re.DOTALL)


def command_lines(page):
    """Return the arguments of each `graphtide` line in the page's shell blocks."""
    text = "".join(blocks(page, "sh|bash|console")).replace("\\\n", " ")
    lines = re.findall(r"(?m)(?:^|[|$] |=\S+ )graphtide ([^|>&\n]+)", text)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.fixture
def files(run, monkeypatch):
    """A small graph, under the names that the manual uses."""
    train_briefly(monkeypatch)
    names = {"n0": "a", "n1": "b", "n2": "user:17"}
    rows, vectors = planted(90, 8)
    rows = [tuple(names.get(node, node) for node in row) for row in rows]
    vectors = gt.Embedding([names.get(node, node) for node in vectors], vectors.vectors)
    for name in ("edges.tsv", "old_edges.tsv"):
        gt.Graph(rows).save(name)
    for name in ("vectors.txt", "their_vectors.txt", "new_vectors.txt"):
        vectors.save(name)
    for name, batch in {"new_edges": "x a; x b", "monday": "x a", "tuesday": "y x; x b"}.items():
        gt.Graph(edges(batch)).save(f"{name}.tsv")
    labels = [f"{node}\t{k % 3}\n" for k, node in enumerate(vectors)]
    Path("labels.tsv").write_text("node\tlabel\n" + "".join(labels))


@pytest.mark.parametrize("page", [p for p in RUN if blocks(p, "python")], ids=lambda p: p.name)
def test_the_manual_s_python_runs(page, files):
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


@pytest.mark.parametrize("page", [p for p in RUN if command_lines(p)], ids=lambda p: p.name)
def test_the_manual_s_commands_run(page, files, run):
    lines = [line for line in command_lines(page) if line[0] not in ("demo", "serve")]
    if not any(line[0] == "fit" for line in lines):
        assert run("fit", "edges.tsv", "-o", "model").status == 0
    for line in lines:
        outcome = run(*line)
        assert outcome.status == 0, (line, outcome.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_shown_has_the_flags_shown(page):
    root = typer.main.get_command(build_app())
    inline = re.findall(r"`graphtide ([^`]+)`", page.read_text())
    if page.name == "reference.md":
        inline += re.findall(r"(?m)^\| `([a-z]+ [^`]+)`", page.read_text())
    for words in command_lines(page) + [re.findall(r"[^\s\[\]]+", text) for text in inline]:
        name = next((word for word in words if word[0] != "-"), None)
        assert name is None or name in root.commands, words
        options = root.params + (root.commands[name].params if name else [])
        known = {"--help", *(flag for o in options for flag in o.opts + o.secondary_opts)}
        assert {word.partition("=")[0] for word in words if re.match("--?[a-z]", word)} <= known


def test_every_place_for_figures_is_filled_and_has_a_name_of_its_own():
    text = "".join(page.read_text() for page in PAGES)
    filled = re.findall(r"<!-- figures: (\S+) -->\n[^<]*\d[^<]*<!-- end -->", text)
    assert len(set(filled)) == text.count("<!-- figures:") > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
