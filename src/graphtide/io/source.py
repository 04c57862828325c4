"""From a path or stdin to unpacked bytes."""

import lzma
import mmap
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa

from graphtide._core.atomic import PathLike
from graphtide._core.errors import InputError, listed, logger
from graphtide.io import limits

Bytes = bytes | bytearray | mmap.mmap

PACKINGS = {".gz": "gzip", ".bz2": "bzip2", ".xz": "xz", ".zst": "zstd", ".zip": "zip"}
_CLUTTER = r"(?i)/$|(^|/)(__MACOSX/|\.|readme|licen[cs]e)"  # In a zip, beside the file to read.
# Stdin has no name to go by, and downloads are often misnamed.
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "zip": rb"PK(\x03\x04|\x05\x06)",
}


@dataclass(frozen=True)
class Source:
    """A file's content. ``suffix`` is its extension once unpacked; ``how`` lists what was undone.

    A folder has no content. A source passes for a path, so stdin can be looked at twice.
    """

    name: str
    suffix: str
    data: Bytes
    how: list[str] = field(default_factory=list)
    is_folder: bool = False

    def __fspath__(self) -> str:
        return self.name

    def stream(self) -> pa.BufferReader:
        return pa.BufferReader(pa.py_buffer(self.data))

    def report(self, *parts: str) -> None:
        logger.info("Read %s: %s.", self.name, ", ".join([*self.how, *parts]))

    def line_at(self, offset: int) -> int:
        before = self.data[:offset]
        return 1 + (before.count(b"\n") or before.count(b"\r"))


@contextmanager
def parsing(name: str, what: str) -> Iterator[None]:
    """Turn whatever another library's parser raises on a damaged file into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        remedy = "the file may be damaged or cut short, so export or download it again"
        if isinstance(error, NotImplementedError):  # Such as Polars' Int128 in Parquet.
            remedy = "save it again without that, for example with such columns cast to text"
        raise InputError(f"{name}: cannot be read as {what} ({cause}); {remedy}.") from error


def is_ascii(data: Bytes) -> bool:
    return bool(np.frombuffer(data, np.uint8).max(initial=0) < 128)


def split_suffix(name: str) -> tuple[str, str | None]:
    """Return a file name's extension and the compression named after it.

    >>> split_suffix("edges.CSV.gz"), split_suffix("out")
    (('.csv', 'gzip'), ('', None))
    """
    path = PurePosixPath(name.lower())
    packing = PACKINGS.get(path.suffix)
    return PurePosixPath(path.stem).suffix if packing else path.suffix, packing


def open_source(path: PathLike) -> Source:
    """Return the content of a file, or of stdin for ``"-"``, with its compression undone."""
    if isinstance(path, Source):
        return path
    name = os.fspath(path)
    if name == "-":
        source = Source("stdin", "", sys.stdin.buffer.read())
    elif re.match("[a-z][a-z0-9]+://", name):
        raise InputError(f"{name} is a URL; download the file, or pipe it in and give - instead.")
    else:
        source = _open_file(name)
    packed = len(source.data)
    if not packed and not source.is_folder:
        logger.warning("%s is empty.", source.name)
    for _ in range(2):
        found = (kind for kind, start in _SIGNATURES.items() if re.match(start, source.data[:16]))
        if kind := next(found, None):
            with parsing(source.name, kind):
                source = _unzip(source, packed) if kind == "zip" else _unpack(source, kind, packed)
    return source


def _open_file(name: str) -> Source:
    try:
        path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises for an unknown user)
        if path.is_dir():
            return Source(str(path), "", b"", is_folder=True)
        with path.open("rb") as file:
            large = os.fstat(file.fileno()).st_size > 1 << 24
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if large else file.read()
    except FileNotFoundError:
        raise InputError(f"{name}: there is no such file; check the path.") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{name}: cannot be opened ({cause}); check the path.") from None
    return Source(name, split_suffix(name)[0], data)


def _unpack(source: Source, kind: str, packed: int) -> Source:
    raw, data, codec = source.stream(), bytearray(), kind.replace("bzip2", "bz2")
    with lzma.open(raw) if kind == "xz" else pa.input_stream(raw, codec) as stream:
        while block := stream.read(1 << 20):
            data += block
            limits.check_unpacked(len(data), packed * raw.tell() // len(source.data), source.name)
    return replace(source, data=data, how=[*source.how, kind])


def _unzip(source: Source, packed: int) -> Source:
    """Return the one file in an archive. Workbooks and NumPy archives are zip files, and stay."""
    with zipfile.ZipFile(source.stream()) as archive:
        limits.check_unpacked(sum(m.file_size for m in archive.infolist()), packed, source.name)
        names = [name for name in archive.namelist() if not re.search(_CLUTTER, name)]
        if "xl/workbook.xml" in names:
            return replace(source, suffix=".xlsx")
        if names and all(name.endswith(".npy") for name in names):
            return replace(source, suffix=".npz")
        if "mimetype" in names or "xl/workbook.bin" in names:
            raise InputError(f"{source.name}: save this spreadsheet as .xlsx or .csv to read it.")
        if any(name.endswith("data.pkl") for name in names):
            return replace(source, suffix=".pkl")
        if len(names) != 1:
            raise InputError(
                f"{source.name}: the archive holds {len(names)} files ({listed(names)}); "
                "unpack it and give the one to read."
            )
        with archive.open(names[0]) as member:
            data = member.read(archive.getinfo(names[0]).file_size)
    suffix = split_suffix(names[0])[0] or source.suffix
    return replace(source, suffix=suffix, data=data, how=[*source.how, "zip"])
