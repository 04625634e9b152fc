"""Histograms of evidence timestamps, by reading."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from pipeline.graph.column_tables import EVIDENCE, get_preloaded_store
from pipeline.graph.date_outliers import get_timeline_bounds
from pipeline.graph.filters import Selection
from pipeline.graph.occurrences import UNDATED
from pipeline.graph.post_filters import apply_post_filters, query_evidence
from pipeline.graph.querysets import find_filtered_claim_ids, query_filtered_claims
from pipeline.graph.sql_expressions import IntArray, fetch_int_columns
from pipeline.models import Claim, Evidence
from pipeline.store.readings import READINGS
from pipeline.utils.durations import DAY, HOUR, MINUTE

_BIN_WIDTHS = (
    *(count * MINUTE for count in (1, 5, 15, 30)),
    *(count * HOUR for count in (1, 3, 6, 12)),
    *(count * DAY for count in (1, 2, 7, 14, 28, 91, 364)),
)


@dataclass(frozen=True)
class Timeline:
    """A histogram of evidence timestamps. The API returns these fields unchanged."""

    start: int  # Unix timestamp
    width: int  # bin width in seconds
    counts: dict[str, list[int]]  # bin counts by reading
    strays: int  # number of excluded date outliers


def _find_main_period(sorted_timestamps: IntArray) -> tuple[int, int]:
    """Return the period of the middle 90% of the rows, extended each way by its own length."""
    tail_size = len(sorted_timestamps) // 20
    start, end = sorted_timestamps[[tail_size, -1 - tail_size]].tolist()
    margin = max(end - start, HOUR)
    return start - margin, end + margin


@dataclass(frozen=True)
class HistogramBuilder:
    """A builder of histograms with up to about `max_bins` bins, and counts for each of `labels`.

    The bin width is the smallest sufficient entry of _BIN_WIDTHS, if there is one. With
    `trims_tails`, the few rows that are far from the main period count as outliers.
    """

    bounds: tuple[int, int]  # from `get_timeline_bounds`
    max_bins: int
    labels: Sequence[str] = READINGS
    trims_tails: bool = False

    def build_timeline(self, timestamps: IntArray, label_codes: NDArray[Any]) -> Timeline | None:
        """Return the histogram of the sorted `timestamps`, or None if none is dated."""

        def find_row(timestamp: int) -> int:
            return int(timestamps.searchsorted(timestamp))

        dated_start = find_row(UNDATED + 1)
        start_row, end_row = find_row(self.bounds[0]), find_row(self.bounds[1] + 1)
        if start_row >= end_row:
            start_row, end_row = dated_start, len(timestamps)
        if self.trims_tails and start_row < end_row:
            main_start, main_end = _find_main_period(timestamps[dated_start:])
            start_row = max(start_row, find_row(main_start))
            end_row = min(end_row, find_row(main_end + 1))
        if start_row >= end_row:
            return None
        inliers = timestamps[start_row:end_row]
        first_timestamp, last_timestamp = int(inliers[0]), int(inliers[-1])
        min_width = (last_timestamp - first_timestamp) // self.max_bins + 1
        width = next((width for width in _BIN_WIDTHS if width >= min_width), min_width)
        start = first_timestamp - first_timestamp % min(width, DAY)
        bin_count, label_count = (last_timestamp - start) // width + 1, len(self.labels)
        cells = (inliers - start) // width * label_count + label_codes[start_row:end_row]
        counts = np.bincount(cells, minlength=bin_count * label_count).reshape(-1, label_count)
        counts_by_label = dict(zip(self.labels, counts.T.tolist(), strict=True))
        return Timeline(start, width, counts_by_label, len(timestamps) - dated_start - len(inliers))


def compute_histogram(
    evidence: QuerySet[Evidence], selection: Selection, max_bins: int
) -> Timeline | None:
    """Return the histogram of `evidence` by reading, or None if none is dated."""
    timestamps, readings = fetch_int_columns(
        evidence.filter(timestamp__isnull=False), "timestamp", EVIDENCE.value
    )
    order = np.argsort(timestamps)
    builder = HistogramBuilder(get_timeline_bounds(selection), max_bins)
    return builder.build_timeline(timestamps[order], readings[order])


def build_timeline(selection: Selection, max_bins: int) -> Timeline | None:
    """Return the histogram of the evidence that matches `selection`.

    Claim filters are evaluated on the stored aggregates, which cover all posts.
    """
    if get_preloaded_store():
        rows = EVIDENCE.select(selection, find_filtered_claim_ids(selection))
        builder = HistogramBuilder(get_timeline_bounds(selection), max_bins)
        return builder.build_timeline(rows.timestamps, rows.values)
    # These queries read only two columns, and the first needs no table but a covering index.
    if (claims := query_filtered_claims(selection)) is None:
        hidden_claim_ids = Claim.objects.filter(weight=0).values("id")
        evidence = apply_post_filters(
            Evidence.objects.exclude(claim__in=hidden_claim_ids), selection
        )
    else:
        evidence = query_evidence(selection).filter(claim__in=claims.values("id"))
    return compute_histogram(evidence, selection, max_bins)
