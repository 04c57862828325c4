"""`graphtide similar`: the nearest nodes."""

from typing import Annotated

import typer

from graphtide._core.errors import logger
from graphtide.cli.options import Json, Model
from graphtide.cli.output import print_json


def similar(
    model: Model,
    node: Annotated[str, typer.Argument(metavar="ID", help="The node to compare with.")],
    k: Annotated[int, typer.Option("-k", min=1, help="How many to list.")] = 10,
    among: Annotated[
        str | None, typer.Option(metavar="PREFIX", help="Only ids that start so, such as `item:`.")
    ] = None,
    exclude_neighbors: Annotated[
        bool, typer.Option("--exclude-neighbors", help="Leave out the nodes that it is linked to.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the nodes whose vectors are nearest to a node's, by cosine."""
    import numpy as np

    from graphtide.io.write import write_table
    from graphtide.store.store import Store

    with Store(model) as store:
        found = store.most_similar(node, k, among, exclude_neighbors)
    if among and not found:
        logger.warning("No other id starts with %r.", among)
    if as_json:
        print_json({"similar": [{"id": other, "cosine": cosine} for other, cosine in found]})
    else:
        ids, cosines = np.array([pair[0] for pair in found], object), [pair[1] for pair in found]
        write_table("-", {"id": ids, "cosine": np.round(cosines, 6)})
