"""What a backtest's figures mean, in plain words."""

from graphtide.evaluation.figures import Figures
from graphtide.reports.backtest.findings import (
    BASELINES,
    CHANCE,
    GIVEN,
    LIST_BASELINES,
    RERUN,
    written,
)

_JUDGED = {
    "fidelity": "fidelity",
    "macro_f1": "Macro-F1",
    "micro_f1": "Micro-F1",
    "auc": "link AUC",
    "recall_at_10": "recall by cosine",
    "newcomer_ndcg": "NDCG for newcomers",
    "newcomer_recall": "recall for newcomers",
    "returning_ndcg": "NDCG for returning nodes",
    "returning_recall": "recall for returning nodes",
}
# A lead counts from half a point, or from a twentieth of a figure that is under ten points.
_NEGLIGIBLE, _NEGLIGIBLE_SHARE = 0.005, 0.05
_AHEAD, _LEVEL, _BEHIND, _HOLLOW = 1, 0, -1, 2
_WORDS = {
    _AHEAD: "ahead on",
    _LEVEL: "within the noise on",
    _HOLLOW: "higher, but no better than chance, on",
    _BEHIND: "behind on",
}

OPTIMISTIC = (
    "These figures are optimistic: the vectors were made with the held-out nodes in the graph, so "
    "their neighbours' vectors already encode them. For honest figures, give vectors made from an "
    "earlier graph, or an embedder."
)


def judge(figures: Figures, *, optimistic: bool) -> list[str]:
    """Return the verdict's paragraphs. A lead counts if its interval excludes zero."""
    paragraphs = [OPTIMISTIC] if optimistic else []
    if not any(figures.has(metric, model) for metric in _JUDGED for model in figures.models):
        return [*paragraphs, "Nothing could be scored. Give labels, or a rerun's vectors."]
    if len(figures.models) > 1 and (metric := figures.main_metric):
        paragraphs.append(_among_models(figures, metric))
    for model in figures.models:
        paragraphs += [_against_rerun(figures, model), _against_chance(figures, model)]
        rivals = BASELINES | LIST_BASELINES
        paragraphs += [_against_baseline(figures, model, *rival) for rival in rivals.items()]
    return [paragraph for paragraph in paragraphs if paragraph]


def _standing(figures: Figures, first: str, second: str, metric: str) -> int:
    value, low, high = figures.lead(first, second, metric)
    larger = figures.estimates[first, metric].value - min(value, 0)
    if abs(value) < min(_NEGLIGIBLE, _NEGLIGIBLE_SHARE * abs(larger)):
        return _LEVEL
    return _AHEAD if low > 0 else _BEHIND if high < 0 else _LEVEL


def _beside_chance(figures: Figures, model: str, metric: str) -> int:
    known = all((CHANCE, metric) in trial.scores for trial in figures.scoring(model, metric))
    return _standing(figures, model, CHANCE, metric) if known else _AHEAD


def _compared(figures: Figures, first: str, second: str) -> dict[int, str]:
    """Return the metrics of each standing, with their figures, as a phrase."""
    groups: dict[int, list[str]] = {standing: [] for standing in _WORDS}
    for metric, title in _JUDGED.items():
        if figures.has(metric, first, second):
            standing = _standing(figures, first, second, metric)
            if standing == _AHEAD and _beside_chance(figures, first, metric) != _AHEAD:
                standing = _HOLLOW
            pair = " against ".join(figures.written(method, metric) for method in (first, second))
            groups[standing].append(f"{title} ({pair})")
    return {standing: _listed(parts) for standing, parts in groups.items() if parts}


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _standings(groups: dict[int, str]) -> str:
    return "; ".join(f"{_WORDS[standing]} {phrase}" for standing, phrase in groups.items())


def _among_models(figures: Figures, metric: str) -> str:
    def best(metric: str) -> str:
        return max(figures.models, key=lambda model: figures.estimates[model, metric].value)

    text = f"Of the models, {best(metric)} has the highest {_JUDGED[metric]}"
    if metric != "auc" and figures.has("auc", *figures.models):
        same = best("auc") == best(metric)
        text += " and link AUC" if same else f", and {best('auc')} the highest link AUC"
    return text + "."


def _against_chance(figures: Figures, model: str) -> str:
    groups: dict[int, list[str]] = {_BEHIND: [], _LEVEL: [], _AHEAD: []}
    for metric, title in _JUDGED.items():
        if (
            figures.has(metric, model)
            and (standing := _beside_chance(figures, model, metric)) != _AHEAD
        ):
            value, lead = figures.estimates[model, metric], figures.lead(model, CHANCE, metric)
            pair = written(metric, value.value), written(metric, value.value - lead.value + 1e-12)
            groups[standing].append(f"{title} ({' against '.join(pair)})")
    words = {_BEHIND: "is below chance on", _LEVEL: "cannot be told from chance on"}
    phrases = [f"{text} {_listed(groups[k])}" for k, text in words.items() if groups[k]]
    if not phrases:
        return ""
    cosine = any(
        part.startswith(("link AUC", "recall by")) for parts in groups.values() for part in parts
    )
    advice = " Rank links with recommend, not by the cosine of vectors." if cosine else ""
    return f"Note that {model} {', and '.join(phrases)}.{advice}"


def _against_rerun(figures: Figures, model: str) -> str:
    rerun = GIVEN if GIVEN in figures.methods else RERUN
    sentences = []
    if groups := _compared(figures, model, rerun):
        rival = "the held-out nodes' own vectors" if rerun == GIVEN else "embedding again"
        sentences.append(f"Against {rival}, {model} is {_standings(groups)}.")
    if figures.has("fidelity", model):
        fidelity = figures.written(model, "fidelity")
        theirs = "the given ones" if rerun == GIVEN else "the rerun's"
        sentences.append(f"The inferred vectors have a mean cosine of {fidelity} with {theirs}.")
    elif not groups:
        sentences.append("Without a rerun's vectors, the loss against embedding again is unknown.")
    sentences.append(f"Placing the newcomers took {figures.written(model, 'seconds')}")
    sentences[-1] += f", after one fit of {figures.written(model, 'fit_seconds')}"
    if figures.has("seconds", rerun):
        sentences[-1] += f"; embedding again took {figures.written(rerun, 'seconds')}"
    return " ".join(sentences) + "."


def _against_baseline(figures: Figures, model: str, baseline: str, rival: str) -> str:
    if not (groups := _compared(figures, model, baseline)):
        return ""
    subject = f"{model}'s recommend" if baseline in LIST_BASELINES else model
    text = f"{subject} is {_standings(groups)}."
    if figures.has("seconds", baseline):
        ours, theirs = (figures.estimates[method, "seconds"] for method in (model, baseline))
        if ours.low > theirs.high:
            times = " against ".join(figures.written(m, "seconds") for m in (model, baseline))
            text += f" It is slower ({times})."
    if _AHEAD in groups:
        return f"Against {rival}, {text}"
    outcome = "does as well here, or better" if _BEHIND in groups else "does as well here"
    return f"As far as this test can tell, {rival} {outcome}: {text}"
