import shlex
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

import graphtide as gt
from graphtide.demo import story
from tests.cli.shortcuts import train_briefly


def test_the_demo_leaves_files_for_repeating_its_steps(run, monkeypatch):
    monkeypatch.setattr(story, "growing_graph", partial(story.growing_graph, 300, 100))
    monkeypatch.setitem(gt.DepthLGP.__init__.__kwdefaults__, "n_steps", 30)
    monkeypatch.setitem(gt.Node2Vec.__init__.__kwdefaults__, "n_components", 32)
    with threadpool_limits(1):  # Threads that spin are slow beside other tests.
        outcome = run("demo")
    rows = [
        line.rsplit(None, 3)
        for line in outcome.out.splitlines()
        if "%" in line and line.endswith(tuple("0123456789"))
    ]
    fidelity = {row[0]: float(row[1]) for row in rows if len(row) == 4}
    assert fidelity["graphtide"] > fidelity["neighbour mean"] > 0.5
    monkeypatch.chdir("graphtide-demo")
    assert Path("newcomers.png").read_bytes().startswith(b"\x89PNG")
    assert outcome.out.count("Recommended: page:") == 3
    assert '"history":{' in Path("explore.html").read_text("utf-8")
    steps = [shlex.split(line)[1:] for line in outcome.out.splitlines() if "  graphtide " in line]
    assert len(steps) >= 4
    train_briefly(monkeypatch)
    for step in steps:
        with threadpool_limits(1):
            assert run(*step).status == 0
