"""Querysets for the posts and occurrences that match the post filters of a Selection."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from pipeline.graph.cache import QueryCache
from pipeline.graph.facets import list_field_names, list_field_values
from pipeline.graph.filters import Selection
from pipeline.graph.search import build_body_filter, search_posts
from pipeline.models import Evidence, Mention, Post, PostMetadata, Source, SourcePost, StoryPost
from pipeline.store.aggregation import timestamp_to_datetime
from pipeline.store.post_lookup import suggest_authors
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import compute_author_hash

_MAX_CHOICES = 10

_author_name_cache: QueryCache[list[str]] = QueryCache(8)


def _get_source_ids(names: Collection[str]) -> list[int]:
    source_rows = list(Source.objects.values_list("name", "id"))
    if unknown_names := set(names) - {name for name, _ in source_rows}:
        available_names = ", ".join(sorted({name for name, _ in source_rows})[:10]) or "none"
        raise ClaimgraphError(
            f"no source is called {min(unknown_names)!r}; the store has: {available_names}"
        )
    return [source_id for name, source_id in source_rows if name in names]


def _format_choices(choices: Sequence[str]) -> str:
    return ", ".join([*map(repr, choices[:_MAX_CHOICES]), *["..."] * (len(choices) > _MAX_CHOICES)])


def _group_field_values(selection: Selection) -> dict[str, list[str]]:
    values_by_field = defaultdict(list)
    for name, value in selection.field:
        values_by_field[name].append(value)
    return values_by_field


def _find_author_names(authors: tuple[str, ...]) -> list[str]:
    """Return every stored spelling of `authors`."""

    def scan_authors() -> list[str]:
        author_hashes = set(map(compute_author_hash, authors))
        names = Post.objects.values_list("author", flat=True).distinct().iterator()
        return [name for name in names if name and compute_author_hash(name) in author_hashes]

    return _author_name_cache.get_or_compute(authors, scan_authors)


def describe_unknown_values(selection: Selection) -> str | None:
    """Return a message if no post has any of the authors, or any of a field's values.

    Such a selection is empty but valid, since a scheduled job may run before the posts arrive.
    """
    for name, values in _group_field_values(selection).items():
        is_known = PostMetadata.objects.filter(name=name, value__in=values).exists()
        if not is_known and (stored_values := list_field_values(name)):
            return (
                f"no post has {' or '.join(map(repr, values))} in the field {name!r};"
                f" its values are {_format_choices(stored_values)}"
            )
    authors = selection.author
    # Evidence has an index by author, so the posts are scanned only for an author without claims.
    evidence = Evidence.all_rows.filter(author_hash__in=list(map(compute_author_hash, authors)))
    if not authors or evidence.exists() or _find_author_names(authors):
        return None
    has_authors = Post.objects.exclude(author=None).exists()
    hint = suggest_authors(authors[0]) if has_authors else "; the stored posts have no authors"
    return f"no post is by {' or '.join(map(repr, authors))}{hint}"


def iter_required_relations(selection: Selection) -> Iterator[QuerySet[Any]]:
    """Yield one queryset per source, story or metadata filter. A post must have a row in each."""
    if selection.story_ids:
        yield StoryPost.objects.filter(story__among=selection.story_ids)
    if selection.source:
        yield SourcePost.objects.filter(source__in=_get_source_ids(selection.source))
    for name, requested_values in _group_field_values(selection).items():
        metadata = PostMetadata.objects.filter(name=name)
        if not metadata.exists():
            names = _format_choices(list_field_names())
            hint = f"the store has {names}" if names else "see `ingest --keep-field`"
            raise ClaimgraphError(f"no post has a kept field {name!r}; {hint}")
        yield metadata.filter(value__in=requested_values)


def apply_post_filters[Occurrence: (Evidence, Mention, StoryPost)](
    queryset: QuerySet[Occurrence], selection: Selection, *, correlated: bool = False
) -> QuerySet[Occurrence]:
    """Apply the post filters of `selection` to `queryset`, whose rows are PostOccurrences.

    With `correlated`, each row is tested by a correlated subquery, which is faster for few rows.
    """
    if selection.author:
        author_hashes = list(map(compute_author_hash, selection.author))
        queryset = queryset.filter(author_hash__in=author_hashes)
    if selection.since:
        queryset = queryset.filter(timestamp__gte=math.ceil(selection.since.timestamp()))
    if selection.until:
        queryset = queryset.filter(timestamp__lt=math.ceil(selection.until.timestamp()))
    for required_rows in iter_required_relations(selection):
        exists_condition = Exists(required_rows.filter(post=OuterRef("post")))
        queryset = queryset.filter(
            exists_condition if correlated else Q(post__in=required_rows.values("post"))
        )
    if selection.text and correlated:
        queryset = queryset.filter(
            Exists(Post.objects.filter(build_body_filter(selection.text), pk=OuterRef("post")))
        )
    elif selection.text:
        queryset = queryset.filter(post__among=search_posts(selection.text))
    return queryset


def query_posts(selection: Selection) -> QuerySet[Post]:
    """Return the posts that match the post filters of `selection`, with or without claims."""
    posts = Post.objects.filter(build_body_filter(selection.text))
    if selection.author:
        posts = posts.filter(author__in=_find_author_names(selection.author))
    # Evidence has whole seconds, so the bounds are rounded as in `apply_post_filters`.
    for lookup, bound in (("gte", selection.since), ("lt", selection.until)):
        if bound:
            rounded_bound = timestamp_to_datetime(math.ceil(bound.timestamp()))
            posts = posts.filter(**{f"created_at__{lookup}": rounded_bound})
    for required_rows in iter_required_relations(selection):
        posts = posts.filter(pk__in=required_rows.values("post"))
    return posts


def query_evidence(selection: Selection) -> QuerySet[Evidence]:
    """Return the evidence in the posts that match `selection`, for callers to filter by claim."""
    return apply_post_filters(Evidence.objects.all(), selection, correlated=True)
