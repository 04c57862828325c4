"""What a backtest's figures mean, in plain words."""

from graphtide.evaluation.figures import Figures
from graphtide.reports.backtest.findings import BASELINES, GIVEN, RERUN

_JUDGED = {"fidelity": "fidelity", "micro_f1": "Micro-F1", "auc": "link AUC"}
_NEGLIGIBLE = 0.005

OPTIMISTIC = (
    "These figures are optimistic: the vectors were made with the held-out nodes in the graph, so "
    "their neighbours' vectors already encode them. For honest figures, give vectors made from an "
    "earlier graph, or an embedder."
)


def judge(figures: Figures, *, optimistic: bool, suggest_links: bool) -> list[str]:
    """Return the verdict's paragraphs. A lead counts if its interval excludes zero."""
    paragraphs = [OPTIMISTIC] if optimistic else []
    if (metric := figures.main_metric) is None:
        return [*paragraphs, "Nothing could be scored. Give labels, or a rerun's vectors."]
    best = max(figures.models, key=lambda model: figures.estimates[model, metric].value)
    if len(figures.models) > 1:
        paragraphs.append(_among_models(figures, best, metric))
    paragraphs.append(_against_rerun(figures, best))
    rivals = [baseline for baseline in BASELINES if baseline in figures.methods]
    paragraphs += [_against_baseline(figures, best, baseline) for baseline in rivals]
    if suggest_links and figures.has("auc", best):
        weak = figures.estimates[best, "auc"].value < 0.75
        if weak or any(_standing(figures, best, rival, "auc") < 0 for rival in rivals):
            paragraphs.append("If you rank links, also try a model with the objective 'links'.")
    return paragraphs


def _standing(figures: Figures, first: str, second: str, metric: str) -> int:
    """Return 1 or -1 if the first method is clearly ahead or behind, and otherwise 0."""
    value, low, high = figures.lead(first, second, metric)
    return 0 if abs(value) < _NEGLIGIBLE else int(low > 0) - int(high < 0)


def _compared(figures: Figures, first: str, second: str) -> dict[int, str]:
    """Return the metrics of each standing, with their figures, as a phrase."""
    groups: dict[int, list[str]] = {1: [], 0: [], -1: []}
    for metric, title in _JUDGED.items():
        if figures.has(metric, first, second):
            pair = " against ".join(figures.written(method, metric) for method in (first, second))
            groups[_standing(figures, first, second, metric)].append(f"{title} ({pair})")
    return {standing: _listed(parts) for standing, parts in groups.items() if parts}


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _standings(groups: dict[int, str]) -> str:
    words = {1: "ahead on", 0: "within the noise on", -1: "behind on"}
    return "; ".join(f"{words[standing]} {phrase}" for standing, phrase in groups.items())


def _among_models(figures: Figures, best: str, metric: str) -> str:
    text = f"Of the models, {best} has the highest {_JUDGED[metric]}"
    if metric != "auc" and figures.has("auc", best):
        linker = max(figures.models, key=lambda model: figures.estimates[model, "auc"].value)
        text += " and link AUC" if linker == best else f", and {linker} the highest link AUC"
    return text + "."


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


def _against_baseline(figures: Figures, model: str, baseline: str) -> str:
    groups, rival = _compared(figures, model, baseline), BASELINES[baseline]
    if 1 in groups:
        return f"Against {rival}, {model} is {_standings(groups)}."
    outcome = "does as well here, or better" if -1 in groups else "does as well here"
    return f"As far as this test can tell, {rival} {outcome}: {model} is {_standings(groups)}."
