"""Queries for the prototypes stored by `claimgraph prototypes`, and for their example posts."""

from dataclasses import dataclass

from django.db.models import F, OuterRef, Subquery

from pipeline.graph.search_terms import parse_search_terms
from pipeline.models import Post, Prototype
from pipeline.schema.analysis import Span
from pipeline.text.cleaning import OffsetMap


def search_prototypes(query: str) -> list[Prototype]:
    """Return the prototypes that match `query`, largest first.

    Each word of `query` must occur in the frame name, a role or a filler.
    """
    terms = parse_search_terms(query)

    def matches_query(prototype: Prototype) -> bool:
        elements = (f"{element['role']} {element['label']}" for element in prototype.elements)
        searchable_text = " ".join([prototype.frame, *elements]).casefold()
        return all(
            any(form in searchable_text for form in (term.word.casefold(), *term.lemmas))
            for term in terms
        )

    return list(filter(matches_query, Prototype.objects.order_by("-size", "id")))


@dataclass(frozen=True)
class PrototypeExample:
    post: Post
    spans: dict[str, list[list[int]]]  # offsets into post.body, by role
    similarity: float


def _label_target_span(spans: dict[str, list[Span]]) -> dict[str, list[Span]]:
    """Return `spans` with the role "relation" for the frame-evoking word, stored without a role."""
    return {role or "relation": role_spans for role, role_spans in spans.items()}


def list_prototype_examples(
    prototype: Prototype, offset: int, limit: int
) -> list[PrototypeExample]:
    """Return one page of example posts for `prototype`, by descending similarity.

    Posts that share a text are represented by the earliest original post.
    """
    posts_with_text = Post.objects.filter(text=OuterRef("text"))
    ordered_posts = posts_with_text.order_by(
        "is_repost", F("created_at").asc(nulls_last=True), "id"
    )
    members = prototype.members.annotate(example_post_id=Subquery(ordered_posts.values("id")[:1]))
    rows = members.order_by("-similarity", "text", "id")[offset : offset + limit]
    posts = Post.objects.in_bulk([row.example_post_id for row in rows])
    return [
        PrototypeExample(
            post,
            OffsetMap(post.offsets).to_original_spans(_label_target_span(row.spans)),
            row.similarity,
        )
        for row in rows
        if (post := posts.get(row.example_post_id))
    ]
