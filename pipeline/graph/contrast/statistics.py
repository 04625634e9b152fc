"""A test of the difference between two groups' mean author rates, for many items at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats

FloatArray = NDArray[np.float64]
CONFIDENCE_LEVEL = 0.95


@dataclass(frozen=True)
class GroupCounts:
    """One group's text counts. Both groups of a test index the same authors and items."""

    item_counts: sparse.csr_array  # authors by items: the author's texts that have the item
    text_counts: FloatArray  # for each author, 0 if the author has no text in the group


@dataclass(frozen=True)
class RateDifferences:
    """Arrays with one value for each item."""

    rates: FloatArray
    other_rates: FloatArray
    margins: FloatArray  # half the width of the confidence interval of the difference
    p_values: FloatArray  # one-sided, for the alternative that `rates` is the higher


class _WeightedMean:
    """Each item's weighted mean of author rates, with its robust variance."""

    def __init__(self, counts: GroupCounts, median_text_count: float) -> None:
        # A rate from a few texts is noisy. No author has twice the weight of the median author.
        weights = counts.text_counts / (counts.text_counts + median_text_count)
        self.weights = weights / weights.sum()
        text_weights = self.weights / np.maximum(counts.text_counts, 1)
        self.weighted_rates = sparse.diags_array(text_weights) @ counts.item_counts
        self.means = self.weighted_rates.sum(axis=0)
        self.effective_size = 1 / (self.weights @ self.weights)  # Kish's
        self.binomial_factor = self.weights @ text_weights

    def compute_covariances(self, other: _WeightedMean) -> FloatArray:
        """Return the covariances of the two means, which come from the authors in both groups."""
        products = (
            self.weighted_rates.multiply(other.weighted_rates).sum(axis=0)
            - self.means * (self.weights @ other.weighted_rates)
            - other.means * (other.weights @ self.weighted_rates)
            + self.means * other.means * (self.weights @ other.weights)
        )
        correction = (1 - 1 / self.effective_size) * (1 - 1 / other.effective_size)
        return np.asarray(products / np.sqrt(correction))


def compare_rates(group_counts: GroupCounts, other_counts: GroupCounts) -> RateDifferences:
    """Run a weighted t-test on each item's author rates. Each group needs at least two authors.

    Most rates are 0, so a sample variance can be far too low. The variance of the difference is
    therefore the largest of Welch's, Student's and the binomial variance, and the degrees of
    freedom are those of the smaller group. Authors in both groups are paired.
    """
    text_counts = np.concatenate([group_counts.text_counts, other_counts.text_counts])
    median_text_count = float(np.median(text_counts[text_counts > 0]))
    group = _WeightedMean(group_counts, median_text_count)
    other = _WeightedMean(other_counts, median_text_count)
    size, other_size = group.effective_size, other.effective_size
    variances, other_variances = group.compute_covariances(group), other.compute_covariances(other)
    squares = variances * size * (size - 1) + other_variances * other_size * (other_size - 1)
    student_variances = squares / (size + other_size - 2) * (1 / size + 1 / other_size)
    unpaired_variances = np.maximum(variances + other_variances, student_variances)
    pooled_means = (size * group.means + other_size * other.means) / (size + other_size)
    difference_variances = np.maximum(
        unpaired_variances - 2 * group.compute_covariances(other),
        pooled_means * (1 - pooled_means) * (group.binomial_factor + other.binomial_factor),
    )
    # The variance is 0, up to rounding, for an item that is in every text or in none.
    standard_errors = np.sqrt(np.maximum(difference_variances, np.finfo(float).eps))
    degrees_of_freedom = min(size, other_size) - 1
    return RateDifferences(
        group.means,
        other.means,
        stats.t.isf((1 - CONFIDENCE_LEVEL) / 2, degrees_of_freedom) * standard_errors,
        stats.t.sf((group.means - other.means) / standard_errors, degrees_of_freedom),
    )
