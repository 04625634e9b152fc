"""Fitting, calibration and threshold selection of the verifier."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from pipeline.analysis.verifier import TREE_DEPTH, Verifier, build_input_matrix, to_probabilities
from pipeline.analysis.verifier_features import VerifierInput
from pipeline.training.verifier.dataset import (
    CandidateClaim,
    build_candidate_claims,
    read_labelled_posts,
)
from pipeline.utils.model_files import VERIFIER_PATH, read_encoder_fingerprint

# The fraction of faithful claims that the threshold retains in cross-validation.
RECALL = 0.93
_MIN_FEATURE_COUNT = 8
# Vectors are standardised to this deviation, which regularises them more than the features.
_VECTOR_SCALE = 0.06
_LEARNING_RATE = 0.06
# A claim with the lenient threshold is always stored if it is more probable than not.
_MAX_LENIENT_THRESHOLD = 0.5


def _fit_uncalibrated(inputs: Sequence[VerifierInput], labels: NDArray[np.bool_]) -> Verifier:
    counts = Counter(name for item in inputs for name, value in item.features.items() if value)
    names = sorted(name for name, count in counts.items() if count >= _MIN_FEATURE_COUNT)
    columns = {name: column for column, name in enumerate(names)}
    matrix = build_input_matrix(inputs, columns, len(names) + len(inputs[0].vectors))
    means, scales = matrix.mean(0), np.ones(matrix.shape[1], np.float32)
    scales[len(names) :] = _VECTOR_SCALE / matrix[:, len(names) :].std(0)
    linear = LogisticRegression(alpha=16, tol=1e-3).fit((matrix - means) * scales, labels)
    weights = (linear.coef_[0] * scales).astype(np.float32)
    boosting = GradientBoostingClassifier(
        init="zero",
        n_estimators=150,
        learning_rate=_LEARNING_RATE,
        max_depth=TREE_DEPTH,
        max_features=0.08,
        min_samples_leaf=12,
        subsample=0.6,
        random_state=0,
    ).fit(csr_array(matrix[:, : len(names)]), labels)
    trees = [estimator.tree_ for estimator in boosting.estimators_[:, 0]]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])], dtype=np.int64)
    children = [
        root
        + np.where(
            tree.children_left < 0,
            np.arange(tree.node_count),
            [tree.children_left, tree.children_right],
        ).T
        for root, tree in zip(roots, trees, strict=True)
    ]
    return Verifier(
        read_encoder_fingerprint(),
        names,
        weights,
        float(linear.intercept_[0] - weights @ means),
        roots,
        np.concatenate([tree.feature.clip(0) for tree in trees], dtype=np.int64),
        np.concatenate([tree.threshold for tree in trees], dtype=np.float32),
        np.concatenate(children, dtype=np.int64).ravel(),
        np.concatenate([_LEARNING_RATE * tree.value.ravel() for tree in trees], dtype=np.float32),
    )


def select_thresholds(
    probabilities: NDArray[np.float64], labels: NDArray[np.bool_], negated: NDArray[np.bool_]
) -> tuple[float, float]:
    """Return the threshold that retains `RECALL` of the faithful claims, and the lenient one,
    which rejects no larger a fraction of the negated claims than that does of the others.
    """
    threshold = float(np.quantile(probabilities[labels & ~negated], 1 - RECALL, method="lower"))
    rejected_fraction = np.mean(probabilities[~negated] < threshold)
    lenient_threshold = np.quantile(probabilities[negated], rejected_fraction, method="lower")
    return threshold, min(threshold, float(lenient_threshold), _MAX_LENIENT_THRESHOLD)


def fit_verifier(claims: Sequence[CandidateClaim]) -> tuple[Verifier, list[float]]:
    """Fit a verifier on the labelled OpenIE claims among `claims`.

    Also return each claim's probability under a model that was fitted without its collection,
    which is NaN for a claim of the relation extractor.
    """
    indices = [index for index, claim in enumerate(claims) if claim.verifier_input]
    inputs = [claim.verifier_input for claim in claims if claim.verifier_input]
    collections = np.array([claims[index].collection for index in indices])
    labels = np.array([bool(claims[index].is_faithful) for index in indices])
    is_labelled = np.array([claims[index].is_faithful is not None for index in indices])
    negated = np.array([claims[index].negated for index in indices])

    def select_inputs(mask: NDArray[np.bool_]) -> list[VerifierInput]:
        return [inputs[index] for index in np.flatnonzero(mask)]

    logits = np.zeros(len(inputs))
    for collection in np.unique(collections):
        is_held_out = collections == collection
        is_training = is_labelled & ~is_held_out
        model = _fit_uncalibrated(select_inputs(is_training), labels[is_training])
        logits[is_held_out] = model.predict_logits(select_inputs(is_held_out))
    calibration = LogisticRegression(alpha=0.01).fit(logits[is_labelled, None], labels[is_labelled])
    slope, intercept = calibration.coef_.item(), calibration.intercept_.item()
    probabilities = np.array(to_probabilities(slope * logits + intercept))
    threshold, lenient_threshold = select_thresholds(
        probabilities[is_labelled], labels[is_labelled], negated[is_labelled]
    )
    model = _fit_uncalibrated(select_inputs(is_labelled), labels[is_labelled])
    verifier = replace(
        model,
        weights=slope * model.weights,
        bias=slope * model.bias + intercept,
        leaf_values=slope * model.leaf_values,
        threshold=threshold,
        lenient_threshold=lenient_threshold,
    )
    probabilities_by_index = dict(zip(indices, probabilities.tolist(), strict=True))
    return verifier, [probabilities_by_index.get(index, math.nan) for index in range(len(claims))]


def train_verifier(data_directory: Path) -> None:
    verifier, _ = fit_verifier(build_candidate_claims(read_labelled_posts(data_directory, "dev")))
    verifier.save(VERIFIER_PATH)
