"""`graphtide demo`: a tour on a generated graph."""

import shlex
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from graphtide.cli.options import Jobs, Json, Seed
from graphtide.cli.output import print_json, refuse_stdout

_NAME = "graphtide-demo"
_STEPS = (
    "embed old_edges.tsv -o vectors.txt",
    "fit old_edges.tsv --vectors vectors.txt -o model --force",
    "predict model new_edges.tsv -o new_vectors.parquet",
    "recommend model {user} --with-edges new_edges.tsv -k 3 --explain",
    "evaluate edges.tsv --labels labels.tsv --report report.html",
    "cluster vectors.txt -o clusters.tsv --plot clusters.png",
    "explore store --labels labels.tsv -o explore.html",
)


def demo(
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="DIR", help="New folder.", show_default=_NAME),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Try everything on a generated, growing graph, and keep the files.

    It embeds the graph's past, places the newcomers, and compares them with a plain average and
    with embedding everything again. Then it recommends, clusters, and writes a page to explore.
    """
    from graphtide._core.atomic import atomic_folder
    from graphtide.demo.story import tell_story

    refuse_stdout(output)
    names = (Path(_NAME if n == 1 else f"{_NAME}-{n}") for n in count(1))
    folder = output or next(name for name in names if not name.exists())
    with atomic_folder(folder) as scratch:
        summary = tell_story(scratch, seed=seed, n_jobs=jobs)
    if as_json:
        print_json(summary | {"folder": str(folder)})
    else:
        _print_story(summary, folder)


def _print_story(summary: dict[str, Any], folder: Path) -> None:
    print(f"\n{summary['newcomers']:,} newcomers joined {summary['old_nodes']:,} known nodes.\n")
    print(f"{'':<16}{'Fidelity':>10}{'Accuracy':>10}{'Seconds':>10}")
    for name, row in summary["methods"].items():
        print(f"{name:<16}{row['fidelity']:>10.3f}{row['accuracy']:>10.1%}{row['seconds']:>10.3f}")
    print(
        "\nFidelity is the cosine with the vector from embedding again, which moves every old"
        "\nvector too. Accuracy is that of a topic classifier trained on the old nodes."
        f"\nFitting took {summary['fit_seconds']:.1f} s, once.\n"
    )
    user = summary["visitor"]
    print(f"Newcomer {user['id']} likes {user['topic']} and follows {', '.join(user['follows'])}.")
    for row in user["recommended"]:
        reason = f"because of {' and '.join(row['via'])}" if row["via"] else "as it is popular"
        print(f"  Recommended: {row['candidate']} ({row['topic']}), {reason}")
    ndcg = summary["ndcg"]
    print(
        f"In the backtest such lists have an NDCG of {ndcg['graphtide']:.1%}, and the most popular"
        f" nodes {ndcg['Popular']:.1%}.\n"
        f"\nClustering found {summary['clusters']} clusters. Their adjusted Rand index with the"
        f" {summary['topics']} topics is {summary['cluster_agreement']:.2f}.\n"
        f"\nOpen {folder / 'explore.html'} and {folder / 'report.html'}. To repeat each step:\n"
        f"\n  cd {shlex.quote(str(folder))}"
    )
    for step in _STEPS:
        print(f"  graphtide {step.format(user=user['id'])}")
