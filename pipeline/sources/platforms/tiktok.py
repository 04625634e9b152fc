"""TikTok's web client, as Zeeschuimer captures it, and its Research API."""

from pipeline.sources.archive import Archive
from pipeline.sources.field_paths import Record
from pipeline.sources.platforms.base import Draft, RecordFormat


def _complete_video(_: Record, draft: Draft, __: Archive) -> None:
    if "id" in draft:
        draft["url"] = f"https://www.tiktok.com/@{draft.get('author', '')}/video/{draft['id']}"


_PATHS = {
    "text": "desc",
    "id": "id",
    "unique_id": "id",
    "created_at": "createTime",
    "author": "author.uniqueId author",
    "language": "textLanguage",
    "is_private": "privateItem",
    "pictures": "video.cover",
}

_RESEARCH_PATHS = {"text": "video_description", "id": "id", "unique_id": "id"}
# The parent of a top-level comment is its video.
_COMMENT_PATHS = _RESEARCH_PATHS | {"text": "text", "reply_to": "parent_comment_id video_id"}

RECORD_FORMATS = (
    RecordFormat("TikTok", ("desc createTime",), _PATHS, _complete_video, "tiktok"),
    RecordFormat(
        "TikTok Research API",
        ("video_description create_time",),
        _RESEARCH_PATHS,
        _complete_video,
        "tiktok",
        supports_tables=True,
        was_generic=True,
    ),
    RecordFormat(
        "TikTok Research API comments",
        ("text video_id parent_comment_id create_time",),
        _COMMENT_PATHS,
        platform="tiktok",
        supports_tables=True,
        was_generic=True,
    ),
)
