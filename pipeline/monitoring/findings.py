"""The items of a brief, as sets of posts."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.db.models import Q

SECTION_TITLES = {
    "watch": "Watched",
    "main": "Main stories",
    "disputed": "Disputed",
    "new": "New",
    "denied": "Newly denied",
    "returning": "Returning",
    "rising": "Rising",
}
OVERVIEW_SECTIONS = ("main", "disputed")


@dataclass(frozen=True)
class Finding:
    section: str  # a key of SECTION_TITLES
    stances: Mapping[int, str]  # by post id; "" where a post has no stance
    watch_id: int | None = None
    node_id: int | None = None  # if it is about an entity instead of a story
    expected_count: float | None = None  # of texts, had it not risen
    previous_timestamp: int | None = None  # of the last post before it returned


def build_reply_filter() -> Q:
    """Return a filter for the posts that answer another, with or without a link to it."""
    return Q(reply__isnull=False) | Q(body__startswith="@")
