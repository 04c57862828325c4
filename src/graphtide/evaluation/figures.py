"""The figures of a backtest, averaged over its repeats, and how they are written."""

import numpy as np

from graphtide.evaluation.scores import Estimate, estimate
from graphtide.evaluation.sources import GIVEN, RERUN
from graphtide.evaluation.trial import Trial

BASELINES = {
    "LocalAvg": "the plain average of neighbours",
    "LabelProp": "label propagation",
    "MRG": "the manifold-regularised network",
}
TITLES = {
    "fidelity": "Fidelity",
    "macro_f1": "Macro-F1",
    "micro_f1": "Micro-F1",
    "auc": "Link AUC",
    "recall_at_10": "Recall@10",
    "seconds": "Time",
    "fit_seconds": "Fit, once",
}


def written(metric: str, value: float) -> str:
    """Return a figure as the tables show it.

    >>> written("auc", 0.8123), written("fidelity", 0.8123), written("seconds", 0.00812)
    ('81.2', '0.812', '8.1 ms')
    """
    if metric.endswith("seconds"):
        amount, unit = (1000 * value, "ms") if value < 1 else (value, "s")
        return f"{amount:,.{0 if amount >= 10 else 1 if amount >= 1 else 2}f} {unit}"
    return f"{value:.3f}" if metric == "fidelity" else f"{100 * value:.1f}"


class Figures:
    """Estimates by method and metric. A pair that could not be measured is absent."""

    def __init__(self, trials: list[Trial], models: list[str]) -> None:
        self.trials, self.models = trials, models
        self.estimates: dict[tuple[str, str], Estimate] = {}
        for method in (*models, *BASELINES, RERUN, GIVEN):
            for metric in TITLES:
                key = method, metric
                if draws := [trial.scores[key] for trial in trials if key in trial.scores]:
                    value, low, high = estimate(np.array(draws))
                    floor = -1.0 if metric == "fidelity" else 0.0
                    self.estimates[key] = Estimate(value, max(low, floor), min(high, 1.0))
                elif times := [t for trial in trials for t in trial.seconds.get(key, [])]:
                    self.estimates[key] = Estimate(float(np.median(times)), min(times), max(times))
        self.methods = list(dict.fromkeys(method for method, _ in self.estimates))
        self.metrics = [m for m in TITLES if any(m == metric for _, metric in self.estimates)]

    def has(self, metric: str, *methods: str) -> bool:
        return all((method, metric) in self.estimates for method in methods)

    def written(self, method: str, metric: str) -> str:
        return written(metric, self.estimates[method, metric].value)

    def lead(self, first: str, second: str, metric: str) -> Estimate:
        """Return how far one method is ahead of another, on the same newcomers."""
        scores = [trial.scores for trial in self.trials if (first, metric) in trial.scores]
        return estimate(np.array([s[first, metric] - s[second, metric] for s in scores]))

    def cell(self, method: str, metric: str) -> tuple[str, str]:
        """Return a figure and its interval as text."""
        if not self.has(metric, method):
            return "-", ""
        value, low, high = (written(metric, part) for part in self.estimates[method, metric])
        if metric.endswith("seconds"):
            return value, "" if low == high else f"{low} to {high}"
        return value, f"{low} to {high}"
