"""Layers: files that hold the net effect of a stretch of the journal, so that nobody replays it.

A layer's name gives the versions that it leads from and to. It appears by a rename and never
changes. The journal stays whole beneath the layers, so a missing one costs only time.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from graphtide._core.errors import LostChangesError
from graphtide._core.scratch import scratch_beside, unfinished
from graphtide.storage.arrays import ArrayFile, write_arrays
from graphtide.storage.manifest import BASE
from graphtide.storage.ownership import inherit
from graphtide.storage.packing import Json, Source

_NAME = re.compile(r"layer-(\d+)-(\d+)\.arrays")
# A layer is merged with the later ones once they are this many times its size together. So there
# are O(log n) layers, and a row is written O(log n) times.
_MERGE_RATIO = 2


class Layer(NamedTuple):
    start: int
    stop: int
    path: Path

    def open(self) -> ArrayFile:
        file = ArrayFile(self.path, LostChangesError)
        if file.metadata["name"] != _full_name(self.path):
            raise file.damaged("belongs elsewhere")
        return file


def _full_name(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def _all_layers(generation: Path) -> Iterator[Layer]:
    for path in generation.iterdir():
        if match := _NAME.fullmatch(path.name):
            yield Layer(int(match[1]), int(match[2]), path)


def find_layers(generation: Path, version: int) -> list[Layer]:
    """Return the layers that lead on from ``version``, oldest first."""
    longest = {layer.start: layer for layer in sorted(_all_layers(generation))}
    chain = []
    while layer := longest.pop(version, None):
        chain.append(layer)
        version = layer.stop
    return chain


def next_start(generation: Path, version: int) -> int:
    """Return the version from which the next layer should lead. It replaces those after that."""
    chain = find_layers(generation, version)
    start, later = chain[-1].stop if chain else version, 0
    for layer in reversed(chain):
        size = layer.path.stat().st_size
        start = layer.start if later >= _MERGE_RATIO * size else start
        later += size
    return start


def write_layer(
    generation: Path, start: int, stop: int, values: Json, arrays: Mapping[str, Source]
) -> None:
    """Write a layer, and delete those that it covers. The caller holds the journal's lock."""
    path = generation / f"layer-{start}-{stop}.arrays"
    covered = [layer.path for layer in _all_layers(generation) if layer.start >= start]
    covered += generation.glob(".*.partial")
    with unfinished(scratch_beside(path)) as scratch:
        with scratch.open("xb") as file:
            inherit(scratch, generation / BASE)
            write_arrays(file, {**values, "name": _full_name(path)}, arrays)
        scratch.replace(path)
    for old in set(covered) - {path}:
        with suppress(OSError):  # Windows keeps a file that is mapped.
            old.unlink()
