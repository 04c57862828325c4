"""Labels of nodes, from whatever holds them, and classifiers trained on them."""

import os
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from graphtide._core.arrays import Counts, Labels, Mask, Strings, Vectors
from graphtide._core.errors import InputError, counted, logger
from graphtide.data.convert import as_ids
from graphtide.data.graph import Graph
from graphtide.data.ids import Ids
from graphtide.io.read import read_labels

_MOST_CLASSES = 1000
_MOST_EXAMPLES = 50_000
_LENGTH = 3.0  # The typical length of a centred node2vec vector.


class Memberships(NamedTuple):
    """Node ``nodes[i]`` belongs to the class ``names[classes[i]]``."""

    nodes: Ids
    classes: Labels
    names: Strings

    def matrix(self, graph: Graph) -> Mask:
        """Return whether each node of ``graph`` belongs to each class."""
        rows = graph.id_table.find(self.nodes)
        matrix = np.zeros((graph.n_nodes, len(self.names)), bool)
        matrix[rows[rows >= 0], self.classes[rows >= 0]] = True
        return matrix


def as_labels(labels: Any, graph: Graph) -> Memberships:
    """Return the labels of ``graph``'s nodes. Labels are text, by the same rules as ids."""
    pairs = [
        (node, label)
        for node, given in _pairs(labels)
        for label in (
            given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        )
        if not pd.isna(label) and label != ""
    ]
    if not pairs:
        raise InputError("No node has a label; give one row for each node and label.")
    nodes, classes = (as_ids(list(column)) for column in zip(*pairs, strict=True))
    found = np.flatnonzero(graph.id_table.find(nodes) >= 0)
    if len(found) == 0:
        raise InputError(
            f"The labels match no node: theirs look like {nodes[0][:40]!r}, and the graph's like "
            f"{graph.id_table[0][:40]!r}. Ids must be spelled alike on both sides."
        )
    if len(found) < len(nodes):
        logger.info("Ignored %s of nodes with no edge.", counted(len(nodes) - len(found), "label"))
    names, numbers = np.unique(classes.strings[found], return_inverse=True)
    if not 2 <= len(names) <= _MOST_CLASSES:
        raise InputError(
            f"The labels name {counted(len(names), 'class', 'classes')}, such as "
            f"{names[0][:40]!r}; a classifier needs from 2 to {_MOST_CLASSES:,}. Check that the "
            "nodes come first and their classes second."
        )
    return Memberships(nodes.take(found), numbers, names)


def _pairs(labels: Any) -> list[tuple[Any, Any]]:
    if isinstance(labels, str | os.PathLike):
        return list(zip(*read_labels(labels), strict=True))
    if hasattr(labels, "to_pandas"):
        labels = labels.to_pandas()
    if isinstance(labels, pd.DataFrame):
        labels = labels[["node", "label"]] if {"node", "label"} <= set(labels) else labels
        labels = labels.itertuples(index=False)
    elif hasattr(labels, "items"):
        labels = labels.items()
    pairs = list(labels) if isinstance(labels, Iterable) else [labels]
    if not all(isinstance(pair, tuple | list | np.ndarray) and len(pair) == 2 for pair in pairs):
        raise InputError(
            "labels must pair nodes with classes: give a path, a dict or Series by node, a table "
            "with the columns node and label, or a list of (node, label)."
        )
    return pairs


class Classifier:
    """One logistic regression for each class, on vectors brought to a common scale."""

    def __init__(self, vectors: Vectors, truth: Mask) -> None:
        rows = np.flatnonzero(truth.any(axis=1))
        rows = rows[:: 1 + len(rows) // _MOST_EXAMPLES]
        self.center = vectors[rows].mean(axis=0)
        inputs, truth = vectors[rows] - self.center, truth[rows]
        scale = _LENGTH / max(float(inputs.std(dtype=float)) * inputs.shape[1] ** 0.5, 1e-30)
        inputs *= scale
        self.slopes = np.zeros((vectors.shape[1], truth.shape[1]))
        # A class that no example has is never chosen, and one that all have always is.
        self.intercepts = np.where(truth.any(axis=0), np.inf, -np.inf)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # All methods share the result.
            for k in np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0)):
                fit = LogisticRegression(max_iter=200).fit(inputs, truth[:, k])
                self.slopes[:, k], self.intercepts[k] = scale * fit.coef_[0], fit.intercept_[0]

    def choose(self, vectors: Vectors, counts: Counts) -> Mask:
        """Mark the ``counts[i]`` likeliest classes of each vector."""
        scores = (vectors - self.center) @ self.slopes + self.intercepts
        ranks = np.argsort(-scores, axis=1, kind="stable").argsort(axis=1)
        return (ranks < counts[:, None]) & (scores > -np.inf)  # type: ignore[no-any-return]
