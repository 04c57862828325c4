import json
from pathlib import Path

import graphtide as gt
from tests.cli.shortcuts import table, write


def test_edges_are_taken_out_by_file_and_by_date(run, model):
    run("add", model, write("new.tsv", "source target date; x a 2024-01-05; x f 2024-03-05"))
    outcome = run(
        "unlink", model, write("returns.tsv", "source target weight; b a -1; a nobody -2")
    )
    assert "Removed 1 edge. The store is at version 2." in outcome.err
    expired = json.loads(run("unlink", model, "--before", "2024-02-01", "--json").out)
    assert expired == {"removed": 1, "version": 3}
    edges = table(run("export", model, "--edges", "-o", "-").out)
    pairs = {"".join(sorted(pair)) for pair in zip(edges.source, edges.target, strict=True)}
    assert (len(pairs), pairs & {"ab", "ax", "fx"}) == (7, {"fx"})


def test_a_damaged_store_names_the_command_that_saves_what_is_left(run, model):
    run("add", model, write("monday.tsv", "x a"))
    (journal,) = Path(model).rglob("*.sqlite")
    monday = journal.read_bytes()
    run("add", model, write("tuesday.tsv", "y a"))
    journal.write_bytes(monday)
    assert "graphtide salvage" in run("export", model, "-o", "-").err
    outcome = run("salvage", model, "rescued", "--json")
    assert json.loads(outcome.out) == {"kept": 1, "lost": 1}
    assert "Lost 1 later change" in outcome.err
    assert gt.load("rescued").embedding_.ids.tolist() == list("abcdefx")
