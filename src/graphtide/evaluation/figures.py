"""The figures of a backtest, averaged over its repeats."""

import numpy as np
import pandas as pd

from graphtide.evaluation.scores import estimate
from graphtide.evaluation.trial import Trial
from graphtide.reports.backtest.findings import (
    BASELINES,
    GIVEN,
    LIST_BASELINES,
    RERUN,
    TITLES,
    Estimate,
    Findings,
)


class Figures(Findings):
    """The findings of some trials, which can also compare two methods newcomer by newcomer."""

    def __init__(self, trials: list[Trial], models: list[str]) -> None:
        self.trials, methods = trials, (*models, *BASELINES, RERUN, GIVEN, *LIST_BASELINES)
        estimates = {}
        for method in methods:
            for metric in TITLES:
                key = method, metric
                if draws := [trial.scores[key] for trial in trials if key in trial.scores]:
                    value, low, high = estimate(np.array(draws))
                    floor = -1.0 if metric == "fidelity" else 0.0
                    estimates[key] = Estimate(value, max(low, floor), min(high, 1.0))
                elif times := [t for trial in trials for t in trial.seconds.get(key, [])]:
                    estimates[key] = Estimate(float(np.median(times)), min(times), max(times))
        newcomers = pd.concat(trial.newcomers(method) for method in methods for trial in trials)
        super().__init__(models, estimates, newcomers, trials[0].shown)

    def scoring(self, method: str, metric: str) -> list[Trial]:
        return [trial for trial in self.trials if (method, metric) in trial.scores]

    def lead(self, first: str, second: str, metric: str) -> Estimate:
        """Return how far one method is ahead of another, on the same newcomers."""
        scores = [t.scores for t in self.scoring(first, metric) if (second, metric) in t.scores]
        return estimate(np.array([s[first, metric] - s[second, metric] for s in scores]))
