import gzip
import subprocess
import sys

import pytest

import graphtide as gt

CLEAN = "source,target,weight\nZoë,bob,1.5\nbob,cy,2\ncy,Zoë,1250.25\n"


def test_an_option_that_the_format_cannot_use_is_pointed_out(file, caplog):
    gt.read_graph(file("a b c\n", "g.adjlist"), weight=3)
    assert "ignored --weight" in caplog.text


def test_one_line_says_how_the_file_was_read(file, notes):
    gt.read_graph(file(gzip.compress(b"From;To;Rating;Note\na;b;4;x\n"), "e.gz"))
    (line,) = [message for message in notes.messages if message.startswith("Read")]
    for part in ("gzip", "semicolon", "source 'From'", "ignored 'Rating', 'Note'", "--weight Rat"):
        assert part in line


def test_missing_file(tmp_path):
    with pytest.raises(gt.InputError, match="no such file"):
        gt.read_graph(tmp_path / "absent.csv")


def test_a_small_file_loads_no_parser_that_it_does_not_need(file):
    script = (
        "import sys, graphtide.cli.reading\n"
        "assert not {'numpy', 'pandas', 'scipy'} & set(sys.modules)\n"
        "from graphtide.data.convert import as_edges\n"
        "assert len(as_edges(sys.argv[1])) == 3\n"
        "assert not {'networkx', 'sklearn', 'openpyxl'} & set(sys.modules)\n"
    )
    assert subprocess.run([sys.executable, "-c", script, file(CLEAN)]).returncode == 0
