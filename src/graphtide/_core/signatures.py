"""Every kernel that Python calls, with the types that it is called with.

`signatures.txt` has a line for each: the stage of work that first needs it, its name, and the types
as JSON. `make signatures` writes it from a run of the whole product, and a test fails if it is out
of date.
"""

import json
from pathlib import Path
from pkgutil import get_data, resolve_name
from typing import Any, NamedTuple, Self

from numba import types

from graphtide._core.compiler.dispatchers import Kernel

FILE = Path(__file__).with_suffix(".txt")


class Signature(NamedTuple):
    stage: str
    name: str
    arguments: str

    @classmethod
    def of(cls, stage: str, kernel: Kernel, arguments: tuple[Any, ...]) -> Self:
        described = json.dumps([_described(kind) for kind in arguments])
        return cls(stage, _name(kernel.py_func), described)

    def resolve(self) -> tuple[Kernel, tuple[Any, ...]]:
        """Import the kernel, and return it with Numba's types of its arguments."""
        arguments = tuple(_type(described) for described in json.loads(self.arguments))
        return resolve_name(f"graphtide.{self.name}"), arguments


def all_signatures() -> list[Signature]:
    """Return them in the order of their first use."""
    content = get_data(__name__, FILE.name) or b""  # The package may be in a zip file.
    return [Signature(*line.split(" ", 2)) for line in content.decode().splitlines()]


def _name(defined: Any) -> str:
    return f"{defined.__module__.removeprefix('graphtide.')}:{defined.__qualname__}"


def _described(kind: Any) -> Any:
    if isinstance(kind, types.BaseNamedTuple):
        return {_name(kind.instance_class): [_described(member) for member in kind]}
    if isinstance(kind, types.BaseTuple):
        return [_described(member) for member in kind]
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout} {'rw' if kind.mutable else 'r'}"
    return str(kind)


def _type(described: Any) -> Any:
    """Undo `_described`.

    >>> _type(["int64", "float32 2 C r"]).types
    (int64, Array(float32, 2, 'C', True, aligned=True))
    """
    if isinstance(described, dict):
        ((name, members),) = described.items()
        named = resolve_name(f"graphtide.{name}")
        return types.BaseTuple.from_types([_type(member) for member in members], named)
    if isinstance(described, list):
        return types.BaseTuple.from_types([_type(member) for member in described])
    if " " in described:
        dtype, ndim, layout, access = described.split()
        return types.Array(_type(dtype), int(ndim), layout, readonly=access == "r")
    return types.boolean if described == "bool" else getattr(types, described)
