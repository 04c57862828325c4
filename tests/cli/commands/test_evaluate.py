import json
from pathlib import Path

import pytest

import graphtide as gt
from graphtide.evaluation import backtest
from tests.cli.shortcuts import train_briefly
from tests.depthlgp.helpers import planted

NEW = [f"n{k}" for k in range(0, 90, 7)]


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    train_briefly(monkeypatch)


@pytest.fixture(autouse=True)
def files(run):
    edges, vectors = planted(90, 8)
    gt.Graph(edges).save("edges.tsv")
    vectors.save("all.txt")
    old = [node for node in vectors if node not in NEW]
    gt.Embedding(old, vectors[old]).save("old.txt")
    rows = [f"{node},class {int(node[1:]) % 3}\n" for node in vectors]
    Path("labels.csv").write_text("node,label\n" + "".join(rows))
    Path("new.txt").write_bytes("\r\n".join(["Node", *NEW]).encode("utf-16"))


def test_it_prints_the_table_ends_with_the_verdict_and_writes_the_report(run):
    inputs = "edges.tsv --labels labels.csv --split new.txt"
    command = f"evaluate {inputs} --method grarep --order 2 -d 8 --report report.html"
    status, out, err = run(*command.split())
    assert status == 0
    assert out.startswith("Held out the nodes listed: 13 newcomers")
    assert out.index("Micro-F1") < out.index("\nrerun") < out.index("Against embedding again")
    assert "count of common neighbours" in " ".join(out.split("\n\n")[-1].split())
    assert "Wrote report.html" in err
    assert "Against embedding again" in Path("report.html").read_text()


def test_walks_are_repeated_ten_times_unless_told_otherwise(run, monkeypatch):
    command = ["evaluate", "edges.tsv", "--vectors", "all.txt", "--split", "walk"]
    evaluate, asked = backtest.evaluate, []
    monkeypatch.setattr(
        backtest, "evaluate", lambda *a, **k: asked.append(a[6]) or evaluate(*a[:6], **k)
    )
    assert run(*command).status == run(*command, "--splits", 2).status == 0
    assert asked == [10, 2]


def test_json_holds_every_model_asked_for(run):
    options = "--vectors old.txt --rerun all.txt --model links --model paper --mrg --json"
    summary = json.loads(run("evaluate", "edges.tsv", *options.split()).out)
    scored = {row["method"] for row in summary["figures"] if row["metric"] == "fidelity"}
    assert scored == {"graphtide links", "graphtide paper", "LocalAvg", "LabelProp", "MRG"}
    assert summary["optimistic"] is False


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--split latest", "neither a file of ids nor"),
        ("--split time", "no times"),
        ("--labels missing.csv", "missing.csv"),
        ("--report report.pdf", ".html"),
        ("--report missing/report.html", "does not exist"),
        ("--rerun all.txt", "needs --vectors"),
        ("--vectors old.txt --method line", "not both"),
        ("--model best", "--model is 'best'"),
        ("--method line --walks 3", "line has no option --walks"),
        ("--labels edges.tsv", "holds edges"),
    ],
)
def test_bad_input_stops_before_the_long_work(run, options, cause):
    status, out, err = run("evaluate", "edges.tsv", *options.split())
    assert (status, out) == (2, "")
    assert cause in err
    assert "Embedding" not in err


def test_features_reach_the_backtest(run):
    Path("odd.csv").write_text("id,kind\nnobody,a\nnone,b\n")
    outcome = run("evaluate", "edges.tsv", "--vectors", "old.txt", "--features", "odd.csv")
    assert (outcome.status, "'nobody'" in outcome.err) == (2, True)
