"""One story under a Selection: its curve, posts, authors, claims and quantities."""

from collections import Counter
from collections.abc import Collection
from dataclasses import asdict
from datetime import datetime
from typing import Any, Literal, NamedTuple

from django.db.models import Count, F, Max, Min, Q, QuerySet

from pipeline.graph.date_outliers import get_timeline_bounds
from pipeline.graph.filters import Selection
from pipeline.graph.querysets import load_claims
from pipeline.graph.stories import (
    find_story,
    query_story_posts,
    select_story_posts,
    serialize_story,
)
from pipeline.graph.timeline import HistogramBuilder, Timeline
from pipeline.models import Claim, Evidence, Reply, StoryPost
from pipeline.schema.stance import STANCES
from pipeline.store.aggregation import SUPPORT, aggregate_claims, timestamp_to_datetime
from pipeline.store.lookup import format_wording
from pipeline.utils.hashing import compute_author_hash, to_public_id
from pipeline.utils.timestamps import format_timestamp

_ORDERINGS: dict[str, tuple[Any, ...]] = {
    "time": (F("timestamp").asc(nulls_last=True), "is_repost", "post_id"),
    "typical": ("is_repost", "-similarity", "post_id"),
}
_MAX_QUANTITY_CLAIMS = 5
_DESCRIBED_POST_COUNT = 5


class StoryAuthor(NamedTuple):
    name: str
    post_count: int  # without reposts
    repost_count: int
    response_count: int  # the story's replies to, quotes of and reposts of these posts
    first_seen: datetime | None


class StoryQuantity(NamedTuple):
    claim_id: int
    claim: str
    quantity: str
    post_count: int
    first_seen: datetime | None
    last_seen: datetime | None


def build_story_curves(
    story_ids: Collection[int], selection: Selection, max_bins: int
) -> dict[int, Timeline]:
    """Return the histogram by stance of each story with dated posts."""
    members, slices = select_story_posts(selection, story_ids).sort_by_item()
    trims_tails = not (selection.since or selection.until)
    builder = HistogramBuilder(get_timeline_bounds(selection), max_bins, STANCES, trims_tails)
    return {
        story_id: curve
        for story_id, rows in slices.items()
        if (curve := builder.build_timeline(members.timestamps[rows], members.values[rows]))
    }


def build_story_curve(story_id: int, selection: Selection, max_bins: int = 60) -> Timeline | None:
    return build_story_curves([story_id], selection, max_bins).get(story_id)


def list_story_posts(
    story_id: int,
    selection: Selection,
    *,
    stance: str | None = None,
    order: Literal["time", "typical"] = "time",
    limit: int = 20,
    offset: int = 0,
) -> list[StoryPost]:
    """Return the story's rows with their posts, oldest or most typical first."""
    members = query_story_posts(selection, [story_id]).select_related("post")
    members = members.filter(stance=stance) if stance else members
    return list(members.order_by(*_ORDERINGS[order])[offset : offset + limit])


def _count_responses(members: QuerySet[StoryPost], posts: QuerySet[StoryPost]) -> Counter[int]:
    """Return by author hash how many of `members` reply to, quote or repost one of `posts`."""
    authors: Any = dict(posts.filter(is_repost=False).values_list("post", "author_hash"))
    replies = Reply.objects.filter(parent_id__among=authors, pk__in=members.values("post"))
    counts = Counter(authors[key] for key in replies.values_list("parent_id", flat=True))
    reposts = posts.filter(is_repost=True, post__original_author__isnull=False)
    names = reposts.values_list("post__original_author", flat=True)
    counts.update(map(compute_author_hash, filter(None, names)))
    return counts


def list_story_authors(
    story_id: int, selection: Selection, stance: str, limit: int = 10
) -> list[StoryAuthor]:
    """Return the authors with `stance`, by their posts and the responses to them, then by time."""
    members = query_story_posts(selection, [story_id])
    posts = members.filter(stance=stance, author_hash__isnull=False)
    response_counts = _count_responses(members, posts)
    rows = posts.values_list("author_hash").annotate(
        name=Min("post__author"),
        post_count=Count("id", filter=Q(is_repost=False)),
        repost_count=Count("id", filter=Q(is_repost=True)),
        first_timestamp=Min("timestamp"),
    )
    authors = [
        StoryAuthor(name, posts, reposts, response_counts[key], timestamp_to_datetime(first))
        for key, name, posts, reposts, first in rows.order_by(
            F("first_timestamp").asc(nulls_last=True), "name"
        )
    ]
    authors.sort(
        key=lambda author: -author.post_count - author.repost_count - author.response_count
    )
    return authors[:limit]


