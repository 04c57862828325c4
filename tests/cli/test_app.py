import json
from pathlib import Path

import pyarrow as pa
import pytest

import graphtide as gt
from graphtide.io.table import Table
from tests.cli.shortcuts import table, write


def test_a_store_from_day_to_day(run, model):
    first = run("add", model, write("monday.tsv", "x a; y f"))
    assert run("add", model, "monday.tsv").out == first.out
    mark = run("export", model, "-o", "all.csv").err.split()[-1].rstrip(".")
    run("add", model, write("tuesday.tsv", "x b; z x"), "--revise")
    assert json.loads(run("remove", model, "y", "--json").out) == {"removed": 1, "version": 3}
    since = json.loads(run("export", model, "--since", mark, "-o", "delta.1.csv.gz", "--json").out)
    assert since.pop("bookmark") == gt.Store(model).bookmark
    assert since == {"version": 3, "space": 1, "vectors": 2, "removed": ["y"]}
    assert gt.read_embedding("delta.1.csv.gz").ids.tolist() == ["x", "z"]
    assert table(Path("delta.1.removed.tsv").read_text()).id.tolist() == ["y"]
    assert "--removed" in run("export", model, "--since", 1, "-o", "-").err

    assert table(run("export", model, "-o", "-").out).inferred.sum() == 2
    run("export", model, "--edges", "-o", "grown.tsv")
    assert gt.read_graph("grown.tsv").n_edges == 10
    assert "2 (25.0%)" in run("info", model).out
    assert run("compact", model, "--purge").status == 0
    assert "full export" in run("export", model, "--since", 1, "-o", "delta.csv").err

    assert "--method" in run("refresh", model).err
    run("embed", "grown.tsv", "-d", 2, "-o", "again.txt")
    assert json.loads(run("refresh", model, "--vectors", "again.txt", "--json").out)["space"] == 2
    replaced = run("fit", "old.tsv", "--vectors", "vectors.txt", "-o", model, "--force")
    assert (replaced.status, len(gt.load(model).embedding_)) == (2, 8)


def test_quiet_goes_before_or_after_the_command(run, model):
    assert run("info", "old.tsv").err
    assert run("--quiet", "info", "old.tsv").err == run("info", "old.tsv", "--quiet").err == ""
    assert "no node '--quiet'" in run("remove", model, "--", "--quiet").err


@pytest.mark.parametrize(
    ("flag", "after"), [("--force", "Replace"), ("--help", "-h Show"), ("--walks", "N Walks")]
)
def test_help_shows_a_value_only_where_one_is_taken(run, flag, after):
    assert f"{flag} {after}" in " ".join(run("fit", "--help").out.split())


def test_help_names_no_python_type_beside_an_argument(run):
    text = " ".join(run("remove", "--help").out.split())
    assert "ID Nodes to remove" in text
    assert "<" not in text


def test_jobs_limit_the_reading_of_files_while_the_command_runs(run, model, monkeypatch):
    seen, before = [], pa.cpu_count()
    monkeypatch.setattr(Table, "report", lambda *_, **__: seen.append(pa.cpu_count()))
    run("predict", model, write("new.tsv", "x a"), "--jobs", before + 1)
    assert (seen, pa.cpu_count()) == ([before + 1], before)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("predict model bad.tsv -o out.csv", "bad.tsv, line 2"),
        ("add model bad.tsv -o out.csv", "bad.tsv, line 2"),
        ("add model good.tsv -o out.pdf", "cannot write vectors as .pdf"),
        ("add model good.tsv -o none/out.csv", "does not exist"),
        ("predict model missing.tsv", "missing.tsv"),
        ("predict old.tsv good.tsv", "not a model folder"),
        ("predict model good.tsv --json -o -", "both need stdout"),
        ("fit bad.tsv -o out", "bad.tsv, line 2"),
        ("fit old.tsv -o model", "--force"),
        ("fit old.tsv -o vectors.txt --force", "not a model"),
        ("fit old.tsv -o out --objective link", "--objective is 'link'"),
        ("fit old.tsv -o out --vectors vectors.txt -d 4", "not both"),
        ("fit good.tsv -o out --vectors old.tsv", "old.tsv"),
        ("embed old.tsv -o out.txt --method magic", "method is 'magic'"),
        ("embed old.tsv -o out.txt -d 0", "--dimensions is 0"),
        ("embed old.tsv -o ./old.tsv", "is the input"),
        ("add model good.tsv -o good.tsv", "is the input"),
        ("fit old.tsv -o -", "cannot go to stdout"),
        ("predict model good.tsv --delimiter ;", "name it with --delimiter."),
        ("add model formula.tsv", "would run as a formula"),
        ("unlink model", "either a file of edges or --before"),
        ("unlink model good.tsv --before 3", "either a file of edges or --before"),
        ("unlink model --before yesterday", "yesterday"),
        ("export model -o out.csv --since latest", "give a bookmark"),
        ("salvage model model", "model"),
        ("similar model nobody", "no node 'nobody'"),
        ("remove model a nobody", "no node 'nobody'"),
        ("export model -o out.csv --since 9", "only at 0"),
        ("export model -o out.csv --since 0 --removed ./out.csv", "a file of its own"),
        ("similar model a --among \udcff", "row 1"),
        ("cluster vectors.txt --save", "needs a model"),
        ("demo -o model", "not an empty folder"),
    ],
)
def test_bad_input_gives_one_message_and_changes_nothing(run, model, command, cause):
    def everything():
        paths = (path for path in Path().rglob("*") if path.suffix != ".sqlite-shm")
        return {path: path.is_file() and path.read_bytes() for path in paths}

    write("bad.tsv", "a b 1; a c -1")
    write("good.tsv", "x a")
    write("formula.tsv", "x a; =1+1 a")
    run("compact", model)  # The first writer switches the journal's mode.
    before = everything()
    outcome = run(*command.split())
    assert (outcome.status, outcome.out, outcome.err.count("Error: ")) == (2, "", 1)
    assert cause in outcome.err
    assert everything() == before
