import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes

import graphtide as gt
from graphtide.embedders import mapping
from graphtide.embedders.mapping import map_into
from tests.depthlgp.helpers import cosine, planted

EDGES = planted(600, groups=20)[0]
OLD = [edge for edge in EDGES if max(int(node[1:]) for node in edge) < 500]
TRAINED = [
    gt.Node2Vec(n_components=12, n_walks=8, walk_length=20, window=3, n_jobs=1),
    gt.LINE(n_components=12, n_jobs=1),
    gt.Node2VecPlusPlus(n_components=12, n_walks=8, walk_length=20, window=3, n_steps=3, n_jobs=1),
]


def likeness(new, old):
    return cosine(new[old.ids] - new.vectors.mean(0), old.vectors - old.vectors.mean(0)).mean()


@pytest.mark.parametrize("embedder", TRAINED, ids=lambda embedder: type(embedder).__name__)
def test_a_run_that_continues_stays_nearer_than_any_map_of_a_new_one(embedder):
    old = embedder.set_params(random_state=0).fit_transform(OLD)
    warm = embedder.set_params(random_state=1).fit_transform(EDGES, start=old)
    cold = map_into(embedder.fit_transform(EDGES), old)
    assert 1 - likeness(warm, old) < 0.7 * (1 - likeness(cold, old))
    # The nodes that the start lacks were trained too.
    assert (
        np.mean([int(warm.most_similar(f"n{k}")[0][0][1:]) % 20 == k % 20 for k in range(500, 600)])
        > 0.8
    )


def test_the_scale_of_a_start_only_sets_the_scale_of_the_result():
    old = TRAINED[0].fit_transform(OLD)
    plain, large = (
        TRAINED[0].fit_transform(EDGES, start=old.with_vectors(old.vectors * scale)).vectors / scale
        for scale in (1, 2.0**70)
    )
    np.testing.assert_allclose(large, plain, atol=1e-4)


def test_each_order_of_line_keeps_length_one():
    line = gt.LINE(n_components=7, n_samples=20_000, n_jobs=1)
    vectors = line.fit_transform(EDGES, start=line.fit_transform(OLD)).vectors
    for part in vectors[:, :4], vectors[:, 4:]:
        np.testing.assert_allclose(np.linalg.norm(part, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize(
    ("start", "message"), [({"n1": [1, 2, 3]}, "3 dimensions"), ({"z": [1, 2]}, "for no node")]
)
def test_a_start_that_does_not_fit_is_refused(start, message):
    with pytest.raises(gt.InputError, match=message):
        gt.Node2Vec(n_components=2).fit(OLD, start=start)


def test_the_map_is_a_ridge_regression_towards_the_rotation(monkeypatch):
    monkeypatch.setattr(mapping, "_BLOCK", 16)
    rng = np.random.default_rng(0)
    new = rng.normal(3, size=(60, 4))
    old = new[:50] @ rng.normal(size=(4, 4)) + rng.normal(size=(50, 4))
    a, b = new[:50] - new[:50].mean(0), old - old.mean(0)
    rotation = orthogonal_procrustes(a, b)[0] * np.linalg.norm(b) / np.linalg.norm(a)
    pull = np.sqrt(0.3 * np.sum(a**2) / 4)
    linear = np.linalg.lstsq(np.vstack([a, pull * np.eye(4)]), np.vstack([b, pull * rotation]))[0]
    linear *= np.linalg.norm(b) / np.linalg.norm(a @ linear)
    mapped = map_into(gt.Embedding(range(60), new), gt.Embedding(range(49, -1, -1), old[::-1]))
    expected = (new - new[:50].mean(0)) @ linear + old.mean(0)
    np.testing.assert_allclose(mapped.vectors, expected, atol=1e-4)


def test_the_map_leaves_a_missing_vector_missing_and_needs_only_one_shared_id():
    mapped = map_into(
        gt.Embedding([*"abc"], [[1, 1], [0, 0], [2, 1]]), gt.Embedding([*"ab"], [[5, 5]] * 2)
    )
    assert mapped.vectors.tolist() == [[5, 5], [0, 0], [6, 5]]
