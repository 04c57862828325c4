"""The report, as Chromium builds it."""

import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

import graphtide as gt
from tests.depthlgp.helpers import planted

MARKUP = '<img src=x onerror="document.title=1"></title></svg><script>1</script>&amp;'
MODEL = "<i>$x^$</i>"
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--dump-dom",
]


class Page(HTMLParser):
    """The elements of a page with their attributes, and its text by enclosing tag."""

    def __init__(self, source):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text.strip())


@pytest.fixture(scope="module")
def result():
    edges, vectors = planted(120, 8)
    edges = [(a + MARKUP, b + MARKUP) for a, b in edges]
    labels = {node + MARKUP: f"<b>{int(node[1:]) % 3}</b>" for node in vectors}
    vectors = gt.Embedding([node + MARKUP for node in vectors], vectors.vectors)
    return gt.evaluate(edges, labels, vectors, models={MODEL: gt.DepthLGP(n_steps=3)}, n_repeats=2)


@pytest.fixture(scope="module")
def page(result, tmp_path_factory):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is missing.")
    folder = tmp_path_factory.mktemp("report")
    result.save(folder / "report.html")
    root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    profile, address = f"--user-data-dir={folder / 'profile'}", (folder / "report.html").as_uri()
    shown = subprocess.run(
        [browser, *FLAGS, *root, profile, address], capture_output=True, check=True, timeout=120
    )
    return Page(shown.stdout.decode())


def test_it_shows_the_verdict_the_table_and_four_charts(page, result):
    assert set(result.verdict.split("\n")) <= set(page.texts)
    figure = result.to_frame().set_index(["method", "metric"]).loc["LabelProp", "fidelity"]
    assert {f"{figure.value:.3f}", f"{figure.low:.3f} to {figure.high:.3f}"} <= set(page.texts)
    sections = [attributes["id"] for tag, attributes in page.elements if tag == "section"]
    assert sections == ["degree", "confidence", "time", "map"]
    assert [tag for tag, _ in page.elements].count("svg") == 4
    dots = [attributes["class"] for tag, attributes in page.elements if tag == "circle"]
    assert (dots.count("old"), dots.count("new")) == (108, 12)


def test_ids_labels_and_names_stay_text(page):
    assert f"n5{MARKUP}: <b>2</b>" in page.texts
    assert page.texts.count(MODEL) == 5  # In two tables, and in three legends.
    assert not {"img", "script", "i"} & {tag for tag, _ in page.elements}


def test_it_refers_to_nothing_outside_itself(page):
    attributes = [pair for _, found in page.elements for pair in found.items()]
    targets = [value for name, value in attributes if name.endswith(("href", "src"))]
    assert targets
    assert all(target.startswith("#") for target in targets)
