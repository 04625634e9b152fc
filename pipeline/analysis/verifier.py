"""The verifier: the probability that a post states a claim, and the filter that applies it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from pipeline.analysis.verifier_features import VerifierInput
from pipeline.schema.analysis import Analysis, ExtractedTriple
from pipeline.utils.model_files import check_encoder_fingerprint

TREE_DEPTH = 5


@dataclass(frozen=True)
class Verifier:
    """The sum of a linear model over features and vectors and of boosted trees over features.

    The nodes of all trees share flat arrays, in which a leaf is its own child.
    """

    encoder: str
    feature_names: list[str]
    weights: NDArray[np.float32]  # of the features, then of the vectors
    bias: float
    roots: NDArray[np.int64]
    split_features: NDArray[np.int64]
    split_values: NDArray[np.float32]
    children: NDArray[np.int64]  # two per node
    leaf_values: NDArray[np.float32]
    threshold: float = 0.0
    lenient_threshold: float = 0.0

    @classmethod
    def load(cls, path: Path, encoder_fingerprint: str) -> Self:
        """Raise ClaimgraphError unless the file was fitted for `encoder_fingerprint`."""
        with np.load(path) as arrays:
            values = {
                name: array.tolist() if array.ndim == 0 or array.dtype.kind == "U" else array
                for name, array in arrays.items()
            }
        check_encoder_fingerprint(path, values["encoder"], encoder_fingerprint)
        return cls(**values)

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **{item.name: getattr(self, item.name) for item in fields(self)})

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.feature_names)}

    def predict_logits(self, inputs: Sequence[VerifierInput]) -> NDArray[np.float64]:
        matrix = build_input_matrix(inputs, self._columns, len(self.weights))
        row_offsets = np.arange(len(inputs))[:, None] * len(self.weights)
        nodes = np.tile(self.roots, (len(inputs), 1))
        for _ in range(TREE_DEPTH):
            values = matrix.take(row_offsets + self.split_features.take(nodes))
            nodes = self.children.take(2 * nodes + (values > self.split_values.take(nodes)))
        # Not a matrix product, whose rounding would depend on the number of rows.
        linear_scores = (matrix * self.weights).sum(1, dtype=np.float64)
        return np.asarray(linear_scores + self.leaf_values.take(nodes).sum(1) + self.bias)

    def predict_probabilities(self, inputs: Sequence[VerifierInput]) -> list[float]:
        return to_probabilities(self.predict_logits(inputs))

    def is_accepted(self, item: VerifierInput, probability: float) -> bool:
        thresholds = {"default": self.threshold, "lenient": self.lenient_threshold, "none": 0.0}
        return probability >= thresholds[item.threshold_type]

    def verify_analyses(
        self, candidates: Sequence[tuple[Analysis, Sequence[VerifierInput]]]
    ) -> list[Analysis]:
        """Set the confidence of each triple, and remove its claim if that is too low.

        Each analysis in `candidates` is paired with one input per triple.
        """
        probabilities = iter(
            self.predict_probabilities([item for _, inputs in candidates for item in inputs])
        )
        return [
            replace(
                analysis,
                triples=[
                    self._verify_triple(triple, item, next(probabilities))
                    for triple, item in zip(analysis.triples, inputs, strict=True)
                ],
            )
            for analysis, inputs in candidates
        ]

    def _verify_triple(
        self, triple: ExtractedTriple, item: VerifierInput, probability: float
    ) -> ExtractedTriple:
        return replace(
            triple,
            statement=replace(triple.statement, confidence=probability),
            claim=triple.claim if self.is_accepted(item, probability) else None,
        )


def build_input_matrix(
    inputs: Sequence[VerifierInput], columns: dict[str, int], width: int
) -> NDArray[np.float32]:
    """Return one row per input: the features that are in `columns`, followed by the vectors."""
    matrix = np.zeros((len(inputs), width), np.float32)
    for row, item in zip(matrix, inputs, strict=True):
        cells = memoryview(row).cast("B").cast("f")  # faster than NumPy for single elements
        for name, value in item.features.items():
            if (column := columns.get(name)) is not None:
                cells[column] = value
        row[len(columns) :] = item.vectors
    return matrix


def to_probabilities(logits: NDArray[np.float64]) -> list[float]:
    """Return the sigmoid of `logits`, rounded to three decimals."""
    return [round(probability, 3) for probability in (1 / (1 + np.exp(-logits))).tolist()]
