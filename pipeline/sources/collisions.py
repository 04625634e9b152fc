"""Detection of ids that several posts share, and of display names that several accounts share."""

import html
import re
import sqlite3
import weakref
from dataclasses import replace
from functools import cached_property

from pipeline.sources.base import Item, Skipped
from pipeline.sources.platforms.base import PLACEHOLDER_AUTHORS
from pipeline.sources.records import PostRecord
from pipeline.utils.hashing import compute_author_hash, compute_id

_IGNORED_TEXT = re.compile(r"https?://\S+|[\W_]+")
# Shorter than any platform's truncated copy of a text.
_PREFIX_LENGTH = 60


def normalize_text_prefix(text: str) -> str:
    """Return the start of `text` without links, punctuation or case: equal for copies of a post."""
    return _IGNORED_TEXT.sub("", html.unescape(text[:1000])).casefold()[:_PREFIX_LENGTH]


def may_collide(item: Item) -> bool:
    if isinstance(item, PostRecord):
        return item.literal_values is not None or item.account_id is not None
    return isinstance(item, Skipped) and item.content_key not in (None, item.document)


class CollisionIndex:
    """The post keys and display names that several posts or accounts of one source share."""

    def __init__(self) -> None:
        self.shared_keys: set[int] = set()
        self.shared_names: set[int] = set()
        self._is_closed = False

    @cached_property
    def _database(self) -> sqlite3.Connection:
        """A temporary database on disk, so that memory does not grow with the source."""
        database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, database.close)
        database.execute("CREATE TABLE seen (key INTEGER PRIMARY KEY, author, prefix)")
        return database

    def close(self) -> None:
        """Free the database and ignore further posts. The collisions found so far remain."""
        self._is_closed = True
        if database := vars(self).pop("_database", None):
            database.close()

    def add_post(self, post: PostRecord) -> None:
        if self._is_closed or not may_collide(post):
            return
        author_hash = compute_author_hash(post.author) if post.author else None
        if post.literal_values is not None:
            # A tweet's text never changes under one id. A Reddit post's does.
            is_tweet = post.platform == "twitter"
            prefix_hash = compute_id(normalize_text_prefix(post.text)) if is_tweet else None
            if self._record_values(key := post.key, author_hash, prefix_hash):
                self.shared_keys.add(key)
        account_hash = compute_id(post.account_id) if post.account_id else None
        if author_hash and account_hash and self._record_values(author_hash, account_hash, None):
            self.shared_names.add(author_hash)

    def resolve_post(self, post: PostRecord) -> PostRecord:
        """Return `post` without a shared id or author name. It may be resolved again later."""
        if self.shared_keys and post.key in self.shared_keys:
            post = post.drop_inferred_id()
        if (post.original_author or "").lower() in PLACEHOLDER_AUTHORS:
            post = replace(post, original_author=None)
        if not (name := post.author):
            return post
        if name.lower() in PLACEHOLDER_AUTHORS:
            return replace(post, author=post.account_id, ambiguous_author=name)
        if post.account_id and compute_author_hash(name) in self.shared_names:
            return replace(post, author=f"{name} ({post.account_id})", ambiguous_author=name)
        return post

    def resolve_item(self, item: Item) -> Item:
        if isinstance(item, Skipped) and item.document in self.shared_keys:
            return replace(item, document=item.content_key)
        return self.resolve_post(item) if isinstance(item, PostRecord) else item

    def _record_values(self, key: int, author: int | None, prefix: int | None) -> bool:
        """Store the first values for `key`. Return whether these values differ from them."""
        values = key, author, prefix
        if self._database.execute("INSERT OR IGNORE INTO seen VALUES (?, ?, ?)", values).rowcount:
            return False
        [(is_different,)] = self._database.execute(
            "UPDATE seen SET author = coalesce(author, :author) WHERE key = :key"
            " RETURNING author != :author OR prefix != :prefix",
            {"key": key, "author": author, "prefix": prefix},
        )
        return bool(is_different)
