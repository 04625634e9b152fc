"""Lookup of a node or a claim by the name or id that a user gives."""

import re
from typing import Any

from django.db.models import Q, QuerySet, Sum

from pipeline.models import Alias, Claim, Evidence, Node, Variant
from pipeline.schema.mentions import compute_name_key, create_linked_reference
from pipeline.store.correction_rules import HIDDEN_PREFIX
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import compute_claim_id, compute_node_id, from_public_id, to_public_id

PUBLIC_ID_PATTERN = re.compile(r"[0-9a-f]{16}")


def find_node_by_id(node_id: int) -> Node | None:
    """Return the node that has `node_id`, or else the one with most of that node's mentions."""
    aliases = Alias.objects.filter(original_node_id=node_id).values_list("node")
    counts = aliases.annotate(total=Sum("mention_count")).order_by("node__hidden", "-total", "node")
    return (
        Node.objects.filter(pk=node_id).first()
        or Node.objects.filter(pk__in=[row[0] for row in counts[:1]]).first()
    )


def find_node(name_or_id: str) -> Node:
    """Return the node with the id, label or alias `name_or_id`, preferring visible nodes.

    Raise ClaimgraphError if no node matches, or several do.
    """
    name_key = compute_name_key(name_or_id)
    id_filter = Q(pk=compute_node_id(name_key))  # No post need use a node's standard synonym.
    if PUBLIC_ID_PATTERN.fullmatch(name_or_id):
        node = find_node_by_id(from_public_id(name_or_id))
        id_filter |= Q(pk=node.id if node else None)
    alias_node_ids = Alias.objects.filter(name=name_key).values("node")
    entity_key = create_linked_reference(name_or_id.replace(" ", "_"), "").key
    entity_filter = Q(
        pk__in=[compute_node_id(entity_key), compute_node_id(HIDDEN_PREFIX + entity_key)]
    )
    nodes = list(
        Node.objects.filter(id_filter | Q(pk__in=alias_node_ids) | entity_filter).order_by(
            "-weight", "id"
        )
    )
    matches = [node for node in nodes if not node.hidden] or nodes[:1]
    if len(matches) > 1:
        choices = ", ".join(
            f"{to_public_id(node.id)} ({node.label}, {'linked' if node.entity else 'unlinked'})"
            for node in matches[:8]
        )
        raise ClaimgraphError(f"{name_or_id!r} names several nodes; give one's id: {choices}")
    if not matches:
        raise ClaimgraphError(f"no node is called {name_or_id!r}")
    return matches[0]


def find_claim(claim_id: int) -> Claim | None:
    """Return the claim that has `claim_id`, or else the strongest that has absorbed that id."""
    claims = Claim.objects.filter(weight__gt=0).select_related("subject", "object")
    has_id = Q(pk=claim_id) | Q(uncorrected_id=claim_id) | Q(wording_id=claim_id)
    id_queries: tuple[Any, ...] = (
        [claim_id],
        Variant.objects.filter(has_id).values("claim"),
        Evidence.all_rows.filter(linker_wording_id=claim_id).values("variant__claim"),
    )
    matches = (claims.filter(pk__in=ids).order_by("-support", "id").first() for ids in id_queries)
    return next(filter(None, matches), None)


def format_wording(subject: Node, predicate: str, object_: Node | None) -> str:
    return " ".join([subject.label, predicate, *([object_.label] if object_ else [])])


def query_wording(subject: Node, predicate: str, object_: Node | None) -> QuerySet[Variant]:
    wording_id = compute_claim_id(subject.id, predicate, object_.id if object_ else None)
    return Variant.objects.filter(wording_id=wording_id).order_by("id")


def find_variants(subject: str, predicate: str, object_: str | None = None) -> list[Variant]:
    """Return the variants of a wording whose nodes are given by name, or raise ClaimgraphError."""
    wording = (find_node(subject), predicate, None if object_ is None else find_node(object_))
    if not (variants := list(query_wording(*wording).select_related("claim"))):
        raise ClaimgraphError(f"there is no claim {format_wording(*wording)}")
    return variants


def find_described_claim(id_or_wording: str) -> Claim:
    """Return the claim with an id, or with a wording in the form `subject | predicate | object`."""
    if PUBLIC_ID_PATTERN.fullmatch(id_or_wording):
        if not (claim := find_claim(from_public_id(id_or_wording))):
            raise ClaimgraphError(f"no claim has the id {id_or_wording}")
        return claim
    parts = [part.strip() for part in id_or_wording.removesuffix("|").split("|")]
    if len(parts) not in (2, 3):
        raise ClaimgraphError(
            f"{id_or_wording!r} is neither a claim's id nor 'SUBJECT | PREDICATE | OBJECT'"
        )
    claims = {variant.claim for variant in find_variants(*parts) if variant.claim}
    if len(claims) != 1:
        choices = ", ".join(
            f"{to_public_id(claim.id)} ({str(claim.first_seen or 'undated')[:10]})"
            for claim in sorted(claims, key=lambda claim: (-claim.support, claim.id))[:8]
        )
        raise ClaimgraphError(f"{id_or_wording!r} is in several claims; give one's id: {choices}")
    return claims.pop()
