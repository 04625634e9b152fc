"""Detection of date outliers, such as posts with placeholder or mistyped timestamps."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

from django.db.models import QuerySet

from pipeline.graph.cache import QueryCache
from pipeline.graph.column_tables import get_preloaded_store
from pipeline.graph.filters import Selection
from pipeline.models import Evidence, Post
from pipeline.utils.durations import DAY

MIN_TIMESTAMP, MAX_TIMESTAMP = -62_135_596_800, 253_402_300_799  # years 1 and 9999
_POSTS_PER_OUTLIER, _MAX_OUTLIERS = 100, 1000  # at each end
_MONTH_SECONDS, _DECADE_SECONDS = 30 * DAY, 3652 * DAY
# With fewer posts than this, long gaps are normal, so the minimum gap is a decade.
_SMALL_STORE_POST_COUNT = 20

_range_cache: QueryCache[tuple[int, int]] = QueryCache(8)


def get_end_of_second(timestamp: int) -> datetime:
    """Return the last microsecond of the second `timestamp`.

    Posts store fractional seconds, but mentions and evidence do not.
    """
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=timestamp, microseconds=999_999)


def get_inlier_range(max_timestamp: int = MAX_TIMESTAMP) -> tuple[int, int]:
    """Return the inclusive timestamp range without outliers, for the posts up to `max_timestamp`.

    Outliers are the few earliest or latest posts beyond a gap longer than the span of all the
    others.
    """
    return _range_cache.get_or_compute(max_timestamp, lambda: _compute_inlier_range(max_timestamp))


def _load_tails(max_timestamp: int) -> tuple[int, list[int], list[int]]:
    """Return the capped post count, and the timestamps from each end up to a certain inlier."""
    max_count = _POSTS_PER_OUTLIER * _MAX_OUTLIERS
    posts = Post.objects.filter(created_at__lte=get_end_of_second(max_timestamp))
    store = get_preloaded_store()
    row_count = (
        int(store.post_timestamps.searchsorted(max_timestamp + 1))
        if store
        else posts.values("created_at")[:max_count].count()
    )
    tail_size = max(min(row_count, max_count) // _POSTS_PER_OUTLIER, 1) + 1
    if store:
        timestamps = store.post_timestamps[:row_count]
        tails = [rows[:tail_size].astype(int).tolist() for rows in (timestamps, timestamps[::-1])]
    else:
        datetimes = posts.order_by("created_at").values_list("created_at", flat=True)
        tails = [
            [int(created_at.timestamp()) for created_at in rows[:tail_size] if created_at]
            for rows in (datetimes, datetimes.reverse())
        ]
    return row_count, tails[0], tails[1]


def _compute_inlier_range(max_timestamp: int) -> tuple[int, int]:
    post_count, earliest, latest = _load_tails(max_timestamp)
    # A concurrent run can delete posts between the queries.
    if post_count < 3 or not (earliest and latest):
        return MIN_TIMESTAMP, MAX_TIMESTAMP
    max_gap = max(
        latest[-1] - earliest[-1],
        _MONTH_SECONDS if post_count >= _SMALL_STORE_POST_COUNT else _DECADE_SECONDS,
    )

    def find_bound(timestamps: list[int], default: int) -> int:
        return next(
            (
                inner_timestamp
                for inner_timestamp, outer_timestamp in pairwise(timestamps)
                if abs(outer_timestamp - inner_timestamp) > max_gap
            ),
            default,
        )

    return find_bound(earliest[::-1], MIN_TIMESTAMP), find_bound(latest[::-1], MAX_TIMESTAMP)


def get_timeline_bounds(selection: Selection) -> tuple[int, int]:
    """Return the inclusive range without date outliers, except at a bound that `selection` sets."""
    inlier_start, inlier_end = get_inlier_range()
    return (
        MIN_TIMESTAMP if selection.since else inlier_start,
        MAX_TIMESTAMP if selection.until else inlier_end,
    )


def get_timeline_range(evidence: QuerySet[Evidence], selection: Selection) -> tuple[int, int]:
    """Return `get_timeline_bounds`, or the full range if `evidence` has no rows within them."""
    bounds, full_range = get_timeline_bounds(selection), (MIN_TIMESTAMP, MAX_TIMESTAMP)
    return (
        bounds
        if bounds == full_range or evidence.filter(timestamp__range=bounds).exists()
        else full_range
    )
