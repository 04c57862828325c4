import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes

import graphtide as gt

RNG = np.random.default_rng(0)
IDS = np.array([f"n{k}" for k in range(50)])
ORIGINAL = RNG.normal(size=(50, 8))


def test_a_rotated_mirrored_and_shuffled_copy_is_restored_beyond_the_shared_ids():
    turn = np.linalg.qr(RNG.normal(size=(8, 8)))[0]
    turn[:, 0] *= -np.sign(np.linalg.det(turn))
    order = RNG.permutation(50)
    copy = gt.Embedding(IDS[order], (ORIGINAL @ turn)[order])
    aligned = gt.align(copy, gt.Embedding(IDS[5:], ORIGINAL[5:]))
    assert aligned.ids.tolist() == copy.ids.tolist()
    np.testing.assert_allclose(aligned[IDS], ORIGINAL, atol=1e-5)


def test_unrelated_vectors_get_the_best_rotation_and_keep_their_lengths():
    other = RNG.normal(size=(50, 8))
    aligned = gt.align(gt.Embedding(IDS, other), dict(zip(IDS, ORIGINAL, strict=True)))
    expected = other @ orthogonal_procrustes(other, ORIGINAL)[0]
    np.testing.assert_allclose(aligned.vectors, expected, atol=1e-5)


def test_few_shared_ids_are_warned_of(caplog):
    gt.align(gt.Embedding(IDS, ORIGINAL), gt.Embedding(IDS[:3], ORIGINAL[:3]))
    assert "3 shared ids for 8 dimensions" in caplog.text


@pytest.mark.parametrize(
    ("target", "cause"), [({"n0": [1, 2]}, "dimensions"), ({"other": [1] * 8}, "share no id")]
)
def test_spaces_that_cannot_be_matched(target, cause):
    with pytest.raises(gt.InputError, match=cause):
        gt.align(gt.Embedding(IDS, ORIGINAL), target)
