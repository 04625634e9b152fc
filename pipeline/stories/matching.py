"""Matching of a user's sentence or keywords with stories or texts."""

from collections.abc import Sequence

import numpy as np

from pipeline.stories.terms import extract_story_terms, is_name
from pipeline.stories.vectors import (
    Matrix,
    Weights,
    build_term_matrix,
    get_term_weight,
    get_word_vectors,
)

MATCH_THRESHOLD = 0.55
# Word vectors with this cosine are unrelated, and it rises linearly to a full match at 1.
_MIN_WORD_SIMILARITY = 0.3
# The exponent of the part of a row that the query covers. The reverse part has the remainder.
_PRECISION_EXPONENT = 0.2
# A user who names someone or somewhere means it, however common the name is.
_MIN_NAME_WEIGHT = 0.9


def _get_squared_weight(term: str) -> float:
    return max(get_term_weight(term), _MIN_NAME_WEIGHT * is_name(term)) ** 2


class TermIndex:
    """Rows of terms, each with the fraction of the row's texts that has it."""

    def __init__(self, rows: Sequence[Weights]) -> None:
        matrix, terms = build_term_matrix(rows)
        self._columns = {term: column for column, term in enumerate(terms)}
        self._vectors, self._fractions = get_word_vectors(terms), matrix.sqrt().tocsc()
        squared_weights = np.array([*map(_get_squared_weight, terms)], np.float32)
        self._masses = (matrix.power(2) * squared_weights).tocsr()
        self._total_masses = np.maximum(self._masses.sum(axis=1), 1e-9)

    def _compute_coverage(self, similarities: Matrix) -> Matrix:
        """Return for each row its best product of a term's `similarities` and its fraction."""
        columns = np.flatnonzero(similarities)
        entries = self._fractions[:, columns]
        products = entries.data * np.repeat(similarities[columns], np.diff(entries.indptr))
        coverage = np.zeros(len(self._total_masses), np.float32)
        np.maximum.at(coverage, entries.indices, products)
        return coverage

    def score_query(self, query: str) -> Matrix:
        """Return for each row how well it matches `query`, from 0 to 1."""
        if not (terms := [*extract_story_terms(query)]) or not self._columns:
            return np.zeros(len(self._total_masses), np.float32)
        similarities = get_word_vectors(terms) @ self._vectors.T - _MIN_WORD_SIMILARITY
        similarities = np.maximum(similarities / (1 - _MIN_WORD_SIMILARITY), 0)
        for row, term in enumerate(terms):
            if term in self._columns:
                similarities[row, self._columns[term]] = 1
        coverages = [*map(self._compute_coverage, similarities)]
        recall = np.average(coverages, axis=0, weights=[*map(_get_squared_weight, terms)])
        precision = self._masses @ similarities.max(axis=0) / self._total_masses
        return np.asarray(recall ** (1 - _PRECISION_EXPONENT) * precision**_PRECISION_EXPONENT)


def score_texts(query: str, texts: Sequence[str]) -> list[float]:
    """Return how well each of the cleaned `texts` matches `query`. See MATCH_THRESHOLD."""
    rows = [dict.fromkeys(extract_story_terms(text), 1.0) for text in texts]
    return list(TermIndex(rows).score_query(query).tolist())
