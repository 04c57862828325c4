import itertools
import shutil

import psycopg
import pytest
from pgvector.psycopg import register_vector

import graphtide as gt
from tests.depthlgp.helpers import TRI, TRI_VECTORS
from tests.programs import need_program
from tests.sync.postgres import postgres_server

NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def server():
    need_program("initdb")
    with postgres_server("fsync=off") as url:
        yield url


@pytest.fixture
def url(server):
    """A new database, without pgvector."""
    name = f"test{next(NUMBERS)}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server}/{name}"


@pytest.fixture
def sql(url):
    """Run a statement and return its rows, with vectors as pgvector's own client reads them."""

    def sql(statement):
        with psycopg.connect(url) as connection:
            if connection.execute("SELECT to_regtype('vector')").fetchone()[0]:
                register_vector(connection)
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    return sql


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "model"
    gt.DepthLGP(n_steps=2).fit(TRI, TRI_VECTORS).save(folder)
    return folder


@pytest.fixture
def store(saved, tmp_path):
    with gt.Store(shutil.copytree(saved, tmp_path / "model")) as store:
        yield store
