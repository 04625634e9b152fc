"""The description of a record format."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pipeline.sources.archive import Archive
from pipeline.sources.field_paths import Record

# A partial post: raw values under PostRecord's field names. It may also have "is_private",
# "has_text_field", "is_id_inferred", a "tweet_id" that implies the URL and time, and the
# "shared_id" of its `shared_key`, "derived_fields" for --keep-field, and what release 0.1.0 read
# instead: generic records in "legacy_values", or other values of its fields in "legacy_fields".
# Its `reply_link` is built from "reply_to", "quoted_id" and "parent_chat_id".
Draft = dict[str, Any]

DELETED, NO_TEXT, NO_POST = "deleted", "without text", "not a post"
REPOST_WITHOUT_TEXT = "a repost without its text"
# What platforms show in place of the name of any deleted or unverified account, in lower case.
PLACEHOLDER_AUTHORS = frozenset(
    ("[deleted]", "[removed]", "[unknown]", "handle.invalid", "deleted account", "deleted user")
)


# What Reddit and the tools that copy it show in place of a text.
DELETION_NOTICE = re.compile(r"\[ ?(?:deleted|removed)(?: by .{1,200})? ?\]", re.IGNORECASE)


class SkipError(Exception):
    """A valid record that contains no post to read. The message is the skip reason."""


@dataclass(frozen=True, eq=False)
class RecordFormat:
    name: str
    # A record matches if it has all the names of any one signature, and no "!name".
    signatures: tuple[str, ...]
    # Each field's paths in priority order. Spaces separate names here and in `signatures`.
    paths: Mapping[str, str]
    # Format-specific processing that `paths` cannot express.
    complete_draft: Callable[[Record, Draft, Archive], None] = lambda *_: None
    platform: str = ""
    # A spreadsheet may have columns with an API's names, but not its nesting or exact ids.
    supports_tables: bool = False
    # Release 0.1.0 read its records as generic ones, so a store may have them under other keys.
    was_generic: bool = False
    # Fields that are also looked up under their generic names, since preprocessing renames them.
    fallback_fields: tuple[str, ...] = ("author", "created_at", "language", "reply_to")


def format_blockquote(text: str) -> str:
    """Return `text` as a Markdown block quote, which cleaning excludes from the analysis."""
    return "".join(f"\n> {line}" for line in text.strip().splitlines()) + "\n"
