"""Average-link agglomerative clustering over matrices of inner products."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pipeline.stories.scores import MAX_TIME_FACTOR, Periods, combine_products, compute_time_factors
from pipeline.stories.vectors import Matrix

# Scores this close count as equal, which absorbs rounding.
_TOLERANCE = 1e-4


class Agglomeration:
    """Greedy merging of rows. The products of a merged row are the sums of its parts' products.

    It modifies its arguments. A pinned row is stored, and does not merge with another stored row.
    """

    def __init__(
        self,
        products: Sequence[Matrix],
        periods: Periods,
        sizes: Matrix,
        is_stored: NDArray[np.bool_],
        is_pinned: NDArray[np.bool_],
        min_score: float,
    ) -> None:
        self._products, self._periods, self._sizes = products, periods, sizes
        self._is_stored, self._is_pinned, self._min_score = is_stored, is_pinned, min_score
        self._scales, self._labels = 1 / sizes, np.arange(len(sizes))

    def _find_partner(self, row: int) -> tuple[int, float]:
        name_products, word_products = self._products
        scores = combine_products(name_products[row], word_products[row])
        scores *= self._scales
        scores[row] = 0
        if self._is_stored[row]:
            scores[self._is_stored if self._is_pinned[row] else self._is_pinned] = 0
        size = float(self._sizes[row])
        if not len(columns := (scores >= self._min_score / MAX_TIME_FACTOR * size).nonzero()[0]):
            return row, 0.0
        factors = compute_time_factors(self._periods[:, row], self._periods[:, columns])
        timed_scores = scores[columns] * factors
        best = timed_scores.argmax()
        return int(columns[best]), float(timed_scores[best]) / size

    def _merge_rows(self, row: int, other: int) -> None:
        for products in self._products:
            products[row] += products[other]
            products[:, row] = products[row]
        size, other_size = float(self._sizes[row]), float(self._sizes[other])
        (first, last, mean), other_period = self._periods[:, row], self._periods[:, other]
        if np.isnan(mean):
            self._periods[:, row] = other_period
        elif not np.isnan(other_period[2]):
            self._periods[:, row] = (
                min(first, other_period[0]),
                max(last, other_period[1]),
                (mean * size + other_period[2] * other_size) / (size + other_size),
            )
        self._sizes[row] = size + other_size
        self._scales[row], self._scales[other] = 1 / self._sizes[row], 0
        self._is_stored[row] |= self._is_stored[other]
        self._is_pinned[row] |= self._is_pinned[other]
        self._labels[self._labels == other] = row

    def compute_labels(self, max_scores: NDArray[np.float64]) -> NDArray[np.intp]:
        """Merge the best pair until none reaches the minimum score. Return each row's cluster.

        `max_scores` has an upper bound of each row's score with any other row.
        """
        while max_scores[row := int(max_scores.argmax())] >= self._min_score:
            partner, score = self._find_partner(row)
            max_scores[row] = score
            if score >= self._min_score and score >= max_scores.max() - _TOLERANCE:
                self._merge_rows(row, partner)
                max_scores[partner], max_scores[row] = 0, self._find_partner(row)[1]
        return self._labels
