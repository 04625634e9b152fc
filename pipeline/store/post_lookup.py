"""Lookup of stored posts by id or URL, with suggestions for values that match none."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import batched
from pathlib import Path
from urllib.parse import parse_qsl

from django.db.models import Q

from pipeline.models import Post, SourcePost
from pipeline.sources import records
from pipeline.sources.collisions import normalize_text_prefix
from pipeline.sources.post_ids import is_rounded
from pipeline.store.repost_tombstones import MIN_UNIQUE_ID_LENGTH
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import compute_author_hash

# Their posts are keyed by an id that users know, and that a record need not give as its own.
_KEYED_PLATFORMS = ("twitter", "reddit")
_MAX_CANDIDATES = 100_000
_URL = re.compile(
    r"(?:https?://)?(?:www\.|m\.|mobile\.)?([\w-]+(?:\.[\w-]+)+(?::\d+)?)(/[^?#]*)(?:\?([^#]*))?(#.*)?",
    re.IGNORECASE,
)
# Patterns for a URL's host and path, each with the prefix of the id that it captures.
_ID_PATTERNS = (
    ("", re.compile(r"(?:\w+\.)?(?:twitter|x)\.com/(?:[\w@/]+/)?status(?:es)?/(\d+)(?:/.*)?")),
    ("t1_", re.compile(r"(?:\w+\.)?reddit\.com/(?:.*/)?comments/\w+/[^/]*/(\w+)")),
    ("t3_", re.compile(r"(?:(?:\w+\.)?reddit\.com/(?:.*/)?comments|redd\.it)/(\w+)(?:/[^/]*)?")),
    ("", re.compile(r"tiktok\.com/@[^/]*/video/(\d+)")),
)
# The account is a handle or a DID, and the timestamp-based record key identifies the post alone.
_BLUESKY_ACCOUNT = re.compile(r"(?<=^bsky\.app/profile/)[^/]+")
_TRACKING_PARAMETER = re.compile(r"utm_\w+|fbclid|igsh(?:id)?|si|ref(?:_\w+)?|mibextid")


@dataclass
class PostMatch:
    """The stored posts that one `--post` value selects."""

    # The value itself or, for a URL that contains one, the platform's id.
    post_id: str
    posts: set[Post] = field(default_factory=set)
    # Whether `post_id` identifies the post in any source, including one that is not ingested yet.
    is_global: bool = False


def is_url(value: str) -> bool:
    return bool(_URL.fullmatch(value))


def _parse_platform_id(value: str) -> str | None:
    if url := _URL.fullmatch(value):
        for prefix, pattern in _ID_PATTERNS:
            if match := pattern.fullmatch(url[1].lower() + url[2].rstrip("/")):
                return prefix + match[1]
    return None


def _normalize_url(value: str) -> str | None:
    """Return a key that is equal for the URLs of one post, or None if `value` is not a URL."""
    if not (url := _URL.fullmatch(value)):
        return None
    query = sorted(
        parameter
        for parameter in parse_qsl(url[3] or "")
        if not _TRACKING_PARAMETER.fullmatch(parameter[0])
    )
    location = _BLUESKY_ACCOUNT.sub("", url[1].lower() + url[2].rstrip("/"))
    return _parse_platform_id(value) or f"{location}{query}{url[4] or ''}"


def compute_platform_keys(post_id: str) -> list[int]:
    return [records.compute_unique_key(platform, post_id) for platform in _KEYED_PLATFORMS]


def _find_posts_by_id(post_ids: Collection[str]) -> dict[str, set[Post]]:
    posts: dict[str, set[Post]] = defaultdict(set)
    for batch in batched(post_ids, 30_000, strict=False):  # Each query is a table scan.
        for post in Post.objects.filter(external_id__in=batch):
            posts[str(post.external_id)].add(post)
    id_by_key = {key: post_id for post_id in post_ids for key in compute_platform_keys(post_id)}
    for post in Post.objects.filter(pk__among=id_by_key):
        posts[id_by_key[post.id]].add(post)
    return posts


def _find_posts_by_url(urls: Iterable[str]) -> dict[str | None, set[Post]]:
    """Return the posts, other than reposts, by normalised URL."""
    posts: dict[str | None, set[Post]] = defaultdict(set)
    if normalized_urls := set(map(_normalize_url, urls)) - {None}:
        rows = Post.objects.filter(url__isnull=False, is_repost=False).values_list("id", "url")
        keys = [key for key, url in rows.iterator() if _normalize_url(str(url)) in normalized_urls]
        for post in Post.objects.filter(pk__among=keys):
            posts[_normalize_url(str(post.url))].add(post)
    return posts


def _filter_by_source(posts: set[Post], source: str, post_id: str) -> set[Post]:
    """Return the `posts` of `source`, which is a source's name or a file's path."""
    is_source = Q(source__name=source) | Q(source__uri=str(Path(source).expanduser().resolve()))
    keys_by_uri: dict[str, set[int]] = defaultdict(set)
    for uri, key in SourcePost.objects.filter(is_source, post__in=posts).values_list(
        "source__uri", "post"
    ):
        keys_by_uri[uri].add(key)
    if len(set(map(frozenset, keys_by_uri.values()))) > 1:
        raise ClaimgraphError(
            f"several sources named {source} have different posts with the id {post_id!r};"
            f" give --source one of {', '.join(sorted(keys_by_uri))}"
        )
    keys = set[int]().union(*keys_by_uri.values())
    return {post for post in posts if post.id in keys}


def _has_unrelated_posts(posts: Collection[Post]) -> bool:
    """Return whether `posts` differ in author and in text, as replies with their parent's id do."""
    originals = [post for post in posts if not post.is_repost]
    author_hashes = {compute_author_hash(post.author) for post in originals if post.author}
    prefixes = {normalize_text_prefix(post.body) for post in originals}
    return len(author_hashes) > 1 and len(prefixes) > 1


