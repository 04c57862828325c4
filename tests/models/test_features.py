"""Models and stores whose nodes have features."""

import pickle

import numpy as np
import pandas as pd
import pytest

import graphtide as gt
from graphtide.depthlgp.state.features import stored_features
from graphtide.store.writes import refresh
from tests.depthlgp.helpers import cosine, edges, planted, two_sided

EDGES, VECTORS = planted(240, 12)
CENTER = VECTORS.vectors.mean(axis=0)
GROUPS = np.array([VECTORS.vectors[k::3].mean(axis=0) for k in range(3)]) - CENTER
COLOURS = ["red", "green", "blue"]


def table(ids, groups, seed=0):
    noise = np.random.default_rng(seed).normal(size=len(ids))
    return pd.DataFrame({"id": ids, "colour": [COLOURS[k] for k in groups], "size": noise})


FEATURES = table(VECTORS.ids, np.arange(240) % 3)
NEW = table(["x", "y", "z"], [0, 1, 2])
SMALL = gt.Node2Vec(n_components=8, n_walks=4, walk_length=20, n_jobs=1)


@pytest.fixture(scope="module")
def model():
    return gt.DepthLGP(n_steps=40).fit(EDGES, VECTORS, FEATURES)


@pytest.fixture(scope="module")
def own():
    return gt.DepthLGP(n_steps=15, embedder=SMALL).fit(EDGES, features=FEATURES)


@pytest.fixture
def store(model, tmp_path):
    model.save(tmp_path / "store")
    return gt.Store(tmp_path / "store")


def group_of(vectors):
    return np.argmax((vectors - CENTER) @ GROUPS.T, axis=-1).tolist()


def stored(path):
    ids, rows = stored_features(gt.load(path).state_).features
    return dict(zip(ids.strings, np.hstack(rows).tolist(), strict=True))


def test_features_alone_place_a_node_and_the_nodes_that_lean_on_it(model):
    placed = model.predict(edges("w x; m n"), NEW)
    assert (placed.ids.tolist(), placed.unplaced.tolist()) == (["w", "x", "y", "z"], ["m", "n"])
    assert group_of(placed.vectors) == [0, 0, 1, 2]
    assert cosine(model.predict(features=NEW).vectors - CENTER, GROUPS).min() > 0.95


def test_neighbours_take_over_as_they_come(model):
    batches = [[("x", f"n{3 * k + 1}") for k in range(count)] for count in (0, 1, 60)]
    towards = [cosine(model.predict(batch, NEW[:1])["x"] - CENTER, GROUPS[1]) for batch in batches]
    assert towards == sorted(towards)
    assert towards[0] < 0 < towards[-1]


def test_a_node_with_only_blanks_or_unseen_values_is_unplaced(model):
    placed = model.predict(features={"x": {"colour": "pink"}, "y": {}, "n0": {"colour": "red"}})
    assert (len(placed), placed.unplaced.tolist()) == (0, ["x", "y"])
    assert group_of(model.predict(edges("x n1; x n4")).vectors) == [1]


