"""The manifest: the one file that says what a model folder holds."""

import json
import os
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphtide._core.atomic import atomic_file
from graphtide._core.errors import DamagedError, InputError
from graphtide.storage.journal import JOURNAL
from graphtide.storage.ownership import inherit
from graphtide.storage.packing import Json

FORMAT = 2
MANIFEST = "manifest.json"
BASE = "base.arrays"
GENERATION = re.compile(r"generation-[0-9a-f]{16}")
_KIND = "graphtide model"
_MANIFEST_BYTES = 1 << 22


@dataclass(frozen=True)
class Manifest:
    """What a folder holds. ``settings`` belongs to the model."""

    folder: Path
    content: dict[str, Any]

    @property
    def format(self) -> int:
        return int(self.content["format"])

    @property
    def settings(self) -> Json:
        return dict(self.content["settings"])

    @property
    def generation(self) -> Path:
        return self.folder / str(self.content["generation"])

    @property
    def journal(self) -> Path:
        return self.generation / JOURNAL


def is_model(path: Path) -> bool:
    """Whether ``path`` looks like a model folder, sound or not."""
    if not path.is_dir():
        return False
    return _has_generation(path) or _manifest_content(path) is not None


def _has_generation(folder: Path) -> bool:
    return any(GENERATION.fullmatch(entry.name) for entry in folder.iterdir())


def _manifest_content(folder: Path) -> dict[str, Any] | None:
    try:
        with (folder / MANIFEST).open("rb") as file:
            content = json.loads(file.read(_MANIFEST_BYTES))
    except (FileNotFoundError, IsADirectoryError, ValueError, RecursionError):
        return None
    return content if isinstance(content, dict) and content.get("kind") == _KIND else None


def manifest_stamp(folder: Path | str) -> tuple[int, int, int]:
    """Return a value that changes whenever the manifest is replaced. It costs one system call."""
    status = os.stat(f"{folder}/{MANIFEST}")  # noqa: PTH116
    return status.st_ino, status.st_ctime_ns, status.st_size


def read_manifest(folder: Path) -> Manifest:
    if not folder.is_dir():
        found = "is a file, not a model folder" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {found}; give a folder written by `graphtide fit` or `save`.")
    if (content := _manifest_content(folder)) is None:
        if _has_generation(folder):
            raise DamagedError(folder, f"{MANIFEST} is missing or unreadable")
        raise InputError(f"{folder} is not a graphtide model; `graphtide fit` makes one.")
    if isinstance(content.get("format"), int) and content["format"] > FORMAT:
        raise InputError(
            f"{folder} has format {content['format']}, from a newer graphtide; this one reads up "
            f"to format {FORMAT}. Upgrade graphtide to open it."
        )
    if content.pop("checksum", None) != _checksum(content):
        raise DamagedError(folder, f"{MANIFEST} does not match its checksum")
    if not GENERATION.fullmatch(content["generation"]):
        raise DamagedError(folder, f"{MANIFEST} names files outside the folder")
    return Manifest(folder, content)


def write_manifest(generation: Path, summary: Json) -> None:
    """Make a generation the current one of its folder."""
    content = {"kind": _KIND, "format": FORMAT, "generation": generation.name, **summary}
    with atomic_file(path := generation.parent / MANIFEST) as file:
        inherit(Path(file.name), path)
        file.write(json.dumps(content | {"checksum": _checksum(content)}, indent=1).encode())


def _checksum(content: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())
