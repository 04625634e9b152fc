"""Selection of per-relation decision thresholds from held-out predictions."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from nre.schema import Relation

# False positives above `_MAX_THRESHOLD` are more often missing labels than model errors.
_MIN_THRESHOLD, _MAX_THRESHOLD = 0.05, 0.95
_MIN_PREDICTION_COUNT = 10  # required of both correct and incorrect predictions

log = logging.getLogger(__name__)


class RelationPrediction(NamedTuple):
    relation: int
    probability: float
    is_correct: bool


def fit_thresholds(
    relations: Sequence[Relation],
    predictions: Sequence[RelationPrediction],
    gold_count: int = 0,
    target_precision: float | None = None,
) -> list[Relation]:
    """Return `relations` with thresholds tuned on the held-out `predictions`.

    Maximise recall at `target_precision` or, if it is None, F1 against `gold_count` gold facts. A
    logistic model estimates whether a prediction is correct from its relation and probability, and
    one cutoff on that estimate gives all thresholds. A relation with few predictions therefore gets
    a threshold close to the others.
    """
    predictions = [
        prediction for prediction in predictions if prediction.probability >= _MIN_THRESHOLD
    ]
    is_correct = np.array([prediction.is_correct for prediction in predictions], bool)
    if min(is_correct.sum(), (~is_correct).sum()) < _MIN_PREDICTION_COUNT:
        log.warning("too few held-out predictions to tune thresholds; using 0.5 for all relations")
        return list(relations)
    log_odds = logit(np.minimum([prediction.probability for prediction in predictions], 0.999))
    relation_one_hot = np.equal.outer(
        [prediction.relation for prediction in predictions], range(len(relations))
    )
    features = np.column_stack([log_odds, relation_one_hot])
    weights = LogisticRegression(alpha=1 / 0.3).fit(features, is_correct).coef_[0]
    slope = max(weights[0], 0.05)
    calibrated_scores = features @ [slope, *weights[1:]]
    order = np.argsort(-calibrated_scores)
    true_positive_counts, counts = is_correct[order].cumsum(), np.arange(1, len(order) + 1)
    if target_precision is None:
        cutoff_index = (true_positive_counts / (counts + gold_count)).argmax()
    else:
        cutoff_index = (
            is_correct[order] * (true_positive_counts >= target_precision * counts) * counts
        ).argmax()
    thresholds = np.clip(
        expit((calibrated_scores[order[cutoff_index]] - weights[1:]) / slope),
        _MIN_THRESHOLD,
        _MAX_THRESHOLD,
    )
    return [
        replace(relation, threshold=int(1000 * threshold) / 1000)
        for relation, threshold in zip(relations, thresholds, strict=True)
    ]