@pytest.mark.parametrize("which", ["model", "own"])
def test_a_vector_ignores_the_rest_of_the_batch_and_survives_saving(which, request, tmp_path):
    model = request.getfixturevalue(which)
    batch, rng = edges("x n0; x n3; w x; y n5"), np.random.default_rng(0)
    alone = model.predict(batch, NEW)
    others = table([f"a{k}" for k in range(3000)], rng.integers(3, size=3000))
    more = [(f"a{k}", f"n{k % 240}") for k in range(2000)]
    model.save(tmp_path / "model")
    for copy in (gt.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        mixed = copy.predict(more + batch[::-1], pd.concat([others, NEW]).sample(frac=1))
        np.testing.assert_array_equal(mixed[alone.ids], alone.vectors)
        np.testing.assert_array_equal(mixed.confidence[-4:], alone.confidence)


def test_fit_ignores_threads_and_the_order_of_rows():
    first, second = (
        gt.DepthLGP(n_steps=3, n_jobs=n_jobs, embedder=SMALL).fit(EDGES, features=features)
        for n_jobs, features in ((1, FEATURES), (3, FEATURES[::-1]))
    )
    np.testing.assert_array_equal(*(m.predict(features=NEW).vectors for m in (first, second)))


def test_noise_costs_nothing_and_confidence_says_what_a_node_had():
    rows, vectors = planted(600, 12)
    new, ids = set(vectors.ids[500:]), vectors.ids.tolist()
    old = (
        [row for row in rows if not new & set(row)],
        gt.Embedding(ids[:500], vectors.vectors[:500]),
    )
    noise, center = (
        np.random.default_rng(0).random((600, 2000)) < 0.01,
        vectors.vectors.mean(axis=0),
    )
    model = gt.DepthLGP(n_steps=40).fit(*old, (ids[:500], noise[:500]))
    placed = model.predict(rows, (ids, noise)), gt.DepthLGP(n_steps=40).fit(*old).predict(rows)
    noisy, plain = (cosine(p.vectors - center, vectors[p.ids] - center).mean() for p in placed)
    assert noisy > plain - 0.01
    assert model.predict(features=(ids, noise)).confidence.max() < placed[0].confidence.min()


def test_on_a_two_sided_graph_a_cold_item_lands_among_items():
    rows, vectors = two_sided()
    features = {f"i{k}": "old" if k < 10 else "young" for k in range(20)}
    model = gt.DepthLGP().fit(rows, vectors, features)
    placed = model.predict(edges("y u25; y u26"), {"x": "old", "y": "young"})
    assert cosine(placed["x"], np.eye(4)[2]) > 0.9
    assert placed["y"].argmax() == 3


def test_own_vectors_carry_what_the_edges_do_not_show(own):
    known = own.embedding_
    twin = own.predict(edges("x n1"), FEATURES[:1].assign(id="x"))["x"]
    carried = own.state_.predictor.pulls.carried
    np.testing.assert_allclose(twin[:carried], known["n0"][:carried], atol=1e-5)
    fitted = known[VECTORS.ids] @ np.linalg.lstsq(known[VECTORS.ids], FEATURES["size"])[0]
    assert np.corrcoef(fitted, FEATURES["size"])[0, 1] > 0.95


def test_own_vectors_have_256_dimensions_at_most():
    wide = VECTORS.ids, np.random.default_rng(0).normal(size=(240, 300))
    assert gt.DepthLGP(n_steps=0).fit(EDGES, features=wide).embedding_.vectors.shape[1] == 256


def test_a_node_with_features_and_no_edges_is_placed_at_fit():
    known = gt.DepthLGP(n_steps=5).fit(EDGES, VECTORS, pd.concat([FEATURES, NEW])).embedding_
    assert known.ids[known.inferred].tolist() == ["x", "y", "z"]
    assert group_of(known[["x", "y", "z"]]) == [0, 1, 2]


def test_ids_that_match_nothing_are_named(model, caplog):
    with pytest.raises(gt.InputError, match=r"No id of the features.*'x'.*Nodes: 'n0'"):
        gt.DepthLGP().fit(EDGES, VECTORS, NEW)
    with pytest.raises(gt.InputError, match="write 'u:x' or 'i:x'"):
        gt.DepthLGP().fit(gt.Graph(EDGES, bipartite=("u:", "i:")), features=NEW)
    with pytest.raises(gt.InputError, match="fitted without features"):
        gt.DepthLGP(n_steps=0).fit(EDGES, VECTORS).predict(features=NEW)
    model.predict(edges("X n0"), NEW)
    assert "No id of the features ('x', 'y', 'z') is in the edges" in caplog.text


def test_a_store_places_as_the_model_does_and_a_retry_changes_nothing(model, store):
    batch = edges("x n0; w y")
    expected = model.predict(batch, NEW).vectors
    np.testing.assert_array_equal(store.predict(batch, NEW).vectors, expected)
    added = store.add(batch, NEW, batch_id="one")
    np.testing.assert_array_equal(added.vectors, expected)
    assert store.add(batch, NEW[::-1]).version == added.version
    with pytest.raises(gt.InputError, match="other content"):
        store.add(batch, NEW.assign(colour="red"), batch_id="one")


def test_features_wake_waiting_nodes_and_count_when_a_node_is_revised(model, store):
    store.add(edges("w y"))
    assert group_of(store.add(features=NEW[1:2])[["w", "y"]]) == [1, 1]
    store.add(features=NEW[:1])
    store.compact()
    revised = store.add(edges("x n1"), revise=True)
    np.testing.assert_allclose(revised["x"], model.predict(edges("x n1"), NEW)["x"], atol=1e-5)
    store.add(features=NEW[2:])
    for colour in (0, 2, 0):
        assert group_of(store.add(features=table(["z"], [colour]), revise=True)["z"]) == colour


def test_remove_and_purge_take_the_features_too(store, tmp_path):
    store.add(features=NEW)
    store.remove(["x", "n0"])
    assert store.add(edges("x q")).unplaced.tolist() == ["q", "x"]
    before = stored(tmp_path / "store")
    store.compact(purge=True)
    assert stored(tmp_path / "store") == before
    assert {"x", "n0"}.isdisjoint(before)
    assert len(before) == 241


def test_a_refresh_keeps_the_features_and_the_space_that_carries_them(own, tmp_path):
    own.save(tmp_path / "store")
    store = gt.Store(tmp_path / "store")
    store.add(edges("x n0; x n3"), NEW)
    before, cold = stored(tmp_path / "store"), store.get(["z"]).vectors
    assert store.refresh().given_cosine > 0.9
    assert stored(tmp_path / "store") == before
    assert cosine(store.get(["z"]).vectors, cold) > 0.9
    assert store.predict(features={"p": {"colour": "pink"}}).unplaced.tolist() == ["p"]

    everyone = pd.concat([FEATURES, NEW])
    everyone["colour"] = everyone.colour.mask(everyone.id.isin(["n0", "n3", "n6"]), "pink")
    assert store.refresh(features=everyone).given_cosine > 0.9
    pink = store.predict(features={"p": {"colour": "pink"}})["p"]
    assert int(store.most_similar(pink, 1)[0][0].strip("nx") or 0) % 3 == 0


def test_a_refresh_gives_a_plain_store_features_and_brings_no_node_back(tmp_path):
    gt.DepthLGP(n_steps=5).fit(EDGES, VECTORS).save(tmp_path / "store")
    store = gt.Store(tmp_path / "store")
    store.remove(["n0"])
    store.refresh(VECTORS, features=FEATURES)
    assert "n0" not in stored(tmp_path / "store")
    assert group_of(store.predict(features=NEW).vectors) == [0, 1, 2]


@pytest.mark.parametrize("encoding", ["kept", "new"])
def test_features_added_during_a_refresh_are_never_lost(store, encoding, tmp_path, monkeypatch):
    def refit(*arguments, _refit=refresh.refit, **options):
        store.remove(["n1"])
        store.add(features=pd.concat([NEW, FEATURES[1:2], table(["n0"], [2])]))
        expected.update(stored(tmp_path / "store"))
        return _refit(*arguments, **options)

    expected = {}
    monkeypatch.setattr(refresh, "refit", refit)
    if encoding == "kept":
        store.refresh(VECTORS)
    else:
        with pytest.raises(gt.InputError, match="Run it again"):
            store.refresh(VECTORS, features=FEATURES.assign(more=np.arange(240)))
    assert stored(tmp_path / "store") == expected
    assert group_of(store.get(["x", "y", "z"]).vectors) == [0, 1, 2]


@pytest.mark.parametrize("columns", [["id", "colour"], ["id", "colour", "size"]])
def test_features_given_as_edges_are_refused_and_nothing_is_stored(store, tmp_path, columns):
    NEW[columns].rename(columns={"id": "thing"}).to_csv(tmp_path / "new.csv", index=False)
    for batch in (NEW[columns], tmp_path / "new.csv"):
        with pytest.raises(gt.InputError, match=r"model's features.*--features"):
            store.add(batch)
    assert store.version == 0
    named = pd.DataFrame({"source": [VECTORS.ids[0]], "target": ["colour"]})
    assert store.add(named).ids.tolist() == ["colour"]


def test_a_newcomer_may_be_named_like_a_feature(store):
    batch = [(VECTORS.ids[0], "colour")]
    assert store.predict(batch).ids.tolist() == store.add(batch).ids.tolist() == ["colour"]


def test_nodes_with_features_and_no_edges_cause_no_warning(tmp_path, caplog):
    caplog.set_level("INFO")
    model = gt.DepthLGP(n_steps=2, embedder=SMALL).fit(EDGES, features=pd.concat([FEATURES, NEW]))
    model.save(tmp_path / "store")
    with gt.Store(tmp_path / "store") as store:
        store.refresh()
        assert len(store.get(NEW.id)) == 3
    assert caplog.text.count("Placed 3 nodes without edges by features alone") == 2
    assert "WARNING" not in caplog.text
