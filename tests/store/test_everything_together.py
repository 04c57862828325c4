"""A store with features, roles, prefixes, times, sums and saved clusters, all at once."""

import pickle
import shutil

import numpy as np
import pandas as pd
import pytest

import graphtide as gt
from graphtide.store.writes import refresh


def orders(seed, count, first, last):
    random = np.random.default_rng(seed)
    users = random.integers(first, last, count)
    return pd.DataFrame(
        {
            "customer": [f"c{k}." for k in users],
            "product": [f"p{k}." for k in users % 3 * 10 + random.integers(0, 11, count)],
            "units": random.choice([1.0, 2.0, 90.0], count, p=[0.6, 0.38, 0.02]),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 99, count), "D"),
            "kind": random.choice(["buy", "view"], count),
        }
    )


def described(ids, shift=0):
    random = np.random.default_rng(0)
    sizes, colours = random.normal(shift, 1, len(ids)), random.choice(["red", "blue"], len(ids))
    return pd.DataFrame({"id": ids, "size": sizes, "colour": colours})


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    columns = {"source": "customer", "target": "product", "weight": "units", "time": "day"}
    options = {"relation": "kind", "directed": True, "repeats": "sum", "bipartite": ("u:", "i:")}
    graph = gt.Graph(orders(0, 400, 0, 60), **columns, **options)
    embedder = gt.Node2Vec(n_components=8, walk_length=10, n_jobs=1)
    model = gt.DepthLGP(embedder=embedder, n_steps=5, n_jobs=1)
    path = tmp_path_factory.mktemp("shop") / "model"
    model.fit(graph, features=described(graph.ids)).save(path)
    with gt.Store(path, n_jobs=1) as store:
        store.cluster(3)
    return path


@pytest.fixture
def shop(original, tmp_path):
    with gt.Store(shutil.copytree(original, tmp_path / "shop"), n_jobs=1) as store:
        yield store


def assert_same_answers(first, second):
    batch = {"edges": orders(9, 12, 900, 904), "features": described(["u:c900.", "u:bare"])}
    placed = [model.predict(**batch) for model in (first, second)]
    np.testing.assert_allclose(placed[0].vectors, placed[1].vectors, atol=1e-3)
    assert placed[0].clusters.tolist() == placed[1].clusters.tolist()
    ids = [*first.node_ids()[::9], "u:bare"]
    lists = [model.recommend(ids, 3, relation="buy", **batch) for model in (first, second)]
    np.testing.assert_allclose(lists[0].score, lists[1].score, atol=1e-3)


def test_answers_do_not_depend_on_how_the_changes_are_kept(shop, original, tmp_path, as_if_large):
    twin = shutil.copytree(original, tmp_path / "twin")
    steps = [
        lambda store: store.add(orders(1, 90, 50, 70), described(["u:c61.", "u:c2.", "u:new"])),
        lambda store: store.remove(["u:c3.", "u:c61.", "i:p4."]),
        lambda store: store.add(orders(2, 90, 55, 80), revise=True),
        lambda store: store.remove_edges(orders(1, 90, 50, 70)[:20]),
        lambda store: store.cluster(),
        lambda store: store.expire("2024-01-15"),
        lambda store: store.add(orders(1, 90, 50, 70), batch_id="again"),
    ]
    for number, step in enumerate(steps):
        step(shop)
        with gt.Store(twin, n_jobs=1) as other:
            step(other)
            if number % 3 == 2:
                other.compact()
        with gt.Store(twin, n_jobs=1) as other:
            assert_same_answers(shop, other)
            assert (
                shop.graph().to_frame(last_time=True).equals(other.graph().to_frame(last_time=True))
            )
    assert_same_answers(shop, pickle.loads(pickle.dumps(gt.load(twin))))


def test_a_purge_leaves_no_id_vector_or_features(shop, as_if_large):
    shop.add(orders(1, 90, 50, 70), described(["u:c61."], shift=0.3))
    shop.cluster()
    state = gt.load(shop.path).state_
    traces = []
    for node in ("u:c61.", "u:c7."):
        row = np.flatnonzero(state.ids.take(np.arange(len(state.ids))).strings == node)
        rows = (state.vectors, state.table, state.node_arrays["feature_numbers"])
        traces += [node.encode(), *(array.take(row).tobytes()[:12] for array in rows)]

    def found():
        files = b"".join(path.read_bytes() for path in shop.path.rglob("*.*"))
        return [trace in files for trace in traces]

    assert all(found())
    shop.remove(["u:c61.", "u:c7."])
    shop.compact(purge=True)
    assert not any(found())


@pytest.mark.parametrize("batch_id", [None, "monday"])
def test_a_retry_is_known_after_the_features_are_encoded_anew(shop, tmp_path, batch_id):
    batch, features = orders(1, 30, 50, 70), described(["u:c61.", "u:c62.", "u:new"])
    first = shop.add(batch, features, batch_id=batch_id)
    shop.refresh(shop.export(), features=described(shop.node_ids(), shift=5))
    edges = shop.graph().to_frame()
    features[::-1][["id", "colour", "size"]].to_parquet(tmp_path / "features.parquet", index=False)
    again = shop.add(batch, tmp_path / "features.parquet", batch_id=batch_id)
    assert again.repeated
    assert again.ids.tolist() == first.ids.tolist()
    assert shop.graph().to_frame().equals(edges)


@pytest.mark.parametrize("change", [{"size": 7.0}, {"colour": "green"}, {"id": "u:other"}])
def test_other_features_are_other_content(shop, change):
    shop.add(None, described(["u:new"]), batch_id="monday")
    with pytest.raises(gt.InputError, match="other content"):
        shop.add(None, described(["u:new"]).assign(**change), batch_id="monday")


def test_features_read_before_a_refresh_are_encoded_again(shop):
    features = described(["u:new"])
    early = shop.read_features(features)
    shop.refresh(shop.export(), features=described(shop.node_ids(), shift=5))
    expected = shop.predict(None, features).vectors
    np.testing.assert_array_equal(shop.add(None, early).vectors, expected)


def test_the_history_has_the_time_of_the_latest_edge_that_is_left(shop):
    edges = shop.graph().to_frame(last_time=True)
    shop.remove_edges(edges[edges.last_time > edges.last_time.median()])
    shop.cluster()
    latest = pd.Timestamp(shop.graph().to_frame(last_time=True).last_time.max(), unit="s")
    assert shop.cluster_history().sizes.time.iloc[-1] == latest


def test_a_refresh_does_not_undo_a_restore(shop, original, monkeypatch):
    shop.add(orders(1, 30, 50, 70))
    refit = refresh.refit

    def refit_and_restore(*arguments, **options):
        shutil.rmtree(shop.path)
        with gt.Store(shutil.copytree(original, shop.path), n_jobs=1) as restored:
            restored.remove(["u:c7."])  # It is at the same version again.
        return refit(*arguments, **options)

    monkeypatch.setattr(refresh, "refit", refit_and_restore)
    with pytest.raises(gt.InputError, match="was replaced"):
        shop.refresh(shop.export())
    assert "u:c7." not in shop.node_ids()
