"""YouTube comments: the Data API, yt-dlp, youtube-comment-downloader and YouTube Data Tools."""

from collections.abc import Iterator

from pipeline.sources.archive import Archive
from pipeline.sources.field_paths import Record, find_first_scalar, find_objects
from pipeline.sources.platforms.base import Draft, RecordFormat
from pipeline.sources.platforms.html_text import extract_text


def iterate_api_comments(resource: Record) -> Iterator[Record]:
    """Yield the flattened comments of a `comment` or `commentThread` resource."""
    thread_comments = [
        *find_objects(resource, "snippet.topLevelComment"),
        *find_objects(resource, "replies.comments"),
    ]
    video_id = find_first_scalar(resource, "snippet.videoId")
    for comment in thread_comments or [resource]:
        for snippet in find_objects(comment, "snippet"):
            if "textDisplay" in snippet or "textOriginal" in snippet:
                yield {"id": comment.get("id"), "videoId": video_id} | snippet


def is_video_info(record: Record) -> bool:
    """Return whether `record` is yt-dlp's description of a video, with its comments."""
    return "webpage_url" in record and isinstance(record.get("comments"), list)


def list_video_comments(video: Record) -> list[Record]:
    """Return the comments in yt-dlp's `video`, with its id if it is on YouTube."""
    is_youtube = "youtube.com/" in str(video["webpage_url"])
    video_fields = {"videoId": video.get("id")} if is_youtube else {}
    return [video_fields | comment for comment in find_objects(video, "comments")]


def _complete_comment(comment: Record, draft: Draft, _: Archive) -> None:
    comment_id = draft["unique_id"] = draft.get("id")
    if not isinstance(comment_id, str) or comment_id.isdecimal():  # It may be a row number.
        draft["unique_id"] = None
    # A reply's id is its parent's id, a dot and a suffix.
    id_prefix, dot, _suffix = str(comment_id).partition(".")
    parent_id = find_first_scalar(comment, "parentId", "isReplyTo") or (id_prefix if dot else None)
    draft["derived_fields"] = {"parent": parent_id}
    draft["reply_to"] = parent_id or draft.get("reply_to")
    if draft["unique_id"] and (video_id := find_first_scalar(comment, "videoId")):
        draft["url"] = f"https://www.youtube.com/watch?v={video_id}&lc={comment_id}"


def _complete_html_comment(comment: Record, draft: Draft, archive: Archive) -> None:
    if "text" in draft and not find_first_scalar(comment, "textOriginal"):
        draft["text"] = extract_text(draft["text"])
    _complete_comment(comment, draft, archive)


_API_PATHS = {
    "text": "textOriginal textDisplay text",
    "id": "id comment_id",
    "created_at": "publishedAt",
    "edited_at": "updatedAt",
    "author": "authorDisplayName authorName",
    "account_id": "authorChannelId authorChannelId.value",
}
_API_SIGNATURES = (
    "textDisplay authorDisplayName",
    "textOriginal authorDisplayName",
    "text authorChannelId isReplyTo",
)
# Both tools compute the time from a phrase such as "2 years ago".
_SCRAPER_PATHS = {
    "text": "text",
    "id": "cid id",
    "created_at": "time_parsed timestamp",
    "author": "author",
    "account_id": "channel author_id",
}
_SCRAPER_SIGNATURES = (
    "cid text author votes",
    "text parent author_is_uploader",
    "text parent author_id videoId",
)

RECORD_FORMATS = (
    RecordFormat(
        "YouTube API",
        _API_SIGNATURES,
        _API_PATHS,
        _complete_html_comment,
        "youtube",
        supports_tables=True,
        was_generic=True,
    ),
    RecordFormat(
        "YouTube comment downloaders",
        _SCRAPER_SIGNATURES,
        _SCRAPER_PATHS,
        _complete_comment,
        "youtube",
        supports_tables=True,
        was_generic=True,
        fallback_fields=("language", "reply_to"),
    ),
)
