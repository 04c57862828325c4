"""From bytes to UTF-8 text, and from that to lines."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from graphtide._core.errors import InputError
from graphtide.io import limits
from graphtide.io.options import option
from graphtide.io.source import Bytes, Source, is_ascii

WINDOWS = "Windows-1252"
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "utf_32": "UTF-32", "cp1252": WINDOWS}
# Ids are not prose, so no chunk is scored for how well it reads: the first encoding that fits wins.
_UNSCORED: Any = {"steps": 1, "chunk_size": 0, "preemptive_behaviour": False}
_LINE = re.compile(rb"[^\r\n]*+(?:\r{0,2}\n|\r)|[^\r\n]+")


def as_utf8(source: Source, encoding: str | None) -> Source:
    """Return the source as valid UTF-8 with no byte-order mark or NUL.

    ASCII is that already, and decoding it would add a tenth to the time of reading a large file.
    """
    if encoding is not None or not is_ascii(source.data):
        source = _decoded(source, encoding)
    if (position := source.data.find(b"\0", 0)) >= 0:
        remedy = f"remove it, or if this is not text, name its format with {option('format')}"
        if position < 2:
            wide = option("encoding", "utf-16-le" if position else "utf-16-be")
            remedy = f"for UTF-16 with no byte-order mark, pass {wide}"
        raise InputError(f"{source.name}, line {source.line_at(position)}: found a NUL; {remedy}.")
    return source


def _decoded(source: Source, encoding: str | None) -> Source:
    if encoding is None:
        from charset_normalizer import from_bytes

        match = from_bytes(bytes(source.data), cp_isolation=[*_ENCODINGS], **_UNSCORED).best()
        encoding = _ENCODINGS[match.encoding] if match else "UTF-8"
    try:
        data = str(source.data, encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise InputError(f"encoding is {encoding!r}; give one such as 'cp1251'.") from None
    except UnicodeError as error:
        raise InputError(
            f"{source.name}, line {source.line_at(getattr(error, 'start', 0))}: this is not "
            f"{encoding} text; save the file as UTF-8, or pass {option('encoding')}."
        ) from None
    return replace(source, data=data, how=source.how + [encoding] * (encoding != "UTF-8"))


def check_lines(source: Source) -> None:
    """Raise if a line is over the limit, looking at a few bytes in each stretch of that size."""
    data, most, start = source.data, limits.limit("LINE_BYTES"), 0
    while start + most < len(data):
        end = data.rfind(b"\n", start, start + most + 1)
        if end < 0 and (end := data.rfind(b"\r", start, start + most + 1)) < 0:
            where = f"{source.name}, line {source.line_at(start)}"
            limits.check("LINE_BYTES", most + 1, where, "the line's length in bytes")
        start = end + 1


class Line(NamedTuple):
    number: int
    offset: int
    text: str


def lines_of(data: Bytes, start: int = 0, number: int = 1) -> Iterator[Line]:
    """Yield the lines from a byte offset on, each with its line ending."""
    for count, found in enumerate(_LINE.finditer(data, start), number):
        yield Line(count, found.start(), found.group().decode(errors="replace"))
