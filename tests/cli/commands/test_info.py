import json


def test_info_describes_files(run, model):
    edges, vectors = (json.loads(run("info", f, "--json").out) for f in ("old.tsv", "vectors.txt"))
    assert (edges["kind"], edges["edges"], edges["components"]) == ("edges", 7, 1)
    assert (vectors["kind"], vectors["nodes"], vectors["dimensions"]) == ("vectors", 6, 2)
    assert "Largest degree  3" in run("info", "old.tsv").out
