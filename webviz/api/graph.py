"""Routes for the displayed subgraph, its timeline, its emerging claims and its downloads."""

import io
import tempfile
from argparse import ArgumentTypeError
from collections.abc import Sequence
from dataclasses import replace

from django.http import FileResponse, HttpRequest

from pipeline.export import registry
from pipeline.export.records import ExportOptions
from pipeline.graph import nodes, subgraph
from pipeline.graph.filter_parsing import parse_duration
from pipeline.graph.filters import Selection
from pipeline.graph.paths import find_shortest_paths
from pipeline.graph.querysets import select_claims
from pipeline.graph.search import search_claims
from pipeline.graph.stories import select_stories
from pipeline.graph.story_details import build_story_curves
from pipeline.graph.timeline import build_timeline
from pipeline.graph.trends.emerging import detect_trends
from pipeline.models import Claim, Node, Post
from pipeline.store.lookup import find_node
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import from_public_id, to_public_id
from webviz.api import serializers
from webviz.api.base import Json, QueryParameters, define_cached_route, define_route
from webviz.api.stories import SPARKLINE_BINS

MAX_EXPANSIONS = 50
_MAX_SUGGESTIONS, _MAX_FALLBACK_STORIES = 15, 3


def _get_path_endpoints(query: QueryParameters) -> list[Node]:
    names = [query.get_string(name) for name in ("from", "to")]
    if any(names) and not all(names):
        raise ClaimgraphError("a path needs both `from` and `to`")
    return [find_node(name) for name in names if name]


def _apply_fallback(query: QueryParameters, selection: Selection) -> Selection:
    """Return the selection to draw. With `fallback`, stories replace a search without claims."""
    has_fallback = query.get_choice("fallback", ["stories"]) and not selection.story_ids
    if not (has_fallback and selection.match) or search_claims(selection.match):
        return selection
    stories = select_stories(replace(selection, top=_MAX_FALLBACK_STORIES))
    story_ids = tuple(story.id for story in stories)
    return replace(selection, match="", story_ids=story_ids) if story_ids else selection


def _select_subgraph(
    query: QueryParameters, selection: Selection, endpoints: Sequence[Node]
) -> tuple[list[Claim], list[list[int]]]:
    """Return the claims to display, and the paths between `endpoints` as lists of claim ids."""
    expand_names = query.get_strings("expand")
    if (selection.top or 0) > subgraph.MAX_CLAIMS or len(expand_names) > MAX_EXPANSIONS:
        raise ClaimgraphError(
            f"a view is limited to {subgraph.MAX_CLAIMS:,} claims"
            f" and {MAX_EXPANSIONS} expansions; download a larger graph instead"
        )
    expanded_node_ids = [find_node(name).id for name in expand_names]
    if not endpoints:
        return subgraph.select_subgraph(selection, expanded_node_ids), []
    selection = replace(selection, match="", around=(), top=None)
    paths = find_shortest_paths(selection, endpoints[0].id, endpoints[1].id)
    path_claims = select_claims(
        replace(selection, claim_ids=tuple(claim_id for path in paths for claim_id in path))
    )
    return subgraph.expand_subgraph(list(path_claims), selection, expanded_node_ids), paths


@define_cached_route
def get_graph(query: QueryParameters) -> Json:
    selection, endpoints = query.get_selection(), _get_path_endpoints(query)
    drawn_selection = _apply_fallback(query, selection)
    claims, paths = _select_subgraph(query, drawn_selection, endpoints)
    response: Json = {
        "claims": [*map(serializers.serialize_claim, claims)],
        "around": [serializers.serialize_node(find_node(name)) for name in selection.around],
        "ends": [*map(serializers.serialize_node, endpoints)],
        "paths": [[*map(to_public_id, path)] for path in paths],
        "has_posts": bool(claims) or Post.objects.exists(),
    }
    if drawn_selection != selection:
        response["is_fallback"] = True
    if not paths and endpoints:
        unfiltered_paths = find_shortest_paths(Selection(), endpoints[0].id, endpoints[1].id)
        response["has_unfiltered_path"] = bool(unfiltered_paths)
    if query.get_choice("colour", ("type", "community")) == "community":
        response["communities"] = [
            [*map(to_public_id, community)] for community in subgraph.detect_communities(claims)
        ]
    if query.get_choice("suggested", ["1"]):
        node_ids = {
            endpoint_id
            for claim in claims
            for endpoint_id in (claim.subject_id, claim.object_id)
            if endpoint_id
        }
        suggestions = nodes.list_suggestions(node_ids, _MAX_SUGGESTIONS)
        response["suggestions"] = [*map(serializers.serialize_suggestion, suggestions)]
    return response


@define_cached_route
def get_timeline(query: QueryParameters) -> Json:
    bin_count = query.get_integer("bins", 200, 10, 1000)
    return {"timeline": build_timeline(_apply_fallback(query, query.get_selection()), bin_count)}


@define_cached_route
def get_emerging(query: QueryParameters) -> Json:
    try:
        window = parse_duration(query.get_string("window")) if query.get_string("window") else None
    except ArgumentTypeError as error:
        raise ClaimgraphError(f"window: {error}") from error
    count = query.get_integer("count", 20, 1, 100)
    selection = query.get_selection()
    report = detect_trends(_apply_fallback(query, selection), window=window, top=count)
    # A curve shows the whole story, since a rise is seen against the time before the window.
    selection = replace(selection, since=None, until=None)
    story_ids = [from_public_id(row["id"]) for row in report.stories]
    curves = build_story_curves(story_ids, selection, SPARKLINE_BINS)
    stories = [row | {"curve": curves.get(from_public_id(row["id"]))} for row in report.stories]
    return vars(report) | {"stories": stories, "why_empty": report.empty_reason}


@define_route("GET")
def download_graph(request: HttpRequest, suffix: str) -> FileResponse:
    query = QueryParameters(request)
    if suffix not in registry.FORMATS:
        raise ClaimgraphError(f"the formats are {', '.join(registry.FORMATS)}")
    selection = _apply_fallback(query, query.get_selection())
    if query.get_choice("scope", ("drawn", "all")) == "drawn":
        claims, _ = _select_subgraph(query, selection, _get_path_endpoints(query))
        claim_ids = tuple(claim.id for claim in claims)
        selection = replace(selection.extract_post_filters(), claim_ids=claim_ids)
    temporary_file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    text_stream = io.TextIOWrapper(temporary_file, "utf-8", newline="")
    registry.export_to_stream(selection, suffix, text_stream, ExportOptions(sort=query.get_sort()))
    text_stream.detach().seek(0)
    media_type = registry.FORMATS[suffix].media_type
    return FileResponse(
        temporary_file, as_attachment=True, filename=f"claimgraph.{suffix}", content_type=media_type
    )
