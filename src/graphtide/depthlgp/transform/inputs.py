"""A few numbers that describe how a newcomer is attached, for the transform and the confidence.

All depend on the newcomer's own group alone. Degrees count neighbours, whatever their weight.

====  =====================================================================================
0, 1  log degree, and log(1 + known neighbours)
2     log mean weight of its edges
3     mean log degree of its neighbours
4, 5  mean size of its known neighbours' vectors, and their mean log degree
6     log(1 + the least degree of a known neighbour)
7, 8  share of known nodes among its neighbours, and the same after one more step if new
9     anchoring: the chance that a walk of two steps from it ends on a known node
14    log mean square of its predicted vector, for the confidence only
15    log mean square of its latent state
====  =====================================================================================
"""

import numpy as np

from graphtide._core.checks import Array
from graphtide._core.kernels import kernel, run_blocks
from graphtide._core.lanes import LANES, prefetch
from graphtide.depthlgp.solver.batch import Batch
from graphtide.depthlgp.solver.groups import Groups
from graphtide.depthlgp.solver.table import DEGREE, PLACED, SIZE, Tables

ANCHORING = 9
# These two are filled in by whoever applies the transform.
VECTOR_SIZE, STATE_SIZE = 14, 15
_AHEAD = 16  # Edges whose known ends are asked for before they are needed.


def describe(batch: Batch, groups: Groups, tables: Tables, width: int, *, n_jobs: int = 1) -> Array:
    """Return a row of features for each newcomer."""
    count = len(batch.old_starts) - 1
    features = np.zeros((count, LANES), np.float32)
    run_blocks(describe_rows, count, batch, groups.company, tables, width, features, n_jobs=n_jobs)
    return features


@kernel
def describe_rows(
    start: int,
    stop: int,
    batch: Batch,
    company: Array,
    tables: Tables,
    width: int,
    features: Array,
) -> None:
    """Fill rows of features. ``company`` is that of the batch's `Groups`."""
    base, over = tables
    for row in range(start, stop):
        old = batch.old_starts[row + 1] - batch.old_starts[row]
        new = batch.new_starts[row + 1] - batch.new_starts[row]
        strength = old_degree = old_size = new_degree = new_share = 0.0
        least, stays = np.inf, 0.0
        for edge in range(batch.old_starts[row], batch.old_starts[row + 1]):
            ahead = batch.old_nodes[min(edge + _AHEAD, len(batch.old_nodes) - 1)]
            prefetch(base, max(ahead, 0), 2 * width)
            node = batch.old_nodes[edge]
            table, at = (base, node) if node >= 0 else (over, ~node)
            degree, size = table[at, 2 * width + DEGREE], table[at, 2 * width + SIZE]
            if table[at, 2 * width + PLACED] != 1:
                size = np.nan  # The row is damaged, and no vector may come of it.
            strength += batch.old_weights[edge]
            old_degree += np.log(degree + np.float32(1))
            old_size += size
            least = min(least, degree)
            stays += degree / (degree + company[edge])
        for edge in range(batch.new_starts[row], batch.new_starts[row + 1]):
            other = batch.new_nodes[edge]
            its_old = batch.old_starts[other + 1] - batch.old_starts[other]
            its_degree = its_old + batch.new_starts[other + 1] - batch.new_starts[other]
            strength += batch.new_weights[edge]
            new_degree += np.log(its_degree)
            new_share += its_old / its_degree
        features[row, 0] = np.log(old + new)
        features[row, 1] = np.log1p(old)
        features[row, 2] = np.log(strength / (old + new))
        features[row, 3] = (old_degree + new_degree) / (old + new)
        features[row, 4] = old_size / max(old, 1)
        features[row, 5] = old_degree / max(old, 1)
        features[row, 6] = np.log1p(least) if old else 0.0
        features[row, 7] = old / (old + new)
        features[row, 8] = (old + new_share) / (old + new)
        features[row, ANCHORING] = (stays + new_share) / (old + new)
