"""The page as one file, which loads nothing and may run only its own scripts.

Its policy allows `eval`, by which Plotly compiles its WebGL commands.
"""

import hashlib
import json
from base64 import b64encode
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from graphtide._core.atomic import PathLike, atomic_file, check_destination
from graphtide._core.errors import InputError

_SCRIPTS = ("content.js", "map.js", "panels.js", "history.js", "main.js")


def check_page(path: PathLike) -> None:
    """Raise unless a page can be written there. Call it before long work."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: the page is HTML; end the name with .html.")
    check_destination(path)


def write_page(content: dict[str, Any], path: PathLike) -> None:
    from plotly.offline import get_plotlyjs

    check_page(path)
    scripts = {"library": get_plotlyjs(), "script": "\n".join(map(_asset, _SCRIPTS))}
    digests = (b64encode(hashlib.sha256(text.encode()).digest()) for text in scripts.values())
    page = Template(_asset("page.html")).substitute(
        scripts,
        hashes=" ".join(f"'sha256-{digest.decode()}'" for digest in digests),
        style=_asset("page.css"),
        # Without a "<", no text can end the element that holds it.
        content=json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )
    with atomic_file(path) as file:
        file.write(page.encode())


def _asset(name: str) -> str:
    return (files("graphtide.reports.explore") / "assets" / name).read_text("utf-8")
