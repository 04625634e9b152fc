"""Meta's formats: Facebook and Instagram downloads, the Content Library and CrowdTangle."""

import re
from typing import Any

from pipeline.sources.archive import Archive
from pipeline.sources.field_paths import Record, find_first_scalar, find_objects
from pipeline.sources.platforms import generic
from pipeline.sources.platforms.base import NO_POST, Draft, RecordFormat, SkipError

# The keys under which a download's files list posts and comments.
LIST_KEYS = frozenset(
    """comments_v2 group_comments_v2 group_posts_v2 status_updates ig_reels_media ig_stories
    ig_igtv_media comments_reels_comments text_post_app_text_posts""".split()
)
_FACEBOOK_KEYS = {"timestamp", "title", "data", "attachments", "tags"}
_FACEBOOK_DATA_KEYS = {"post", "comment", "update_timestamp", "backdated_timestamp"}
_ACTIVITY_TITLE = re.compile(r"(.{1,60}?) (?:updated|shared|added|posted|wrote|is|was) ")
_MESSAGE_NOTICE = re.compile(
    r"Reacted \S+ to your message ?|Liked a message|.{1,60} sent an attachment\."
)
_CONTENT_LIBRARY_PLATFORM = re.compile(r"/(facebook|instagram|threads)/")


def tag_download_entry(record: Record) -> Record | None:
    """Return `record` under a key that names its format, or None if it is not from a download.

    The field names of these entries are too common to identify them.
    """
    if isinstance(record.get("timestamp"), int) and record.keys() <= _FACEBOOK_KEYS:
        data = record.get("data", [])
        if isinstance(data, list) and all(
            isinstance(item, dict) and item.keys() <= _FACEBOOK_DATA_KEYS for item in data
        ):
            return {"facebook_entry": record}
    if record.keys() <= {"media", "title", "creation_timestamp"}:
        media = find_objects(record, "media")
        if media and all({"uri", "creation_timestamp"} <= item.keys() for item in media):
            return {"instagram_entry": record}
    return None


def _repair_name(name: Any) -> str | None:
    """Decode `name`, since downloads escape each UTF-8 byte. Cleaning does so for the text."""
    import ftfy

    return ftfy.fix_encoding(str(name)) if name else None


def _complete_facebook(record: Record, draft: Draft, _: Archive) -> None:
    activity = _ACTIVITY_TITLE.match(str(find_first_scalar(record, "facebook_entry.title")))
    draft["author"] = _repair_name(draft.get("author") or (activity and activity[1]))
    draft["legacy_values"] = find_objects(record, "facebook_entry.data")


def _complete_instagram(record: Record, draft: Draft, _: Archive) -> None:
    if "instagram_entry" in record:
        # Each image of a carousel has a title, which is usually empty.
        titles = "instagram_entry.title", "instagram_entry.media.title"
        draft["text"] = find_first_scalar(record, *titles)
        draft["legacy_values"] = find_objects(record, "instagram_entry")


def _complete_message(message: Record, draft: Draft, archive: Archive) -> None:
    if "call_duration" in message or _MESSAGE_NOTICE.fullmatch(str(draft.get("text"))):
        raise SkipError(NO_POST)
    draft.update(author=_repair_name(draft.get("author")), is_private=archive.is_private)


def _complete_library_post(record: Record, draft: Draft, _: Archive) -> None:
    if platform := _CONTENT_LIBRARY_PLATFORM.search(str(find_first_scalar(record, "mcl_url"))):
        draft["platform"] = platform[1]


def _complete_crowdtangle_post(record: Record, draft: Draft, _: Archive) -> None:
    if draft.get("platform") == "Instagram":
        draft["text"] = find_first_scalar(record, "description")


_FACEBOOK_PATHS = {
    "text": """facebook_entry.data.post facebook_entry.data.comment.comment
        facebook_entry.attachments.data.media.description""",
    "created_at": "facebook_entry.timestamp",
    "author": "facebook_entry.data.comment.author",
}
_INSTAGRAM_PATHS = {
    "text": "instagram_entry.title title string_map_data.Comment.value",
    "created_at": """instagram_entry.creation_timestamp instagram_entry.media.creation_timestamp
        creation_timestamp string_map_data.Time.timestamp""",
}
_INSTAGRAM_SIGNATURES = "instagram_entry", "uri creation_timestamp title", "string_map_data !title"
_MESSAGE_PATHS = {"text": "content", "created_at": "timestamp_ms", "author": "sender_name"}
_LIBRARY_PATHS = {
    "text": "text",
    "id": "id",
    "created_at": "creation_time",
    "author": "post_owner.username post_owner.name owner.username owner.name",
    "account_id": "post_owner.id owner.id",
    "url": "mcl_url",
    "reply_to": "parent_id post_id",
}
_LIBRARY_SIGNATURES = (
    "creation_time text post_owner",
    "creation_time text post_owner.id",
    "creation_time text mcl_url",
    "creation_time text post_id owner",
    "creation_time text post_id owner.id",
)

RECORD_FORMATS = (
    RecordFormat(
        "Facebook download", ("facebook_entry",), _FACEBOOK_PATHS, _complete_facebook, "facebook"
    ),
    RecordFormat(
        "Instagram download",
        _INSTAGRAM_SIGNATURES,
        _INSTAGRAM_PATHS,
        _complete_instagram,
        "instagram",
        was_generic=True,
    ),
    RecordFormat(
        "Messenger or Instagram messages",
        ("sender_name timestamp_ms !text !message !body",),
        _MESSAGE_PATHS,
        _complete_message,
        "messenger",
        supports_tables=True,
        was_generic=True,
    ),
    RecordFormat(
        "Meta Content Library",
        _LIBRARY_SIGNATURES,
        _LIBRARY_PATHS,
        _complete_library_post,
        supports_tables=True,
        was_generic=True,
    ),
    # "Description" is that of a linked page, except on Instagram, which has no "Message".
    RecordFormat(
        "CrowdTangle",
        ("post_created total_interactions message", "created total_interactions message"),
        generic.PATHS | {"text": "message"},
        supports_tables=True,
    ),
    RecordFormat(
        "CrowdTangle Instagram",
        ("post_created total_interactions description", "created total_interactions description"),
        generic.PATHS | {"text": "description"},
        supports_tables=True,
    ),
    RecordFormat(
        "CrowdTangle API",
        ("platformId postUrl account",),
        generic.PATHS | {"text": "message", "author": "account.handle account.name"},
        _complete_crowdtangle_post,
        was_generic=True,
    ),
)
