"""Routes for node search, one node, and the posts that mention a node."""

from pipeline.graph import nodes
from pipeline.graph.filters import MAX_WORDS
from pipeline.graph.post_filters import apply_post_filters
from pipeline.models import Node
from pipeline.store.lookup import find_node_by_id
from webviz.api import serializers
from webviz.api.base import Json, NotFoundError, QueryParameters, define_cached_route, parse_id

_MAX_ALIASES, _MAX_ATTRIBUTE_VALUES, _MAX_SUGGESTIONS = 30, 60, 10


def get_visible_node(node_id: str) -> Node:
    if not (node := find_node_by_id(parse_id(node_id))) or node.hidden:
        raise NotFoundError("there is no such node; a correction may have hidden or merged it")
    return node


@define_cached_route
def search_nodes(query: QueryParameters) -> Json:
    page, prefix = query.get_page(8), " ".join(query.get_string("name")[:500].split()[:MAX_WORDS])
    matches = nodes.autocomplete_nodes(prefix, page.start + page.fetch_count)[page.start :]
    return page.build_response("nodes", map(serializers.serialize_node, matches))


@define_cached_route
def get_node_detail(query: QueryParameters, node_id: str) -> Json:
    node, selection = get_visible_node(node_id), query.get_selection()
    values = nodes.list_attribute_values(node, selection, _MAX_ATTRIBUTE_VALUES)
    return {
        "node": serializers.serialize_node(node),
        "mentions": apply_post_filters(node.mentions.all(), selection, correlated=True).count(),
        "aliases": nodes.list_aliases(node, _MAX_ALIASES),
        "attributes": [
            dict(zip(("name", "value", "posts", "confidence"), row, strict=True)) for row in values
        ],
        "suggestions": [
            *map(
                serializers.serialize_suggestion,
                nodes.list_suggestions([node.id], _MAX_SUGGESTIONS),
            )
        ],
    }


@define_cached_route
def list_node_posts(query: QueryParameters, node_id: str) -> Json:
    page, node, selection = query.get_page(), get_visible_node(node_id), query.get_selection()
    if name := query.get_string("attribute"):
        value = query.get_string("value")
        attribute_evidence = nodes.list_attribute_evidence(
            node, selection, name, value, page.start, page.fetch_count
        )
        rows = [
            serializers.serialize_post(context.post, context.spans)
            | {"confidence": attribute.confidence, "pictures": attribute.images}
            | {"inferred": attribute.span is None}
            for attribute, context in attribute_evidence
        ]
    else:
        mention_contexts = nodes.list_mention_contexts(
            node, selection, page.start, page.fetch_count
        )
        rows = [
            serializers.serialize_post(context.post, context.spans) for context in mention_contexts
        ]
    return page.build_response("posts", rows)
