"""What training learned that all nodes share."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from graphtide._core.arrays import Counts, Labels, Matrix, Values, Vectors, Weights
from graphtide._core.errors import InputError
from graphtide._core.kernels import readonly, run_blocks
from graphtide._core.lanes import LANES, padded
from graphtide.depthlgp.solver.table import Layout
from graphtide.depthlgp.transform import known
from graphtide.depthlgp.transform.evidence import Pulls
from graphtide.depthlgp.transform.finish import TILE, Network, finish_rows
from graphtide.depthlgp.transform.layers import multiply_features
from graphtide.depthlgp.transform.network import Added, nothing_added
from graphtide.features.carrying import unit_length
from graphtide.features.rows import FeatureRows

# The name that each field of `Predictor` has on disk. A field left at its default is not stored.
_STORED = {
    "strengths": "strengths",
    "linear": "linear",
    "first": "first",
    "hidden": "hidden",
    "last": "last",
    "constants": "features",
    "space": "space",
    "prior": "prior",
    "basis": "basis",
    "regression": "regression",
    "feature_pulls": "feature_pulls",
    "carried": "carried",
    "role_pulls": "role_pulls",
    "role_classes": "role_classes",
    "role_maps": "role_maps",
}
_NONE = readonly(np.zeros((0, 0), np.float32))


class Predictor(NamedTuple):
    """The strengths eta and zeta, the parts of `Network`, and those of `Pulls`.

    ``prior`` has a row of node weight coefficients for each column of node weights.
    ``regression`` maps encoded features to m(x), and ``carried`` holds one number.
    """

    strengths: Matrix
    linear: Matrix
    first: Matrix
    hidden: Matrix
    last: Matrix
    constants: Matrix
    space: Matrix
    prior: Matrix
    basis: Matrix = _NONE
    regression: Matrix = _NONE
    feature_pulls: Weights = _NONE
    carried: Counts = readonly(np.zeros(0, np.int64))
    role_pulls: Matrix = _NONE
    role_classes: Labels = readonly(np.zeros(0, np.int64))
    role_maps: Matrix = _NONE

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "Predictor":
        given = {field: arrays[name] for field, name in _STORED.items() if name in arrays}
        return cls(**given).frozen()

    def to_arrays(self) -> dict[str, Any]:
        return {
            _STORED[field]: array
            for field, array in self._asdict().items()
            if len(array) or field not in self._field_defaults
        }

    def frozen(self) -> "Predictor":
        """Return read-only copies. The regression may be large, and stays where it is."""
        copies = (part if part is self.regression else np.array(part, order="C") for part in self)
        return Predictor._make(map(readonly, copies))

    @property
    def network(self) -> Network:
        layers = self.first, self.hidden, self.last
        return Network(self.linear, self.basis, *layers, self.constants, self.space)

    @property
    def pulls(self) -> Pulls:
        roles = self.role_pulls, self.role_classes, self.role_maps
        return Pulls(self.feature_pulls, int(self.carried.sum()), *roles)

    @property
    def has_features(self) -> bool:
        return len(self.regression) > 0

    @property
    def has_roles(self) -> bool:
        return len(self.role_pulls) > 0

    def means(self, features: FeatureRows, n_jobs: int = 1) -> Vectors:
        """Return m(x): the standardised vectors that the features predict, padded to the width."""
        means = np.empty((len(features.numbers), self.regression.shape[1]), np.float32)
        parts = (readonly(np.ascontiguousarray(part)) for part in (*features, self.regression))
        run_blocks(multiply_features, len(means), *parts, means, n_jobs=n_jobs, block=256)
        if carried := self.pulls.carried:
            center, scale = self.space[:, :carried]
            own = (unit_length(means[:, :carried]) - center) / scale
            means[:, :carried] = own * features.present[:, None]
        return means

    @property
    def dimension(self) -> int:
        return int(self.space.shape[1])

    @property
    def layout(self) -> Layout:
        return Layout(self.strengths.shape[1], per_dimension=len(self.prior) > 1)

    def table_rows(self, vectors: Vectors) -> Matrix:
        return known.table_rows(vectors, self.space, self.layout)

    def node_weights(self, vectors: Vectors, degrees: Counts | int) -> Weights:
        """Return the weights of nodes that training has not seen."""
        sizes = known.standardize(vectors, self.space)
        weights = known.node_weights(known.weight_inputs(degrees, sizes), self.prior)
        return weights.astype(np.float32)

    def finish(
        self, states: Vectors, inputs: Matrix, n_jobs: int = 1, added: Added | None = None
    ) -> tuple[Vectors, Values]:
        """Return the vectors and the confidence for latent states."""
        vectors = np.empty((len(states), self.dimension), np.float32)
        confidence = np.empty(len(states), np.float32)
        block = max(2**18 // states.shape[1], TILE)
        arguments = (
            states,
            inputs,
            self.network,
            added or nothing_added(states),
            vectors,
            confidence,
        )
        if not all(run_blocks(finish_rows, len(states), *arguments, n_jobs=n_jobs, block=block)):
            raise InputError(
                "A vector could not be computed. Either the model is damaged, which `graphtide "
                "info` would show, or its vectors are too large for float32."
            )
        return vectors, confidence


def with_pulls(predictor: Predictor, pulls: Pulls, regression: Matrix | None) -> Predictor:
    """Add what was learned about features and roles."""
    if regression is not None:
        predictor = predictor._replace(
            regression=regression,
            feature_pulls=pulls.features.astype(np.float32),
            carried=np.array([pulls.carried]),
        )
    if len(pulls.roles):
        predictor = predictor._replace(
            role_pulls=pulls.roles, role_classes=pulls.classes, role_maps=pulls.maps
        )
    return predictor.frozen()


def pack_predictor(
    strengths: Matrix,
    linear: Matrix,
    layers: list[Matrix],
    constants: Matrix,
    space: Matrix,
    prior: Matrix,
    basis: Matrix | None = None,
) -> Predictor:
    """Lay out the parameters of `network.transform` for the kernel."""
    width = strengths.shape[1]
    units = padded(max((layer.shape[1] for layer in layers[:-1]), default=0))

    def widened(layer: Matrix, rows: int, columns: int) -> Matrix:
        wide = np.zeros((rows + 1, columns), np.float32)
        wide[: len(layer) - 1, : layer.shape[1]] = layer[:-1]
        wide[-1, : layer.shape[1]] = layer[-1]
        return wide

    first = hidden = last = np.zeros((0, units), np.float32)
    if layers:
        first = widened(layers[0], len(layers[0]) - 1, units)
        hidden = np.vstack([hidden, *(widened(layer, units, units) for layer in layers[1:-1])])
        last = widened(layers[-1], units, width + LANES)
    if basis is not None:
        linear, basis = (np.pad(matrix, ((0, 1), (0, 0))) for matrix in (linear, basis))
    elif len(linear):
        linear = np.eye(width + 1, width, dtype=np.float32) + np.pad(linear, ((0, 1), (0, 0)))
    constants = constants.astype(np.float32)
    parts = strengths, linear, first, hidden, last, constants, space, prior
    return Predictor(*parts, _NONE if basis is None else basis).frozen()
