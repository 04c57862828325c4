import numpy as np

from graphtide.evaluation.figures import Figures
from graphtide.evaluation.trial import Trial
from graphtide.evaluation.verdict import judge


def verdict(**methods):
    """Judge figures that have next to no noise. Methods in lower case are the models."""
    trial, rng = Trial(0, 0, np.array([], object), np.array([], int)), np.random.default_rng(0)
    for method, figures in (methods | {"chance": {"auc": 0.5, "recall_at_10": 0.003}}).items():
        trial.seconds[method, "seconds"] = trial.seconds[method, "fit_seconds"] = [1.0]
        for metric, value in figures.items():
            trial.scores[method, metric] = np.append(value, rng.normal(value, 1e-4, 20))
    return judge(Figures([trial], [m for m in methods if m.islower()]), optimistic=False)


def test_a_lead_below_chance_is_no_lead_and_a_loss_of_recall_is_named():
    text = " ".join(
        verdict(
            ours={"auc": 0.441, "recall_at_10": 0.009},
            LocalAvg={"auc": 0.395, "recall_at_10": 0.036},
        )
    )
    assert "ahead" not in text
    assert "ours is below chance on link AUC (44.1 against 50.0). Rank links with recommend" in text
    assert "behind on recall by cosine (0.9 against 3.6)" in text


def test_every_model_has_its_losses_named_even_small_ones():
    text = " ".join(
        verdict(
            good={"auc": 0.9, "macro_f1": 0.5, "newcomer_ndcg": 0.020},
            poor={"auc": 0.7, "macro_f1": 0.7, "newcomer_ndcg": 0.030},
            LabelProp={"auc": 0.8, "macro_f1": 0.6},
            Trending={"newcomer_ndcg": 0.024},
        )
    )
    assert "good is ahead on link AUC (90.0 against 80.0); behind on Macro-F1" in text
    assert "poor is ahead on Macro-F1 (70.0 against 60.0); behind on link AUC" in text
    assert "good's recommend is behind on NDCG for newcomers (2.0 against 2.4)" in text
    assert "chance" not in text
