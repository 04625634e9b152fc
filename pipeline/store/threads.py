"""Storage of reply links, and their resolution into parents and thread roots.

Both are derived from the stored posts alone, so they do not depend on the ingest order.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db import connection
from django.db.models import Q

from pipeline.models import Post, Reply, SourcePost, Tombstone
from pipeline.store import bulk, story_queue
from pipeline.store.incoming_posts import IncomingPost
from pipeline.store.redaction import compute_id_hash

STALE_PARENTS = Reply.objects.filter(is_parent_stale=True)
STALE_ROOTS = Reply.objects.filter(is_root_stale=True)

_LINK_COLUMNS = ("reply_to", "parent_key", "is_quote", "is_scoped", "is_parent_stale")
# UNION discards repeated rows, which ends the recursion in a cycle.
_TRAVERSAL_SQL = """WITH RECURSIVE visited(id, parent_id) AS (
    {start} UNION SELECT reply.id, reply.parent_id FROM pipeline_reply reply, visited WHERE {step}
) SELECT id, parent_id FROM visited"""
_ANCESTOR_STEP, _DESCENDANT_STEP = "reply.id = visited.parent_id", "reply.parent_id = visited.id"


class _LinkedPost(NamedTuple):
    external_id: str | None
    platform: str
    created_at: datetime | None
    source_ids: set[int]


def mark_replies_stale(post_ids: Collection[int]) -> None:
    """Mark the replies whose parent may change when `post_ids` are written, unlinked or deleted."""
    if not Reply.objects.exists():
        return
    external_ids = Post.objects.filter(pk__among=post_ids).values("external_id")
    for condition in (
        Q(parent_key__among=post_ids),
        Q(parent_id__among=post_ids),
        Q(reply_to__in=external_ids),
        Q(post__in=Post.objects.filter(external_id__in=external_ids).values("id")),
    ):
        Reply.objects.filter(condition).update(is_parent_stale=True)


def write_replies(incoming_posts: Sequence[IncomingPost]) -> None:
    """Store the reply links of `incoming_posts`, whose posts and source links are stored."""
    links = {item.key: item.post.reply_link for item in incoming_posts if item.post.reply_link}
    post_ids = {item.key for item in incoming_posts}
    stored_links = dict(Reply.objects.filter(pk__among=post_ids).values_list("id", "reply_to"))
    # A copy in another source may have the link that this one lacks.
    unlinked_posts = SourcePost.objects.filter(post__among=stored_links.keys() - links.keys())
    shared_ids = unlinked_posts.exclude(pk__among=[item.link_id for item in incoming_posts])
    removed_ids = stored_links.keys() - links.keys() - {*shared_ids.values_list("post", flat=True)}
    Reply.objects.filter(pk__among=removed_ids).delete()
    story_queue.mark_posts_stale(removed_ids)
    Reply.objects.filter(parent_id__among=removed_ids).update(is_root_stale=True)
    hashes = {
        key: {link.parent_key, compute_id_hash(link.parent_id)} for key, link in links.items()
    }
    tombstones = bulk.find_stored_ids(Tombstone, set[int]().union(*hashes.values()))
    rows = (
        (key, key, key, True, "", None, link.is_quote, True, True)
        if stored_links.get(key) == "" or hashes[key] & tombstones
        else (key, key, key, True, *link, True)
        for key, link in links.items()
    )
    columns = ("id", "post", "root_id", "is_root_stale", *_LINK_COLUMNS)
    bulk.insert_rows(Reply, columns, rows, replace_fields=_LINK_COLUMNS)
    mark_replies_stale(post_ids)


def erase_parent_ids(post_ids: Collection[int], tombstones: Collection[int]) -> None:
    """Remove the ids of forgotten posts from the replies to them, which remain."""
    rows = Reply.objects.values_list("id", "reply_to", "parent_key", "parent_id").iterator()
    erased_hashes = {*post_ids, *tombstones}
    reply_ids = [
        reply_id
        for reply_id, reply_to, *keys in rows
        if not erased_hashes.isdisjoint((compute_id_hash(reply_to), *keys))
    ]
    Reply.objects.filter(pk__among=reply_ids).update(
        reply_to="", parent_key=None, is_scoped=True, is_parent_stale=True
    )


def _load_linked_posts(condition: Q) -> dict[int, _LinkedPost]:
    posts: dict[int, _LinkedPost] = {}
    rows = Post.objects.filter(condition).values_list(
        "id", "external_id", "platform", "created_at", "source_links__source"
    )
    for key, external_id, platform, created_at, source_id in rows:
        post = posts.setdefault(key, _LinkedPost(external_id, platform, created_at, set()))
        post.source_ids.add(source_id)
    return posts


def _select_parent(
    reply: _LinkedPost, candidates: Mapping[int, _LinkedPost], colliding_source_ids: set[int]
) -> int | None:
    """Return the one post among `candidates` that can be the parent of `reply`, or None.

    `colliding_source_ids` are the sources in which the id of `reply` belongs to another post. They
    number their posts independently of the source of `reply`.
    """
    matches = [key for key, post in candidates.items() if post.source_ids & reply.source_ids] or [
        key
        for key, post in candidates.items()
        if len({post.platform, reply.platform} - {""}) < 2
        and post.source_ids.isdisjoint(colliding_source_ids)
        and not (post.created_at and reply.created_at and post.created_at > reply.created_at)
    ]
    return matches[0] if len(matches) == 1 else None


def resolve_parents(reply_ids: list[int]) -> None:
    """Set the parent of `reply_ids`: the post with its platform-wide key, or else with its id."""
    replies = list(Reply.objects.filter(pk__among=reply_ids))
    stored_keys = bulk.find_stored_ids(Post, {reply.parent_key or 0 for reply in replies})
    parent_ids: dict[int, int | None] = {
        reply.id: reply.parent_key for reply in replies if reply.parent_key in stored_keys
    }
    unresolved = [reply for reply in replies if not (reply.id in parent_ids or reply.is_scoped)]
    own_posts = _load_linked_posts(Q(pk__among=[reply.id for reply in unresolved]))
    external_ids = {post.external_id for post in own_posts.values() if post.external_id}
    external_ids.update(reply.reply_to for reply in unresolved)
    posts_by_id: dict[str | None, dict[int, _LinkedPost]] = defaultdict(dict)
    for key, post in _load_linked_posts(Q(external_id__in=external_ids)).items():
        posts_by_id[post.external_id][key] = post
    for reply in unresolved:
        own_post = own_posts[reply.id]
        colliding_source_ids = {
            source_id
            for key, post in posts_by_id[own_post.external_id].items()
            if key != reply.id
            for source_id in post.source_ids
        }
        parent_ids[reply.id] = _select_parent(
            own_post, posts_by_id[reply.reply_to], colliding_source_ids
        )
    rows = (
        (parent_ids.get(reply.id), True, reply.id)
        for reply in replies
        if parent_ids.get(reply.id) != reply.parent_id
    )
    bulk.update_rows(Reply, ("parent_id", "is_root_stale"), rows)
    Reply.objects.filter(pk__among=reply_ids).update(is_parent_stale=False)


def _traverse_replies(reply_ids: Collection[int], step: str) -> dict[int, int | None]:
    """Return the parent of each reply that `step` reaches from `reply_ids`, in one query."""
    start = Reply.objects.filter(pk__among=reply_ids).values("id", "parent_id")
    start_sql, parameters = start.query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(_TRAVERSAL_SQL.format(start=start_sql, step=step), parameters)
        return dict(cursor.fetchall())


def find_roots(parent_ids: Mapping[int, int | None]) -> dict[int, int]:
    """Return the root of each key of `parent_ids`. A cycle's root is its smallest id."""
    root_ids: dict[int, int] = {}
    for post_id in parent_ids:
        path: dict[int, int] = {}
        while post_id not in root_ids and post_id not in path:
            path[post_id] = len(path)
            parent_id = parent_ids.get(post_id)
            post_id = post_id if parent_id is None else parent_id
        root_id = root_ids[post_id] if post_id in root_ids else min([*path][path[post_id] :])
        root_ids.update(dict.fromkeys(path, root_id))
    return root_ids


def update_roots(reply_ids: list[int]) -> None:
    """Set the root of `reply_ids` and of their descendants. No parent may be stale."""
    descendants = _traverse_replies(reply_ids, _DESCENDANT_STEP)
    root_ids = find_roots(descendants | _traverse_replies(reply_ids, _ANCESTOR_STEP))
    replies = Reply.objects.filter(pk__among=descendants)
    changed_ids = [
        reply_id
        for reply_id, root_id, is_stale in replies.values_list("id", "root_id", "is_root_stale")
        if is_stale or root_id != root_ids[reply_id]
    ]
    rows = ((root_ids[reply_id], False, reply_id) for reply_id in changed_ids)
    bulk.update_rows(Reply, ("root_id", "is_root_stale"), rows)
    story_queue.mark_posts_stale(changed_ids)
