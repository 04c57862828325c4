"""From a path or stdin to unpacked bytes, and from those to UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
import mmap
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from graphtide._core.atomic import PathLike
from graphtide._core.errors import InputError, listed, logger
from graphtide.io import limits
from graphtide.io.options import option

Bytes = bytes | bytearray | mmap.mmap

PACKINGS = {".gz": "gzip", ".bz2": "bzip2", ".xz": "xz", ".zst": "zstd", ".zip": "zip"}
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "zip": rb"PK(\x03\x04|\x05\x06)",
}
_UNPACKERS: dict[str, Callable[[Any], Any]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
    "zstd": lambda file: pa.CompressedInputStream(file, "zstd"),
}
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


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
        raise InputError(
            f"{name}: cannot be read as {what} ({cause}); the file may be damaged or cut short, "
            "so export or download it again."
        ) from error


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
    raw, data = io.BytesIO(source.data), bytearray()
    with _UNPACKERS[kind](raw) as stream:
        while block := stream.read(1 << 20):
            data += block
            used = packed * raw.tell() // len(source.data)
            limits.check_unpacked(len(data), used, source.name)
    return replace(source, data=data, how=[*source.how, kind])


def _unzip(source: Source, packed: int) -> Source:
    """Return the one file in an archive. Workbooks and NumPy archives are zip files, and stay."""
    with zipfile.ZipFile(source.stream()) as archive:
        limits.check_unpacked(sum(m.file_size for m in archive.infolist()), packed, source.name)
        names = [
            name
            for name in archive.namelist()
            if not re.search(r"(?i)/$|(^|/)(__MACOSX/|\.|readme|licen[cs]e)", name)
        ]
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
        data = bytearray()
        with archive.open(names[0]) as member:
            while block := member.read(1 << 20):
                data += block
    suffix = split_suffix(names[0])[0] or source.suffix
    return replace(source, suffix=suffix, data=data, how=[*source.how, "zip"])


def as_utf8(source: Source, encoding: str | None) -> Source:
    """Return the source as valid UTF-8 with no byte-order mark, NUL or overlong line."""
    data, start = source.data, bytes(source.data[:4])
    encoding = next((name for mark, name in _MARKS if start.startswith(mark)), encoding)
    if start.startswith(codecs.BOM_UTF8):
        source, encoding = replace(source, data=data[3:]), "utf-8"
    elif encoding is None and len(start) == 4 and start.count(0) == 2:
        encoding = {(0, 0): "utf-16-le"}.get((start[1], start[3]), "utf-16-be")
    if encoding is None and not _is_utf8(data):
        # Well-formed accents beside a bad byte mean damaged UTF-8, not another encoding.
        accents = re.search(rb"[\xc3-\xd1][\x80-\xbf]|[\xe2-\xe9][\x80-\xbf]{2}", data)
        encoding = "utf-8" if accents else "windows-1252"
    if encoding is not None and not (encoding == "utf-8" and _is_utf8(source.data)):
        source = _recode(source, encoding)
    if (position := source.data.find(b"\0", 0)) >= 0:
        raise InputError(
            f"{source.name}, line {source.line_at(position)}: found a NUL byte, so this is not "
            f"text; if it is another format, name it with {option('format')}."
        )
    return source


def check_lines(source: Source) -> None:
    """Raise if a line is over the limit, looking at a few bytes in each stretch of that size."""
    data, most, start = source.data, limits.limit("LINE_BYTES"), 0
    while start + most < len(data):
        end = data.rfind(b"\n", start, start + most + 1)
        if end < 0 and (end := data.rfind(b"\r", start, start + most + 1)) < 0:
            where = f"{source.name}, line {source.line_at(start)}"
            limits.check("LINE_BYTES", most + 1, where, "the line's length in bytes")
        start = end + 1


def whole_text(data: Bytes | memoryview) -> pa.Array:
    """Return bytes as a single Arrow string, unchecked and without a copy."""
    offsets = pa.array([0, len(data)], pa.int64()).buffers()[1]
    return pa.LargeStringArray.from_buffers(1, offsets, pa.py_buffer(data))


def _is_utf8(data: Bytes) -> bool:
    try:
        whole_text(data).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _recode(source: Source, encoding: str) -> Source:
    try:
        data = str(source.data, encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise InputError(f"encoding is {encoding!r}; give one such as 'cp1251'.") from None
    except UnicodeError as error:
        raise InputError(
            f"{source.name}, line {source.line_at(getattr(error, 'start', 0))}: this is not "
            f"{encoding.upper()} text; save the file as UTF-8, or pass {option('encoding')}."
        ) from None
    return replace(source, data=data, how=[*source.how, encoding.upper()])
