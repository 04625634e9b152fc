"""Selection of the files in a directory or zip file that may contain posts."""

import mimetypes
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from pipeline.sources.files.format_detection import FORMATS, get_format_suffix
from pipeline.utils import decompression

DESCRIPTION = "JSON, CSV, TSV, .xlsx, Parquet, .txt, compressed or X archive file"
_X_ARCHIVE_POSTS = re.compile(r"(community-|twitter-circle-)?tweets?(-part\d+)?\.js")
_WHATSAPP_CHAT = re.compile(r"(_chat|.*whatsapp.*)\.txt")
# A Facebook or Instagram download has hundreds of files, such as searches, that are not posts.
_META_ACTIVITY_DIRECTORY = re.compile(r"your_(facebook|instagram)_activity")
_META_DIRECTORIES = """your_facebook_activity your_instagram_activity ads_information connections
    apps_and_websites_off_of_facebook apps_and_websites_off_of_instagram logged_information
    personal_information preferences security_and_login_information media""".split()
_META_POSTS = re.compile(
    r"(your_posts\w*|(posts|post_comments|message)_\d+|(your_|reels_)?comments\w*|group_posts\w*"
    r"|reels|stories|igtv_videos|threads_and_replies)\.json"
)
_MEDIA_TYPES = ("image/", "audio/", "video/", "font/")
# Documentation, code, and this program's own store and exports.
_NON_DATA_NAME = re.compile(
    r"^(_success$|readme|licen[cs]e|makefile|thumbs\.db|desktop\.ini)"
    r"|\.(txt|md|rst|pdf|docx?|html?|css|js|py|r|rmd|sh|ipynb|toml|ya?ml|log|lock|gexf|graphml)$"
    r"|\.sqlite3(-\w+)?$",
    re.IGNORECASE,
)
# The attachment and profile entries next to the file that identifies each archive type.
_IGNORED_SIBLINGS = {
    "outbox.json": {"actor.json", "likes.json", "bookmarks.json", "media_attachments"},
    "result.json": {"files", "chats", "stickers", "lists"},
    "Your archive.html": {"assets"},
}


def _is_data_file(name: str) -> bool:
    name = name.lower()
    is_binary = name.endswith((*decompression.SUFFIXES, ".zip", ".xlsx", ".parquet"))
    return (
        is_binary
        or get_format_suffix(name) in FORMATS
        or bool(_X_ARCHIVE_POSTS.fullmatch(name) or _WHATSAPP_CHAT.fullmatch(name))
    )


def _list_candidates(names: Iterable[str]) -> list[PurePosixPath]:
    """Return the sorted paths of `names`, without hidden files and an archive's attachments."""
    paths = [PurePosixPath(name) for name in sorted(names)]
    ignored_paths = {
        path.parent / name for path in paths for name in _IGNORED_SIBLINGS.get(path.name, ())
    }
    meta_directories = {
        directory.parent / name
        for directory in {parent for path in paths for parent in path.parents}
        if _META_ACTIVITY_DIRECTORY.fullmatch(directory.name)
        for name in _META_DIRECTORIES
    }
    return [
        path
        for path in paths
        if ignored_paths.isdisjoint((path, *path.parents))
        and (meta_directories.isdisjoint(path.parents) or _META_POSTS.fullmatch(path.name))
        and not any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts)
    ]


def select_data_files(names: Iterable[str]) -> list[str]:
    """Return the relative paths in `names` to read.

    `.txt` files are selected only if there is no other data file.
    """
    candidates = _list_candidates(names)
    data_paths = [path for path in candidates if _is_data_file(path.name)]
    return [
        str(path)
        for path in data_paths
        or (candidate for candidate in candidates if candidate.suffix.lower() == ".txt")
    ]


def find_unsupported_files(names: Iterable[str]) -> list[str]:
    """Return the relative paths in `names` that may contain posts in a format that is not read."""
    return [
        str(path)
        for path in _list_candidates(names)
        if not (_is_data_file(path.name) or _NON_DATA_NAME.search(path.name))
        and not (mimetypes.guess_file_type(path.name)[0] or "").startswith(_MEDIA_TYPES)
    ]
