"""A story's posts for reading: with the words behind their stance, their copies and threads."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from django.db.models import Count, F, QuerySet
from django.db.models.functions import Coalesce

from pipeline.graph.cache import QueryCache
from pipeline.graph.date_outliers import MAX_TIMESTAMP
from pipeline.graph.filters import Selection
from pipeline.graph.stories import query_story_posts
from pipeline.graph.story_details import list_story_claim_ids
from pipeline.models import Evidence, Post, Reply, StoryPost
from pipeline.schema.stored_analysis import decode_analysis
from pipeline.store.readings import AFFIRMING_READINGS
from pipeline.text.cleaning import OffsetMap


class _Member(NamedTuple):
    """Fields of a StoryPost. Loading a model for each post of a large story is slow."""

    id: int
    post_id: int
    text_id: int
    stance: str
    is_repost: bool
    is_inherited: bool
    similarity: float
    timestamp: int  # _LATEST for an undated post


_LATEST = MAX_TIMESTAMP + 1
# Sort keys of the first post of a text, and of its number of copies.
CITATION_ORDERINGS: dict[str, Callable[[_Member, int], tuple[float, ...]]] = {
    "typical": lambda row, copy_count: (-copy_count, -row.similarity, row.timestamp, row.post_id),
    "time": lambda row, _: (row.timestamp, row.post_id),
}

_claim_id_cache: QueryCache[list[int]] = QueryCache(32)


@dataclass(frozen=True)
class StoryCitation:
    post: Post
    stance: str | None  # None for a post of a thread that is not in the story
    spans: dict[str, list[list[int]]]  # offsets into post.body, by stance
    copy_count: int = 1  # the story's posts with this text and stance, including this one
    reply_count: int = 0
    parent: Post | None = None
    depth: int = 0  # in its thread


def _add_statement_spans(members: Collection[StoryPost]) -> None:
    """Set the missing `span` of a story's supporters: their longest statement of its claims."""
    supporters = {row.post_id: row for row in members if row.stance == "support" and not row.span}
    if not supporters:
        return
    story_id = next(iter(members)).story_id
    claim_ids = _claim_id_cache.get_or_compute(
        story_id, lambda: list_story_claim_ids(story_id, Selection())
    )
    evidence = Evidence.objects.filter(
        post__among=supporters, claim__among=claim_ids, reading__in=AFFIRMING_READINGS
    )
    spans_by_post = defaultdict(list)
    columns = ("post", "statement_index", "post__text__serialized_analysis")
    for post_id, index, analysis in evidence.values_list(*columns):
        statement = decode_analysis(analysis).statements[index]
        starts, ends = zip(*chain.from_iterable(statement.spans.values()), strict=True)
        spans_by_post[post_id].append([min(starts), max(ends)])
    for post_id, spans in spans_by_post.items():
        supporters[post_id].span = max(sorted(spans), key=lambda span: span[1] - span[0])


def _get_stance_spans(post: Post, member: StoryPost | None) -> dict[str, list[list[int]]]:
    if not (member and member.span):
        return {}
    return OffsetMap(post.offsets).to_original_spans({member.stance: [member.span]})


def _load_members(members: QuerySet[StoryPost]) -> list[_Member]:
    fields = ("id", "post", "post__text", "stance", "is_repost", "is_inherited", "similarity")
    return [*map(_Member._make, members.values_list(*fields, Coalesce("timestamp", _LATEST)))]


def _rank_texts(members: Iterable[_Member], order: str) -> list[tuple[_Member, int]]:
    """Return the first original post of each text and stance, with its number of copies."""
    copies = defaultdict(list)
    for row in members:
        copies[row.text_id, row.stance].append(row)
    get_precedence = attrgetter("is_repost", "timestamp", "post_id")
    first_members = [(min(rows, key=get_precedence), len(rows)) for rows in copies.values()]
    return sorted(first_members, key=lambda pair: CITATION_ORDERINGS[order](*pair))


