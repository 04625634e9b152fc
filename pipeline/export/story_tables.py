"""The `stories` and `story_posts` tables."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from pipeline.export.post_tables import SelectedPosts
from pipeline.export.provenance import build_provenance
from pipeline.export.records import ExportOptions, Row, Table, format_timestamp
from pipeline.graph.filters import Selection
from pipeline.graph.stories import query_story_posts, select_stories
from pipeline.graph.story_events import list_events
from pipeline.models import Story
from pipeline.schema.stance import STANCES
from pipeline.utils.hashing import to_public_id

STORY_COLUMNS: dict[str, type] = {
    **dict.fromkeys(("story_id", "label", "first_seen", "last_seen"), str),
    **dict.fromkeys((*STANCES, "posts", "authors", "distinct_sources"), int),
    **{"contested": bool, "score": float},
}
_MEMBER_COLUMNS = {
    **dict.fromkeys(("story_id", "post_id", "stance"), str),
    **{"similarity": float, "via_thread": bool},
}


def get_exported_label(story: Story, options: ExportOptions) -> str:
    """Return the label of `story`, or its summary if `options` withhold the posts' text."""
    return story.label if options.include_text else story.summary


def build_story_row(story: Story, options: ExportOptions) -> Row:
    return {
        "story_id": to_public_id(story.id),
        "label": get_exported_label(story, options),
        "first_seen": format_timestamp(story.first_seen),
        "last_seen": format_timestamp(story.last_seen),
        **(story.counts or {}),
        "posts": story.post_count,
        "authors": story.author_count,
        # The column `support` is a stance's count.
        "distinct_sources": story.support,
        "contested": story.is_contested,
        "score": story.score,
    }


def build_stories_table(
    selection: Selection, options: ExportOptions, contested: bool = False
) -> Table:
    event_ids = {
        story.id: to_public_id(event.id)
        for event in list_events(selection)
        for story in event.stories
    }
    rows = (
        build_story_row(story, options) | {"event_id": event_ids.get(story.id)}
        for story in select_stories(selection, contested=contested)
    )
    return Table(STORY_COLUMNS | {"event_id": str}, rows, build_provenance(selection, options))


def _iter_member_rows(
    post_rows: dict[int, Row], story_ids: Collection[int] | None
) -> Iterator[Row]:
    rows_by_post = defaultdict(list)
    members = query_story_posts(Selection()).filter(post__among=post_rows).order_by("story_id")
    for post_id, story_id, stance, similarity, is_inherited in members.values_list(
        "post", "story", "stance", "similarity", "is_inherited"
    ):
        if story_ids is None or story_id in story_ids:
            row = {"story_id": to_public_id(story_id), "stance": stance}
            rows_by_post[post_id].append(
                row | {"similarity": similarity, "via_thread": is_inherited}
            )
    for post_id, post_row in post_rows.items():
        yield from (post_row | row for row in rows_by_post[post_id])


def build_story_posts_table(selection: Selection, options: ExportOptions) -> Table:
    posts = SelectedPosts(selection.extract_post_filters(), options)
    story_ids = set(selection.story_ids) or None
    if selection.has_claim_filters:
        story_ids = {story.id for story in select_stories(selection)}
    rows = (row for batch in posts.iter_batches() for row in _iter_member_rows(batch, story_ids))
    return Table(_MEMBER_COLUMNS | posts.columns, rows, build_provenance(selection, options))
