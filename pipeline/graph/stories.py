"""The stories that match a Selection."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from django.db.models import QuerySet

from pipeline.graph.column_tables import STORIES, STORY_POSTS
from pipeline.graph.filters import Selection
from pipeline.graph.hidden_names import get_hidden_names
from pipeline.graph.occurrences import UNDATED, OccurrenceColumns, count_distinct
from pipeline.graph.post_filters import apply_post_filters
from pipeline.graph.querysets import find_neighborhood_nodes, list_claim_summaries
from pipeline.graph.story_search import match_stories
from pipeline.models import Evidence, Story, StoryPost
from pipeline.schema.stance import STANCES
from pipeline.store.aggregation import timestamp_to_datetime
from pipeline.store.story_aggregation import compute_story_score, is_contested
from pipeline.store.story_lookup import resolve_story
from pipeline.utils.batching import QUERY_BATCH_SIZE
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import to_public_id
from pipeline.utils.timestamps import format_timestamp

_MAX_MATCHES = 200
_MIN_BATCH_SIZE = 25
_VISIBLE_MEMBERS = StoryPost.objects.filter(story__hidden=False, story__post_count__gt=0)
# These are recomputed under post filters, and slow to decode.
_DEFERRED_FIELDS = ("first_seen", "last_seen", "counts")


def query_story_posts(
    selection: Selection, story_ids: Collection[int] | None = None
) -> QuerySet[StoryPost]:
    """Return the rows of visible stories, or of `story_ids`, whose posts match `selection`."""
    members = _VISIBLE_MEMBERS.all()
    if selection.story_ids:  # not the other stories of the same posts
        members = members.filter(story__among=selection.story_ids)
    if story_ids is not None:
        members = members.filter(story__among=story_ids)
    return apply_post_filters(members, selection, correlated=story_ids is not None)


def select_story_posts(
    selection: Selection, story_ids: Collection[int] | None = None, period: range | None = None
) -> OccurrenceColumns:
    """Return the rows of `query_story_posts` as columns, including those of hidden stories."""
    if selected_ids := selection.story_ids:
        story_ids = selected_ids if story_ids is None else {*story_ids}.intersection(selected_ids)
    return STORY_POSTS.select(replace(selection, story_ids=()), story_ids, period)


def _compute_stance_support(members: OccurrenceColumns, stance: str) -> dict[int, int]:
    totals = members.select_rows(members.values == STANCES.index(stance)).compute_support()
    return dict(zip(totals.item_ids.tolist(), totals.support.tolist(), strict=True))


def _aggregate_stories(stories: dict[int, Story], members: OccurrenceColumns) -> dict[int, Story]:
    """Return the `stories` with `members`, with the aggregates that the store would give them."""
    members, slices = members.sort_by_item()
    row_counts = [rows.stop - rows.start for rows in slices.values()]
    indices = np.repeat(np.arange(len(slices)), row_counts)
    stance_counts = np.bincount(
        indices * len(STANCES) + members.values, minlength=len(slices) * len(STANCES)
    ).reshape(-1, len(STANCES))
    authored = members.select_rows(members.has_author)
    author_counts = count_distinct(authored.item_codes, authored.author_codes).tolist()
    author_counts_by_id = dict(zip(authored.list_item_ids().tolist(), author_counts, strict=True))
    undated_counts = np.bincount(indices[members.timestamps == UNDATED], minlength=len(slices))
    supporting, denying = (_compute_stance_support(members, name) for name in ("support", "deny"))
    columns = stance_counts, undated_counts, members.compute_support().support
    for (story_id, rows), counts, undated_count, support in zip(
        slices.items(), *(column.tolist() for column in columns), strict=True
    ):
        story, first_dated_row = stories[story_id], rows.start + undated_count
        story.first_seen = story.last_seen = None
        if first_dated_row < rows.stop:
            story.first_seen = timestamp_to_datetime(members.timestamps.item(first_dated_row))
            story.last_seen = timestamp_to_datetime(members.timestamps.item(rows.stop - 1))
        story.counts, story.post_count = dict(zip(STANCES, counts, strict=True)), sum(counts)
        story.support, story.author_count = support, author_counts_by_id.get(story_id, 0)
        story.is_contested = story_id in denying and is_contested(
            {"support": supporting.get(story_id, 0), "deny": denying[story_id]}, support
        )
        story.score = compute_story_score(support, story.salience)
    return {story_id: stories[story_id] for story_id in slices}


def load_stories(
    story_ids: Collection[int], selection: Selection | None = None
) -> dict[int, Story]:
    """Return the visible stories among `story_ids`, aggregated over the posts of `selection`."""
    rows, hidden_names = STORIES.rows.filter(pk__among=story_ids), get_hidden_names()
    is_filtered = selection is not None and selection.has_post_filters
    stories = {
        story.id: story for story in (rows.defer(*_DEFERRED_FIELDS) if is_filtered else rows)
    }
    for story in stories.values():
        story.summary = hidden_names.redact_summary(story.summary)
    if selection and is_filtered:
        return _aggregate_stories(stories, STORY_POSTS.select(selection, stories))
    return stories


def find_story(public_id: str, selection: Selection | None = None) -> Story:
    """Return the story that has or has absorbed `public_id`, or raise ClaimgraphError."""
    story = resolve_story(public_id)
    if story.hidden:
        raise ClaimgraphError(f"story {public_id} is hidden; see `correct list`")
    if story.id not in (stories := load_stories([story.id], selection)):
        raise ClaimgraphError(f"no post of story {public_id} passes the filters")
    return stories[story.id]


def _find_stories_with_claims(selection: Selection) -> set[int] | None:
    """Return the stories whose posts state a claim that passes the claim filters, if any is set."""
    claim_selection = replace(selection, match="", top=None, support=0)
    if not claim_selection.has_claim_filters:
        return None
    claims = list_claim_summaries(claim_selection, find_neighborhood_nodes(claim_selection))
    evidence = Evidence.objects.filter(claim__among=[claim.id for claim in claims])
    members = query_story_posts(selection).filter(post__in=evidence.values("post"))
    return set(members.filter(is_inherited=False).values_list("story", flat=True))


def _iter_ranked_ids(selection: Selection, contested: bool) -> Iterator[int]:
    """Iterate over a superset of the ids of the stories that match `selection`, in rank order."""
    if selection.match:
        return (match.story_id for match in match_stories(selection.match, _MAX_MATCHES))
    if not selection.has_post_filters:
        stories = STORIES.rows.filter(support__gte=selection.support).order_by("-score", "id")
        stories = stories.filter(is_contested=True) if contested else stories
        return stories.values_list("id", flat=True).iterator()
    members = select_story_posts(selection)
    if contested:
        members = members.select_items(_compute_stance_support(members, "deny"))
    totals = members.compute_support()
    columns = STORIES.select(totals.item_ids[totals.support >= selection.support])
    scores = totals.support[np.searchsorted(totals.item_ids, columns["id"])] * columns["salience"]
    return map(int, columns["id"][np.argsort(-scores, kind="stable")])


def select_stories(
    selection: Selection, *, contested: bool = False, offset: int = 0
) -> Iterator[Story]:
    """Iterate over the stories that match `selection`, from `offset` up to `selection.top`.

    They are ranked by score, or by their match with `selection.match`. Under post filters their
    aggregates are recomputed, so they must not be saved.
    """
    allowed_ids = _find_stories_with_claims(selection)
    ranked_ids: Iterator[int] = (
        story_id
        for story_id in _iter_ranked_ids(selection, contested)
        if allowed_ids is None or story_id in allowed_ids
    )

    # Unless an aggregate decides, the stories before `offset` need not be loaded.
    skip_count = 0 if contested or selection.match else offset
    ranked_ids = islice(ranked_ids, skip_count, None)
    limit = None if selection.top is None else max(selection.top - skip_count, 0)

    def iter_stories() -> Iterator[Story]:
        batch_size = max(limit or 0, _MIN_BATCH_SIZE)
        while batch := list(islice(ranked_ids, min(batch_size, 4 * QUERY_BATCH_SIZE))):
            stories = load_stories(batch, selection)
            yield from (
                story
                for story in filter(None, map(stories.get, batch))
                if story.support >= selection.support and (story.is_contested or not contested)
            )
            batch_size *= 2

    return islice(iter_stories(), offset - skip_count, limit)


def serialize_story(story: Story) -> dict[str, Any]:
    return {
        "id": to_public_id(story.id),
        "label": story.label,
        "first_seen": format_timestamp(story.first_seen),
        "last_seen": format_timestamp(story.last_seen),
        "counts": story.counts,
        "posts": story.post_count,
        "authors": story.author_count,
        "support": story.support,
        "contested": story.is_contested,
    }
