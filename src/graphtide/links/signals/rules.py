"""Rules about roles: how often a path of one or two roles comes with an edge in a third.

A *question* is the role asked for. After the roles come the questions for any relation, one for
each direction.
"""

from typing import NamedTuple

import numpy as np

from graphtide._core.arrays import Labels, Rows, Starts, Values
from graphtide._core.kernels import readonly
from graphtide.data.entries import EntryTable
from graphtide.data.reading import Reading
from graphtide.depthlgp.solver.batch import spans
from graphtide.links.signals.walk import Ask

_FIRST_STEPS = 100_000
_SECOND_STEPS = 4
_DOUBT = 10  # Paths that are assumed to have failed, so that a rare rule needs evidence.
_LEAST_TRUST = 1e-3
_LARGEST_SOURCE = 5000
_ROLE_SAMPLE = 1 << 20
_MOST_POPULAR = 128


class Rules(NamedTuple):
    """Sorted keys, (question R + a) (R + 1) + b for the path (a, b), and the trust in each."""

    keys: Rows = np.zeros(0, np.int64)
    trust: Values = np.zeros(0, np.float32)

    def ask(self, reading: Reading, question: int) -> Ask:
        n_roles = reading.n_roles
        roles, span = np.arange(n_roles), n_roles * (n_roles + 1)
        part = slice(*np.searchsorted(self.keys, [question * span, (question + 1) * span]))
        wanted = (roles == question) | (any_relation(reading, roles) == question)
        mirror = reading.mirror(roles).astype(np.int64)
        return Ask(wanted, mirror, self.keys[part] - question * span, readonly(self.trust[part]))


def any_relation(reading: Reading, roles: Labels) -> Labels:
    """Return the question that asks for any relation in the direction of each role."""
    n_directions = 1 + reading.directed
    return roles % n_directions + reading.n_roles * (reading.n_roles > n_directions)


def question_of(reading: Reading, relation: object, direction: str) -> int:
    """Return the question for a relation in a direction. None asks for any relation."""
    if relation is None and len(reading.relations) > 1:
        return int(any_relation(reading, np.array(reading.role(reading.relations[0], direction))))
    if relation is None and not reading.directed and direction == "out":
        return 0
    return reading.role(relation, direction)


def learn_rules(table: EntryTable, reading: Reading, rng: np.random.Generator) -> Rules:
    """Count, on a sample of paths, how often their two ends are linked in each role."""
    if (n_roles := reading.n_roles) == 1:
        return Rules()
    degrees = np.diff(table.starts)
    nodes = rng.permutation(np.flatnonzero((degrees > 0) & (degrees <= _LARGEST_SOURCE)))
    nodes = np.sort(nodes[: 1 + np.searchsorted(degrees[nodes].cumsum(), _FIRST_STEPS)])
    entries, owners = spans(table.starts[nodes], table.starts[nodes + 1])
    roles, middles = _roles(table, entries), table.neighbors[entries]
    pairs = nodes[owners] << 32 | middles

    counts = np.minimum(degrees[middles], _SECOND_STEPS)
    turns, firsts = spans(np.zeros_like(counts), counts)
    strides = degrees[middles] / counts
    seconds = table.starts[middles[firsts]] + (
        (turns + rng.random(len(counts))[firsts]) * strides[firsts]
    ).astype(int)
    onward = table.neighbors[seconds] != nodes[owners[firsts]]
    firsts, seconds = firsts[onward], seconds[onward]
    ends = np.concatenate([pairs, nodes[owners[firsts]] << 32 | table.neighbors[seconds]])
    paths = np.concatenate(
        [roles * (n_roles + 1) + n_roles, roles[firsts] * (n_roles + 1) + _roles(table, seconds)]
    )

    links, hit = spans(np.searchsorted(pairs, ends), np.searchsorted(pairs, ends, "right"))
    links, hit = links[links != hit], hit[links != hit]  # An edge is no evidence for itself.
    n_questions, span = n_roles + 2, n_roles * (n_roles + 1)
    questions = np.concatenate([roles[links], any_relation(reading, roles[links])])
    hit, questions = np.divmod(np.unique(np.tile(hit, 2) * n_questions + questions), n_questions)
    keys, hits = np.unique(questions * span + paths[hit], return_counts=True)
    kinds, tries = np.unique(paths, return_counts=True)
    trust = (hits - 0.5) / (tries[np.searchsorted(kinds, keys % span)] + _DOUBT)
    return Rules(keys[trust > _LEAST_TRUST], trust[trust > _LEAST_TRUST].astype(np.float32))


def _roles(table: EntryTable, entries: Rows) -> Labels:
    return (
        table.roles[entries].astype(np.int64)
        if len(table.roles)
        else np.zeros(len(entries), np.int64)
    )


class Fillers(NamedTuple):
    """For each role, the nodes that are most often at its far end, by a sample of the edges."""

    starts: Starts
    nodes: Rows

    @classmethod
    def of(cls, table: EntryTable, n_roles: int) -> "Fillers":
        sample = np.arange(0, len(table.neighbors), 1 + len(table.neighbors) // _ROLE_SAMPLE)
        keys, counts = np.unique(
            _roles(table, sample) << 32 | table.neighbors[sample], return_counts=True
        )
        keys = keys[np.lexsort((-counts, keys >> 32))]
        return cls(np.searchsorted(keys >> 32, np.arange(n_roles + 3)), keys & 0xFFFFFFFF)

    def best(self, question: int) -> Rows:
        return self.nodes[self.starts[question] : self.starts[question + 1]][:_MOST_POPULAR]

    def of_others(self, question: int) -> Rows:
        """Return the best for any other role that never fill this one."""
        best = np.concatenate([self.best(role) for role in range(len(self.starts) - 1)])
        return np.setdiff1d(best, self.nodes[self.starts[question] : self.starts[question + 1]])
