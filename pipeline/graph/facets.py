"""Facet values for the source, author, frame and metadata filters."""

from django.db.models import Count

from pipeline.models import Claim, Post, PostMetadata, Source

MAX_FACET_VALUES = 300
_MAX_FIELDS = 30


def list_source_names() -> list[str]:
    return sorted(set(Source.objects.values_list("name", flat=True)))


def list_authors() -> list[str]:
    """Return up to MAX_FACET_VALUES author names in descending order of post count."""
    post_counts = (
        Post.objects.exclude(author=None).values_list("author").annotate(post_count=Count("*"))
    )
    return [name for name, _ in post_counts.order_by("-post_count", "author")[:MAX_FACET_VALUES]]


def list_frames() -> list[str]:
    """Return the frame names in descending order of claim count."""
    claims = Claim.objects.filter(weight__gt=0).exclude(frame=None)
    claim_counts = claims.values_list("frame").annotate(claim_count=Count("*"))
    return [name for name, _ in claim_counts.order_by("-claim_count", "frame")]


def list_field_names() -> list[str]:
    return list(PostMetadata.objects.values_list("name", flat=True).distinct().order_by("name"))


def list_field_values(name: str) -> list[str]:
    """Return up to MAX_FACET_VALUES values of the field `name`, most common first."""
    value_counts = (
        PostMetadata.objects.filter(name=name).values_list("value").annotate(post_count=Count("*"))
    )
    return [value for value, _ in value_counts.order_by("-post_count", "value")[:MAX_FACET_VALUES]]


def list_metadata_values() -> dict[str, list[str]]:
    """Return the most common values of each post metadata field, by field name."""
    return {name: list_field_values(name) for name in list_field_names()[:_MAX_FIELDS]}
