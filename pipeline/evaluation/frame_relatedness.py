"""Semantic relatedness of two texts by their frame instances, and its evaluation."""

import gzip
import json
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.inference.prototypes.patterns import FramePattern, RoleFiller
from pipeline.inference.prototypes.similarity import PatternSimilarity, SimilarityWeights
from pipeline.pretrained.sense_embeddings import SenseEmbeddings, Vectors

TextPatterns = Sequence[FramePattern]
# (matched frame weight, total frame weight, matched filler weight, total filler weight) of two
# texts.
Overlap = tuple[float, float, float, float]

_FOLD_COUNT = 10


def _list_frames(patterns: TextPatterns) -> list[str]:
    return sorted({pattern.frame for pattern in patterns})


def _list_fillers(patterns: TextPatterns) -> list[RoleFiller]:
    return sorted({filler for pattern in patterns for _, filler in pattern.elements})


class OverlapScorer:
    """A scorer that aligns each frame and filler with the most similar one in the other text.

    Matches are weighted by inverse document frequency, so a frequent filler such as `person`
    contributes little.
    """

    def __init__(self, similarity: PatternSimilarity, corpus: Sequence[TextPatterns]) -> None:
        self._similarity = similarity
        document_counts = Counter[Hashable](
            feature
            for patterns in corpus
            for feature in (*_list_frames(patterns), *_list_fillers(patterns))
        )
        self._idf = {key: math.log(len(corpus) / count) for key, count in document_counts.items()}

    def _sum_match_weights(
        self,
        similarity_matrix: Vectors | None,
        left_features: Iterable[Hashable],
        right_features: Iterable[Hashable],
    ) -> tuple[float, float]:
        left_weights, right_weights = (
            np.array([self._idf[feature] for feature in side])
            for side in (left_features, right_features)
        )
        matched_weight = (
            0
            if similarity_matrix is None
            else left_weights @ similarity_matrix.max(1) + right_weights @ similarity_matrix.max(0)
        )
        return float(matched_weight), float(left_weights.sum() + right_weights.sum())

    def compute_overlap(self, left_patterns: TextPatterns, right_patterns: TextPatterns) -> Overlap:
        frames = (_list_frames(left_patterns), _list_frames(right_patterns))
        fillers = (_list_fillers(left_patterns), _list_fillers(right_patterns))
        similarity_matrices: tuple[Vectors | None, Vectors | None] = None, None
        if left_patterns and right_patterns:
            similarity_matrices = (
                self._similarity.compare_frames(*frames),
                self._similarity.compare_fillers(*fillers),
            )
        return *self._sum_match_weights(similarity_matrices[0], *frames), *self._sum_match_weights(
            similarity_matrices[1], *fillers
        )


def compute_relatedness(
    overlaps: NDArray[np.float64], frame_weight: float, prior: float, prior_weight: float
) -> NDArray[np.float64]:
    """Return the weighted sum of the matched frame and filler fractions in `overlaps`.

    Each fraction is smoothed towards `prior` by `prior_weight`, which mainly affects texts with few
    instances.
    """
    matched_fractions = (overlaps[:, 0::2] + prior_weight * prior) / (
        overlaps[:, 1::2] + prior_weight
    )
    return np.asarray(matched_fractions @ [frame_weight, 1 - frame_weight])


def parse_patterns(instances: Sequence[dict[str, Any]]) -> TextPatterns:
    """Convert `instances` in the format of the ALOOF and DeKO data sets to patterns."""
    return [
        FramePattern(
            instance["frame"],
            tuple(
                (role, RoleFiller(lemma.replace("_", " "), synset=sense.removeprefix("wn31:")))
                for role, sense, lemma in instance["elements"]
            ),
        )
        for instance in instances
    ]


def _compute_pearson(
    predicted_scores: NDArray[np.float64], gold_scores: NDArray[np.float64]
) -> float:
    return float(np.corrcoef(predicted_scores, gold_scores)[0, 1])


def _standardize_scores(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the z-scores of `scores`, with NaN replaced by 0, the mean."""
    return np.asarray(np.nan_to_num((scores - np.nanmean(scores)) / np.nanstd(scores)))


def _compute_bag_similarity(
    left_patterns: TextPatterns, right_patterns: TextPatterns, embeddings: SenseEmbeddings
) -> float:
    """Return the cosine similarity of two texts' frame and filler words, or NaN if one has none."""
    word_sets = [
        {frame.replace("_", " ").lower() for frame in _list_frames(patterns)}
        | {filler.label for filler in _list_fillers(patterns)}
        for patterns in (left_patterns, right_patterns)
    ]
    left, right = embeddings.embed_texts(" ".join(sorted(word_set)) for word_set in word_sets)
    return float(left @ right) if left_patterns and right_patterns else math.nan


def evaluate_relatedness(path: Path, embeddings: SenseEmbeddings) -> dict[str, float]:
    """Return the cross-validated Pearson correlation with the gold scores at `path`.

    A pair's prediction is the mean over the 10% of hyperparameter settings that score highest on
    the other folds.
    """
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    pairs = [(parse_patterns(row["instances1"]), parse_patterns(row["instances2"])) for row in rows]
    gold = np.array([row["score"] for row in rows])
    texts = [patterns for pair in pairs for patterns in pair]
    bag_similarities = _standardize_scores(
        np.array([_compute_bag_similarity(*pair, embeddings) for pair in pairs])
    )
    grid_scores = []
    for relation_weight, gloss_weight in product((0.25, 0.5, 0.75), (0.25, 0.5)):
        similarity = PatternSimilarity(
            embeddings,
            SimilarityWeights(relation_weight=relation_weight, gloss_weight=gloss_weight),
        )
        scorer = OverlapScorer(similarity, texts)
        overlaps = np.array([scorer.compute_overlap(*pair) for pair in pairs])
        for parameters in product((0.3, 0.4, 0.5), (0.6, 0.7, 0.8, 0.9, 1), (2, 5, 10, 20, 40)):
            overlap_scores = _standardize_scores(compute_relatedness(overlaps, *parameters))
            grid_scores += [
                (1 - bag_weight) * overlap_scores + bag_weight * bag_similarities
                for bag_weight in (0, 0.2, 0.4)
            ]
    folds, predicted_scores = np.arange(len(gold)) % _FOLD_COUNT, np.zeros(len(gold))
    for fold in range(_FOLD_COUNT):
        training_mask = folds != fold
        ranked_scores = sorted(
            grid_scores,
            key=lambda scores: -_compute_pearson(scores[training_mask], gold[training_mask]),
        )
        predicted_scores[~training_mask] = _standardize_scores(
            np.mean(ranked_scores[: len(grid_scores) // 10], 0)
        )[~training_mask]
    return {"frame_pearson": round(_compute_pearson(predicted_scores, gold), 3)}
