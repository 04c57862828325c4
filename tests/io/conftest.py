import logging

import pytest

import graphtide as gt


@pytest.fixture
def file(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def file(content, name="edges.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return file


@pytest.fixture
def notes(caplog):
    caplog.set_level(logging.INFO, "graphtide")
    return caplog


@pytest.fixture
def rows():
    """Read a graph, and return its edges as sorted tuples."""

    def rows(path, **options):
        return list(gt.read_graph(path, **options).to_frame().itertuples(index=False, name=None))

    return rows
