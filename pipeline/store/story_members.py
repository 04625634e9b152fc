"""The refresh stage that derives StoryPost rows from groups, threads and corrections."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import partial

from pipeline.models import (
    Post,
    Reply,
    Story,
    StoryAssignment,
    StoryGroup,
    StoryPost,
    StoryRedirect,
)
from pipeline.store import bulk
from pipeline.store.story_grouping import MIN_REPLY_GROUP_SIZE, decode_profile
from pipeline.store.story_queue import UNDATED
from pipeline.store.story_rules import load_story_rules
from pipeline.store.variants import OCCURRENCE_COLUMNS, build_occurrence
from pipeline.stories.terms import extract_story_terms

STALE_ASSIGNMENTS = StoryAssignment.objects.filter(is_stale=True)


class _GroupedPosts:
    """Posts with the stories that their own words put them in."""

    def __init__(self, post_ids: Collection[int]) -> None:
        self._rules = load_story_rules()
        posts = Post.objects.filter(pk__among=post_ids)
        rows = posts.values_list("id", "author", "is_repost", "text__cleaned", "body")
        self._posts = {row[0]: row[1:] for row in rows}
        assignments = StoryAssignment.objects.filter(pk__among=post_ids)
        self._group_ids, self._timestamps = {}, {}
        for post_id, timestamp, group_id, core_id in assignments.values_list(
            "id", "timestamp", "group_id", "core_group_id"
        ):
            self._group_ids[post_id] = group_id, core_id
            self._timestamps[post_id] = None if timestamp == UNDATED else timestamp
        groups = StoryGroup.objects.filter(
            pk__among={group_id for group_id, _ in self._group_ids.values() if group_id}
        )
        self._groups = {row[0]: row[1:] for row in groups.values_list("id", "parent_id", "profile")}

    def find_story_ids(self, post_id: int, *, omit_small_group: bool = False) -> set[int]:
        group_id, core_id = self._group_ids.get(post_id, (None, None))
        if group_id is None:
            return set()
        parent_id, profile = self._groups[group_id]
        if omit_small_group and decode_profile(profile).text_count < MIN_REPLY_GROUP_SIZE:
            group_id = None
        get_terms = partial(extract_story_terms, *self._posts[post_id][2:])
        return {
            self._rules.resolve_story(story_id, get_terms)
            for story_id in (parent_id or group_id, core_id)
            if story_id
        }

    def get_occurrence(self, post_id: int) -> bulk.Row:
        """Return the values of OCCURRENCE_COLUMNS."""
        author, is_repost, text, _ = self._posts[post_id]
        return build_occurrence(post_id, self._timestamps[post_id], author, text, is_repost)


def _write_redirects(
    previous_rows: Iterable[tuple[int, int]], story_ids: dict[int, set[int]]
) -> None:
    """Redirect each story that loses posts to the story that gets most of them."""
    targets: dict[int, Counter[int]] = defaultdict(Counter)
    for post_id, story_id in previous_rows:
        if story_ids[post_id] and story_id not in story_ids[post_id]:
            targets[story_id].update(sorted(story_ids[post_id]))
    rows = ((story_id, counts.most_common(1)[0][0]) for story_id, counts in targets.items())
    bulk.insert_rows(StoryRedirect, ("id", "target_id"), rows, replace_fields=["target_id"])


def refresh_members(post_ids: list[int]) -> None:
    """Derive the StoryPost rows of `post_ids`. A reply is in the stories of its thread's root."""
    root_ids = dict(Reply.objects.filter(pk__among=post_ids).values_list("id", "root_id"))
    posts = _GroupedPosts({*post_ids, *root_ids.values()})
    story_ids, rows = {}, []
    for post_id in post_ids:
        root_id = root_ids.get(post_id, post_id)
        inherited_ids = posts.find_story_ids(root_id) if root_id != post_id else set()
        own_ids = posts.find_story_ids(post_id)
        story_ids[post_id] = (
            inherited_ids | posts.find_story_ids(post_id, omit_small_group=True)
            if inherited_ids
            else own_ids
        )
        occurrence = posts.get_occurrence(post_id)
        rows += [(*occurrence, key, key not in own_ids) for key in sorted(story_ids[post_id])]
    members = StoryPost.objects.filter(post__among=post_ids)
    previous_rows = sorted(members.values_list("post", "story"))
    _write_redirects(previous_rows, story_ids)
    members.delete()
    stale_ids = {story_id for _, story_id in previous_rows}.union(*story_ids.values())
    bulk.insert_rows(Story, ["id"], ([key] for key in stale_ids), replace_fields=["is_stale"])
    bulk.insert_rows(StoryPost, (*OCCURRENCE_COLUMNS, "story", "is_inherited"), rows)
    current_rows = {(post_id, key) for post_id, keys in story_ids.items() for key in keys}
    moved_ids = {post_id for post_id, _ in current_rows.symmetric_difference(previous_rows)}
    replies = Reply.objects.filter(root_id__among=moved_ids)
    StoryAssignment.objects.filter(pk__in=replies.values("id")).update(is_stale=True)
    StoryAssignment.objects.filter(pk__among=post_ids).update(is_stale=False)
