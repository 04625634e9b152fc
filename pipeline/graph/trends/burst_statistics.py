"""Burst statistics: deduplicated text counts with a per-author cap, and a significance test."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pipeline.graph.occurrences import OccurrenceColumns, find_group_starts, pack_pairs
from pipeline.graph.sql_expressions import IntArray


class WindowCounts(NamedTuple):
    """Distinct text and author counts of one node or claim in a time window."""

    text_count: int = 0
    author_count: int = 0
    # The most active author's text count minus that of the second most active.
    top_author_margin: int = 0


@dataclass(frozen=True)
class CountColumns:
    """The WindowCounts of the items that occur, by ascending id."""

    item_ids: IntArray
    text_counts: IntArray
    author_counts: IntArray
    top_author_margins: IntArray

    def get_counts(self, item_id: int) -> WindowCounts:
        row = int(self.item_ids.searchsorted(item_id))
        if row == len(self.item_ids) or self.item_ids.item(row) != item_id:
            return WindowCounts()
        columns = self.text_counts, self.author_counts, self.top_author_margins
        return WindowCounts(*[column.item(row) for column in columns])


def count_occurrences(
    occurrences: OccurrenceColumns, *, end_timestamp: int, cap_interval: int, author_cap: int
) -> CountColumns:
    """Count each item's distinct texts, with at most `author_cap` per author and interval.

    Intervals are `cap_interval` seconds long and are counted back from `end_timestamp`. A
    duplicated text is attributed to the author who posted it first.
    """
    if not len(occurrences):
        return CountColumns(*np.zeros((4, 0), np.int64))
    text_keys = pack_pairs(occurrences.item_codes, occurrences.text_codes)
    order = np.argsort(text_keys)
    first_rows = np.minimum.reduceat(order, find_group_starts(text_keys[order]))
    author_keys = pack_pairs(
        occurrences.item_codes[first_rows], occurrences.author_codes[first_rows]
    )
    order = np.argsort(author_keys)
    author_starts = find_group_starts(author_keys[order])
    item_codes = author_keys[order[author_starts]] >> 32
    # A group is an author's texts of one item. Sorting it by row puts it in order of time.
    groups = np.repeat(np.arange(len(author_starts)), np.diff(author_starts, append=len(order)))
    rows = np.sort(pack_pairs(groups, first_rows[order])) & 0xFFFFFFFF
    intervals = (end_timestamp - occurrences.timestamps[rows]) // cap_interval
    interval_starts = find_group_starts(groups, intervals)
    capped_counts = np.minimum(np.diff(interval_starts, append=len(rows)), author_cap)
    text_counts = np.add.reduceat(capped_counts, find_group_starts(groups[interval_starts]))
    # Within each item, its authors' counts in ascending order.
    text_counts = np.sort(pack_pairs(item_codes, text_counts)) & 0xFFFFFFFF
    item_starts = find_group_starts(item_codes)
    author_counts = np.diff(item_starts, append=len(item_codes))
    top_rows = item_starts + author_counts - 1
    return CountColumns(
        occurrences.distinct_item_ids[item_codes[item_starts]],
        np.add.reduceat(text_counts, item_starts),
        author_counts,
        text_counts[top_rows] - np.where(author_counts > 1, text_counts[top_rows - 1], 0),
    )


@lru_cache(maxsize=10_000)
def compute_negative_log_p_value(
    window_count: int, baseline_count: int, expected_fraction: float
) -> float:
    """Return -log10 p of the exact conditional test of two Poisson rates.

    p is the probability that at least `window_count` of all texts fall in a window that is expected
    to contain `expected_fraction` of them. Return 0 if `window_count` does not exceed its
    expectation.
    """
    total_count = window_count + baseline_count
    if window_count <= total_count * expected_fraction:
        return 0.0
    log_binomial = (
        math.lgamma(total_count + 1)
        - math.lgamma(window_count + 1)
        - math.lgamma(baseline_count + 1)
    )
    log_first_term = (
        log_binomial
        + window_count * math.log(expected_fraction)
        + baseline_count * math.log1p(-expected_fraction)
    )
    # Sum the tail terms relative to the first term, whose absolute value may underflow.
    offsets = np.arange(baseline_count)
    term_ratios = (
        (baseline_count - offsets)
        / (window_count + 1 + offsets)
        * expected_fraction
        / (1 - expected_fraction)
    )
    return -(log_first_term + math.log1p(np.cumprod(term_ratios).sum())) / math.log(10)
