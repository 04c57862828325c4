import numpy as np
import pytest


@pytest.fixture
def random_weights():
    """Make a symmetric matrix with self loops, on a ring unless it may fall apart."""

    def make(seed, n=12, connected=True):
        random = np.random.default_rng(seed)
        w = random.random((n, n)) * (random.random((n, n)) < 1.2 / n)
        if connected:
            w += np.roll(np.eye(n), 1, axis=1)
        return w + w.T

    return make


@pytest.fixture
def random_generator():
    """Make an irreversible generator, often with several traps."""

    def make(seed, n=15):
        random = np.random.default_rng(seed)
        q = random.lognormal(size=(n, n)) * (random.random((n, n)) < (1.5 + seed % 4) / n)
        return q - np.diag(q.sum(axis=1))

    return make
