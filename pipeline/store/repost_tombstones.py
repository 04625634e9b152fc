"""Matching of reposts to the posts that are being erased.

A repost and its original each yield hashes, and match if they share one. A later run can therefore
recognise a repost without the original.
"""

import html
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping

from pipeline.models import Post
from pipeline.sources import records
from pipeline.sources.post_ids import is_rounded
from pipeline.store.texts import NON_ENGLISH_TEXT_ID
from pipeline.text.cleaning import normalize_for_hashing
from pipeline.utils.hashing import compute_author_hash, compute_id

# A shorter id may be a row number, which another file assigns to another post.
MIN_UNIQUE_ID_LENGTH = 10
_TRUNCATED_REPOST_PATTERN = re.compile(
    r"RT @\w+:? (.{20,}?)(?:&\w*)? ?(?:…|\.\.\.)(?: https?://\S+)?"
)
# Only one prefix is hashed: hashes of all prefixes would reveal a text word by word.
_PREFIX_LENGTH = 80

# An author's hash, and a text by that author.
_AuthorText = tuple[int, str]


def _is_platform_id(post_id: str | None) -> bool:
    return post_id is not None and len(post_id) >= MIN_UNIQUE_ID_LENGTH and not is_rounded(post_id)


def _is_handle(author: str | None) -> bool:
    """Return whether `author` is a handle. Reposts do not use account numbers or display names."""
    return author is not None and not author.isdecimal() and " " not in author


def _compute_text_hash(body: str) -> int:
    """Return a hash of `body` that does not change with the cleaning rules."""
    return compute_id(normalize_for_hashing(body))


def _normalize_whitespace(body: str) -> str:
    """Unescape HTML and collapse whitespace.

    Full cleaning would strip different trailing hashtags from a truncated text.
    """
    return " ".join(html.unescape(body).split())


def _parse_truncated_repost(post: records.PostRecord | Post, body: str) -> _AuthorText | None:
    """Return the author hash and text prefix of "RT @name: first words…".

    Return None if `post` has an exact original id.
    """
    if post.original_author and (not post.original_id or is_rounded(post.original_id)):
        match = _TRUNCATED_REPOST_PATTERN.fullmatch(_normalize_whitespace(body))
        return (compute_author_hash(post.original_author), match[1]) if match else None
    return None


def _compute_prefix_hashes(author_hash: int, text: str) -> list[int]:
    is_long_enough = len(text) >= _PREFIX_LENGTH
    return [compute_id("opening", author_hash, text[:_PREFIX_LENGTH])] if is_long_enough else []


def _compute_repost_hash(text_hash: int, *, has_id: bool, author: int | str | None) -> int:
    """Return the hash of a repost with `text_hash`.

    `author` is "" for a repost that names no author, and None for any repost.
    """
    return compute_id(
        "repost", text_hash, *["with an id"] * has_id, *[author] * (author is not None)
    )


def compute_original_key(platform: str, original_id: str | None) -> int | None:
    """Return the primary key of the post with `original_id`, or None for a non-platform id."""
    if original_id and _is_platform_id(original_id):
        return records.compute_unique_key(platform or "twitter", original_id)
    return None


def compute_repost_hashes(post: records.PostRecord | Post, body: str) -> Iterator[int]:
    text_hash, original_id = _compute_text_hash(body), post.original_id
    if original_id:
        yield compute_id("repost of", original_id, text_hash)
        if key := compute_original_key(post.platform, original_id):
            yield key
        elif not is_rounded(original_id):
            return
    for author in (compute_author_hash(post.original_author) if post.original_author else "", None):
        yield _compute_repost_hash(text_hash, has_id=_is_platform_id(original_id), author=author)


def compute_truncated_repost_hashes(post: records.PostRecord) -> list[int]:
    """Return the prefix hashes of an incoming truncated repost.

    A stored one is compared with its original's full text.
    """
    return (
        _compute_prefix_hashes(*truncated)
        if (truncated := _parse_truncated_repost(post, post.text))
        else []
    )


def _is_prefix_of_any(prefix: _AuthorText, sorted_texts: list[_AuthorText]) -> bool:
    index = bisect_left(sorted_texts, prefix)
    return any(
        author_hash == prefix[0] and text.startswith(prefix[1])
        for author_hash, text in sorted_texts[index : index + 1]
    )


def _get_text_key(post: Post) -> int | str:
    return post.body if post.text_id == NON_ENGLISH_TEXT_ID else post.text_id


def _compute_full_text_hashes(
    post: Post, ids: Collection[str], *, has_duplicate: bool
) -> Iterator[int]:
    text_hash = _compute_text_hash(post.body)
    yield from (compute_id("repost of", post_id, text_hash) for post_id in ids)
    authors: list[int | str | None] = [compute_author_hash(post.author)] if post.author else []
    if not has_duplicate:
        authors.append("" if _is_handle(post.author) else None)
    # If `post` has only a row number, a repost's original id does not rule it out.
    for has_id in {False, not any(map(_is_platform_id, ids))}:
        yield from (
            _compute_repost_hash(text_hash, has_id=has_id, author=author) for author in authors
        )


def compute_original_hashes(ids_by_post: Mapping[Post, Collection[str]]) -> Iterator[int]:
    """Yield the repost hashes of `ids_by_post`, and the keys of their stored truncated reposts.

    A repost that matches a retained post equally well is excluded.
    """
    # Unrelated posts share the empty text, and forgetting a repost leaves its original.
    originals = {
        post for post in ids_by_post if not post.is_repost and normalize_for_hashing(post.body)
    }
    if not originals:
        return
    erased_texts = sorted(
        (compute_author_hash(post.author), _normalize_whitespace(post.body))
        for post in originals
        if post.author
    )
    authors = {author for author, _ in erased_texts}
    unique_text_keys = set(map(_get_text_key, originals))
    retained_texts: list[_AuthorText] = []
    truncated_reposts: dict[int, _AuthorText] = {}
    field_names = "author", "is_repost", "original_id", "original_author", "text", "body"
    for post in Post.objects.only(*field_names).iterator():
        if post.is_repost:
            has_erased_author = (
                post.original_author and compute_author_hash(post.original_author) in authors
            )
            if has_erased_author and (prefix := _parse_truncated_repost(post, post.body)):
                truncated_reposts[post.id] = prefix
        elif post not in originals:
            unique_text_keys.discard(_get_text_key(post))
            if post.author and compute_author_hash(post.author) in authors:
                retained_texts.append(
                    (compute_author_hash(post.author), _normalize_whitespace(post.body))
                )
    retained_texts.sort()
    for post in originals:
        yield from _compute_full_text_hashes(
            post, ids_by_post[post], has_duplicate=_get_text_key(post) not in unique_text_keys
        )
    for author, text in erased_texts:
        if not _is_prefix_of_any((author, text[:_PREFIX_LENGTH]), retained_texts):
            yield from _compute_prefix_hashes(author, text)
    for key, prefix in truncated_reposts.items():
        if _is_prefix_of_any(prefix, erased_texts) and not _is_prefix_of_any(
            prefix, retained_texts
        ):
            yield key
