"""Similarity of frame patterns: a weighted sum of frame similarity and element similarity."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import networkx as nx
import numpy as np

from pipeline.inference.prototypes.patterns import FramePattern, RoleFiller
from pipeline.pretrained.sense_embeddings import SenseEmbeddings, Vectors, l2_normalize
from pipeline.utils import model_files

FRAME_TABLE_PATH = model_files.MODEL_DIRECTORY / "frame_relations.tsv"
_MAX_FRAME_DISTANCE = 3


@dataclass(frozen=True)
class SimilarityWeights:
    frame_weight: float = 0.4  # frame similarity versus element similarity
    relation_weight: float = 0.5  # FrameNet graph distance versus embedding similarity
    gloss_weight: float = 0.25  # gloss embedding versus word embedding
    # Multiplier for a match between different roles. It is low, so that swapping attacker and
    # victim gives a different event.
    role_mismatch_weight: float = 0.3


@cache
def _load_frame_table() -> tuple[dict[str, str], nx.Graph[str]]:
    """Return each frame's evoking words, and the undirected graph of frame relations."""
    rows = [
        line.split("\t") for line in FRAME_TABLE_PATH.read_text(encoding="utf-8").splitlines()[1:]
    ]
    graph = nx.Graph({frame: parents.split() for frame, parents, _ in rows})
    return {frame: words for frame, _, words in rows}, graph


@cache
def _compute_frame_distances(frame: str) -> dict[str, int]:
    graph = _load_frame_table()[1]
    if frame not in graph:
        return {frame: 0}
    return dict(nx.single_source_shortest_path_length(graph, frame, _MAX_FRAME_DISTANCE))


def are_frames_adjacent(frame: str, other_frame: str) -> bool:
    return _compute_frame_distances(frame).get(other_frame) == 1


def embed_frame(frame: str, embeddings: SenseEmbeddings) -> Vectors:
    name = frame.replace("_", " ")
    return l2_normalize(
        embeddings.embed_texts([name, _load_frame_table()[0].get(frame) or name]).sum(0)
    )


class PatternSimilarity:
    def __init__(self, embeddings: SenseEmbeddings, weights: SimilarityWeights) -> None:
        self._embeddings, self._weights = embeddings, weights
        self._get_filler_vector = cache(self._embed_filler)

    def _embed_filler(self, filler: RoleFiller) -> Vectors:
        word_vector = self._embeddings.embed_text(filler.label)
        gloss_weight = self._weights.gloss_weight
        if not filler.synset:
            return word_vector
        gloss_vector = self._embeddings.embed_text(self._embeddings.get_gloss(filler.synset))
        return l2_normalize((1 - gloss_weight) * word_vector + gloss_weight * gloss_vector)

    def compare_fillers(
        self, left_fillers: Sequence[RoleFiller], right_fillers: Sequence[RoleFiller]
    ) -> Vectors:
        left_vectors, right_vectors = (
            np.array([*map(self._get_filler_vector, side)])
            for side in (left_fillers, right_fillers)
        )
        return np.asarray((left_vectors @ right_vectors.T).clip(0, 1))

    def compare_frames(self, left_frames: Sequence[str], right_frames: Sequence[str]) -> Vectors:
        (left_distinct, rows), (right_distinct, columns) = (
            np.unique(frames, return_inverse=True) for frames in (left_frames, right_frames)
        )
        left_vectors, right_vectors = (
            np.array([embed_frame(str(frame), self._embeddings) for frame in side])
            for side in (left_distinct, right_distinct)
        )
        graph_similarity = np.array(
            [
                [0.5 ** _compute_frame_distances(a).get(b, np.inf) for b in right_distinct]
                for a in left_distinct
            ]
        )
        relation_weight = self._weights.relation_weight
        combined_similarity = relation_weight * graph_similarity + (1 - relation_weight) * (
            left_vectors @ right_vectors.T
        ).clip(0, 1)
        return np.asarray(combined_similarity, np.float32)[np.ix_(rows, columns)]

    def compare_elements(
        self, left_patterns: Sequence[FramePattern], right_patterns: Sequence[FramePattern]
    ) -> Vectors:
        """Return the element similarity of each pair of patterns.

        Each element is aligned with the most similar element of the other pattern.
        """
        left_elements, right_elements = (
            [element for pattern in side for element in pattern.elements]
            for side in (left_patterns, right_patterns)
        )
        filler_similarity = self.compare_fillers(
            [filler for _, filler in left_elements], [filler for _, filler in right_elements]
        )
        role_ids = np.unique(
            [role for role, _ in (*left_elements, *right_elements)], return_inverse=True
        )[1]
        filler_similarity[
            role_ids[: len(left_elements), None] != role_ids[len(left_elements) :]
        ] *= self._weights.role_mismatch_weight
        left_sizes, right_sizes = (
            np.array([len(pattern.elements) for pattern in side])
            for side in (left_patterns, right_patterns)
        )
        row_offsets = left_sizes.cumsum() - left_sizes
        column_offsets = right_sizes.cumsum() - right_sizes
        forward = np.add.reduceat(
            np.maximum.reduceat(filler_similarity, column_offsets, 1), row_offsets, 0
        )
        backward = np.add.reduceat(
            np.maximum.reduceat(filler_similarity, row_offsets, 0), column_offsets, 1
        )
        return np.asarray((forward + backward) / (left_sizes[:, None] + right_sizes), np.float32)

    def __call__(
        self, left_patterns: Sequence[FramePattern], right_patterns: Sequence[FramePattern]
    ) -> Vectors:
        """Return similarities from 0 to 1, of shape (left patterns, right patterns)."""
        frame_similarity = self.compare_frames(
            [pattern.frame for pattern in left_patterns],
            [pattern.frame for pattern in right_patterns],
        )
        frame_weight = self._weights.frame_weight
        return np.asarray(
            frame_weight * frame_similarity
            + (1 - frame_weight) * self.compare_elements(left_patterns, right_patterns),
            np.float32,
        )
