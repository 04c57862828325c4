"""A model as dicts and dense matrices. It shares only learned parameters with the library."""

import networkx as nx
import numpy as np

from tests.depthlgp.helpers import dense_states


class Oracle:
    def __init__(self, model, edges):
        state = model.state_
        self.parameters = state.predictor
        self.unit, self.width = state.settings.unit, state.predictor.dimension
        self.graph = nx.Graph()
        self.vectors, self.latent, self.weight = {}, {}, {}
        self.inferred, self.stale = set(), set()
        for node, row in zip(model.embedding_.ids, state.base.table, strict=True):
            self.graph.add_node(node)
            self.vectors[node] = model.embedding_[node]
            self.latent[node] = row[: self.width].astype(float)
            self.weight[node] = float(row[state.layout.weight][0])
        self._join(self.graph, edges)

    def _join(self, graph, edges):
        """Add edges, and return the ends of those that are new or heavier."""
        gained = set()
        for u, v, *given in edges:
            graph.add_nodes_from([u, v])
            weight = given[0] / self.unit if given else 1.0
            if u != v and weight > graph.get_edge_data(u, v, {"weight": 0})["weight"]:
                graph.add_edge(u, v, weight=weight)
                gained |= {u, v}
        return gained

    def _infer(self, graph, named, revised=frozenset(), joint=False):
        """Return the vectors of the groups that hold a named node, and the unplaced nodes."""
        known = sorted(self.vectors.keys() - revised)
        groups = nx.connected_components(graph.subgraph(set(graph) - set(known)))
        groups = [sorted(group) for group in groups if group & named]
        anchored = [g for g in groups if nx.node_boundary(graph, g)]
        unplaced = {node for group in groups if group not in anchored for node in group}
        if unplaced & revised:
            return self._infer(graph, named, revised - unplaced, joint)
        latent = np.array([self.latent[node] for node in known])
        weights = np.array([[self.weight[node]] for node in known])
        group_of = {node: group for group in anchored for node in group}
        vectors = {}
        for group in [list(group_of)] if joint and group_of else anchored:
            adjacency = nx.to_numpy_array(graph, known + group)
            states = dense_states(adjacency, latent, weights, *self.parameters.strengths)
            for node, state in zip(group, states, strict=True):
                vectors[node] = self._transform(graph, node, set(group_of[node]), known, state)
        return vectors, unplaced & named

    def _size(self, node):
        return 0.5 * np.log(np.mean(self._standard(self.vectors[node]) ** 2) + 1e-4)

    def _standard(self, vector):
        return (vector.astype(float) - self.parameters.space[0]) / self.parameters.space[1]

    def _transform(self, graph, node, group, known, state):
        old = [other for other in graph[node] if other not in group]
        new = [other for other in graph[node] if other in group]
        count = len(old) + len(new)
        degrees = np.array([len(graph[other].keys() & known) for other in old], float)
        company = np.array([len(graph[other].keys() & group) for other in old])
        shares = sum(len(graph[other].keys() - group) / len(graph[other]) for other in new)
        z = np.pad(state, (0, -len(state) % 16))
        inputs = np.zeros(16)
        inputs[:10] = [
            np.log(count),
            np.log1p(len(old)),
            np.log(graph.degree(node, "weight") / count),
            (np.log1p(degrees).sum() + sum(np.log(len(graph[other])) for other in new)) / count,
            sum(map(self._size, old)) / max(len(old), 1),
            np.log1p(degrees).sum() / max(len(old), 1),
            np.log1p(degrees.min()) if old else 0,
            len(old) / count,
            (len(old) + shares) / count,
            ((degrees / (degrees + company)).sum() + shares) / count,
        ]
        inputs[15] = np.log(np.mean(z**2) + 1e-8)
        p = self.parameters
        low, high, center, scale = p.constants[:4]
        hidden = np.r_[z, (np.clip(inputs, low, high) - center) * scale, 1] @ p.first
        outputs = np.r_[np.maximum(hidden, 0.1 * hidden), 1] @ p.last
        standard = z @ p.linear[:-1] * np.exp(outputs[len(z)]) + outputs[: len(z)]
        return standard[: self.width] * p.space[1] + p.space[0]

    def predict(self, edges, joint=False):
        graph = self.graph.copy()
        self._join(graph, edges)
        return self._infer(graph, {node for edge in edges for node in edge[:2]}, joint=joint)

    def add(self, edges, revise=False):
        named = {node for edge in edges for node in edge[:2]}
        before = self.graph.copy()
        gained, touched = self._join(self.graph, edges), named & self.inferred
        self.stale |= gained & touched
        revised = touched & self.stale if revise else set()
        self.stale -= revised
        revised = self._with_ripples(revised, before)
        vectors, unplaced = self._infer(self.graph, named | revised, revised)
        self.stale -= vectors.keys()
        for node, vector in vectors.items():
            self.vectors[node], self.latent[node] = vector, self._standard(vector)
            inputs = [1, np.log(len(self.graph[node])), self._size(node)]
            self.weight[node] = 1 / (1 + np.exp(-self.parameters.prior[0] @ inputs))
        self.inferred |= vectors.keys()
        return {node: self.vectors[node] for node in touched | vectors.keys()}, unplaced

    def remove_edges(self, edges):
        for u, v in edges:
            if self.graph.has_edge(u, v):
                self.graph.remove_edge(u, v)
                self.stale |= {u, v} & self.inferred

    def _with_ripples(self, revised, before):
        degree = {node: len(before[node].keys() & self.vectors) for node in self.inferred}
        gained = {
            node: max(sum(before[node].get(v) != w for v, w in self.graph[node].items()), 1)
            for node in revised
        }
        moves = {node: gained[node] / (degree[node] + gained[node]) for node in revised}
        for _ in range(3):
            moves = {
                node: sum(moves.get(other, 0) for other in before[node]) / max(degree[node], 1)
                for node in self.inferred - revised
            }
            moves = {node: move for node, move in moves.items() if move >= 0.015}
            revised = revised | moves.keys()
        return revised

    def remove(self, nodes):
        for node in set(nodes) & set(self.graph):
            self.stale = (self.stale | (self.graph[node].keys() & self.inferred)) - {node}
            self.graph.remove_node(node)
            self.vectors.pop(node, None)
            self.inferred.discard(node)


def assert_matches(placed, expected, atol=2e-5):
    vectors, unplaced = expected
    assert placed.ids.tolist() == sorted(vectors)
    assert placed.unplaced.tolist() == sorted(unplaced)
    for node, vector in vectors.items():
        np.testing.assert_allclose(placed[node], vector, atol=atol, err_msg=node)
