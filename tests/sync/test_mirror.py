import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psycopg
import pytest

import graphtide as gt
from graphtide.sync import rows
from graphtide.sync.mirror import sync
from graphtide.sync.table import MirrorTable
from tests.depthlgp.helpers import TRI, TRI_VECTORS
from tests.service.servers import until

ODD = ["007", "\\N", "tab\tline\n", "'); DROP TABLE t; --", "💧", "{a,b}", "%s", "NULL"]


def stored(store):
    vectors = store.export()
    clusters = [None] * len(vectors) if vectors.clusters is None else vectors.clusters
    columns = vectors.ids, vectors.vectors.tolist(), vectors.confidence, clusters
    return sorted(zip(*columns, strict=True))


def mirrored(sql, table="t"):
    found = sql(f"SELECT id, vector::real[]::float8[], confidence::float8, cluster FROM {table}")
    return sorted(found)


def test_the_table_follows_the_store_through_every_kind_of_change(store, url, sql, monkeypatch):
    def step():
        done = sync(store, url, "t")
        assert mirrored(sql) == stored(store)
        return done.replaced, done.written, done.deleted

    monkeypatch.setattr(rows, "_BLOCK_BYTES", 150)
    assert step() == (True, 6, 0)
    assert step() == (False, 0, 0)
    store.add([(node, "a") for node in ODD])
    assert step() == (False, len(ODD), 0)
    store.add([("007", "f")], revise=True)
    store.remove(ODD[1:])
    store.compact()
    assert step() == (False, 1, len(ODD) - 1)
    store.cluster(2, graph=True)
    assert step() == (False, 7, 0)
    store.remove(["007"])
    store.compact(purge=True)
    assert step() == (True, 6, 0)
    store.refresh(gt.Embedding(list("abcdef"), np.random.default_rng(0).normal(size=(6, 5))))
    assert step() == (True, 6, 0)
    ((nearest,),) = sql("SELECT vector FROM t WHERE id = 'a'")
    assert nearest.to_list() == store.get("a").vectors[0].tolist()
    sql("TRUNCATE t")
    assert step() == (True, 6, 0)


def test_a_restored_or_rebuilt_store_replaces_the_rows(store, saved, url, sql, tmp_path):
    store.add([("x", "a")])
    sync(store, url, "t")
    with gt.Store(shutil.copytree(saved, tmp_path / "restored")) as restored:
        restored.add([("y", "f")])
        assert sync(restored, url, "t").replaced
        assert mirrored(sql) == stored(restored)
    gt.DepthLGP(n_steps=2).fit(TRI, TRI_VECTORS).save(tmp_path / "rebuilt")
    with gt.Store(tmp_path / "rebuilt") as rebuilt:
        rebuilt.add([("z", "f")])
        assert sync(rebuilt, url, "t").replaced
        assert mirrored(sql) == stored(rebuilt)


@pytest.mark.parametrize(
    ("setup", "kept"),
    [
        (
            "ALTER TABLE t ADD note text; UPDATE t SET note = id",
            "SELECT note FROM t WHERE id = 'a'",
        ),
        (
            "CREATE TABLE notes (id text REFERENCES t ON DELETE CASCADE); "
            "INSERT INTO notes VALUES ('a')",
            "SELECT id FROM notes",
        ),
        (
            "CREATE INDEX a ON t USING hnsw (vector vector_cosine_ops)",
            "SELECT indexname FROM pg_indexes WHERE indexdef LIKE '%hnsw%'",
        ),
    ],
    ids=["column", "reference", "index"],
)
def test_what_the_user_added_outlives_a_replacement(store, url, sql, setup, kept):
    sync(store, url, "t")
    sql(setup)
    store.remove(["f"])
    store.refresh(gt.Embedding(list("abcde"), np.eye(5)))
    assert sync(store, url, "t").replaced
    assert (mirrored(sql), sql(kept)) == (stored(store), [("a",)])


def test_a_table_that_it_did_not_create_is_left_alone(store, url, sql):
    sync(store, url, "t")
    sql("CREATE TABLE theirs (LIKE t INCLUDING ALL); INSERT INTO theirs TABLE t")
    sql("DROP TABLE t; ALTER TABLE theirs RENAME TO t")
    before = mirrored(sql)
    store.remove(["a"])
    with pytest.raises(gt.InputError, match="not made by"):
        sync(store, url, "t", full=True)
    assert mirrored(sql) == before


