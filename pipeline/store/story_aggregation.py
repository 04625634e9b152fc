"""Aggregation of StoryPost rows into story fields, over all posts or over a filtered subset."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Max, Min, QuerySet

from pipeline.models import StoryPost
from pipeline.schema.stance import STANCES
from pipeline.store.aggregation import SUPPORT, timestamp_to_datetime

# Each side of a contested story has this fraction of the square root of the story's support.
_MIN_SIDE_FACTOR = 0.4
_MIN_SIDE_RATIO = 0.07  # of the weaker side to the stronger
_MAX_SUPPORT_AGAINST_ONE = 3  # a single detected denial is too often wrong to contest more


class StoryAggregates(NamedTuple):
    """Fields of the Story model."""

    first_seen: datetime | None
    last_seen: datetime | None
    post_count: int
    author_count: int
    support: int
    counts: dict[str, int]
    is_contested: bool


def is_contested(support_by_stance: Mapping[str, int], total_support: int) -> bool:
    """Return whether both sides exceed stray posts: 2 in a story of 6, 8 in one of 400."""
    weaker, stronger = sorted(
        [support_by_stance.get("support", 0), support_by_stance.get("deny", 0)]
    )
    min_support = 1 if stronger <= _MAX_SUPPORT_AGAINST_ONE else 2
    return weaker >= max(
        min_support, _MIN_SIDE_FACTOR * math.sqrt(total_support), _MIN_SIDE_RATIO * stronger
    )


def compute_story_score(support: int, salience: float) -> float:
    return round(support * salience, 5)


def compute_story_aggregates(
    story_ids: Collection[int], members: QuerySet[StoryPost]
) -> dict[int, StoryAggregates]:
    """Return the aggregates over `members` of those `story_ids` that have at least one."""
    totals = {
        "author_count": Count("author_hash", distinct=True),
        "first_timestamp": Min("timestamp"),
        "last_timestamp": Max("timestamp"),
        "support": SUPPORT,
    }
    counts: dict[int, dict[str, int]] = defaultdict(lambda: dict.fromkeys(STANCES, 0))
    supports: dict[int, dict[str, int]] = defaultdict(dict)
    totals_by_story = {}
    rows = members.filter(story__among=story_ids).order_by().values_list("story", "stance")
    for story_id, stance, post_count, *values in rows.annotate(post_count=Count("id"), **totals):
        counts[story_id][stance], supports[story_id][stance] = post_count, values[-1]
        totals_by_story[story_id] = values
    # Distinct counts cannot be summed over stances.
    mixed_ids = [story_id for story_id, stances in supports.items() if len(stances) > 1]
    mixed_rows = members.filter(story__among=mixed_ids).order_by().values_list("story")
    totals_by_story |= {story_id: values for story_id, *values in mixed_rows.annotate(**totals)}
    return {
        story_id: StoryAggregates(
            timestamp_to_datetime(first_timestamp),
            timestamp_to_datetime(last_timestamp),
            sum(counts[story_id].values()),
            author_count,
            support,
            counts[story_id],
            is_contested(supports[story_id], support),
        )
        for story_id, (
            author_count,
            first_timestamp,
            last_timestamp,
            support,
        ) in totals_by_story.items()
    }
