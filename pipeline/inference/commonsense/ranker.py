"""A label ranker for concepts: a softmax over cosine similarities and ridge regression scores.

Every component is linear in the concept's embeddings, so a trained ranker is one weight matrix and
a bias.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from pipeline.pretrained.sense_embeddings import Vectors
from pipeline.utils import model_files

_RIDGE_PENALTY = 2.0
_BIAS_PENALTY = 0.5


@dataclass(frozen=True)
class LinearRanker:
    weights: Vectors  # shape: (flattened features, labels)
    bias: Vectors

    def score_labels(self, features: Vectors) -> Vectors:
        return np.asarray(features.reshape(len(features), -1) @ self.weights + self.bias)


@dataclass(frozen=True)
class RegressionTargets:
    """Target scores for every label, for the examples at the indices `rows`."""

    rows: NDArray[np.int64]
    targets: Vectors


def _fit_ridge_regression(
    inputs: Vectors, supervision: RegressionTargets
) -> tuple[Vectors, Vectors]:
    """Fit a ridge regression to `supervision`.

    Return its weights and its scores for all `inputs`, which are leave-one-out scores for the
    training rows.
    """
    training_inputs = inputs[supervision.rows]
    targets = supervision.targets - supervision.targets.mean(0)
    pseudoinverse = np.linalg.solve(
        training_inputs.T @ training_inputs
        + _RIDGE_PENALTY * np.eye(training_inputs.shape[1], dtype="f"),
        training_inputs.T,
    )
    weights = pseudoinverse @ targets
    scores = inputs @ weights
    leverage = np.einsum("ij,ji->i", training_inputs, pseudoinverse)[:, None]
    scores[supervision.rows] = (scores[supervision.rows] - leverage * targets) / (1 - leverage)
    return weights, scores


def _fit_ensemble_weights(component_scores: Vectors, targets: Vectors) -> tuple[Vectors, Vectors]:
    """Fit component weights and label biases by softmax regression on `targets`."""
    component_count = len(component_scores)
    target_distribution = targets / targets.sum(1, keepdims=True)

    def compute_loss(parameters: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scores = (
            np.tensordot(parameters[:component_count], component_scores, 1)
            + parameters[component_count:]
        )
        bias = parameters[component_count:]
        error = softmax(scores, 1) - target_distribution
        gradients = np.tensordot(component_scores, error, 2), error.sum(0) + _BIAS_PENALTY * bias
        loss_value = (
            _BIAS_PENALTY * bias @ bias / 2 - (target_distribution * log_softmax(scores, 1)).sum()
        )
        return float(loss_value), np.concatenate(gradients)

    solution = minimize(
        compute_loss, np.zeros(component_count + targets.shape[1]), jac=True, method="L-BFGS-B"
    ).x
    return solution[:component_count], solution[component_count:]


def fit_ranker(
    features: Vectors,
    label_embeddings: Sequence[Vectors],
    gold: RegressionTargets,
    auxiliary_targets: Sequence[RegressionTargets] = (),
    *,
    prior_weight: float = 1.0,
) -> LinearRanker:
    """Fit a ranker to `gold`, in which the correct labels have positive targets.

    `label_embeddings` holds one or more embedding matrices for the labels. Each of
    `auxiliary_targets` adds a ridge regression. A `prior_weight` below 1 shrinks the label biases,
    for data whose label frequencies partly reflect how it was collected.
    """
    inputs = features.reshape(len(features), -1)
    input_mean = inputs.mean(0)
    inputs = inputs - input_mean
    selectors = np.eye(features.shape[1], dtype="f")
    cosine_weights = [
        np.kron(selector[:, None], view.T) for view in label_embeddings for selector in selectors
    ]
    components = [(weights, inputs @ weights) for weights in cosine_weights]
    components += [
        _fit_ridge_regression(inputs, supervision) for supervision in (gold, *auxiliary_targets)
    ]
    component_scores = np.array([scores[gold.rows] for _, scores in components])
    ensemble_weights, bias = _fit_ensemble_weights(component_scores, gold.targets)
    weights = np.tensordot(ensemble_weights, np.array([weights for weights, _ in components]), 1)
    bias = prior_weight * bias - input_mean @ weights
    return LinearRanker(weights.astype(np.float32), bias.astype(np.float32))


MODEL_PATH = model_files.MODEL_DIRECTORY / "commonsense.npz"
NO_USE_LABEL = "None of above"
