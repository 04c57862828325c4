import json
from io import StringIO
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import graphtide as gt
from tests.cli.shortcuts import train_briefly

TRUTH = np.repeat([0, 1, 2], 40)


@pytest.fixture
def files(run):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        10 * np.eye(3, 2)[TRUTH] + random.normal(0, 0.5, (120, 2)), columns=["a", "b"]
    )
    table.insert(0, "name", [f"{i:03}" for i in range(120)])
    table.assign(label=TRUTH).to_csv("points.csv", index=False)
    table.assign(b=table["b"] * 1000).to_csv("units.csv", index=False)
    vectors = (np.eye(16)[TRUTH] + random.normal(0, 0.05, (120, 16))) * random.lognormal(
        0, 2, (120, 1)
    )
    gt.Embedding(table["name"], vectors).save("vectors.txt")
    pairs = [(f"{name}{i}", f"{name}{j}") for name in "abc" for i, j in combinations(range(8), 2)]
    gt.Graph([*pairs, ("a0", "b0")]).save("edges.csv")


def labels_in(outcome):
    assert outcome.status == 0, outcome.err
    return pd.read_csv(StringIO(outcome.out), sep="\t", dtype={"id": str})


def test_points_get_id_cluster_and_strength_and_a_note_on_the_columns(run, files):
    outcome = run("cluster", "points.csv")
    table = labels_in(outcome)
    assert table.columns.tolist() == ["id", "cluster", "strength"]
    assert (table["id"][7], ari(table["cluster"], TRUTH)) == ("007", 1)
    assert "Coordinates: a, b. Metric: euclidean." in outcome.err
    assert "Found 3 clusters of 120 points" in outcome.err


def test_uneven_units_are_pointed_out_and_can_be_standardized(run, files):
    assert "pass --standardize" in run("cluster", "units.csv").err
    outcome = run("cluster", "units.csv", "--standardize")
    assert ari(labels_in(outcome)["cluster"], TRUTH) == 1
    assert "Warning" not in outcome.err


def test_columns_picks_the_coordinates(run, files):
    table = labels_in(run("cluster", "points.csv", "--columns", "b", "-k", 2, "--plot", "b.pdf"))
    assert ari(table["cluster"], TRUTH == 1) == 1


def test_a_column_that_is_not_picked_may_have_blanks(run, files):
    pd.read_csv("points.csv").assign(age=[None] + [30] * 119).to_csv("gaps.csv", index=False)
    assert run("cluster", "gaps.csv").status == 2
    assert ari(labels_in(run("cluster", "gaps.csv", "--columns", "a,b"))["cluster"], TRUTH) == 1


def test_vectors_are_compared_by_cosine(run, files):
    outcome = run("cluster", "vectors.txt", "-k", 3)
    assert ari(labels_in(outcome)["cluster"], TRUTH) == 1
    assert "Metric: cosine" in outcome.err


def test_a_graph_gives_a_table_a_picture_and_a_summary(run, files):
    outcome = run("cluster", "edges.csv", "--graph", "-o", "out.csv", "--plot", "out.png", "--json")
    assert json.loads(outcome.out)["sizes"] == {"0": 8, "1": 8, "2": 8}
    table = pd.read_csv("out.csv")
    assert ari(table["cluster"], table["id"].str[0]) == 1
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["edges.csv"], "pass --graph"),
        (["points.csv", "-k", 121], "only 120"),
        (["points.csv", "--columns", "a,z"], "'z' is not among the coordinates (a, b)"),
        (["points.csv", "--plot", "out.gif"], ".png, .svg or .pdf"),
        (["points.csv", "--metric", "l2"], "--metric is 'l2'"),
        (["points.csv", "--weight", "a"], "add --graph"),
        (["edges.csv", "--graph", "--standardize"], "applies to points"),
        (["edges.csv", "--graph", "--neighbors", 5], "--neighbors applies to points"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(run, files, arguments, message):
    outcome = run("cluster", *arguments, "-o", "out.csv")
    assert outcome.status == 2
    assert message in outcome.err
    assert not list(Path().glob("*out*"))


def test_constant_columns_draw_no_warning_and_change_nothing(run, files):
    pd.read_csv("points.csv").assign(c=0.1, d=0.7).to_csv("flat.csv", index=False)
    for flags in ([], ["--standardize"]):
        outcome = run("cluster", "flat.csv", *flags)
        assert ari(labels_in(outcome)["cluster"], TRUTH) == 1
        assert "spreads" not in outcome.err


def test_the_labels_never_replace_the_input(run, files):
    before = Path("points.csv").read_bytes()
    assert "is the input" in run("cluster", "points.csv", "-o", "./points.csv").err
    assert Path("points.csv").read_bytes() == before


def test_saved_clusters_are_continued_with_their_options_and_events_are_told(run, files):
    graph = gt.read_graph("edges.csv")
    vectors = gt.Embedding(graph.ids, np.random.default_rng(0).normal(size=(24, 4)))
    gt.DepthLGP(n_steps=0).fit(graph, vectors).save("model")
    first = labels_in(run("cluster", "model", "--graph", "--save"))
    again = run("cluster", "model", "--save")
    assert labels_in(again)["cluster"].equals(first["cluster"])
    assert "No cluster was born" in again.err
    run("remove", "model", *(f"c{k}" for k in range(8)))
    outcome = run("cluster", "model", "--save", "--afresh", "--json")
    ended = int(first["cluster"].iloc[-1])
    assert json.loads(outcome.out)["events"] == [
        {"event": "ended", "cluster": ended, "parents": []}
    ]
    assert f"Cluster {ended} ended." in outcome.err


def test_a_refresh_tells_what_befell_the_saved_clusters(run, files, monkeypatch):
    train_briefly(monkeypatch)
    run("fit", "edges.csv", "-o", "model")
    assert "events" not in json.loads(run("refresh", "model", "--json").out)
    ended = int(labels_in(run("cluster", "model", "--graph", "--save"))["cluster"].iloc[-1])
    run("remove", "model", *(f"c{k}" for k in range(8)))
    outcome = run("refresh", "model", "--json")
    assert [event["cluster"] for event in json.loads(outcome.out)["events"]] == [ended]
    assert f"Cluster {ended} ended." in outcome.err
