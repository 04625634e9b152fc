"""Time bounds of the burst detection window and of its baseline."""

from dataclasses import dataclass
from datetime import timedelta

from pipeline.graph.column_tables import MENTIONS
from pipeline.graph.date_outliers import MIN_TIMESTAMP, get_inlier_range
from pipeline.graph.filters import Selection
from pipeline.utils.durations import DAY, HOUR

BASELINE_WINDOWS = 8
# After a gap in the data, the baseline is extended until it contains this many mentions.
MIN_BASELINE_MENTIONS = 500

_DEFAULT_WINDOWS = (7 * DAY, DAY, HOUR)


@dataclass(frozen=True)
class WindowBounds:
    """Unix timestamps of the baseline, (baseline_start, start], and the window, (start, end]."""

    baseline_start: int
    start: int
    end: int

    @property
    def window(self) -> range:
        return range(self.start + 1, self.end + 1)

    @property
    def baseline(self) -> range:
        return range(self.baseline_start + 1, self.start + 1)

    @property
    def cap_interval(self) -> int:
        """The interval of the per-author cap in seconds: the shorter of a day and the window."""
        return min(DAY, self.end - self.start)

    @property
    def window_fraction(self) -> float:
        return (self.end - self.start) / (self.end - self.baseline_start)


def compute_window_bounds(
    selection: Selection, end_timestamp: int, window: timedelta | None
) -> WindowBounds:
    """Return the bounds of the window that ends at `end_timestamp`, and of its baseline.

    `window` defaults to one week, or to one day or one hour if the posts span too short a time.
    """
    min_timestamp = get_inlier_range(end_timestamp)[0]
    oldest_timestamp = MENTIONS.find_timestamp(
        selection, range(min_timestamp, end_timestamp + 1), 0
    )
    oldest_timestamp = end_timestamp if oldest_timestamp is None else oldest_timestamp
    candidate_lengths = (
        window_seconds
        for window_seconds in _DEFAULT_WINDOWS
        if end_timestamp - oldest_timestamp >= 1.5 * window_seconds
    )
    window_seconds = (
        max(int(window.total_seconds()), 1)
        if window
        else next(candidate_lengths, _DEFAULT_WINDOWS[-1])
    )
    start_timestamp = max(end_timestamp - window_seconds, MIN_TIMESTAMP)
    sufficient_timestamp = (
        MENTIONS.find_timestamp(
            selection, range(min_timestamp, start_timestamp + 1), -MIN_BASELINE_MENTIONS
        )
        or oldest_timestamp
    )
    baseline_start = max(
        min(start_timestamp - BASELINE_WINDOWS * window_seconds, sufficient_timestamp - 1),
        oldest_timestamp - 1,
        MIN_TIMESTAMP,
    )
    return WindowBounds(min(baseline_start, start_timestamp), start_timestamp, end_timestamp)
