"""Insertion of one batch of posts and their analyses, in the caller's transaction."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

from pipeline.models import Attribute, Post, PostMetadata, RejectedRecord, SourcePost, Tombstone
from pipeline.schema.analysis import Analysis
from pipeline.sources.records import Rejection
from pipeline.store import bulk
from pipeline.store.conflicts import separate_conflicts
from pipeline.store.deletion import delete_orphaned_posts, delete_source_links
from pipeline.store.derivation import AnalyzedPost, create_derived_rows, delete_derived_rows
from pipeline.store.incoming_posts import IncomingPost, compute_source_link_id
from pipeline.store.texts import NON_ENGLISH_TEXT_ID, add_texts, delete_orphaned_texts
from pipeline.store.threads import write_replies
from pipeline.utils.hashing import compute_id

_COPIED_COLUMNS = (
    "platform",
    "url",
    "author",
    "created_at",
    "is_repost",
    "original_id",
    "original_author",
    "images",
)
_COLUMNS = (
    "id",
    "content_hash",
    "external_id",
    "edited_at",
    "text",
    "body",
    "offsets",
    *_COPIED_COLUMNS,
)
_get_copied_values = attrgetter(*_COPIED_COLUMNS)
_get_derivation_values = attrgetter("created_at", "author", "is_repost", "original_author")
_EARLIEST_TIME = datetime.min.replace(tzinfo=UTC)


def _compute_version_rank(
    edited_at: datetime | None, text: str, author: str | None, content_hash: int
) -> Any:
    """Return a sort key that prefers the later edit, then the longer text, in any ingest order."""
    return (
        edited_at or _EARLIEST_TIME,
        len(text),
        author is not None,
        content_hash,
    )


def compute_metadata_id(post_id: int, name: str, value: str) -> int:
    return compute_id(post_id, name, value)


def _build_post_row(incoming_post: IncomingPost, edited_at: datetime | None) -> bulk.Row:
    post = incoming_post.post
    computed_values = (
        incoming_post.key,
        incoming_post.content_hash,
        post.id,
        edited_at,
        incoming_post.text_id,
        post.text,
    )
    return (
        *computed_values,
        incoming_post.cleaned.offsets.edits,
        *_get_copied_values(post),
    )


def _is_outdated_reading(stored_post: Post, incoming_post: IncomingPost) -> bool:
    """Return whether `stored_post` is the same record with an ambiguous author or legacy values."""
    post = incoming_post.post
    if stored_post.body == post.text and stored_post.author == post.ambiguous_author is not None:
        return True
    return any(
        legacy.content_hash == stored_post.content_hash != incoming_post.content_hash
        for legacy in incoming_post.legacy_posts
    )


def _find_superseded_links(incoming_posts: Sequence[IncomingPost]) -> list[int]:
    """Return the source links that store `incoming_posts` under alternate or legacy keys."""
    # A link under a key belongs to the post with that key, and few of these are stored.
    stored_keys = bulk.find_stored_ids(
        Post, filter(None, (item.alternate_key for item in incoming_posts))
    )
    contents = {
        (compute_source_link_id(item.source_id, item.alternate_key), item.post.text, author)
        for item in incoming_posts
        if item.alternate_key and item.alternate_key in stored_keys
        for author in (item.post.author, item.post.ambiguous_author or item.post.author)
    }
    current_keys = {incoming_post.key for incoming_post in incoming_posts}
    contents.update(
        (legacy.link_id, legacy.post.text, legacy.post.author)
        for incoming_post in incoming_posts
        if incoming_post.post.legacy_posts
        for legacy in incoming_post.legacy_posts
        if legacy.key not in current_keys
    )
    links = SourcePost.objects.filter(pk__among=[link_id for link_id, _, _ in contents])
    rows = links.values_list("id", "post__body", "post__author") if contents else ()
    return [row[0] for row in rows if row in contents]


def _exclude_erased_aliases(incoming_posts: Sequence[IncomingPost]) -> Sequence[IncomingPost]:
    """Return the `incoming_posts` that have no tombstone under another key or author name."""
    if not Tombstone.objects.exists():
        return incoming_posts
    aliases = (alias for incoming_post in incoming_posts for alias in incoming_post.alias_hashes)
    tombstones = bulk.find_stored_ids(Tombstone, aliases)
    return [
        incoming_post
        for incoming_post in incoming_posts
        if tombstones.isdisjoint(incoming_post.alias_hashes)
    ]


def write_posts(
    incoming_posts: Sequence[IncomingPost],
    analyses: Mapping[int, Analysis],
    analyzer_version_id: int,
    metadata_names: Collection[str],
    overwritten_ids: Collection[int] = (),
) -> Counter[str]:
    """Store `incoming_posts`.

    Return the "added", "updated", "not_english" and "skipped: forgotten" counts.

    An edit replaces only the metadata in `metadata_names`, since other fields were not read. The
    stored versions of `overwritten_ids` are replaced regardless of rank.
    """
    incoming_count = len(incoming_posts)
    incoming_posts = separate_conflicts(_exclude_erased_aliases(incoming_posts))
    links = SourcePost.objects.filter(
        pk__among=[incoming_post.link_id for incoming_post in incoming_posts]
    )
    link_states = {
        key: (post, link_hash)
        for key, post, link_hash in links.values_list("id", "post", "content_hash")
    }
    stored_posts = Post.objects.filter(
        pk__among=[incoming_post.key for incoming_post in incoming_posts]
    ).in_bulk()
    ranks = {
        key: _compute_version_rank(post.edited_at, post.body, post.author, post.content_hash)
        for key, post in stored_posts.items()
        if key not in overwritten_ids
    }
    selected_versions: dict[int, tuple[IncomingPost, datetime | None]] = {}
    previous_post_ids, stale_metadata_ids = set(), set()
    for incoming_post in incoming_posts:
        post, key = incoming_post.post, incoming_post.key
        edited_at = post.edited_at
        previous_post_id, link_hash = link_states.get(
            incoming_post.link_id, (key, incoming_post.link_content_hash)
        )
        link_states[incoming_post.link_id] = key, incoming_post.link_content_hash
        previous_post_ids.add(previous_post_id)
        is_edit = bool(post.document) and link_hash != incoming_post.link_content_hash
        if is_edit or key in overwritten_ids:
            stale_metadata_ids.add(key)
        if (
            is_edit
            and key in stored_posts
            and stored_posts[key].content_hash != incoming_post.content_hash
        ):
            # An index's current document always wins. `edited_at` keeps an older copy from
            # reverting it.
            edited_at = edited_at or datetime.now(UTC)
            ranks.pop(key, None)
        if (
            key in stored_posts
            and _is_outdated_reading(stored_posts[key], incoming_post)
            and key not in selected_versions
        ):
            ranks.pop(key, None)
        rank = _compute_version_rank(edited_at, post.text, post.author, incoming_post.content_hash)
        if key not in ranks or rank > ranks[key]:
            selected_versions[key], ranks[key] = (incoming_post, edited_at), rank

    texts = {
        incoming.text_id: "" if incoming.text_id == NON_ENGLISH_TEXT_ID else incoming.cleaned.text
        for incoming, _ in selected_versions.values()
    }
    stored_analyses = add_texts(
        texts, {**analyses, NON_ENGLISH_TEXT_ID: Analysis(is_english=False)}, analyzer_version_id
    )
    replaced_ids = [key for key in selected_versions if key in stored_posts]
    delete_derived_rows(replaced_ids)
    edited_post_ids = [
        key
        for key in replaced_ids
        if stored_posts[key].text_id != selected_versions[key][0].text_id
    ]
    Attribute.objects.filter(post__among=edited_post_ids).delete()
    bulk.insert_rows(
        Post,
        _COLUMNS,
        (_build_post_row(*selected_version) for selected_version in selected_versions.values()),
        replace_fields=_COLUMNS[1:],
    )
    create_derived_rows(
        [
            AnalyzedPost(
                *(key, *_get_derivation_values(incoming.post), incoming.text_id),
                *(texts[incoming.text_id], stored_analyses[incoming.text_id]),
            )
            for key, (incoming, _) in selected_versions.items()
        ]
    )
    delete_orphaned_texts({stored_posts[key].text_id for key in edited_post_ids})

    rows = (
        (incoming.link_id, incoming.source_id, incoming.key, incoming.link_content_hash)
        for incoming in incoming_posts
    )
    bulk.insert_rows(
        SourcePost,
        ("id", "source", "post", "content_hash"),
        rows,
        replace_fields=("post", "content_hash"),
    )
    write_replies(incoming_posts)
    PostMetadata.objects.filter(post__among=stale_metadata_ids, name__in=metadata_names).delete()
    metadata_rows = [
        (incoming.key, *field) for incoming in incoming_posts for field in incoming.post.fields
    ]
    bulk.insert_rows(
        PostMetadata,
        ("id", "post", "name", "value"),
        ((compute_metadata_id(*row), *row) for row in metadata_rows),
    )
    superseded_count = delete_orphaned_posts(
        previous_post_ids - {post for post, _ in link_states.values()}
    )
    superseded_count += delete_source_links(_find_superseded_links(incoming_posts))
    counts = Counter(
        added=max(len(selected_versions) - len(replaced_ids) - superseded_count, 0),
        updated=len(replaced_ids) + superseded_count,
        not_english=Post.objects.filter(
            pk__among=selected_versions, text__is_english=False
        ).count(),
    )
    counts["skipped: forgotten"] = incoming_count - len(incoming_posts)
    return counts


def write_rejections(rejections: Sequence[Rejection]) -> None:
    rows = (
        (
            compute_id(rejection.location, rejection.record),
            rejection.location,
            rejection.reason,
            rejection.record,
        )
        for rejection in rejections
    )
    bulk.insert_rows(
        RejectedRecord, ("id", "location", "reason", "record"), rows, replace_fields=["reason"]
    )