def match_posts(values: Collection[str], source: str | None) -> Iterator[PostMatch]:
    """Yield a match for each id or URL in `values`. Raise an error for an ambiguous one."""
    post_ids = {value: _parse_platform_id(value) or value for value in values}
    posts_by_id = _find_posts_by_id({*post_ids, *post_ids.values()})
    posts_by_url = _find_posts_by_url(value for value in values if not posts_by_id[post_ids[value]])
    for value, post_id in post_ids.items():
        # In a URL, a short id is still the platform's, and never another file's row number.
        keys = compute_platform_keys(post_id)
        is_long = len(post_id) >= MIN_UNIQUE_ID_LENGTH
        id_posts = {
            candidate
            for candidate in posts_by_id[post_id]
            if is_long or value == post_id or candidate.id in keys
        }
        id_posts |= posts_by_id[value]
        all_posts = id_posts or posts_by_url[_normalize_url(value)]
        posts = _filter_by_source(all_posts, source, value) if source else all_posts
        has_lost_digits = is_rounded(value) and any(post.id not in keys for post in posts)
        if not posts and (source or not (is_long or is_url(value))):
            scope = f" of {source}" if source else ""
            raise ClaimgraphError(
                f"no stored post{scope} has the id {value!r}{suggest_post_ids(value)}"
            )
        if len(posts) > 1 and not id_posts:
            raise ClaimgraphError(f"{len(posts)} stored posts have the URL {value!r}; give an id")
        if len(posts) > 1 and has_lost_digits:
            raise ClaimgraphError(
                f"{len(posts)} stored posts have the rounded id {value!r}; use --author instead"
            )
        if len(posts) > 1 and not source and (not is_long or _has_unrelated_posts(posts)):
            raise ClaimgraphError(
                f"{len(posts)} stored posts have the id {value!r}; name its source with --source"
            )
        is_unique = (is_long or value != post_id) and not has_lost_digits
        yield PostMatch(post_id, posts, is_global=is_unique and posts == all_posts)


def _format_near_matches(value: str, columns: Iterable[str], min_similarity: float) -> str:
    middle = (len(value) + 1) // 2
    candidates: dict[str, str] = {}
    for column in columns:
        # A single typo leaves one half of the value intact.
        condition = Q(**{f"{column}__icontains": value[:middle]})
        condition |= Q(**{f"{column}__icontains": value[-middle:]})
        rows = Post.objects.filter(condition).values_list(column, flat=True).distinct()
        candidates |= {row.casefold(): row for row in rows[:_MAX_CANDIDATES]}
    folded_value = value.casefold()
    matches = get_close_matches(folded_value, candidates, cutoff=min_similarity)
    matches += sorted((candidate for candidate in candidates if folded_value in candidate), key=len)
    names = [repr(candidates[match]) for match in dict.fromkeys(matches)][:3]
    return f"; near matches: {', '.join(names)}" if names else ""


def suggest_post_ids(value: str) -> str:
    """Return a message suffix with the stored ids or URLs that resemble `value`, if any."""
    return _format_near_matches(value, ["url" if is_url(value) else "external_id"], 0.85)


def suggest_authors(name: str) -> str:
    """Return a message suffix with the stored authors that resemble `name`, if any."""
    return _format_near_matches(name.strip().lstrip("@"), ["author", "original_author"], 0.7)
