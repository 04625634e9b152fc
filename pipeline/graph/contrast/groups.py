"""Assignment of posts to groups, by a kept field, by source or by period."""

from argparse import ArgumentTypeError
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
from django.db.models import QuerySet

from pipeline.graph.filter_parsing import parse_timestamp
from pipeline.graph.sql_expressions import IntArray
from pipeline.models import Post, PostMetadata, Source, SourcePost
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.urls import get_base_name

# This prefix selects a built-in grouping even if a kept field has its name.
_BUILT_IN_PREFIX = "post."
_PERIOD_FORMATTERS: dict[str, Callable[[datetime], str]] = {
    "year": lambda time: f"{time:%Y}",
    "quarter": lambda time: f"{time:%Y}-Q{(time.month + 2) // 3}",
    "month": lambda time: f"{time:%Y-%m}",
    "week": lambda time: f"week of {time - timedelta(days=time.weekday()):%Y-%m-%d}",
    "day": lambda time: f"{time:%Y-%m-%d}",
}
BUILT_IN_GROUPINGS = ("source", *_PERIOD_FORMATTERS)


def list_groupings() -> list[str]:
    """Return the names of the kept fields, then those of the built-in groupings."""
    field_names = sorted(PostMetadata.objects.values_list("name", flat=True).distinct())
    built_in_names = (
        _BUILT_IN_PREFIX * (name in field_names) + name for name in BUILT_IN_GROUPINGS
    )
    return [*field_names, *built_in_names]


def _format_split_time(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().removesuffix("+00:00").removesuffix("T00:00:00")


def _build_split_formatter(by: str) -> Callable[[datetime], str]:
    """Return a function that names the period of a time, where `by` lists the boundaries."""
    try:
        boundaries = sorted({parse_timestamp(text.strip()) for text in by.split(",")})
    except ArgumentTypeError:
        raise ClaimgraphError(
            f"cannot group by {by!r}: give a time, one of {', '.join(list_groupings())},"
            " or keep that field with `ingest --keep-field`"
        ) from None
    times = [*map(_format_split_time, boundaries)]
    inner_names = (f"{start} to {end}" for start, end in pairwise(times))
    names = [f"before {times[0]}", *inner_names, f"from {times[-1]}"]
    return lambda time: names[bisect_right(boundaries, time)]


def _name_sources(source_names: set[str]) -> dict[str, str]:
    """Return each source's group name. It has a host only if another source has the same index."""
    counts = Counter(map(get_base_name, source_names))
    return {
        name: name if counts[get_base_name(name)] > 1 else get_base_name(name)
        for name in source_names
    }


def _iter_memberships(by: str, posts: QuerySet[Post]) -> Iterable[tuple[int, str]]:
    if (metadata := PostMetadata.objects.filter(name=by)).exists():
        return metadata.filter(post__in=posts).values_list("post", "value").iterator()
    if (name := by.removeprefix(_BUILT_IN_PREFIX)) == "source":
        links = SourcePost.objects.filter(post__in=posts).values_list("post", "source__name")
        group_names = _name_sources(set(Source.objects.values_list("name", flat=True)))
        return ((post_id, group_names.get(source, source)) for post_id, source in links.iterator())
    format_period = _PERIOD_FORMATTERS.get(name) or _build_split_formatter(by)
    rows = posts.values_list("id", "created_at").iterator()
    return ((post_id, format_period(time)) for post_id, time in rows if time)


def group_posts(by: str, posts: QuerySet[Post]) -> dict[str, IntArray]:
    """Return the ids of `posts` by group name. A post can be in several groups, or in none."""
    post_ids: dict[str, list[int]] = defaultdict(list)
    for post_id, name in _iter_memberships(by, posts):
        post_ids[name].append(post_id)
    return {name: np.array(post_ids[name], np.int64) for name in sorted(post_ids)}
