"""Output rows for rising and contested items, with their values at the end of the window."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
from django.db.models import QuerySet

from pipeline.graph.column_tables import MENTIONS
from pipeline.graph.date_outliers import MAX_TIMESTAMP
from pipeline.graph.filters import Selection
from pipeline.graph.styles import format_edge_label
from pipeline.models import Alias, Claim, Evidence
from pipeline.store.aggregation import aggregate_claims, find_most_common
from pipeline.utils.hashing import to_public_id

TrendRow = dict[str, Any]


def compute_labels_at(node_ids: Iterable[int], end_timestamp: int) -> dict[int, str]:
    """Return each node's most common label, ignoring mentions after `end_timestamp`."""
    counts_by_node: dict[int, Counter[str]] = defaultdict(Counter)
    aliases = Alias.objects.filter(node__among=set(node_ids))
    alias_rows = list(aliases.values_list("id", "node", "label", "mention_count"))
    for _, node_id, label, mention_count in alias_rows:
        counts_by_node[node_id][label] += mention_count
    ambiguous_ids = [node_id for node_id, counts in counts_by_node.items() if len(counts) > 1]
    if ambiguous_ids:
        later_period = range(end_timestamp + 1, MAX_TIMESTAMP + 1)
        later_aliases = MENTIONS.select(Selection(), ambiguous_ids, later_period).values
        alias_ids, counts = np.unique(later_aliases, return_counts=True)
        later_counts = dict(zip(alias_ids.tolist(), counts.tolist(), strict=True))
        for alias_id, node_id, label, _ in alias_rows:
            counts_by_node[node_id][label] -= later_counts.get(alias_id, 0)
    return {
        node_id: find_most_common(label_counts) for node_id, label_counts in counts_by_node.items()
    }


def build_claim_rows(
    claim_ids: Collection[int], evidence: QuerySet[Evidence], end_timestamp: int
) -> dict[int, TrendRow]:
    """Return a row for each of `claim_ids`, with its reading and counts from `evidence`."""
    claims = aggregate_claims(list(Claim.objects.filter(pk__among=claim_ids)), evidence)
    node_ids = (
        node_id
        for claim in claims
        for node_id in (claim.subject_id, claim.object_id)
        if node_id is not None
    )
    labels = compute_labels_at(node_ids, end_timestamp)
    return {claim.id: _build_claim_row(claim, labels) for claim in claims}


def _build_claim_row(claim: Claim, labels: Mapping[int, str]) -> TrendRow:
    object_id = claim.object_id
    subject_label, object_label = labels.get(claim.subject_id, ""), labels.get(object_id or 0, "")
    return {
        "kind": "claim",
        "id": to_public_id(claim.id),
        "subject": subject_label,
        "predicate": claim.predicate,
        "object": object_label,
        "label": f"{subject_label} {format_edge_label(claim)} {object_label}".strip(),
        "reading": claim.reading,
        "counts": claim.counts,
        "posts": claim.weight,
        "novelty": claim.novelty,
        "subject_id": to_public_id(claim.subject_id),
        "object_id": None if object_id is None else to_public_id(object_id),
    }


def build_entity_row(node_id: int, label: str, claims: list[TrendRow]) -> TrendRow:
    return {
        "kind": "entity",
        "id": to_public_id(node_id),
        "subject": label,
        "predicate": "",
        "object": "",
        "label": label,
        "claims": claims,
    }