def list_story_citations(
    story_id: int, selection: Selection, stance: str, order: str, offset: int, limit: int
) -> list[StoryCitation]:
    """Return one page of the story's posts with `stance` (default: any), one for each text.

    The first original post stands for its copies. `order` is a key of CITATION_ORDERINGS.
    """
    members = query_story_posts(selection, [story_id])
    rows = _load_members(members.filter(stance=stance) if stance else members)
    return _build_citations(_rank_texts(rows, order)[offset : offset + limit])


def list_origin_citations(story_id: int, selection: Selection) -> list[StoryCitation]:
    """Return the first dated post that supports, denies or queries the story, for each stance.

    A loosely related post must not be named as the origin, so the first report is at least as
    typical as the lower quartile of the story's posts. A response needs half of that, or a thread.
    """
    rows = _load_members(query_story_posts(selection, [story_id]).filter(timestamp__isnull=False))
    similarities = sorted(row.similarity for row in rows if not row.is_inherited)
    quartile = similarities[len(similarities) // 4] if similarities else 0
    reports = [row for row in rows if not row.is_inherited and row.similarity >= quartile]
    responses = [row for row in rows if row.is_inherited or row.similarity >= quartile / 2]
    return _build_citations(
        [
            origin
            for stance, candidates in {
                "support": reports,
                "deny": responses,
                "query": responses,
            }.items()
            for origin in _rank_texts((row for row in candidates if row.stance == stance), "time")[
                :1
            ]
        ]
    )


def _build_citations(first_members: Sequence[tuple[_Member, int]]) -> list[StoryCitation]:
    copy_counts = {row.id: copy_count for row, copy_count in first_members}
    members = {row.id: row for row in StoryPost.objects.filter(pk__among=copy_counts)}
    page = [*filter(None, map(members.get, copy_counts))]
    _add_statement_spans(page)
    post_ids = [member.post_id for member in page]
    parent_ids = dict(Reply.objects.filter(pk__among=post_ids).values_list("id", "parent_id"))
    replies = Reply.objects.filter(parent_id__among=post_ids).values_list("parent_id")
    reply_counts = dict(replies.annotate(Count("id")))
    posts = Post.objects.filter(pk__among=[*post_ids, *filter(None, parent_ids.values())]).in_bulk()
    return [
        StoryCitation(
            post,
            member.stance,
            _get_stance_spans(post, member),
            copy_counts[member.id],
            reply_counts.get(post.id, 0),
            posts.get(parent_ids.get(post.id) or 0),
        )
        for member in page
        if (post := posts.get(member.post_id))
    ]


def _iter_depth_first(
    root_id: int, children_by_parent: Mapping[int | None, Sequence[int]]
) -> Iterator[tuple[int, int]]:
    """Yield (post id, depth). A thread can be deeper than the recursion limit."""
    stack = [(root_id, 0)]
    while stack:
        post_id, depth = stack.pop()
        yield post_id, depth
        stack += ((child, depth + 1) for child in reversed(children_by_parent.get(post_id, ())))


def list_thread_citations(
    story_id: int, post_id: int, offset: int, limit: int
) -> list[StoryCitation]:
    """Return one page of the thread of `post_id` in reading order, with stances in the story."""
    root_id = Reply.objects.filter(pk=post_id).values_list("root_id", flat=True).first() or post_id
    replies = Reply.objects.filter(root_id=root_id).exclude(pk=root_id)
    children_by_parent = defaultdict(list)
    for reply_id, parent_id in replies.order_by(
        F("post__created_at").asc(nulls_last=True), "id"
    ).values_list("id", "parent_id"):
        children_by_parent[parent_id].append(reply_id)
    depths = dict([*_iter_depth_first(root_id, children_by_parent)][offset : offset + limit])
    posts = Post.objects.in_bulk(depths)
    story_rows = StoryPost.objects.filter(story=story_id, post__among=depths)
    members = {member.post_id: member for member in story_rows}
    _add_statement_spans(members.values())
    stances = {key: member.stance for key, member in members.items()}
    return [
        StoryCitation(
            post, stances.get(key), _get_stance_spans(post, members.get(key)), depth=depth
        )
        for key, depth in depths.items()
        if (post := posts.get(key))
    ]
