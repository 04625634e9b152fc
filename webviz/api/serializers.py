"""JSON serializers for nodes, claims and posts."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from pipeline.graph.evidence import Citation, get_resource_uri
from pipeline.graph.styles import format_edge_label
from pipeline.models import Claim, Node, Post, Suggestion
from pipeline.store.categories import CATEGORY_NAMES
from pipeline.store.variants import Wording
from pipeline.utils.hashing import to_public_id
from pipeline.utils.urls import is_web_link
from webviz.api.base import Json

Spans = Mapping[str, Sequence[Sequence[int]]]

_CLAIM_FIELDS = (
    "predicate", "reading", "frame", "extractor", "confidence", "weight", "distinct_texts",
    "support", "counts", "first_seen", "last_seen", "novelty", "dbpedia_property",
    "subject_role", "object_role",
)  # fmt: skip


def serialize_node(node: Node) -> Json:
    return {
        "id": to_public_id(node.id),
        "label": node.label,
        "type": node.type,
        "weight": node.weight,
        "uri": get_resource_uri(node),
    }


def serialize_claim(claim: Claim) -> Json:
    return {
        "id": to_public_id(claim.id),
        "subject": serialize_node(claim.subject),
        "object": serialize_node(claim.object) if claim.object else None,
        "label": format_edge_label(claim),
        "category": CATEGORY_NAMES[claim.category],
        **{name: getattr(claim, name) for name in _CLAIM_FIELDS},
    }


def serialize_wording(wording: Wording) -> Json:
    return {
        "id": to_public_id(wording.variant_id),
        "subject": serialize_node(wording.subject),
        "predicate": wording.predicate,
        "object": serialize_node(wording.object) if wording.object else None,
        "posts": wording.post_count,
    }


def serialize_suggestion(suggestion: Suggestion) -> Json:
    return {
        "subject": serialize_node(suggestion.subject),
        "predicate": suggestion.predicate,
        "object": serialize_node(suggestion.object),
        "probability": suggestion.probability,
    }


def split_by_spans(text: str, spans: Spans) -> list[Json]:
    """Split `text` at `spans` into role segments, since JavaScript offsets differ (UTF-16)."""
    role_spans = [(start, end, role) for role, offsets in spans.items() for start, end in offsets]
    # Of two nested spans, the inner one determines the role.
    role_spans.sort(key=lambda role_span: role_span[1] - role_span[0])
    boundaries = sorted(
        {0, len(text), *(offset for role_span in role_spans for offset in role_span[:2])}
    )
    return [
        {
            "text": text[left:right],
            "role": next((role for start, end, role in role_spans if start <= left < end), None),
        }
        for left, right in pairwise(boundaries)
    ]


def serialize_post(post: Post, spans: Spans) -> Json:
    return {
        "id": post.external_id,
        "author": post.author,
        "created_at": post.created_at,
        "repost": post.is_repost,
        "url": post.url if is_web_link(post.url) else None,
        "pieces": split_by_spans(post.body, spans),
    }


def serialize_citation(citation: Citation) -> Json:
    statement = citation.statement
    stance_fields = ("reading", "negated", "modality", "speaker")
    return {
        **serialize_post(citation.post, citation.spans),
        **{name: getattr(statement.stance, name) for name in stance_fields},
        "confidence": statement.confidence,
        "quantity": statement.quantity,
        "frame": statement.frame,
        "roles": statement.roles,
        "attention": citation.attention,
        "tfidf": round(citation.rank.tfidf, 2),
        "rank": citation.rank.rank,
    }
