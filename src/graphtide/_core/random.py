"""Random numbers for kernels, from a state that the caller owns."""

import numpy as np

from graphtide._core.arrays import Keys
from graphtide._core.kernels import kernel


def stream(*key: int) -> Keys:
    """Return the state of a stream that depends on ``key`` alone."""
    return np.random.SeedSequence(key).generate_state(1, np.uint64)


@kernel
def uniform(state: Keys) -> float:
    """Draw from [0, 1) by SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


@kernel
def below(state: Keys, count: int) -> int:
    """Draw from ``range(count)``."""
    return int(uniform(state) * count)
