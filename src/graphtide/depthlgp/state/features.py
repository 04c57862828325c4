"""Features in a model: the encoder is a part, and the nodes' encoded rows are node arrays."""

from typing import Any, NamedTuple

import numpy as np

from graphtide._core.arrays import Rows
from graphtide._core.errors import InputError
from graphtide.depthlgp.state.snapshot import Part
from graphtide.depthlgp.state.state import State
from graphtide.features.carrying import Carrier
from graphtide.features.encoder import Encoder
from graphtide.features.fitted import FittedFeatures, check_prefixes
from graphtide.features.rows import FeatureRows, Features
from graphtide.features.table import FeatureTable, as_features

_PART = "features"
_ARRAYS = "feature_numbers", "feature_terms", "feature_weights"  # In the order of `FeatureRows`.


class FeatureBatch(NamedTuple):
    """Features as they were given, and as one ``encoder`` encodes them."""

    table: FeatureTable
    encoder: Encoder
    encoded: Features


def feature_parts(fitted: FittedFeatures) -> dict[str, Part]:
    """The carrier's projection is not here, but in the first columns of the regression."""
    values, arrays = fitted.encoder.to_part()
    if carrier := fitted.carrier:
        values["carrier"] = {"n_near": carrier.n_near, "factor": carrier.factor}
    return {_PART: Part(values, arrays)}


def feature_arrays(rows: FeatureRows | None) -> dict[str, Any]:
    return dict(zip(_ARRAYS, rows, strict=True)) if rows else {}


def encoder_of(state: State) -> Encoder | None:
    """Return the model's encoder, or None if it was fitted without features."""
    return state.derived_from_base(_encoder)


def encode(state: State, features: Any) -> Features | None:
    """Return features given in any form as the model encodes them."""
    batch = feature_batch(state, features)
    return batch.encoded if batch else None


def feature_batch(state: State, features: Any) -> FeatureBatch | None:
    """Read and encode features. A batch is encoded again only if the encoder has changed."""
    if features is None:
        return None
    if (encoder := encoder_of(state)) is None:
        raise InputError(
            "This model was fitted without features, so it cannot use any. Leave them out, or give "
            "the known nodes' features to fit or refresh."
        )
    if isinstance(features, FeatureBatch):
        if features.encoder is encoder or features.encoder.equals(encoder):
            return features
        features = features.table
    table = as_features(features, text=encoder.text_columns)
    check_prefixes(table.ids, state.prefixes)
    return FeatureBatch(table, encoder, encoder.encode(table))


def features_of(state: State, rows: Rows) -> FeatureRows:
    """Return the stored features of some rows of a model that has features."""
    return FeatureRows._make(state.node_arrays[name].take(rows) for name in _ARRAYS)


def stored_features(state: State) -> FittedFeatures | None:
    """Return the features of all nodes that have any, as a refresh needs them."""
    if (encoder := encoder_of(state)) is None:
        return None
    rows = features_of(state, np.arange(len(state.ids)))
    present, carrier = np.flatnonzero(rows.present), None
    if options := state.parts[_PART].values.get("carrier"):
        projection = state.predictor.regression[:, : state.predictor.pulls.carried]
        carrier = Carrier(np.array(projection), **options)
    return FittedFeatures(encoder, Features(state.ids.take(present), rows.take(present)), carrier)


def _encoder(state: State) -> Encoder | None:
    part = state.parts.get(_PART)
    return None if part is None else Encoder.from_part(*part)
