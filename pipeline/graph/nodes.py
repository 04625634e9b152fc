"""Node search, and queries for a node's aliases, mentions, attributes and suggested links."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from django.db.models import Count, F, Max, Q, QuerySet

from pipeline.graph.filters import Selection
from pipeline.graph.post_filters import apply_post_filters
from pipeline.graph.search import search_nodes
from pipeline.models import Alias, Attribute, Mention, Node, Post, Suggestion, Variant
from pipeline.schema.analysis import Span
from pipeline.schema.mentions import compute_name_key
from pipeline.schema.stored_analysis import decode_analysis
from pipeline.store.correction_rules import load_rules
from pipeline.text.cleaning import OffsetMap
from pipeline.utils.hashing import compute_claim_id, compute_node_id


def autocomplete_nodes(query: str, limit: int) -> list[Node]:
    """Return up to `limit` nodes: exact matches of `query`, then word prefix matches, by weight."""
    if not query.strip():
        return []
    alias_nodes = Alias.objects.filter(name=compute_name_key(query.strip())).values("node")
    exact_matches = Node.objects.filter(pk__in=alias_nodes, hidden=False).order_by("-weight", "id")
    prefix_matches = Node.objects.filter(pk__among=search_nodes(query, limit)).order_by(
        "-weight", "id"
    )
    return list(dict.fromkeys([*exact_matches[:limit], *prefix_matches]))[:limit]


@dataclass(frozen=True)
class AliasSummary:
    """One alias of a node. The API returns these fields unchanged."""

    written: str  # the most common surface form
    mentions: int
    can_split: bool


def list_aliases(node: Node, limit: int) -> list[AliasSummary]:
    surface_forms: dict[str, str] = {}
    mention_counts: Counter[str] = Counter()
    aliases = node.aliases.order_by("-mention_count", "surface_form")
    for name, surface_form, mention_count in aliases.values_list(
        "name", "surface_form", "mention_count"
    ):
        surface_forms.setdefault(name, surface_form)
        mention_counts[name] += mention_count
    return [
        AliasSummary(surface_forms[name], mention_count, name != node.key)
        for name, mention_count in mention_counts.most_common(limit)
    ]


@dataclass(frozen=True)
class MentionContext:
    """A post with the character spans of one mention."""

    post: Post
    spans: dict[str, list[list[int]]]  # offsets into post.body


def _build_mention_context(
    post: Post, mention_index: int, value_span: Span | None = None
) -> MentionContext:
    mention = decode_analysis(post.text.serialized_analysis).mentions[mention_index]
    spans = {
        "subject": [(mention.start, mention.end)],
        "object": [value_span] if value_span else [],
    }
    return MentionContext(post, OffsetMap(post.offsets).to_original_spans(spans))


def list_mention_contexts(
    node: Node, selection: Selection, offset: int, limit: int
) -> list[MentionContext]:
    """Return one page of the mentions of `node` in the selected posts, newest first."""
    mentions = apply_post_filters(node.mentions.all(), selection, correlated=True)
    ordering = (F("timestamp").desc(nulls_last=True), "-id")
    page_ids = mentions.order_by(*ordering).values("id")[offset : offset + limit]
    rows = Mention.objects.filter(pk__in=page_ids).select_related("post__text").order_by(*ordering)
    return [_build_mention_context(row.post, row.mention_index) for row in rows]


def _query_attributes(node: Node, selection: Selection) -> QuerySet[Attribute]:
    if not Attribute.objects.exists():
        return Attribute.objects.none()
    mentions = apply_post_filters(node.mentions.all(), selection, correlated=True)
    attribute_ids = mentions.filter(post__attributes__mention_index=F("mention_index")).values(
        "post__attributes"
    )
    return Attribute.objects.filter(pk__in=attribute_ids)


def list_attribute_values(
    node: Node, selection: Selection, limit: int
) -> list[tuple[str, str, int, float]]:
    """Return (name, value, post count, maximum confidence) for the `limit` most frequent values."""
    values = (
        _query_attributes(node, selection)
        .values_list("name", "value")
        .annotate(post_count=Count("post", distinct=True), max_confidence=Max("confidence"))
        .order_by("-post_count", "name", "value")
    )
    return sorted(values[:limit], key=lambda row: row[0])


def list_attribute_evidence(
    node: Node, selection: Selection, name: str, value: str, offset: int, limit: int
) -> list[tuple[Attribute, MentionContext]]:
    rows = _query_attributes(node, selection).filter(name=name, value=value)
    rows = rows.select_related("post__text").order_by("-confidence", "post", "mention_index")
    return [
        (row, _build_mention_context(row.post, row.mention_index, row.span))
        for row in rows[offset : offset + limit]
    ]


def list_suggestions(node_ids: Collection[int], limit: int) -> list[Suggestion]:
    """Return the `limit` most probable suggested links of `node_ids` that are not stored claims."""
    rows = Suggestion.objects.filter(
        Q(subject__among=node_ids) | Q(object__among=node_ids),
        subject__hidden=False,
        object__hidden=False,
    )
    # Fetch extra rows, because some suggestions may have become claims since they were computed.
    top_suggestions = rows.select_related("subject", "object").order_by("-probability", "id")[
        : 4 * limit
    ]
    suggestions_by_claim = {
        compute_claim_id(
            suggestion.subject_id, suggestion.predicate, suggestion.object_id
        ): suggestion
        for suggestion in top_suggestions
    }
    variants = Variant.objects.filter(wording_id__among=suggestions_by_claim)
    existing_ids = set(variants.values_list("wording_id", flat=True)) | {
        compute_claim_id(
            compute_node_id(intent.subject.key),
            intent.predicate,
            compute_node_id(intent.object.key),
        )
        for intent in load_rules().hidden_claims
        if intent.object
    }
    return [
        suggestion for key, suggestion in suggestions_by_claim.items() if key not in existing_ids
    ][:limit]
