"""What a store's writes return. Each result names the version and the space that it belongs to."""

from dataclasses import dataclass
from typing import Any, Self

from graphtide.data.embedding import Placement
from graphtide.depthlgp.state.state import State


class Added(Placement):
    """The outcome of `Store.add`."""

    version: int
    space: int

    @classmethod
    def of(cls, placed: Placement, state: State) -> Self:
        self = cls.__new__(cls)
        vars(self).update(vars(placed), version=state.version, space=state.settings.space)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"version": self.version, "space": self.space}


@dataclass(frozen=True)
class Removed:
    """The outcome of a removal. ``count`` leaves out what was gone already."""

    count: int
    version: int
    space: int
