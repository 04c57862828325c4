"""The ids that each format cannot hold. Parquet and JSON Lines hold any."""

import pyarrow.compute as pc

from graphtide._core.errors import InputError, shown
from graphtide.io import limits
from graphtide.io.records import Column

# After a sign or an @, a spreadsheet computes nothing unless an operator, a call or a cell follows.
_FORMULA = (
    r"(?s)^\s*([=\x{ff1d}].|[+-].*(\w.*[-+*/^&=<>(!|%]|[-+(!|].*\w)|[+-]\$?[A-Za-z]{1,3}\$?\d+(:|$)"
    r"|@.*[+*^&=<>(!|])"
)
_NUMBER = r"^[+-]\d+(\.\d*)?[eE][+-]?\d+$"
_TEXT = [(r"\x00", "has a NUL"), (_FORMULA, "a spreadsheet would run as a formula")]
_WORDS = [(r"[\x00 \t\r\n]|^\x{feff}", "has a space, tab, line break or NUL")]
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x{fffe}\x{ffff}]|_x[0-9A-Fa-f]{4}_|x005F_"
_UNFIT = {
    "csv": _TEXT,
    "tsv": _TEXT,
    "xlsx": [(_CONTROLS, "has a control character or escape")],
    "npz": [(r"\x00$", "ends in a NUL")],
    "npy": [(r"[\x00\r\n]|^\x{feff}", "has a line break or NUL")],
    "word2vec": _WORDS,
    "word2vec-binary": _WORDS,
    "glove": _WORDS,
}


def check_ids(ids: Column, name: str, format: str) -> None:
    """Raise if one of the ids cannot be written to the file ``name``. Every writer calls this."""
    ids = ids.drop_null()
    flawed = [(pc.match_substring_regex(ids, bad), flaw) for bad, flaw in _UNFIT.get(format, ())]
    if format in ("xlsx", "npz") and len(ids):
        lengths, most = pc.utf8_length(ids), 32_767
        if format == "npz":  # It pads every id to the longest, at four bytes a character.
            room = max(limits.FREE_BYTES // 4, 10 * pc.sum(lengths).as_py())
            most = room // len(ids)
        flawed.append((pc.greater(lengths, most), f"is longer than {most:,} characters"))
    for mask, flaw in flawed:
        bad = ids.filter(mask)
        if "formula" in flaw:
            bad = bad.filter(pc.invert(pc.match_substring_regex(bad, _NUMBER)))
        if len(bad):
            others = f" ({len(bad):,} such ids)" if len(bad) > 1 else ""
            safe = ".parquet, .jsonl or .xlsx" if "formula" in flaw else ".parquet or .jsonl"
            raise InputError(
                f"{'stdout' if name == '-' else name}: the {format} format cannot hold the id "
                f"{shown(bad[0].as_py())}, which {flaw}{others}; write {safe} instead."
            )
