"""Random changes to a store's edges, against a ledger held in a dict.

`test_state_machine` checks the vectors of plain graphs against the dense formula. Here the sums
that the changes leave behind are checked against those of a copy, which computes them afresh.
"""

import numpy as np
import pytest

import graphtide as gt
from graphtide.depthlgp.state.current import row_of

OLD, NEW = [f"n{k}" for k in range(12)], [f"x{k}" for k in range(10)]


class Ledger:
    """For each (source, target, relation): the weight, and every time that it was given."""

    def __init__(self, repeats, directed):
        self.summing, self.directed = repeats == "sum", directed
        self.edges, self.nodes, self.unit = {}, set(), 1.0

    def key(self, row):
        ends = [row["source"], row["target"]]
        return (*(ends if self.directed else sorted(ends)), row.get("relation"))

    def add(self, rows):
        self.nodes |= {row[end] for row in rows for end in ("source", "target")}
        for row in rows:
            if row["source"] != row["target"] and row["weight"] != 0:
                weight, times = self.edges.get(self.key(row), (0, []))
                given = row["weight"] or int(self.summing)
                weight = weight + given if self.summing else max(weight, given)
                self.edges[self.key(row)] = weight, times + [row["time"]] * bool(row["time"])
        self.edges = {key: (w or self.unit, times) for key, (w, times) in self.edges.items()}

    def drop(self, is_dropped):
        count = len(self.edges)
        self.edges = {key: edge for key, edge in self.edges.items() if not is_dropped(key, edge[1])}
        return count - len(self.edges)


class Machine:
    def __init__(self, folder, seed, repeats, directed, relations):
        self.rng, self.relations = np.random.default_rng(seed), relations
        self.ledger, self.answers = Ledger(repeats, directed), []
        rows = [self.row(OLD[k], OLD[k - step]) for k in range(12) for step in (1, 2, 5)]
        relation = "relation" if relations else None
        graph = gt.Graph(rows, repeats=repeats, directed=directed, relation=relation)
        model = gt.DepthLGP(n_steps=2).fit(graph, self.vectors(OLD))
        model.save(folder)
        self.ledger.unit = model.state_.settings.unit
        self.ledger.add(rows)
        self.stores = [gt.Store(folder), gt.Store(folder)]

    @property
    def store(self):
        return self.stores[self.rng.integers(2)]

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def vectors(self, ids):
        return gt.Embedding(ids, self.rng.normal(size=(len(ids), 3)))

    def row(self, source, target):
        weight = self.pick([None, 0, 0.5, 1, 1, 3, 4096])
        time = self.pick([None, *range(1, 9)])
        relation = {"relation": self.pick(self.relations)} if self.relations else {}
        return {"source": source, "target": target, "weight": weight, "time": time, **relation}

    def rows(self):
        pairs = [key[:2] for key in self.ledger.edges]
        pairs += self.rng.choice(OLD + NEW, (len(pairs) + 1, 2)).tolist()
        return [self.row(*self.pick(pairs)[:: self.pick([1, -1])]) for _ in range(6)]

    def add(self):
        rows, revise = self.rows(), self.rng.random() < 0.3
        chain = [f"w{len(self.answers)}.{k}" for k in range(3)]
        rows += [self.row(*chain[:2]), self.row(*chain[1:])]  # It waits, until a later batch comes.
        if self.answers and self.rng.random() < 0.5:
            rows.append(self.row(f"w{self.rng.integers(len(self.answers))}.0", self.pick(OLD)))
        added = self.store.add(rows, revise=revise, batch_id=f"batch {len(self.answers)}")
        self.answers.append((rows, {*added.ids, *added.unplaced}))
        self.ledger.add(rows)

    def retry(self):
        if self.answers:
            number, (rows, nodes) = self.pick(list(enumerate(self.answers)))
            version, again = self.store.version, self.store.add(rows, batch_id=f"batch {number}")
            assert (again.version, again.repeated) == (version, True)
            # Whether a node that was removed and came back is the same one is left open.
            assert nodes - self.ever_removed <= {*again.ids, *again.unplaced} <= nodes

    ever_removed = frozenset()

    def remove(self):
        node = self.pick(sorted(self.ledger.nodes))
        self.store.remove([node])
        self.ever_removed |= {node}
        self.ledger.nodes.remove(node)
        self.ledger.drop(lambda key, _: node in key[:2])

    def remove_edges(self):
        rows, width = self.rows()[:4], self.pick([2, 3])
        keys = {self.ledger.key(row)[:width] for row in rows}
        named = rows if width == 3 else [(row["source"], row["target"]) for row in rows]
        count = self.ledger.drop(lambda key, _: key[:width] in keys)
        assert self.store.remove_edges(named).count == count

    def expire(self):
        before = self.pick([2, 3, 4])
        count = self.ledger.drop(lambda _, times: times and max(times) < before)
        assert self.store.expire(before=before).count == count

    def compact(self):
        self.store.compact(purge=self.rng.random() < 0.5)

    def reopen(self):
        self.stores.pop(0).close()
        self.stores.append(gt.Store(self.stores[0].path))

    def cluster(self):
        self.store.cluster(2)

    def refresh(self):
        """Others write while the embedder runs."""
        machine = self

        class Embedder:
            def fit_transform(self, graph):
                for _ in range(machine.rng.integers(6)):
                    machine.step(WRITES)
                return machine.vectors(graph.ids)

        self.store.refresh(embedder=Embedder())

    def step(self, actions):
        getattr(self, self.pick(actions))()

    def check(self):
        store = self.store
        graph, found = store.graph(), {}
        for row in graph.to_frame(last_time=True).fillna(0).to_dict("records"):
            found[self.ledger.key(row)] = row["weight"], row["time"], row["last_time"]
        assert found == {
            key: (weight, min(times, default=0), max(times, default=0))
            for key, (weight, times) in self.ledger.edges.items()
        }
        assert graph.ids.tolist() == sorted(self.ledger.nodes)
        assert store.info()["edges"] == len(found)
        placed = np.isin(graph.ids, store.export().ids)
        assert not graph.adjacency[placed][:, ~placed].nnz  # No node waits beside a placed one.
        with store._access as state:
            check_state(state)


def check_state(state):
    snapshot = state.snapshot()
    rows = state.ids.find(snapshot.ids.first(len(snapshot.table)))
    np.testing.assert_allclose(state.table.take(rows), snapshot.table, rtol=1e-3, atol=2e-3)
    current = state.edges.current()
    for row in range(len(state.ids)):
        table, start, stop = row_of(current, row)
        expected = state.edges.entries(np.array([row]))
        found = table._replace(starts=np.array([start, stop])).entries().filled()
        np.testing.assert_array_equal(found[1:], expected[1:])


WRITES = ["add"] * 6 + ["remove_edges"] * 2 + ["retry", "remove", "expire", "compact"]


@pytest.mark.parametrize("repeats", ["max", "sum"])
@pytest.mark.parametrize(
    ("directed", "relations"), [(False, ""), (True, ""), (False, "pq"), (True, "pqr")]
)
def test_a_store_keeps_the_edges_of_the_ledger(tmp_path, repeats, directed, relations):
    seed = [len(relations), directed, repeats == "sum"]
    machine = Machine(tmp_path / "model", seed, repeats, directed, relations)
    for action in ["add", "refresh", "cluster", "remove_edges", "refresh", "reopen"]:
        machine.step([action])
        for _ in range(4):
            machine.check()
            machine.step(WRITES)
    for store in machine.stores:
        store.close()
