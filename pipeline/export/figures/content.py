"""The content of a figure, read from the store: its title, counts, stories or curve, and claims."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from tempfile import TemporaryFile
from typing import Any

from django.db.models import Count, Max, Min, Q
from django.db.models.functions import Coalesce

from pipeline.export.figures.diagram import Diagram, build_diagram
from pipeline.export.figures.selection import (
    MAX_FIGURE_CLAIMS,
    select_figure_claims,
    select_figure_stories,
)
from pipeline.export.provenance import build_provenance
from pipeline.export.records import ExportOptions
from pipeline.export.snapshot import GraphSnapshot, open_read_transaction
from pipeline.graph.date_outliers import get_inlier_range
from pipeline.graph.filters import Selection
from pipeline.graph.post_filters import query_posts
from pipeline.graph.querysets import select_claims
from pipeline.graph.story_details import build_story_curve
from pipeline.graph.timeline import Timeline
from pipeline.models import Evidence, Story
from pipeline.store.aggregation import timestamp_to_datetime
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import compute_author_hash


@dataclass(frozen=True)
class PostSummary:
    post_count: int
    author_count: int
    first_seen: datetime | None
    last_seen: datetime | None


@dataclass(frozen=True)
class FigureContent:
    title: str
    posts: PostSummary
    stories: list[tuple[str, Story]]  # each with its label, oldest first
    curve: Timeline | None  # only for a figure of one story
    graph: GraphSnapshot
    diagram: Diagram
    provenance: dict[str, Any]


def _summarize_posts(selection: Selection) -> PostSummary:
    """Summarize the selected posts. Under claim filters, they are those that state a claim."""
    posts = query_posts(selection)
    if (selection := replace(selection, top=None)).has_claim_filters:
        claim_ids = [claim.id for claim in select_claims(selection)]
        posts = posts.filter(pk__in=Evidence.objects.filter(claim__among=claim_ids).values("post"))
    is_inlier = Q(created_at__range=tuple(map(timestamp_to_datetime, get_inlier_range())))
    authors = filter(None, posts.values_list("author", flat=True).distinct().iterator())
    return PostSummary(
        author_count=len(set(map(compute_author_hash, authors))),
        **posts.aggregate(
            post_count=Count("id"),
            first_seen=Coalesce(Min("created_at", filter=is_inlier), Min("created_at")),
            last_seen=Coalesce(Max("created_at", filter=is_inlier), Max("created_at")),
        ),
    )


def format_filters(filters: dict[str, Any], omitted_names: tuple[str, ...] = ()) -> str:
    """Return the filters of a provenance record, except those that only size or name a figure."""

    def format_value(value: Any, separator: str = " or ") -> str:
        if isinstance(value, list | tuple):
            return separator.join(format_value(item, "=") for item in value)
        return str(value)

    return "; ".join(
        f"{name}: {format_value(value)}"
        for name, value in filters.items()
        if name not in ("top", "stories", *omitted_names)
    )


@contextmanager
def open_figure_content(
    selection: Selection, options: ExportOptions, title: str | None = None
) -> Iterator[FigureContent]:
    if (selection.top or 0) > MAX_FIGURE_CLAIMS:
        raise ClaimgraphError(
            f"--top is {selection.top}, but a figure has at most {MAX_FIGURE_CLAIMS} claims;"
            " for more, export a .gexf file with --graph claims"
        )
    with open_read_transaction(), TemporaryFile() as spool:
        graph = GraphSnapshot(select_figure_claims(selection), options, spool)
        provenance = build_provenance(selection, options)
        is_single_story = len(selection.story_ids) == 1
        # One post that mentions an --around node would bring in a whole story on another topic.
        has_story_list = not (is_single_story or selection.around)
        # The subtitle gives the period.
        filter_text = format_filters(provenance["filters"], omitted_names=("since", "until"))
        yield FigureContent(
            title or "What the posts say" + f" ({filter_text})" * bool(filter_text),
            _summarize_posts(selection),
            select_figure_stories(selection, options) if has_story_list else [],
            build_story_curve(selection.story_ids[0], selection) if is_single_story else None,
            graph,
            build_diagram(list(graph.iter_claims_with_nodes())),
            provenance,
        )
