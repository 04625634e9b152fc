"""Graph features for link prediction, computed from the link structure without embeddings."""

from functools import cache, cached_property

import numpy as np
from scipy import linalg, sparse

from pipeline.inference.completion.dataset import FloatArray, IntArray

GRAPH_FEATURES = (
    "subject similarity",
    "object similarity",
    "rule confidence",
    "is adjacent",
    "common neighbors",
    "is self-loop",
    "frequency",
    "never an object",
    "degree",
)
_RIDGE_PENALTY = 40
_CONFIDENCE_SMOOTHING = 5


def build_incidence_matrix(
    rows: IntArray, columns: IntArray, shape: tuple[int, int]
) -> sparse.csr_array:
    """Return a sparse binary matrix of `shape` with a 1 at each (`rows`, `columns`) pair."""
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)
    matrix.data[:] = 1
    return matrix


def _factorize_pairs(left_ids: IntArray, right_ids: IntArray) -> tuple[IntArray, int]:
    """Return an id for each (`left_ids`, `right_ids`) pair, and the distinct pair count."""
    distinct_pairs, pair_ids = np.unique(
        left_ids.astype(np.int64) << 32 | right_ids, return_inverse=True
    )
    return pair_ids.astype(np.int32), len(distinct_pairs)


class LinkIndex:
    """A set of links, with cached adjacency matrices and the graph features derived from them."""

    def __init__(self, triples: IntArray, entity_count: int) -> None:
        """Index `triples`, which must include the inverse of each link."""
        self.triples, self._entity_count = triples, entity_count
        self.get_adjacency_matrix = cache(self._build_adjacency_matrix)
        self._get_precisions = cache(self._compute_precisions)

    def _build_adjacency_matrix(self, relation: int) -> sparse.csr_array:
        subjects, _, objects = self.triples[self.triples[:, 1] == relation].T
        return build_incidence_matrix(subjects, objects, (self._entity_count, self._entity_count))

    def score_by_frequency(self, subjects: IntArray, relation: int) -> FloatArray:
        """Return for each of `subjects` how often each entity is an object of `relation`."""
        counts: FloatArray = self.get_adjacency_matrix(relation).sum(axis=0)
        return np.tile(counts, (len(subjects), 1))

    def compute_features(self, subjects: IntArray, relation: int) -> list[FloatArray]:
        """Return one array of shape (subjects, entities) for each of `GRAPH_FEATURES`."""
        adjacency, kernel = self.get_adjacency_matrix(relation), self._kernel
        subject_similarity = -(kernel[subjects] @ adjacency) / self._get_precisions(relation)
        object_similarity = (
            -(adjacency[subjects] @ kernel) / self._get_precisions(relation ^ 1)[subjects, None]
        )
        neighbors = self._neighbors[subjects]
        common_neighbors = (
            neighbors.multiply(1 / np.log(2 + self._degrees)).tocsr() @ self._neighbors
        )
        frequencies = self.score_by_frequency(subjects, relation)
        return [
            np.arcsinh(20 * subject_similarity),
            np.arcsinh(20 * object_similarity),
            self._score_by_rules(subjects, relation),
            neighbors.toarray(),
            np.log1p(common_neighbors.toarray()),
            (subjects[:, None] == np.arange(self._entity_count)).astype(np.float32),
            np.log1p(frequencies),
            (frequencies == 0).astype(np.float32),
            np.broadcast_to(np.log1p(self._degrees), frequencies.shape),
        ]

    @cached_property
    def _neighbors(self) -> sparse.csr_array:
        return build_incidence_matrix(
            self.triples[:, 0], self.triples[:, 2], (self._entity_count, self._entity_count)
        )

    @cached_property
    def _degrees(self) -> FloatArray:
        return np.asarray(self._neighbors.sum(axis=0))

    @cached_property
    def _kernel(self) -> FloatArray:
        """The inverse Gram matrix of EASE (Steck, 2019) in dual form.

        EASE regresses each (relation, object) column on the others.
        """
        columns, column_count = _factorize_pairs(self.triples[:, 1], self.triples[:, 2])
        incidence = build_incidence_matrix(
            self.triples[:, 0], columns, (self._entity_count, column_count)
        )
        gram = (incidence @ incidence.T).toarray()
        gram[np.diag_indices_from(gram)] += _RIDGE_PENALTY
        return np.ascontiguousarray(linalg.inv(gram, overwrite_a=True))

    def _compute_precisions(self, relation: int) -> FloatArray:
        inverse_adjacency = self.get_adjacency_matrix(relation ^ 1)
        objects = np.flatnonzero(np.diff(inverse_adjacency.indptr))
        leverage = np.zeros(self._entity_count, np.float32)
        leverage[objects] = (
            inverse_adjacency[objects]
            .multiply(inverse_adjacency[objects] @ self._kernel)
            .sum(axis=1)
        )
        return (1 - leverage) / _RIDGE_PENALTY

    @cached_property
    def _rule_confidences(self) -> FloatArray:
        """A matrix whose [a, b] is the smoothed fraction of a's entity pairs that b also links."""
        pair_ids, pair_count = _factorize_pairs(self.triples[:, 0], self.triples[:, 2])
        incidence = build_incidence_matrix(
            pair_ids, self.triples[:, 1], (pair_count, int(self.triples[:, 1].max()) + 1)
        )
        cooccurrences = (incidence.T @ incidence).toarray()
        confidences = cooccurrences / (cooccurrences.diagonal()[:, None] + _CONFIDENCE_SMOOTHING)
        np.fill_diagonal(confidences, 0)
        return np.asarray(confidences)

    def _score_by_rules(self, subjects: IntArray, relation: int) -> FloatArray:
        """Return for each subject and entity the top confidence of a rule implying `relation`.

        An example of a rule is `spouse(b, a) => spouse(a, b)`.
        """
        distinct_subjects, rows = np.unique(subjects, return_inverse=True)
        max_confidences = np.zeros((len(distinct_subjects), self._entity_count), np.float32)
        if relation < len(self._rule_confidences):
            link_subjects, link_relations, objects = self.triples[
                np.isin(self.triples[:, 0], distinct_subjects)
            ].T
            indices = np.searchsorted(distinct_subjects, link_subjects), objects
            np.maximum.at(
                max_confidences, indices, self._rule_confidences[link_relations, relation]
            )
        return max_confidences[rows]

    @cached_property
    def _relation_likelihoods(self) -> FloatArray:
        """A matrix of the approximate P(entity has relation | its other relations)."""
        shape = self._entity_count, int(self.triples[:, 1].max()) + 1
        incidence = build_incidence_matrix(self.triples[:, 0], self.triples[:, 1], shape).toarray()
        precision = linalg.inv(incidence.T @ incidence + 5 * np.eye(shape[1], dtype=np.float32))
        return np.asarray(incidence - incidence @ precision / precision.diagonal())

    def find_incomplete_subjects(self, relation: int) -> IntArray:
        """Return the subjects that are likely to be missing an object of `relation`.

        A subject with no object qualifies if similar entities usually have the relation. A subject
        with an object qualifies if the relation is often multi-valued.
        """
        object_counts = np.diff(self.get_adjacency_matrix(relation).indptr)
        if not object_counts.any():
            return np.zeros(0, np.int32)
        is_multivalued = np.mean(object_counts[object_counts > 0] > 1) >= 0.25
        is_incomplete = np.where(
            object_counts > 0, is_multivalued, self._relation_likelihoods[:, relation] >= 0.5
        )
        return np.flatnonzero(is_incomplete).astype(np.int32)
