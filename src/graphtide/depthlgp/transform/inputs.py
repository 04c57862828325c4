"""The inputs: a few numbers that tell the network and the confidence how a newcomer is attached.

All depend on the newcomer's own group alone. Degrees count neighbours, whatever their weight.
"""

import numpy as np

from graphtide._core.arrays import Matrix, Values
from graphtide._core.kernels import kernel, run_blocks
from graphtide._core.lanes import LANES, prefetch
from graphtide.depthlgp.solver.batch import Batch
from graphtide.depthlgp.solver.groups import Groups
from graphtide.depthlgp.solver.table import DEGREE, PLACED, SIZE, Tables
from graphtide.depthlgp.transform.age import lent_by

LOG_DEGREE = 0
LOG_KNOWN = 1  # log(1 + known neighbours)
LOG_MEAN_WEIGHT = 2
NEIGHBOR_DEGREE = 3  # The mean log degree of its neighbours,
KNOWN_SIZE = 4  # the mean size of the known ones' vectors,
KNOWN_DEGREE = 5  # their mean log degree,
LEAST_DEGREE = 6  # and log(1 + their least degree).
KNOWN_SHARE = 7  # The share of known nodes among its neighbours,
KNOWN_REACH = 8  # and the same after one more step from each new one.
ANCHORING = 9  # The chance that a walk of two steps from it ends on a known node.
# These two are for the confidence's age. In training they are 0, so nothing learns from them.
SUPPORT, REACH = 10, 11
# A row is padded to `LANES`. Whoever applies the transform fills in its last two columns.
VECTOR_SIZE = LANES - 2  # The log mean square of its predicted vector, for the confidence only,
STATE_SIZE = LANES - 1  # and that of its latent state.

_AHEAD = 16  # Edges whose known ends are asked for before they are needed.


def describe(
    batch: Batch, groups: Groups, tables: Tables, width: int, *, n_jobs: int = 1
) -> Matrix:
    """Return a row of inputs for each newcomer."""
    count = len(batch.old_starts) - 1
    inputs = np.zeros((count, LANES), np.float32)
    run_blocks(describe_rows, count, batch, groups.company, tables, width, inputs, n_jobs=n_jobs)
    if len(batch.new_nodes):
        _reach_through_newcomers(batch, inputs)
    return inputs


@kernel
def describe_rows(
    start: int,
    stop: int,
    batch: Batch,
    company: Values,
    tables: Tables,
    width: int,
    inputs: Matrix,
) -> None:
    """Fill rows of inputs. ``company`` is that of the batch's `Groups`."""
    base, over = tables
    for row in range(start, stop):
        old = batch.old_starts[row + 1] - batch.old_starts[row]
        new = batch.new_starts[row + 1] - batch.new_starts[row]
        if old + new == 0:  # It is placed by its features, which do not age.
            inputs[row, REACH] = 1
            continue
        strength = old_degree = old_size = new_degree = new_share = 0.0
        least, stays, support, reach = np.inf, 0.0, 0.0, 0.0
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
            near, far = lent_by(table, at, width, float(company[edge]))
            support, reach = support + near, reach + far
        for edge in range(batch.new_starts[row], batch.new_starts[row + 1]):
            other = batch.new_nodes[edge]
            its_old = batch.old_starts[other + 1] - batch.old_starts[other]
            its_degree = its_old + batch.new_starts[other + 1] - batch.new_starts[other]
            strength += batch.new_weights[edge]
            new_degree += np.log(its_degree)
            new_share += its_old / its_degree
        inputs[row, LOG_DEGREE] = np.log(old + new)
        inputs[row, LOG_KNOWN] = np.log1p(old)
        inputs[row, LOG_MEAN_WEIGHT] = np.log(strength / (old + new))
        inputs[row, NEIGHBOR_DEGREE] = (old_degree + new_degree) / (old + new)
        inputs[row, KNOWN_SIZE] = old_size / max(old, 1)
        inputs[row, KNOWN_DEGREE] = old_degree / max(old, 1)
        inputs[row, LEAST_DEGREE] = np.log1p(least) if old else 0.0
        inputs[row, KNOWN_SHARE] = old / (old + new)
        inputs[row, KNOWN_REACH] = (old + new_share) / (old + new)
        inputs[row, ANCHORING] = (stays + new_share) / (old + new)
        inputs[row, SUPPORT], inputs[row, REACH] = support / (old + new), reach / (old + new)


@kernel
def _reach_through_newcomers(batch: Batch, inputs: Matrix) -> None:
    for row in range(len(inputs)):
        first, last = batch.new_starts[row], batch.new_starts[row + 1]
        degree, reach = batch.old_starts[row + 1] - batch.old_starts[row] + last - first, 0.0
        for edge in range(first, last):
            reach += inputs[batch.new_nodes[edge], SUPPORT]
        inputs[row, REACH] += reach / max(degree, 1)