def _query_story_evidence(story_id: int, selection: Selection) -> QuerySet[Evidence]:
    return Evidence.objects.filter(post__in=query_story_posts(selection, [story_id]).values("post"))


def list_story_claim_ids(story_id: int, selection: Selection, limit: int = 20) -> list[int]:
    """Return the ids of the claims of the story's posts, news first."""
    rows = (
        _query_story_evidence(story_id, selection)
        .values("claim")
        .annotate(min_category=Min("category"), support=SUPPORT, row_count=Count("id"))
    )
    ranked_rows = rows.order_by("min_category", "-support", "-row_count", "claim_id")
    return list(ranked_rows.values_list("claim", flat=True)[:limit])


def list_story_claims(story_id: int, selection: Selection, limit: int) -> list[Claim]:
    """Return the claims of `list_story_claim_ids`, aggregated over the story's posts."""
    claims = load_claims(list_story_claim_ids(story_id, selection, limit), Selection())
    return aggregate_claims(list(claims), _query_story_evidence(story_id, selection))


def _format_claim(claim: Claim) -> str:
    return format_wording(claim.subject, claim.predicate, claim.object)


def list_story_quantities(story_id: int, selection: Selection) -> list[StoryQuantity]:
    """Return the quantities of the claims for which the story gives most, by claim and time."""
    evidence = _query_story_evidence(story_id, selection).filter(quantity__isnull=False)
    rows = list(
        evidence.exclude(reading="denied")
        .values_list("claim", "quantity")
        .annotate(Count("post", distinct=True), first=Min("timestamp"), last=Max("timestamp"))
        .order_by(F("first").asc(nulls_last=True), "claim_id", "quantity")
    )
    totals: Counter[int] = Counter()
    for claim_id, _, post_count, *_ in rows:
        totals[claim_id] += post_count
    claim_ids = [claim_id for claim_id, _ in totals.most_common(_MAX_QUANTITY_CLAIMS)]
    claims = {claim.id: claim for claim in load_claims(claim_ids, Selection())}
    return [
        StoryQuantity(
            key, _format_claim(claims[key]), *row[1:3], *map(timestamp_to_datetime, row[3:])
        )
        for key in filter(claims.__contains__, claim_ids)
        for row in rows
        if row[0] == key
    ]


def _serialize_posts(members: list[StoryPost]) -> list[dict[str, Any]]:
    return [
        {
            "post_id": member.post.external_id,
            "created_at": format_timestamp(member.post.created_at),
            "author": member.post.author,
            "url": member.post.url,
            "stance": member.stance,
            "text": member.post.body,
        }
        for member in members
    ]


def _serialize_record(record: StoryAuthor | StoryQuantity) -> dict[str, Any]:
    return {
        name: format_timestamp(value) if isinstance(value, datetime) else value
        for name, value in record._asdict().items()
    }


def describe_story(story_id: int, selection: Selection) -> dict[str, Any]:
    """Return the story and its details as JSON-serializable values."""
    curve = build_story_curve(story_id, selection)

    def list_posts(**options: Any) -> list[dict[str, Any]]:
        return _serialize_posts(
            list_story_posts(story_id, selection, limit=_DESCRIBED_POST_COUNT, **options)
        )

    def list_authors(stance: str) -> list[dict[str, Any]]:
        return [*map(_serialize_record, list_story_authors(story_id, selection, stance))]

    return serialize_story(find_story(to_public_id(story_id), selection)) | {
        "curve": curve and asdict(curve),
        "first_posts": list_posts(),
        "typical_posts": {stance: list_posts(stance=stance, order="typical") for stance in STANCES},
        "amplified_by": list_authors("support"),
        "rebutted_by": list_authors("deny"),
        "claims": [
            {
                "id": to_public_id(claim.id),
                "label": _format_claim(claim),
                "reading": claim.reading,
                "posts": claim.weight,
            }
            for claim in list_story_claims(story_id, selection, 10)
        ],
        "quantities": [
            _serialize_record(quantity) | {"claim_id": to_public_id(quantity.claim_id)}
            for quantity in list_story_quantities(story_id, selection)
        ],
    }
