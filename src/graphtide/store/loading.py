"""Opening a saved model."""

from pathlib import Path

from graphtide._core.atomic import PathLike
from graphtide.models.base import FittedModel
from graphtide.models.depthlgp import estimator_for
from graphtide.store.access.view import View


def load(path: PathLike) -> FittedModel:
    """Open a model folder by memory map, with all that has been added to it so far.

    The result stays as it is whatever happens to the folder later; a `Store` follows changes.
    """
    view = View.open(Path(path))
    view.close()
    model = estimator_for(view.state.settings)
    model.state_ = view.state
    return model
