import json
from pathlib import Path

import numpy as np
import pytest

import graphtide as gt
from tests.cli.shortcuts import table, train_briefly, write
from tests.depthlgp.helpers import TRI, planted


def test_fit_then_predict_equals_the_library(run, model, fitted):
    outcome = run("fit", "old.tsv", "--vectors", "vectors.txt", "-o", model, "--force", "--json")
    assert (outcome.status, json.loads(outcome.out)["nodes"]) == (0, 6)
    write("new.tsv", "x a; x b; y x; q q; m n")
    outcome = run("predict", model, "new.tsv", "-o", "new.parquet")
    assert (outcome.status, outcome.out) == (0, "")
    assert "3 nodes are unplaced" in outcome.err
    expected = fitted.predict("new.tsv")
    assert gt.read_embedding("new.parquet").to_frame().equals(expected.to_frame())
    summary = json.loads(run("predict", model, "new.tsv", "--json").out)
    assert (summary["placed"], summary["unplaced"]) == (2, ["m", "n", "q"])


def test_fit_embeds_when_given_no_vectors(run, monkeypatch):
    train_briefly(monkeypatch)
    write("likes.tsv", "user item; 1 1; 1 2; 2 2; 3 1")
    sides = "--bipartite", "user:", "item:"
    assert run("fit", "likes.tsv", *sides, "-d", 4, "-q", 2, "-o", "model").status == 0
    info = json.loads(run("info", "model", "--json").out)
    assert (info["nodes"], info["dimensions"], info["embedder"]["q"]) == (5, 4, 2)
    assert table(run("predict", "model", write("new.tsv", "4 1")).out).id.tolist() == ["user:4"]
    options = "--among", "item:", "--exclude-neighbors"
    assert table(run("similar", "model", "user:2", *options).out).id.tolist() == ["item:1"]
    assert run("refresh", "model", "--walks", 3).status == 0
    embedder = json.loads(run("info", "model", "--json").out)["embedder"]
    assert embedder == info["embedder"] | {"n_walks": 3}


def test_embed_repeats_with_one_job(run, model):
    options = "--dimensions", 5, "--jobs", 1, "--seed", 3
    assert run("embed", "old.tsv", "-o", "out.txt", *options).status == 0
    expected = gt.Node2Vec(n_components=5, n_jobs=1, random_state=3).fit_transform(TRI)
    np.testing.assert_array_equal(gt.read_embedding("out.txt").vectors, expected.vectors)


def test_embed_refuses_ids_that_do_not_fit_the_output_before_it_starts(run, monkeypatch):
    monkeypatch.setattr(gt.Node2Vec, "fit_transform", None)
    Path("edges.csv").write_text("source,target\nred fox,a\n")
    assert "'red fox'" in run("embed", "edges.csv", "-o", "vectors.txt").err


@pytest.fixture
def files(run, monkeypatch):
    train_briefly(monkeypatch)
    edges, vectors = planted(90, 8)
    gt.Graph(edges).save("edges.tsv")
    vectors.save("all.txt")


@pytest.mark.parametrize(
    ("method", "kind"),
    [
        ("line --order 2 --samples 20000", gt.LINE),
        ("grarep --order 2 --landmarks 50", gt.GraRep),
        ("node2vec++ --walks 2", gt.Node2VecPlusPlus),
    ],
)
def test_embed_and_fit_reach_each_embedder(run, files, method, kind):
    options = ["--method", *method.split(), "-d", 8, "--jobs", 1]
    assert run("embed", "edges.tsv", "-o", "vectors.npz", *options).status == 0
    assert run("fit", "edges.tsv", "-o", "model", *options).status == 0
    model = gt.load("model")
    assert type(getattr(model, "embedder", model)) is kind
    assert (gt.read_embedding("vectors.npz").vectors == model.embedding_.vectors).all()


def test_fit_takes_the_papers_recipe(run, files):
    options = ["--vectors", "all.txt", "--recipe", "paper"]
    assert run("fit", "edges.tsv", "-o", "model", *options).status == 0
    assert gt.load("model").recipe == "paper"


@pytest.mark.parametrize("origin", ["--vectors narrow.txt", "-d 6 --seed 3"])
def test_a_refresh_by_another_method_stays_in_the_old_space(run, files, origin):
    run("embed", "edges.tsv", "-d", 6, "-o", "narrow.txt")
    run("fit", "edges.tsv", *origin.split(), "-o", "model")
    assert json.loads(run("refresh", "model", "--method", "line", "--json").out)["aligned"]
    info = json.loads(run("info", "model", "--json").out)
    assert (info["dimensions"], info["embedder"]["method"]) == (6, "line")
    assert info["embedder"]["random_state"] == (3 if "--seed" in origin else 0)
