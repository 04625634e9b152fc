"""The refresh stage that computes stale stories: terms, stances, label and aggregates."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import batched, groupby
from operator import attrgetter
from typing import NamedTuple

from django.db.models import Count

from pipeline.models import Evidence, Story, StoryPost
from pipeline.stance.summaries import Description, StoryBatch, StoryMembers, describe_stories
from pipeline.store import bulk
from pipeline.store.categories import Category
from pipeline.store.story_aggregation import (
    StoryAggregates,
    compute_story_aggregates,
    compute_story_score,
)
from pipeline.store.story_grouping import BATCH_SIZE
from pipeline.store.story_rules import load_story_rules
from pipeline.store.story_stances import load_post_set, load_story_roots
from pipeline.store.tasks import map_tasks

STALE_STORIES = Story.objects.filter(is_stale=True)

_MAX_SAMPLE_SIZE = 200
# The posts of small stories that are described together, and the stale posts of a large one.
_MAX_BATCH_POSTS, _MAX_STALE_POSTS = 500, 10_000


class _Member(NamedTuple):
    story_id: int
    post_id: int
    id: int
    normalized_text_hash: int
    is_inherited: bool
    is_repost: bool


def _select_sample(members: Sequence[_Member]) -> list[int]:
    if len(members) == 1:
        return [members[0].post_id]
    candidates = [member for member in members if not member.is_inherited] or members
    post_ids: dict[int, int] = {}
    for member in sorted(candidates, key=attrgetter("is_repost", "post_id")):
        post_ids.setdefault(member.normalized_text_hash, member.post_id)
    return [post_ids[text_hash] for text_hash in sorted(post_ids)[:_MAX_SAMPLE_SIZE]]


def _iter_member_batches(story_ids: Collection[int]) -> Iterator[list[StoryMembers]]:
    """Yield the members to compute. A large story has only its sample and some stale posts."""
    sizes = StoryPost.objects.filter(story__among=story_ids).values_list("story")
    small_ids: list[list[int]] = [[]]
    post_count = 0
    for story_id, size in list(sizes.annotate(Count("id")).order_by("story")):
        if size <= BATCH_SIZE:
            if (post_count := post_count + size) > _MAX_BATCH_POSTS:
                small_ids.append([])
                post_count = size
            small_ids[-1].append(story_id)
            continue
        members = StoryPost.objects.filter(story=story_id)
        ordered_members = members.order_by("is_inherited", "normalized_text_hash", "post")
        candidates = [
            *map(_Member._make, ordered_members.values_list(*_Member._fields)[:BATCH_SIZE])
        ]
        sample = _select_sample(candidates)
        row_ids = {member.post_id: member.id for member in candidates}
        sample_rows = [(post_id, row_ids[post_id]) for post_id in sample]
        stale_rows = sorted(members.filter(is_stale=True).values_list("post", "id"))
        for batch in batched(stale_rows or sample_rows, _MAX_STALE_POSTS, strict=False):
            yield [StoryMembers(story_id, sample, dict([*sample_rows, *batch]))]
    for batch_ids in filter(None, small_ids):
        rows = StoryPost.objects.filter(story__among=batch_ids).values_list(*_Member._fields)
        stories = []
        for story_id, group in groupby(map(_Member._make, sorted(rows)), attrgetter("story_id")):
            story_members = list(group)
            row_ids = {member.post_id: member.id for member in story_members}
            stories.append(StoryMembers(story_id, _select_sample(story_members), row_ids))
        yield stories


def _load_batch(stories: Sequence[StoryMembers]) -> StoryBatch:
    posts = load_post_set({post_id for story in stories for post_id in story.row_ids})
    evidence = Evidence.all_rows.filter(
        post__among={post_id for story in stories for post_id in story.sample_ids}
    )
    claim_ids: dict[int, dict[int, int]] = defaultdict(dict)
    rows = evidence.values_list("statement_index", "post", "claim", "category")
    for index, post_id, claim_id, category in sorted(rows):
        if category == Category.NEWS and claim_id is not None:
            claim_ids[post_id][index] = claim_id
    return StoryBatch(stories, posts, load_story_roots(posts), claim_ids)


def refresh_stories(story_ids: list[int]) -> None:
    """Compute the fields of `story_ids`, and delete those that have no posts."""
    descriptions: dict[int, Description] = {}
    batches = map(_load_batch, _iter_member_batches(story_ids))
    for batch_descriptions, member_rows in map_tasks(describe_stories, batches):
        descriptions |= batch_descriptions
        bulk.update_rows(
            StoryPost,
            ("stance", "span", "similarity", "is_stale"),
            ((*values, False, row_id) for *values, row_id in member_rows),
        )
    rules, rows = load_story_rules(), []
    for story_id, aggregates in compute_story_aggregates(
        story_ids, StoryPost.objects.all()
    ).items():
        description = descriptions[story_id]
        if (label := rules.labels.get(story_id)) is not None:
            description = description._replace(label=label, summary=label)
        score = compute_story_score(aggregates.support, description.salience)
        rows.append(
            (*description, *aggregates, score, story_id in rules.hidden_ids, False, story_id)
        )
    fields = (*Description._fields, *StoryAggregates._fields, "score", "hidden", "is_stale")
    bulk.update_rows(Story, fields, rows)
    Story.objects.filter(pk__among=set(story_ids) - descriptions.keys()).delete()
