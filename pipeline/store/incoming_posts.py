"""Posts that are about to be stored, and detection of unchanged ones."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cached_property

from pipeline.models import SourcePost
from pipeline.sources.records import PostRecord
from pipeline.store.texts import NON_ENGLISH_TEXT_ID
from pipeline.text.cleaning import CleanedText, clean
from pipeline.text.language_detection import is_english_code
from pipeline.utils.hashing import compute_author_hash, compute_id


def compute_source_link_id(source_id: int, document: str | int) -> int:
    return compute_id(source_id, document)


@dataclass
class IncomingPost:
    post: PostRecord
    source_id: int

    def __post_init__(self) -> None:
        post = self.post
        self.key = post.key
        self.link_id = compute_source_link_id(self.source_id, post.document or self.key)
        self.content_hash = compute_id(
            post.text, post.author, post.created_at, post.edited_at, post.language, post.url,
            post.is_repost, post.original_id, post.original_author, post.images, post.id,
        )  # fmt: skip
        reply_values = post.reply_link or ()
        self.link_content_hash = compute_id(self.key, self.content_hash, post.fields, *reply_values)

    @property
    def alias_hashes(self) -> list[int]:
        """The other hashes under which this post or its author may have been forgotten."""
        legacy_posts = self.post.legacy_posts
        names = self.post.ambiguous_author, *(post.author for post in legacy_posts)
        keys = self.alternate_key, *(post.key for post in legacy_posts)
        return [*filter(None, keys), *map(compute_author_hash, filter(None, names))]

    @cached_property
    def legacy_posts(self) -> list[IncomingPost]:
        """What release 0.1.0 stored for the same record, if that differs."""
        return [IncomingPost(post, self.source_id) for post in self.post.legacy_posts]

    @cached_property
    def alternate_key(self) -> int | None:
        """The key that this post has if its id is shared when it is not now, or the reverse."""
        post = self.post
        return post.shared_key if post.literal_values is None else post.content_key

    @cached_property
    def cleaned(self) -> CleanedText:
        return clean(self.post.text)

    @cached_property
    def text_id(self) -> int:
        return (
            compute_id(self.cleaned.text)
            if is_english_code(self.post.language)
            else NON_ENGLISH_TEXT_ID
        )


def filter_changed_posts(
    incoming_posts: Iterable[IncomingPost], pending_link_ids: Container[int]
) -> list[IncomingPost]:
    """Return the `incoming_posts` that differ from their stored source links.

    A link in `pending_link_ids` is about to change, so its post is always returned.
    """
    candidates = list(incoming_posts)
    links = SourcePost.objects.filter(
        pk__among=[incoming_post.link_id for incoming_post in candidates]
    )
    stored_hashes = dict(links.values_list("id", "content_hash"))
    return [
        candidate
        for candidate in candidates
        if candidate.link_id in pending_link_ids
        or stored_hashes.get(candidate.link_id) != candidate.link_content_hash
    ]
