"""Held-out evaluation: ranks every (entity pair, relation) candidate by its bag probability."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn import metrics

from nre.datasets import NO_LABEL
from nre.extractor import RelationClassifier
from nre.scoring import Scores, pool_bag
from nre.sentences import Window
from nre.thresholds import RelationPrediction

_PRECISION_CUTOFFS = (100, 200, 300)


@dataclass(frozen=True)
class LabeledBag:
    """The windows of one entity pair, with its gold relation labels."""

    windows: list[Window]
    labels: set[str]


@dataclass(frozen=True)
class Ranking:
    """Predicted probabilities and gold labels, as arrays of shape (bags, relations)."""

    probabilities: Scores
    gold: NDArray[np.bool_]
    # Whether this is the top relation of any sentence in the bag. Only candidates can become edges.
    is_candidate: NDArray[np.bool_]
    # The number of gold relations of each bag, including those that the model has no class for.
    gold_counts: NDArray[np.int64]

    def get_predictions(self) -> list[RelationPrediction]:
        return [
            RelationPrediction(
                relation, float(self.probabilities[bag, relation]), bool(self.gold[bag, relation])
            )
            for bag, relation in np.argwhere(self.is_candidate).tolist()
        ]

    def compute_precision_recall_curve(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the precision and the recall at each distinct probability threshold."""
        precision, recall, _ = metrics.precision_recall_curve(
            self.gold.ravel(), self.probabilities.ravel()
        )
        return precision, recall * self.gold.sum() / self.gold_counts.sum()


def score_bags(model: RelationClassifier, bags: Sequence[LabeledBag]) -> Ranking:
    relation_names = [relation.property for relation in model.metadata.relations]
    logits = model([window for bag in bags for window in bag.windows])
    logits_by_bag = np.split(logits, np.cumsum([len(bag.windows) for bag in bags])[:-1])
    return Ranking(
        np.array(
            [
                pool_bag(bag_logits, model.metadata.settings.bag_layer)[0]
                for bag_logits in logits_by_bag
            ]
        ),
        np.array(
            [[relation_name in bag.labels for relation_name in relation_names] for bag in bags]
        ),
        np.array(
            [
                np.bincount(sentence_logits[:, :-1].argmax(1), minlength=len(relation_names)) > 0
                for sentence_logits in logits_by_bag
            ]
        ),
        np.array([len(bag.labels - {NO_LABEL}) for bag in bags]),
    )


def compute_metrics(ranking: Ranking, thresholds: Sequence[float]) -> dict[str, float | None]:
    """Return the evaluation metrics of `ranking`. Precision, recall and F1 apply `thresholds`."""
    probabilities, gold = ranking.probabilities, ranking.gold
    ranked_gold = gold.ravel()[np.argsort(-probabilities.ravel(), kind="stable")]
    precision, recall = ranking.compute_precision_recall_curve()
    edges = ranking.is_candidate & (probabilities >= thresholds)
    true_positive_count, gold_count = (edges & gold).sum(), ranking.gold_counts.sum()
    is_top_correct = gold[range(len(gold)), probabilities.argmax(1)]
    if ranking.gold_counts.all():  # without negative pairs, this is multiclass classification
        is_correct = is_top_correct
    else:
        is_correct = np.where(edges.any(1), is_top_correct, ranking.gold_counts == 0)
    metric_values = {
        **{
            f"p_at_{cutoff}": ranked_gold[:cutoff].mean() if len(ranked_gold) >= cutoff else None
            for cutoff in _PRECISION_CUTOFFS
        },
        "pr_auc": metrics.auc(recall, precision),
        "roc_auc": None
        if gold.all()
        else metrics.roc_auc_score(gold.ravel(), probabilities.ravel()),
        "precision": true_positive_count / max(int(edges.sum()), 1),
        "recall": true_positive_count / gold_count,
        "f1": 2 * true_positive_count / (edges.sum() + gold_count),
        "best_f1": (2 * precision * recall / np.maximum(precision + recall, 1e-9)).max(),
        "accuracy": is_correct.mean(),
    }
    return {
        name: None if value is None else round(float(value), 3)
        for name, value in metric_values.items()
    }


def plot_precision_recall(rankings: dict[str, Ranking], path: Path) -> None:
    """Plot one precision-recall curve per model in `rankings`, and save the figure to `path`."""
    figure = Figure(figsize=(6, 4.5), layout="constrained")
    axes = figure.add_subplot(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.01))
    lines, labels = [], []
    for name, ranking in rankings.items():
        precision, recall = ranking.compute_precision_recall_curve()
        lines += axes.plot(recall, precision)
        labels.append(f"{name} (area {metrics.auc(recall, precision):.3f})".replace("$", r"\$"))
    axes.grid(alpha=0.3)
    axes.legend(lines, labels, loc="lower left")
    figure.savefig(path, dpi=150)
