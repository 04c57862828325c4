"""Prints a benchmark's figures as Markdown, and puts them in the manual when asked to.

A page keeps a place for them between the lines `<!-- figures: NAME -->` and `<!-- end -->`.
`make bench` sets WRITE_FIGURES; without it nothing is written.
"""

import os
import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
WRITING = bool(os.environ.get("WRITE_FIGURES"))


def table(header, rows):
    """Return a Markdown table. A column whose title ends in a colon is aligned right."""
    rule = ["--:" if title.endswith(":") else "---" for title in header]
    lines = [[title.removesuffix(":") for title in header], *rows]
    head, *body = ["| " + " | ".join(map(str, line)) + " |" for line in lines]
    return "\n".join([head, "|" + "|".join(rule) + "|", *body])


def duration(seconds):
    """Spell a time to three digits, in the unit that suits it."""
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    value = seconds * scale
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def size(n_bytes):
    return f"{n_bytes / 1e9:.2f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.3g} MB"


def publish(name, text, whole=True):
    """Print ``text``, and with WRITE_FIGURES set make it the content of the block ``name``.

    The figures of a run that was not ``whole`` are only printed.
    """
    print(f"\n{name}\n\n{text}\n", flush=True)
    if not (WRITING and whole):
        return
    block = re.compile(rf"(<!-- figures: {re.escape(name)} -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in DOCS.glob("*.md"):
        filled, count = block.subn(lambda m: f"{m[1]}{text}\n{m[2]}", page.read_text("utf-8"))
        if count:
            page.write_text(filled, "utf-8")
            return
    raise LookupError(f"no page under {DOCS} has a block named {name}")
