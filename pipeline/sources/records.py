"""The post and rejection types that every source produces."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from pipeline.utils.hashing import compute_id

MAX_POST_LENGTH = 100_000
_MAX_REJECTED_RECORD_LENGTH = 1_000_000
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def replace_invalid_characters(text: str) -> str:
    """Replace the code points in `text` that databases or UTF-8 reject, preserving its length."""
    return _UNSTORABLE.sub("\ufffd", text)


def validate_text(text: object) -> str:
    if not isinstance(text, str):
        raise ValueError("the text is not a string")
    if len(text) > MAX_POST_LENGTH:
        raise ValueError(f"the text has {len(text):,} characters; the limit is {MAX_POST_LENGTH:,}")
    return replace_invalid_characters(text)


def compute_unique_key(platform: str, unique_id: str) -> int:
    return compute_id(platform, unique_id)


class ReplyLink(NamedTuple):
    """A reference to the post that a post replies to or quotes."""

    parent_id: str
    # The parent's primary key, if `parent_id` is unique on its platform.
    parent_key: int
    is_quote: bool
    # `parent_id` is unique only within a chat, so only `parent_key` identifies the parent.
    is_scoped: bool


@dataclass(slots=True)
class PostRecord:
    """A post as its source gives it. Do not modify one: it is unfrozen only for speed."""

    id: str | None
    text: str
    created_at: datetime | None = None
    author: str | None = None
    language: str = ""
    platform: str = ""
    url: str | None = None
    edited_at: datetime | None = None
    is_repost: bool = False
    # The id and author of a repost's original.
    original_id: str | None = None
    original_author: str | None = None
    # Absolute paths of local files, or URLs.
    images: tuple[str, ...] = ()
    # (name, value) for each value of the fields named by `--keep-field`.
    fields: tuple[tuple[str, str], ...] = ()
    # The id of its document in a mutable source. The stored post is replaced when that document
    # changes.
    document: str | None = None
    # Shared by its edits and copies, and by no other post of its platform.
    unique_id: str | None = None
    # Set if `unique_id` comes from a column or a link, which may refer to the parent post instead:
    # the record's own values of the fields that were derived from that id.
    literal_values: Mapping[str, Any] | None = field(default=None, compare=False)
    # The platform's id of the author, where `author` is only a display name.
    account_id: str | None = field(default=None, compare=False)
    # The placeholder or shared display name in the record, where `author` replaces it.
    ambiguous_author: str | None = field(default=None, compare=False)
    # The key of the id that this post shares with others. A store may have it under that key.
    shared_key: int | None = field(default=None, compare=False)
    # What release 0.1.0 read from the same record, if it differs. A store may have those posts, or
    # their tombstones.
    legacy_posts: tuple[PostRecord, ...] = field(default=(), compare=False)
    reply_link: ReplyLink | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return PostRecord, _get_field_values(self)

    @property
    def key(self) -> int:
        """The primary key, equal for all versions of a post.

        `id` alone is insufficient: two files may both number their posts from 1.
        """
        if self.unique_id:
            return compute_unique_key(self.platform, self.unique_id)
        return self._hash_content(self.platform, self.id or self.created_at)

    @property
    def content_key(self) -> int:
        """The key of `drop_inferred_id()`."""
        if (values := self.literal_values) is None:
            return self.key
        return self._hash_content(values["platform"], values["id"] or values["created_at"])

    def _hash_content(self, platform: str, identifier: object) -> int:
        return compute_id(platform, identifier, self.text, self.ambiguous_author or self.author)

    def drop_inferred_id(self) -> PostRecord:
        """Return this post keyed by its content, for when other posts have its inferred id."""
        if self.literal_values is None:
            return self
        return replace(
            self, unique_id=None, literal_values=None, shared_key=self.key, **self.literal_values
        )


_get_field_values = attrgetter(*(item.name for item in fields(PostRecord)))


@dataclass(frozen=True, slots=True)
class Rejection:
    location: str  # "posts.jsonl line 7"
    reason: str
    record: str
    document: str | None = None  # See PostRecord.document.
    # The cause, such as the encoding, probably applies to all other records.
    is_source_wide: bool = False
    # Its table row or enclosing chat is marked as not public.
    is_private: bool = False


class SourceWideError(ValueError):
    """A rejection reason that probably applies to every record of the source."""


def build_rejection(
    location: str, error: ValueError, record: str, document: str | None = None
) -> Rejection:
    truncated_record = (
        record[:_MAX_REJECTED_RECORD_LENGTH].encode(errors="backslashreplace").decode()
    )
    is_source_wide = isinstance(error, SourceWideError)
    return Rejection(
        replace_invalid_characters(location),
        replace_invalid_characters(str(error)),
        replace_invalid_characters(truncated_record),
        document,
        is_source_wide,
    )
