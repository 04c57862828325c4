"""The outcome of a backtest."""

from pathlib import Path
from typing import Any

import pandas as pd

from graphtide._core.atomic import PathLike, atomic_file, check_destination
from graphtide._core.errors import InputError, counted
from graphtide.evaluation.figures import Figures
from graphtide.reports.backtest.findings import TITLES


def check_report(path: PathLike) -> None:
    """Raise unless the report can be written at ``path``."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: the report is a web page; end its name with .html.")
    check_destination(path)


class Evaluation:
    """What `evaluate` found. Printing it shows the table and the verdict.

    Attributes
    ----------
    verdict : str
        The findings in plain words, one paragraph on each line.
    optimistic : bool
        Whether the vectors had seen the held-out nodes, which flatters every method.
    notes : list of str
        What was held out, and anything that could not be scored.
    """

    def __init__(
        self, figures: Figures, verdict: list[str], split: str, *, optimistic: bool
    ) -> None:
        self._figures, self.optimistic = figures, optimistic
        self.verdict, trials = "\n".join(verdict), figures.trials
        sizes = [(len(trial.ids) + trial.unplaced, trial.old) for trial in trials]
        new, old = (round(sum(counts) / len(trials)) for counts in zip(*sizes, strict=True))
        averaged = f", on average over {len(trials)} splits" if len(trials) > 1 else ""
        self.notes = [
            f"Held out {split}: {counted(new, 'newcomer')} and {old:,} old nodes{averaged}."
        ]
        if unplaced := sum(trial.unplaced for trial in trials):
            self.notes.append(
                f"{counted(unplaced, 'newcomer')}{' in all' if averaged else ''} had no path to "
                "an old node, stayed unplaced, and went unscored."
            )
        self.notes += dict.fromkeys(note for trial in trials for note in trial.notes)

    def to_frame(self) -> pd.DataFrame:
        """Return the columns method, metric, value, low and high, with a row for each figure.

        Scores run up to 1, and low and high bound a 95% interval. For seconds they are the least
        and the most that were measured.
        """
        rows = [(*key, *figure) for key, figure in self._figures.estimates.items()]
        return pd.DataFrame(rows, columns=["method", "metric", "value", "low", "high"])

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict, the notes and the figures, as JSON can hold them."""
        summary = {"verdict": self.verdict, "optimistic": self.optimistic, "notes": self.notes}
        return summary | {"figures": self.to_frame().to_dict("records")}

    def save(self, path: PathLike) -> None:
        """Write the report: one HTML page that needs no other file and runs no script."""
        from graphtide.reports.backtest.page import render

        check_report(path)
        page = render(self._figures, self.verdict, self.notes, optimistic=self.optimistic)
        with atomic_file(path) as file:
            file.write(page.encode(errors="replace"))

    def __repr__(self) -> str:
        return "\n\n".join(["\n".join(self.notes), self.table(), self.verdict])

    def table(self) -> str:
        """Return the figures as text tables, with their intervals."""
        tables = "\n\n".join(self._table(*table) for table in self._figures.tables())
        return f"{tables}\nUnder each figure is its 95% interval, and under each time its range."

    def _table(self, title: str, methods: list[str], metrics: list[str]) -> str:
        metrics = [metric for metric in metrics if metric != "fit_seconds"]
        rows = [[title, *(TITLES[metric] for metric in metrics)]]
        for method in methods:
            cells = [self._figures.cell(method, metric) for metric in metrics]
            rows.append([method, *(value for value, _ in cells)])
            rows.append(["", *(_short(interval) for _, interval in cells)])
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ("  ".join([name.ljust(first), *map(str.rjust, c, widths)]) for name, *c in rows)
        return "\n".join(map(str.rstrip, lines))


def _short(interval: str) -> str:
    """Return an interval for a narrow column.

    >>> _short("4.1 ms to 5.0 ms"), _short("0.71 to 0.75"), _short("-0.1 to 0.1")
    ('4.1-5.0 ms', '0.71-0.75', '-0.1 to 0.1')
    """
    low, _, high = interval.partition(" to ")
    if not interval or low.startswith("-"):
        return interval
    return f"{low.removesuffix(' ' + high.rpartition(' ')[2])}-{high}"
