"""From newcomers' edges to their vectors: group them, describe them, solve, transform.

Models, stores, the service and Spark all call `place`. Training stops after `infer`, since it
needs the transform's gradient, and `place_one` takes the same steps inside a kernel.
"""

from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Labels, Mask, Matrix, Rows, Values, Vectors, Weights
from graphtide._core.kernels import kernel
from graphtide._core.lanes import LANES
from graphtide.depthlgp.solver.batch import Batch, components, reachable, select
from graphtide.depthlgp.solver.groups import Groups, make_groups
from graphtide.depthlgp.solver.solve import TOLERANCE, System, solve, solve_lone
from graphtide.depthlgp.solver.table import Tables
from graphtide.depthlgp.transform.evidence import Evidence, RoleEdges, Terms, weigh
from graphtide.depthlgp.transform.finish import Network, finish_rows
from graphtide.depthlgp.transform.inputs import describe, describe_rows
from graphtide.depthlgp.transform.network import Added
from graphtide.depthlgp.transform.predictor import Predictor
from graphtide.features.rows import FeatureRows


class Latent(NamedTuple):
    """The equations of a batch, their solution, and all else that the transform reads."""

    system: System
    states: Vectors
    inputs: Matrix
    added: Added | None


class Placed(NamedTuple):
    """``found`` marks the newcomers with something to go on. The rest is about those alone."""

    found: Mask
    batch: Batch
    states: Vectors
    vectors: Vectors
    confidence: Values


def place(
    predictor: Predictor,
    batch: Batch,
    tables: Tables,
    *,
    features: FeatureRows | None = None,
    roles: RoleEdges | None = None,
    joint: bool = False,
    described: Batch | None = None,
    n_jobs: int = 1,
) -> Placed:
    """Return the vectors of the newcomers that have features, or a path to a node that has a
    vector or features. A model with features needs ``features``, a row for each newcomer, and one
    with roles needs ``roles``.

    ``described`` gives the same newcomers, as one group, with the edges from which their inputs
    should come instead. It is for a piece of a group, in which stand-ins serve the solver.
    """
    labels = components(batch)
    found = reachable(batch, labels, features and features.present)
    if not found.all():
        batch, labels = select(batch, found), labels[found]
        features, roles = features and features.take(found), roles and roles.select(found)
    strengths = predictor.strengths
    terms = None
    if predictor.has_features or predictor.has_roles:
        means = features and predictor.means(features, n_jobs)
        evidence = Evidence(means, features and features.present, roles)
        terms = weigh(predictor.pulls, evidence, batch, tables, strengths.shape[1])
    _, states, inputs, added = infer(
        batch, labels, tables, strengths, terms=terms, joint=joint, n_jobs=n_jobs
    )
    if described is not None:
        others = describe(described, _one_group(described), tables, strengths.shape[1])
        inputs[:, :LANES] = others[np.flatnonzero(found)]
    return Placed(found, batch, states, *predictor.finish(states, inputs, n_jobs, added))


def infer(
    batch: Batch,
    labels: Labels,
    tables: Tables,
    strengths: Matrix,
    *,
    terms: Terms | None = None,
    joint: bool = False,
    tolerance: float = TOLERANCE,
    n_jobs: int = 1,
) -> Latent:
    """Solve the newcomers of each label together or, if ``joint``, all of them together."""
    groups = make_groups(batch, labels)
    inputs = describe(batch, groups, tables, strengths.shape[1], n_jobs=n_jobs)
    system = System(batch, _one_group(batch) if joint else groups, tables, strengths)
    if terms:
        system, inputs = system._replace(prior=terms.prior), np.hstack([inputs, terms.inputs])
    states = solve(system, tolerance=tolerance, n_jobs=n_jobs)
    return Latent(system, states, inputs, terms.added if terms else None)


def _one_group(batch: Batch) -> Groups:
    return make_groups(batch, np.zeros(len(batch.old_starts) - 1, np.int64))


@kernel
def place_one(
    strengths: Matrix,
    network: Network,
    references: Rows,
    weights: Weights,
    tables: Tables,
    out: tuple[Vectors, Vectors, Values],
) -> bool:
    """Write one newcomer's latent state, vector and confidence. Return whether they are finite."""
    states, vectors, confidence = out
    zeros, starts = np.zeros(2, np.int64), np.zeros(2, np.int64)
    starts[1] = len(references)
    batch = Batch(starts, references, weights, zeros, zeros, weights)
    company = np.ones(len(references), np.float32)
    inputs = np.zeros((1, network.constants.shape[1]), np.float32)  # Those of features stay 0.
    first, last = zeros[0], zeros[0] + 1  # Not literals, which would compile the callees again.
    describe_rows(first, last, batch, company, tables, states.shape[1], inputs)
    solve_lone(first, last, zeros, batch, tables, strengths, states[:0], first > 0, states)
    nobody = np.zeros(0, np.bool_)
    added = Added(states[:0], states[:0], nobody, nobody, first)
    return finish_rows(first, last, states, inputs, network, added, vectors, confidence)
