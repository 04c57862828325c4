import json
from pathlib import Path

import pandas as pd
import pytest

import graphtide as gt
from graphtide.cli.commands import recommend
from tests.cli.shortcuts import table, write
from tests.links.shops import fit, shop


def test_newcomers_in_a_basket_get_the_librarys_lists_with_reasons(run, model):
    write("basket.tsv", "007 a; 007 b")
    wanted = gt.load(model).recommend("007", 2, "basket.tsv", explain=True)
    command = "recommend", model, "--with-edges", "basket.tsv", "-k", 2, "--explain"
    found = table(run(*command).out)
    assert found.columns.tolist() == ["id", "rank", "candidate", "score", "via_1", "via_2", "via_3"]
    assert found.iloc[0, :3].tolist() == ["007", 1, "c"]
    assert [[via for via in row if via] for row in found.iloc[:, 4:].values] == wanted.via.tolist()
    assert json.loads(run(*command, "007", "--json").out)["recommendations"] == wanted.to_dict(
        "records"
    )


@pytest.mark.parametrize("name", ["lists.parquet", "lists.csv"])
def test_all_lists_are_written_block_by_block(run, model, monkeypatch, name):
    monkeypatch.setattr(recommend, "_ROWS_AT_ONCE", 2)
    outcome = run("recommend", model, "--all", "-k", 2, "--explain", "-o", name, "--json")
    assert json.loads(outcome.out) == {"lists": 6, "rows": 12}
    found = (pd.read_csv if name.endswith("csv") else pd.read_parquet)(name)
    wanted = gt.load(model).recommend(list("abcdef"), 2)
    pd.testing.assert_frame_equal(found.iloc[:, :4], wanted, check_dtype=False)
    assert set(table(run("recommend", model, "--all", "--for", "b").out).id) == {"b"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "Give ids, or --all"),
        ("a --all", "not both"),
        ("a nobody", "'nobody'"),
        ("--all --for user:", "No id starts with 'user:'"),
        ("a --among item:", "'item:'"),
        ("a --direction up", "--direction is 'up'"),
        ("a --relation likes", "--relation is 'likes'"),
        ("--with-edges old.tsv", "no new node"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(run, model, options, cause):
    outcome = run("recommend", model, *options.split(), "-o", "out.csv")
    assert (outcome.status, Path("out.csv").exists()) == (2, False)
    assert cause in outcome.err


def test_among_serves_the_other_side_wherever_the_blocks_end(run, monkeypatch):
    monkeypatch.setattr(recommend, "_ROWS_AT_ONCE", 40)
    fit(shop()).save("shop")
    command = "recommend", "shop", "--all", "--among", "i", "-k", 1
    assert set(table(run(*command).out).id) == set(shop().source)
    assert "only nodes on the side of" in run(*command, "--for", "i").err
