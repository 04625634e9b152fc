"""The score with which two groups of texts tell the same story."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pipeline.stories.profiles import Profile
from pipeline.stories.vectors import Matrix
from pipeline.utils.durations import DAY, MINUTE

# The first, last and mean timestamps of groups, along the first axis. They are NaN without dates.
type Periods = NDArray[np.float64]

MAX_GAP_SECONDS = 30 * DAY
# A score is multiplied by a factor that falls from the first value to the second as the time
# between two groups grows. It is halfway at _HALFWAY_SECONDS.
MAX_TIME_FACTOR = 1.3
MIN_TIME_FACTOR = 0.8
_HALFWAY_SECONDS = 25 * MINUTE
# It also halves at this distance of their mean times, or one word would chain months of news.
_MEAN_HALVING_SECONDS = 21 * DAY
# Two texts tell one story if they agree both on who and on what. Equal names alone count little.
_NAME_WEIGHT, _AGREEMENT_WEIGHT = 0.4, 1.65


def build_periods(profiles: Sequence[Profile]) -> Periods:
    rows = [(item.first_timestamp, item.last_timestamp, item.mean_timestamp) for item in profiles]
    return np.array(rows, np.float64).reshape(-1, 3).T.copy()


def combine_products(name_products: Matrix, word_products: Matrix) -> Matrix:
    """Return the scores, before time, from the inner products of names and of other terms."""
    scores: Matrix = np.sqrt(np.maximum(name_products * word_products, 0))
    scores *= _AGREEMENT_WEIGHT
    scores += _NAME_WEIGHT * name_products
    scores += word_products
    return scores


def compute_time_factors(first: Periods, second: Periods) -> NDArray[np.float64]:
    """Return a factor for each pair of periods: 1 without dates, and 0 beyond MAX_GAP_SECONDS."""
    gaps = np.maximum(np.maximum(first[0] - second[1], second[0] - first[1]), 0)
    distances = np.abs(first[2] - second[2])
    closeness = 1 / (1 + (gaps + distances) / (2 * _HALFWAY_SECONDS))
    factors: NDArray[np.float64] = MIN_TIME_FACTOR + (MAX_TIME_FACTOR - MIN_TIME_FACTOR) * closeness
    factors *= (gaps <= MAX_GAP_SECONDS) / (1 + distances / _MEAN_HALVING_SECONDS)
    factors[np.isnan(factors)] = 1
    return factors
