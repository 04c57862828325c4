"""`graphtide explore`: a page to look through a model."""

from pathlib import Path
from typing import Annotated

import typer

from graphtide._core.errors import logger
from graphtide.cli.options import Jobs, Labels, Model


def explore(
    model: Model,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE.html", help="Page to write.")
    ],
    labels: Labels = None,
    names: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Table of id and name, to show and search.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Write a page with a map of the nodes, a search, the clusters and their history.

    The page is one file that works offline. It holds the nodes' ids, names and labels.

    Example: `graphtide explore model --labels labels.tsv -o page.html`
    """
    from graphtide._core.checks import check_jobs
    from graphtide.io.read import read_labels, read_names
    from graphtide.reports.explore.content import describe_store
    from graphtide.reports.explore.page import check_page, write_page
    from graphtide.store.store import Store

    check_page(output)
    with Store(model, n_jobs=jobs) as store:
        content = describe_store(
            store,
            labels=read_labels(labels) if labels else None,
            names=read_names(names) if names else None,
            n_jobs=check_jobs(jobs),
        )
    write_page(content, output)
    logger.info("Wrote %s; open it in a browser.", output)
