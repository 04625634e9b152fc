"""Mastodon record formats: API statuses and the activities of an archive's outbox."""

import re
from typing import Any

from pipeline.sources.archive import Archive
from pipeline.sources.field_paths import (
    NULL_MARKERS,
    Record,
    find_first_scalar,
    find_objects,
    find_scalars,
)
from pipeline.sources.platforms import generic
from pipeline.sources.platforms.base import (
    NO_POST,
    REPOST_WITHOUT_TEXT,
    Draft,
    RecordFormat,
    SkipError,
)
from pipeline.sources.platforms.html_text import extract_text

_PUBLIC_AUDIENCES = {"https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public"}
_PROFILE = re.compile(r"https?://([^/]+)/(?:@|users/)([^/@]+)")
# The link to a quoted post, which servers add for clients that cannot display quotes.
_QUOTE_FALLBACK = re.compile(r'<p class="quote-inline">.*?</p>')


def _build_text(html: Any, content_warning: Any) -> str:
    """Return the text after its content warning, which may say that the text is false."""
    text = extract_text(_QUOTE_FALLBACK.sub("", str(html or "")))
    return f"{content_warning}\n\n{text}".strip() if content_warning else text


def _parse_handle(record: Record, *paths: str) -> str | None:
    """Return `name@server` from the first profile URL at `paths`.

    Names are unique only within a server.
    """
    profiles = (_PROFILE.match(str(find_first_scalar(record, path))) for path in paths)
    return next((f"{match[2]}@{match[1]}" for match in profiles if match), None)


def _get_account_handle(status: Record) -> Any:
    name = find_first_scalar(status, "account.acct", "account.username")
    return name if "@" in str(name) else _parse_handle(status, "account.url") or name


def _complete_status(status: Record, draft: Draft, _: Archive) -> None:
    draft["is_private"] = find_first_scalar(status, "visibility") in (
        "private",
        "direct",
        "limited",
        "local",
    )
    displayed_status = next(iter(find_objects(status, "reblog")), status)
    if displayed_status is not status:
        draft.update(is_repost=True, original_id=find_first_scalar(displayed_status, "id"))
        draft["original_author"] = _get_account_handle(displayed_status)
    attachments = find_objects(displayed_status, "media_attachments")
    draft["pictures"] = [
        find_first_scalar(attachment, "url")
        for attachment in attachments
        if attachment.get("type") == "image"
    ]
    draft["text"] = _build_text(
        draft.get("text"), find_first_scalar(displayed_status, "spoiler_text")
    )
    draft["author"] = _get_account_handle(status)


def _complete_row(row: Record, draft: Draft, _: Archive) -> None:
    content_warning = find_first_scalar(row, "spoiler_text")
    if content_warning and content_warning not in NULL_MARKERS:
        draft["legacy_fields"] = {"text": draft.get("text", "")}
        draft["text"] = f"{content_warning}\n\n{draft.get('text', '')}".strip()


def _complete_activity(activity: Record, draft: Draft, archive: Archive) -> None:
    draft["is_private"] = _PUBLIC_AUDIENCES.isdisjoint(
        find_scalars(activity, "to") + find_scalars(activity, "cc")
    )
    activity_type, notes = find_first_scalar(activity, "type"), find_objects(activity, "object")
    if activity_type not in ("Create", "Update", "Announce"):
        raise SkipError(NO_POST)
    if not notes:
        raise SkipError(REPOST_WITHOUT_TEXT if activity_type == "Announce" else NO_POST)
    author = _parse_handle(notes[0], "url", "attributedTo") or _parse_handle(activity, "actor")
    status_id = str(find_first_scalar(notes[0], "id")).rpartition("/")[2]
    text = _build_text(draft.get("text"), extract_text(find_first_scalar(notes[0], "summary")))
    draft.update(id=status_id, text=text, author=author)
    if activity_type == "Announce":
        draft.update(is_repost=True, original_id=status_id, original_author=author)
        draft.update(
            id=find_first_scalar(activity, "id"), unique_id=find_first_scalar(activity, "id")
        )
        draft.update(
            author=_parse_handle(activity, "actor"),
            created_at=find_first_scalar(activity, "published"),
        )
    languages = [name for names in find_objects(notes[0], "contentMap") for name in names]
    draft["language"] = "en" if "en" in languages else next(iter(languages), None)
    # A URL is relative to the server's storage, which may add leading directories.
    draft["pictures"] = [
        url
        if "://" in url
        else archive.resolve_image_path(url[max(url.find("media_attachments/"), 0) :])
        for attachment in find_objects(notes[0], "attachment")
        if str(attachment.get("mediaType")).startswith("image/")
        and (url := str(attachment.get("url")))
    ]


_STATUS_PATHS = {
    "text": "reblog.content content",
    "id": "id",
    "unique_id": "uri",
    "created_at": "created_at",
    "edited_at": "edited_at",
    "author": "account.acct",
    "language": "reblog.language language",
    "url": "url",
    "reply_to": "in_reply_to_id",
    "quoted_id": "quote.quoted_status.id quote.quoted_status_id quote.id quote_id",
}
_ACTIVITY_PATHS = {
    "text": "object.content",
    "id": "object.id",
    "unique_id": "object.id",
    "created_at": "object.published published",
    "edited_at": "object.updated",
    "author": "actor",
    "url": "object.url object.id",
    "reply_to": "object.inReplyTo",
    "quoted_id": "object.quote object.quoteUri object.quoteUrl",
}
_STATUS_SIGNATURES = "content account visibility", "content account reblog", "content spoiler_text"

RECORD_FORMATS = (
    RecordFormat("Mastodon API", _STATUS_SIGNATURES, _STATUS_PATHS, _complete_status, "mastodon"),
    RecordFormat(
        "Mastodon archive", ("type actor object",), _ACTIVITY_PATHS, _complete_activity, "mastodon"
    ),
    RecordFormat(
        "Mastodon table",
        ("content spoiler_text !text",),
        generic.PATHS | {"text": "content"},
        _complete_row,
        supports_tables=True,
    ),
)
