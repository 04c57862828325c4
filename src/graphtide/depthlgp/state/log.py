"""What each version brought, for telling what is new since an earlier one."""

from bisect import bisect_right
from typing import Generic, TypeVar

T = TypeVar("T")


class Log(Generic[T]):
    """Items in the order of their versions."""

    def __init__(self) -> None:
        self._versions: list[int] = []
        self._items: list[T] = []

    def add(self, version: int, item: T) -> None:
        self._versions.append(version)
        self._items.append(item)

    def after(self, version: int = -1) -> list[T]:
        return self._items[bisect_right(self._versions, version) :]
