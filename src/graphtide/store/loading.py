"""Opening a saved model."""

from pathlib import Path

from graphtide.depthlgp.estimator import FittedModel, estimator_for
from graphtide.io.atomic import PathLike
from graphtide.store.view import View


def load(path: PathLike) -> FittedModel:
    """Open a model folder by memory map, with all that has been added to it so far.

    The result stays as it is whatever happens to the folder later; a `Store` follows changes.
    """
    view = View.open(Path(path))
    view.close()
    model = estimator_for(view.state.settings)
    model._state = view.state
    return model
