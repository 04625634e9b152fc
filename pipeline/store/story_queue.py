"""Marks for the story stages, set in the transaction that adds, changes or deletes posts."""

from collections.abc import Collection, Mapping
from datetime import datetime
from itertools import batched

from pipeline.models import (
    Post,
    Story,
    StoryAssignment,
    StoryGroup,
    StoryGroupKey,
    StoryPost,
)
from pipeline.store import bulk
from pipeline.store.story_rules import load_story_rules

# It sorts after every date, so that undated posts are grouped last and are always recent.
UNDATED = 2**53


def _mark_groups_stale(post_ids: Collection[int]) -> None:
    # As an SQL condition, `is_queued` can make PostgreSQL read the whole queue's index.
    assignments = StoryAssignment.objects.filter(pk__among=post_ids)
    rows = assignments.values_list("is_queued", "group_id", "core_group_id")
    group_ids = {key for is_queued, *keys in rows if not is_queued for key in keys if key}
    bulk.mark_rows_stale(StoryGroup, group_ids)


def queue_posts(dates: Mapping[int, datetime | None]) -> None:
    """Queue for grouping the posts that are new or have a new text or date, given by id."""
    _mark_groups_stale(dates)
    bulk.insert_rows(
        StoryAssignment,
        ("id", "timestamp"),
        ((post_id, int(date.timestamp()) if date else UNDATED) for post_id, date in dates.items()),
        replace_fields=("timestamp", "is_queued", "is_stale"),
    )


def mark_posts_stale(post_ids: Collection[int]) -> None:
    """Mark `post_ids`, whose thread or analysis has changed. They keep their groups."""
    StoryAssignment.objects.filter(pk__among=post_ids).update(is_stale=True)


def mark_corrected_stories_stale() -> None:
    """Mark the posts of every story that a correction names or creates."""
    members = StoryPost.objects.filter(story__among=load_story_rules().pinned_ids)
    StoryAssignment.objects.filter(pk__in=members.values("post")).update(is_stale=True)


def remove_posts(post_ids: Collection[int]) -> None:
    """Take `post_ids`, which are about to be deleted, out of their groups and stories."""
    _mark_groups_stale(post_ids)
    members = StoryPost.objects.filter(post__among=post_ids)
    Story.objects.filter(pk__in=members.values("story")).update(is_stale=True)
    StoryAssignment.objects.filter(pk__among=post_ids).delete()


def delete_groups(group_ids: Collection[int]) -> None:
    StoryGroupKey.objects.filter(group_id__among=group_ids).delete()
    StoryGroup.objects.filter(pk__among=group_ids).delete()


def dissolve_groups() -> None:
    """Delete every group that no correction names, and queue its posts."""
    # A group with a core is found again from its posts, and inherits its id.
    groups = StoryGroup.objects.filter(pk__among=load_story_rules().pinned_ids, core__isnull=True)
    pinned_ids = list(groups.values_list("id", flat=True))
    StoryGroupKey.objects.exclude(group_id__among=pinned_ids).delete()
    StoryGroup.objects.exclude(pk__among=pinned_ids).delete()
    StoryAssignment.objects.update(is_stale=True)
    pinned_posts = StoryAssignment.objects.filter(group_id__among=pinned_ids)
    StoryAssignment.objects.exclude(pk__in=pinned_posts.values("id")).update(is_queued=True)


def queue_all_posts() -> bool:
    """Queue the posts for grouping, including those from before stories. Return whether any is."""
    dissolve_groups()
    new_posts = Post.objects.exclude(pk__in=StoryAssignment.objects.values("id"))
    for batch in batched(list(new_posts.values_list("id", "created_at")), 10_000, strict=False):
        queue_posts(dict(batch))
    return StoryAssignment.objects.exists()


def mark_all_stories_stale() -> bool:
    """Mark every story's description and stances. Return whether there is a story."""
    StoryPost.objects.update(is_stale=True)
    return bool(Story.objects.update(is_stale=True))
