"""What several commands do alike with their output."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphtide._core.errors import InputError, counted, logger

if TYPE_CHECKING:
    from graphtide.data.embedding import Placement

_LISTED = 5


def check_streams(output: str | None, as_json: bool) -> None:
    if as_json and output == "-":
        raise InputError("--json and -o - both need stdout; write the data to a file.")


def refuse_stdout(folder: Path | None) -> None:
    if str(folder) == "-":
        raise InputError("The output is a folder, which cannot go to stdout; give -o a name.")


def refuse_overwrite(output: str | None, source: str) -> None:
    """Raise if writing the output would destroy the input."""
    if output is None or "-" in (output, source):
        return
    if Path(source).is_file() and Path(output).exists() and Path(source).samefile(output):
        raise InputError(f"{output} is the input, which would be lost; give -o another name.")


def print_json(summary: dict[str, Any]) -> None:
    print(json.dumps(summary))


def deliver(placed: "Placement", output: str | None, as_json: bool, **more: Any) -> None:
    """Write vectors to ``output`` or stdout, and say how many were placed."""
    if output or not as_json:
        placed.save(output or "-")
    confidence = float(placed.confidence.mean()) if len(placed) else None
    unplaced = placed.unplaced.tolist()
    logger.info(
        "Placed %s%s.%s",
        counted(len(placed), "node"),
        "" if confidence is None else f", with a mean confidence of {confidence:.2f}",
        f" Wrote {output}." if output not in (None, "-") else "",
    )
    if not len(placed) and not unplaced:
        logger.info("The edges name no new node. For stored vectors, use `graphtide export`.")
    if unplaced:
        listed = ", ".join(repr(node[:40]) for node in unplaced[:_LISTED])
        more_ids = ", ... (--json lists all)" if len(unplaced) > _LISTED else ""
        count = counted(len(unplaced), "node is", "nodes are")
        logger.warning("%s unplaced, with no path to a known node: %s%s", count, listed, more_ids)
        if not len(placed):
            logger.warning("If that is a surprise, check that ids are spelled as in the model.")
    if as_json:
        summary = {"placed": len(placed), "mean_confidence": confidence, "unplaced": unplaced}
        print_json(summary | more)
