"""Filtered ranking, and the fitting of ensemble and calibration weights on validation links."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from pipeline.inference.completion.dataset import FloatArray, IntArray
from pipeline.inference.completion.graph_features import LinkIndex

ScoreFunction = Callable[[IntArray, int], FloatArray]
Float64Array = NDArray[np.float64]

_QUERY_BATCH_SIZE = 256


def batch_by_relation(triples: IntArray) -> Iterator[tuple[int, IntArray, IntArray]]:
    """Yield (relation, subjects, objects) batches small enough to score against every entity."""
    for relation in np.unique(triples[:, 1]):
        rows = triples[triples[:, 1] == relation]
        for start in range(0, len(rows), _QUERY_BATCH_SIZE):
            batch = rows[start : start + _QUERY_BATCH_SIZE]
            yield int(relation), batch[:, 0], batch[:, 2]


def mask_other_answers(
    scores: FloatArray, known_links: LinkIndex, relation: int, subjects: IntArray, objects: IntArray
) -> FloatArray:
    """Return `scores` with -inf for each query's known answers, except its target in `objects`."""
    mask = known_links.get_adjacency_matrix(relation)[subjects].toarray() > 0
    mask[np.arange(len(subjects)), objects] = False
    return np.where(mask, -np.inf, scores)


def compute_ranks(scores: FloatArray, objects: IntArray) -> Float64Array:
    """Return the rank of each of `objects` in its row of `scores`.

    Tied candidates get their mean rank.
    """
    target_scores = scores[np.arange(len(objects)), objects, None]
    return np.asarray(
        (scores > target_scores).sum(axis=1) + ((scores == target_scores).sum(axis=1) + 1) / 2
    )


def compute_filtered_ranks(
    score_objects: ScoreFunction, triples: IntArray, known_links: LinkIndex
) -> Float64Array:
    """Return the rank of each triple's object, ignoring the other answers in `known_links`.

    Results are grouped by relation.
    """
    return np.concatenate(
        [
            compute_ranks(
                mask_other_answers(
                    score_objects(subjects, relation), known_links, relation, subjects, objects
                ),
                objects,
            )
            for relation, subjects, objects in batch_by_relation(triples)
        ]
    )


def find_top_k(scores: FloatArray, k: int) -> IntArray:
    """Return the column indices of the `k` highest `scores` in each row, highest first."""
    k = min(k, scores.shape[1])
    top_indices = np.argpartition(-scores, k - 1, axis=1)[:, :k]
    order = np.argsort(-np.take_along_axis(scores, top_indices, axis=1), axis=1, kind="stable")
    return np.take_along_axis(top_indices, order, axis=1).astype(np.int32)


def _minimize_with_prior(
    compute_loss: Callable[[Float64Array], tuple[float, Float64Array]], prior: Float64Array
) -> Float64Array:
    """Minimise `compute_loss` plus an L2 penalty on the distance from `prior`."""

    def compute_penalized_loss(weights: Float64Array) -> tuple[float, Float64Array]:
        loss_value, gradient = compute_loss(weights)
        return loss_value + np.sum((weights - prior) ** 2) / 2, gradient + weights - prior

    return np.asarray(
        optimize.minimize(compute_penalized_loss, prior, jac=True, method="L-BFGS-B").x
    )


def fit_softmax(
    features: FloatArray, offsets: FloatArray, target_indices: IntArray, prior: Float64Array
) -> Float64Array:
    """Fit softmax regression weights for `target_indices`, regularised towards `prior`.

    `features` has shape (query, candidate, feature). `offsets` is added to the logits.
    """
    rows = np.arange(len(target_indices))

    def compute_loss(weights: Float64Array) -> tuple[float, Float64Array]:
        log_probabilities = special.log_softmax(features @ weights + offsets, axis=1)
        expected_features = np.einsum("qc,qcf->f", np.exp(log_probabilities), features)
        return -log_probabilities[rows, target_indices].sum(), expected_features - features[
            rows, target_indices
        ].sum(axis=0)

    return _minimize_with_prior(compute_loss, prior)


def fit_logistic_regression(
    features: FloatArray, labels: NDArray[np.bool_], prior: Float64Array
) -> Float64Array:
    """Fit logistic regression weights for `labels`, regularised towards `prior`."""

    def compute_loss(weights: Float64Array) -> tuple[float, Float64Array]:
        logits = features @ weights
        loss_value = np.sum(np.logaddexp(0, logits) - labels * logits)
        return loss_value, (special.expit(logits) - labels) @ features

    return _minimize_with_prior(compute_loss, prior)


def compute_calibration_error(probabilities: Float64Array, labels: NDArray[np.bool_]) -> float:
    """Return the expected calibration error of `probabilities`, over ten equal-width bins."""
    bins = np.minimum(probabilities * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, probabilities - labels)).sum() / len(probabilities))
