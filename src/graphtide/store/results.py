"""What a store's writes return. Each result names the version and the space that it belongs to."""

from dataclasses import dataclass
from typing import Any, Self

from graphtide.data.embedding import Placement
from graphtide.depthlgp.state.state import State


class Added(Placement):
    """The outcome of `Store.add`."""

    version: int
    space: int
    n_edges: int = 0  # Those that were new or heavier.
    n_edges_between_known: int = 0  # Those of them whose ends both had a vector.
    repeated: bool = False  # Whether the store had had this batch before.

    @classmethod
    def of(cls, placed: Placement, state: State, **facts: int) -> Self:
        self = cls.__new__(cls)
        vars(self).update(vars(placed), version=state.version, space=state.settings.space, **facts)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {k: getattr(self, k) for k in Added.__annotations__}


@dataclass(frozen=True)
class Removed:
    """The outcome of a removal. ``count`` leaves out what was gone already."""

    count: int
    version: int
    space: int
