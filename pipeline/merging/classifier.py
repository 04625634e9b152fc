"""The random forest that scores whether two propositions are one claim."""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from pipeline.merging.features import Features, compare_propositions
from pipeline.merging.propositions import Proposition
from pipeline.utils.model_files import MODEL_DIRECTORY

FOREST_PATH = MODEL_DIRECTORY / "merging_forest.npz"
# Thresholds and leaf probabilities are integers, so every machine gets the same claims.
SCALE = 1000


class Forest:
    """Decision trees in preorder, so that a node's left child follows it."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as arrays:
            names = [*arrays["feature_names"].tolist(), None]  # A leaf has the index -1.
            self._features: list[str | None] = [names[i] for i in arrays["feature"].tolist()]
            self._roots: list[int] = arrays["roots"].tolist()
            self._right_children: list[int] = arrays["right_child"].tolist()
            self._values: list[int] = arrays["value"].tolist()  # a threshold, or a leaf's result

    def predict_probability(self, features: Features) -> float:
        scaled_features, total = scale_features(features), 0
        names, values, right_children = self._features, self._values, self._right_children
        for node in self._roots:
            while name := names[node]:
                node = (
                    node + 1
                    if scaled_features.get(name, 0) <= values[node]
                    else right_children[node]
                )
            total += values[node]
        return total / len(self._roots) / SCALE


def scale_features(features: Features) -> dict[str, int]:
    return {name: round(value * SCALE) for name, value in features.items()}


@cache
def load_forest() -> Forest:
    return Forest(FOREST_PATH)


@lru_cache(maxsize=100_000)
def score_pair(first: Proposition, second: Proposition) -> float:
    """Return the probability that two propositions about one event state the same fact."""
    features = compare_propositions(first, second)
    if features is None:
        return 0.0
    return load_forest().predict_probability(features) if features else 1.0
