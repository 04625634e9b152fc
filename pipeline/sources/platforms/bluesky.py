"""Bluesky record formats: API views, Jetstream and Tap events, and minet tables."""

import re
from collections.abc import Iterator
from typing import Any

from pipeline.sources.archive import Archive
from pipeline.sources.field_paths import Record, find_first_scalar, find_objects, find_scalars
from pipeline.sources.platforms.base import (
    DELETED,
    NO_POST,
    REPOST_WITHOUT_TEXT,
    Draft,
    RecordFormat,
    SkipError,
)

_POSTS, _REPOSTS = "app.bsky.feed.post", "app.bsky.feed.repost"
# The API gives this for every account whose handle fails verification.
_INVALID_HANDLE = "handle.invalid"
_URI = re.compile(rf"at://([^/]+)/{_POSTS}/([^/]+)")


def _complete_post(
    post: Any, draft: Draft, reposter: Any = None, reposted_at: Any = None, reposter_did: Any = None
) -> None:
    if "en" in [str(code)[:2] for code in find_scalars(post, "record.langs")]:
        draft["language"] = "en"
    if f"/{_POSTS}/" not in str(draft.get("quoted_id")):  # A feed or a list can be embedded too.
        draft["quoted_id"] = None
    uri = draft["unique_id"] = draft.get("id")
    if parts := _URI.fullmatch(str(uri)):
        draft["url"] = f"https://bsky.app/profile/{parts[1]}/post/{parts[2]}"
        if draft.get("author") == _INVALID_HANDLE:
            draft.update(author=parts[1], ambiguous_author=_INVALID_HANDLE)
    if reposter == _INVALID_HANDLE and reposter_did:
        draft.update(shared_id=f"{uri}#{reposter}", ambiguous_author=reposter)
        reposter = reposter_did
    if reposter:
        draft.update(is_repost=True, original_id=uri, original_author=draft.get("author"))
        draft.update(author=reposter, created_at=reposted_at)
        draft["id"] = draft["unique_id"] = f"{uri}#{reposter}"


def _complete_view(post: Record, draft: Draft, _: Archive) -> None:
    reposter = find_first_scalar(post, "reason.by.handle", "reason.by.did")
    _complete_post(
        post,
        draft,
        reposter,
        find_first_scalar(post, "reason.indexedAt"),
        find_first_scalar(post, "reason.by.did"),
    )


def _complete_minet(row: Record, draft: Draft, _: Archive) -> None:
    columns = "repost_by_user_handle", "repost_timestamp_utc", "repost_by_user_did"
    _complete_post(row, draft, *(find_first_scalar(row, column) for column in columns))


def _complete_event(event: Record, draft: Draft, _: Archive) -> None:
    commit = next(iter(find_objects(event, "commit")), event)
    action = find_first_scalar(commit, "operation", "action")
    collection = find_first_scalar(commit, "collection")
    if collection != _POSTS:
        raise SkipError(REPOST_WITHOUT_TEXT if collection == _REPOSTS else NO_POST)
    if action == "delete":
        raise SkipError(DELETED)
    if action == "update":
        draft["edited_at"] = find_first_scalar(event, "time_us", "time")
    did = find_first_scalar(event, "did")
    draft["id"] = f"at://{did}/{_POSTS}/{find_first_scalar(commit, 'rkey')}"
    draft["pictures"] = [
        f"https://cdn.bsky.app/img/feed_fullsize/plain/{did}/{blob}@jpeg"
        for embed in ("embed", "embed.media")
        for blob in find_scalars(commit, f"record.{embed}.images.image.ref.$link")
    ]
    _complete_post(commit, draft)


def iterate_thread_posts(thread: Record) -> Iterator[Record]:
    """Yield the posts of `thread`. The node of a blocked or deleted post has none."""
    for parent in find_objects(thread, "parent"):
        yield from iterate_thread_posts(parent)
    yield from find_objects(thread, "post")
    for reply in find_objects(thread, "replies"):
        yield from iterate_thread_posts(reply)


_VIEW_PATHS = {
    "text": "record.text value.text",
    "id": "uri",
    "created_at": "record.createdAt value.createdAt indexedAt",
    "author": "author.handle author.did",
    "language": "record.langs value.langs",
    "pictures": "embed.images.fullsize embed.media.images.fullsize",
    "reply_to": "record.reply.parent.uri value.reply.parent.uri",
    "quoted_id": """record.embed.record.uri record.embed.record.record.uri value.embed.record.uri
        value.embed.record.record.uri""",
}
_EVENT_PATHS = {
    "text": "commit.record.text record.text",
    "id": "commit.rkey rkey",
    "created_at": "commit.record.createdAt record.createdAt time_us",
    "author": "did",
    "language": "commit.record.langs record.langs",
    "reply_to": "commit.record.reply.parent.uri record.reply.parent.uri",
    "quoted_id": """commit.record.embed.record.uri commit.record.embed.record.record.uri
        record.embed.record.uri record.embed.record.record.uri""",
}
# Its `text` includes the quoted post.
_MINET_PATHS = {
    "text": "original_text",
    "id": "uri",
    "created_at": "timestamp_utc",
    "author": "user_handle",
    "language": "user_langs",
    "pictures": "media_urls",
    "reply_to": "to_post_uri",
    "quoted_id": "quoted_uri",
}

RECORD_FORMATS = (
    RecordFormat(
        "Bluesky API",
        ("uri cid record", "uri cid value", "uri author record"),
        _VIEW_PATHS,
        _complete_view,
        "bluesky",
    ),
    RecordFormat(
        "Bluesky events",
        ("did kind", "did collection rkey", "$type did seq", "$type name message"),
        _EVENT_PATHS,
        _complete_event,
        "bluesky",
    ),
    RecordFormat(
        "minet Bluesky",
        ("uri user_did original_text",),
        _MINET_PATHS,
        _complete_minet,
        "bluesky",
        True,
    ),
)
