"""Reddit record formats: submissions and comments from the API, Pushshift or a table."""

import re

from pipeline.sources.archive import Archive
from pipeline.sources.field_paths import Record, find_first_scalar, find_objects, to_string
from pipeline.sources.platforms.base import DELETED, DELETION_NOTICE, Draft, RecordFormat, SkipError

_ID = re.compile(r"(?:t[13]_)?([0-9a-z]+)")
_IMAGE_URL = re.compile(r"https?://\S+\.(?:jpe?g|png|webp)")


def _complete_post(record: Record, draft: Draft, type_prefix: str, parts: list[object]) -> None:
    text_parts = [str(part) for part in parts if part is not None]
    draft["text"] = "\n\n".join(part for part in text_parts if not DELETION_NOTICE.fullmatch(part))
    if text_parts and not draft["text"]:
        raise SkipError(DELETED)
    if DELETION_NOTICE.fullmatch(str(draft.get("author"))):
        del draft["author"]
    # Without one of these fields, the id may be a row number.
    has_reddit_id = find_first_scalar(record, "permalink", "subreddit_id", "link_id", "created_utc")
    if has_reddit_id and (match := _ID.fullmatch(to_string(draft.get("id", "")))):
        draft["unique_id"] = f"{type_prefix}_{match[1]}"
        if type_prefix == "t3":
            draft.setdefault("url", f"https://redd.it/{match[1]}")
    if str(draft.get("url")).startswith("/"):
        draft["url"] = f"https://www.reddit.com{draft['url']}"
    if not str(draft.get("edited_at"))[:9].isdecimal():  # It is false, true or a time.
        draft["edited_at"] = None
    draft["is_private"] = find_first_scalar(record, "subreddit_type") == "private"


def _complete_submission(record: Record, draft: Draft, _: Archive) -> None:
    title, body = draft.get("text"), find_first_scalar(record, "selftext", "body", "text")
    for parent in find_objects(record, "crosspost_parent_list")[:1]:
        if parent.get("title") == title:
            draft.update(is_repost=True, original_id=find_first_scalar(parent, "id"))
            draft["original_author"] = find_first_scalar(parent, "author")
            body = find_first_scalar(parent, "selftext")
    _complete_post(record, draft, "t3", [title, body])
    if _IMAGE_URL.fullmatch(link := str(find_first_scalar(record, "url"))):
        draft["pictures"] = [link]


def _complete_comment(record: Record, draft: Draft, _: Archive) -> None:
    _complete_post(record, draft, "t1", [draft.get("text")])


def _complete_joined_comment(record: Record, draft: Draft, _: Archive) -> None:
    """Complete a comment whose row also has the columns of its submission."""
    draft["author"] = find_first_scalar(record, "comment_author")
    _complete_post(record, draft, "t1", [draft.get("text")])


def _complete_communalytic(row: Record, draft: Draft, _: Archive) -> None:
    if (title := find_first_scalar(row, "title")) and not find_first_scalar(row, "comment_on"):
        _complete_post(row, draft, "t3", [title, draft.get("text")])
    else:
        _complete_post(row, draft, "t1", [draft.get("text")])


_PATHS = {
    "id": "id name",
    "created_at": "created_utc",
    "edited_at": "edited",
    "url": "permalink full_link",
    "reply_to": "parent_id link_id",
}
_COMMENT_SIGNATURES = "body link_id", "body subreddit !title !text"
_SUBMISSION_SIGNATURES = "title selftext", "title subreddit !text", "title subreddit_id"

_JOINED_PATHS = {
    "text": "comment_body comment_text",
    "id": "comment_id",
    "created_at": "comment_created_utc comment_created comment_date created_utc",
    "author": "comment_author",
    "url": "comment_permalink",
    "reply_to": "comment_parent_id parent_id post_id submission_id id",
}
JOINED_COMMENTS = RecordFormat(
    "Reddit comments joined to submissions",
    ("title subreddit comment_body !text", "title subreddit comment_text !text"),
    _JOINED_PATHS,
    _complete_joined_comment,
    "reddit",
    supports_tables=True,
)

RECORD_FORMATS = (
    JOINED_COMMENTS,
    RecordFormat(
        "Communalytic Reddit",
        ("title text comment_on user_link_karma",),
        _PATHS | {"text": "text", "reply_to": "comment_to comment_on"},
        _complete_communalytic,
        "reddit",
        supports_tables=True,
        was_generic=True,
    ),
    RecordFormat(
        "Reddit comments",
        _COMMENT_SIGNATURES,
        _PATHS | {"text": "body"},
        _complete_comment,
        "reddit",
        True,
    ),
    RecordFormat(
        "Reddit submissions (title, then selftext)",
        _SUBMISSION_SIGNATURES,
        _PATHS | {"text": "title"},
        _complete_submission,
        "reddit",
        supports_tables=True,
    ),
)