@pytest.mark.parametrize(
    ("name", "quoted"),
    [
        ('a"; DROP TABLE t; -- %s {}', '"a""; DROP TABLE t; -- %s {}"'),
        ("My Schema.Vectors", '"My Schema"."Vectors"'),
        ("v1.2", '"v1.2"'),
        ("graphtide_staged", "graphtide_staged"),
    ],
)
def test_a_name_stays_text(store, url, sql, name, quoted):
    sql('CREATE SCHEMA "My Schema"; CREATE SCHEMA extras; CREATE EXTENSION vector SCHEMA extras')
    sync(store, url, name)
    store.add([("x", "a")])
    store.remove(["b"])
    assert not sync(store, url, name).replaced
    assert mirrored(sql, quoted) == stored(store)


@pytest.mark.parametrize("name", ["", "public.", "é" * 32, "nul\0"])
def test_a_name_that_postgresql_would_change_is_refused(store, url, name):
    with pytest.raises(gt.InputError, match="--table is"):
        sync(store, url, name)


def test_an_id_with_a_nul_is_named_until_it_is_removed(store, url, sql):
    sync(store, url, "t")
    store.add([("x\0y", "a")])
    with pytest.raises(gt.InputError, match=r"x\\x00y"):
        sync(store, url, "t")
    store.remove(["x\0y"])
    sync(store, url, "t")
    assert mirrored(sql) == stored(store)


@pytest.mark.parametrize("full", [False, True])
def test_a_sync_cut_off_before_its_commit_changes_nothing(store, url, sql, monkeypatch, full):
    sync(store, url, "t")
    before, set_bookmark = mirrored(sql), MirrorTable.set_bookmark
    store.add([("x", "a")])
    store.remove(["b"])

    def cut_off(table, bookmark):
        set_bookmark(table, bookmark)
        assert mirrored(sql) == before  # Nor does a reader have to wait.
        ours = "application_name = 'graphtide' AND datname = current_database()"
        sql(f"SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE {ours}")

    with monkeypatch.context() as patch:
        patch.setattr(MirrorTable, "set_bookmark", cut_off)
        with pytest.raises(OSError, match="PostgreSQL"):
            sync(store, url, "t", full=full)
    assert mirrored(sql) == before
    assert not sync(store, url, "t").replaced
    assert mirrored(sql) == stored(store)


def test_two_syncs_take_turns(store, url, sql, monkeypatch):
    written, go_on, set_bookmark = threading.Event(), threading.Event(), MirrorTable.set_bookmark

    def wait(table, bookmark):
        set_bookmark(table, bookmark)
        written.set()
        go_on.wait(240)

    monkeypatch.setattr(MirrorTable, "set_bookmark", wait)
    with ThreadPoolExecutor(2) as pool:
        try:
            first = pool.submit(sync, store, url, "t")
            written.wait(240)
            second = pool.submit(sync, store, url, "t")
            until(lambda: sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
            store.add([("x", "a")])
        finally:
            go_on.set()
    assert (first.result().written, second.result().written) == (6, 1)
    assert mirrored(sql) == stored(store)


def test_the_command_says_what_it_did(run, store, url):
    command = "sync", store.path, url, "--table", "t"
    assert "Wrote all 6 rows. public.t is at version 0." in run(*command).err
    store.add([("x", "a")])
    summary = json.loads(run(*command, "--json").out)
    assert (summary["written"], summary["bookmark"]) == (1, store.bookmark)
    assert "Nothing had changed" in run(*command).err
    assert "Wrote all 7 rows" in run(*command, "--full").err


def test_a_wrong_password_is_not_printed(run, store, url):
    wrong = "postgresql://ann:hunter2@" + url.partition("@")[2]
    status, out, err = run("sync", store.path, wrong, "--table", "t")
    assert (status, "authentication failed" in err, "hunter2" in out + err) == (1, True, False)


@pytest.mark.parametrize(
    "arguments",
    [
        "model postgresql://ann:hun@ter2@db.invalid/x",
        "model postgresql://ann:hun/ter2@db.invalid/x",
        "model postgresql://ann:hun%zzter2@db.invalid/x",
        "model postgresql+psycopg://ann:hunter2@db.invalid/x",
        "model ann:hunter2@db.invalid/x",
        "postgresql://ann:hunter2@db.invalid/x model",
        "model extra postgresql://ann:hunter2@db.invalid/x",
    ],
)
def test_a_mistyped_url_is_not_printed(run, store, monkeypatch, arguments):
    monkeypatch.setattr(psycopg, "connect", lambda *_, **__: pytest.fail("It would connect."))
    status, out, err = run("sync", *arguments.split(), "--table", "t")
    assert (status, out, "ter2" in err) == (2, "", False)
