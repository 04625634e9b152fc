"""Recomputation of stale rows: threads, evidence, node labels, merging, claims, weights, stories.

A row is marked as stale in the transaction that invalidates it, so the next run completes the work
of a killed one.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

from django.db.models import Count, QuerySet, Sum

from pipeline.models import Alias, AnalyzerVersion, Claim, Evidence, Node, StaleBlock, Text, Variant
from pipeline.store import (
    bulk,
    claim_merging,
    node_resolution,
    story_grouping,
    story_members,
    story_summaries,
    threads,
)
from pipeline.store.aggregation import ClaimAggregates, compute_claim_aggregates, find_most_common
from pipeline.store.bag_pooling import pool_claim_bag
from pipeline.store.categories import aggregate_categories
from pipeline.store.database import open_store, write_transaction
from pipeline.store.derivation import rebuild_derived_rows

_BATCH_SIZE = 3000


def _adjust_node_weights(new_weights: dict[int, int]) -> None:
    """Add to each endpoint the change to `new_weights`, by claim id, without reading its claims."""
    changes: dict[int, int] = defaultdict(int)
    claims = Claim.objects.filter(pk__among=new_weights)
    for claim_id, weight, *endpoint_ids in claims.values_list("id", "weight", "subject", "object"):
        for node_id in filter(None, endpoint_ids):
            changes[node_id] += new_weights[claim_id] - weight
    nodes = Node.objects.filter(pk__among=filter(changes.get, changes)).values_list("id", "weight")
    bulk.update_rows(Node, ["weight"], ((weight + changes[key], key) for key, weight in nodes))


def _refresh_claims(claim_ids: list[int]) -> None:
    aggregates = compute_claim_aggregates(claim_ids, Evidence.objects.all())
    analyzer_version = AnalyzerVersion.objects.latest("id")
    for claim in Claim.objects.filter(pk__among=aggregates, extractor="nre"):
        bag, values = pool_claim_bag(claim, analyzer_version), aggregates[claim.id]
        aggregates[claim.id] = values._replace(
            confidence=round(bag.probability, 3), weight=values.weight * bag.is_edge
        )
    category_counts: dict[int, dict[int, int]] = defaultdict(dict)
    evidence = Evidence.objects.filter(claim__among=claim_ids).values_list("claim", "category")
    for claim_id, category, count in evidence.annotate(Count("id")):
        category_counts[claim_id][category] = count
    rows = (
        (*values, aggregate_categories(category_counts[key], values.reading), False, key)
        for key, values in aggregates.items()
    )
    _adjust_node_weights(
        {key: aggregates[key].weight if key in aggregates else 0 for key in claim_ids}
    )
    bulk.update_rows(Claim, (*ClaimAggregates._fields, "category", "is_stale"), rows)
    Claim.objects.filter(pk__among=set(claim_ids) - aggregates.keys()).delete()


def _refresh_node_labels(node_ids: list[int]) -> None:
    labels: dict[int, dict[str, int]] = defaultdict(dict)
    types: dict[int, dict[str, int]] = defaultdict(dict)
    names: dict[int, set[str]] = defaultdict(set)
    aliases = Alias.objects.filter(node__among=node_ids)
    for node_id, surface_form, label, entity_type, count in aliases.values_list(
        "node", "surface_form", "label", "type", "mention_count"
    ):
        labels[node_id][label] = labels[node_id].get(label, 0) + count
        types[node_id][entity_type] = types[node_id].get(entity_type, 0) + count
        names[node_id] |= {surface_form.casefold(), label.casefold()}
    values = {key: (find_most_common(labels[key]), find_most_common(types[key])) for key in names}
    nodes = Node.objects.filter(pk__among=node_ids)
    stored_values = nodes.values_list("id", "label", "type")
    changed_ids = [row[0] for row in stored_values if values.get(row[0]) != row[1:]]
    # Claim merging compares the labels and types of endpoints.
    for endpoint in ("subject", "object"):
        Variant.objects.filter(**{f"{endpoint}__among": changed_ids}, is_stale=False).update(
            is_stale=True
        )
    rows = ((*values[key], "\n".join(sorted(names[key])), False, key) for key in names)
    bulk.update_rows(Node, ("label", "type", "folded_names", "is_stale"), rows)
    # The last stage deletes these, once no claim refers to them.
    unnamed_nodes = Node.objects.filter(pk__among=set(node_ids) - names.keys())
    unnamed_nodes.update(is_stale=False, is_weight_stale=True)


def _refresh_node_weights(node_ids: list[int]) -> None:
    weights: Counter[int] = Counter()
    for endpoint in ("subject", "object"):
        claims = Claim.objects.filter(**{f"{endpoint}__among": node_ids})
        weights.update(dict(claims.values_list(endpoint).annotate(Sum("weight"))))
    rows = ((weights[node_id], False, node_id) for node_id in node_ids)
    bulk.update_rows(Node, ("weight", "is_weight_stale"), rows)
    Node.objects.filter(pk__among=node_ids, aliases=None).delete()


# Each stage has a query for its stale rows, and the function that recomputes a batch of them.
type _Stage = tuple[QuerySet[Any], Callable[[list[int]], None]]
_GRAPH_STAGES: tuple[_Stage, ...] = (
    (threads.STALE_PARENTS, threads.resolve_parents),
    (threads.STALE_ROOTS, threads.update_roots),
    (Text.objects.filter(is_stale=True), rebuild_derived_rows),
    (node_resolution.STALE_NAME_COUNTS, node_resolution.resolve_names),
    (Node.objects.filter(is_stale=True), _refresh_node_labels),
    (Variant.objects.filter(is_stale=True), claim_merging.refresh_variants),
    (StaleBlock.objects.all(), claim_merging.refresh_blocks),
    (Variant.objects.filter(is_assignment_stale=True), claim_merging.assign_claims),
    (Claim.objects.filter(is_stale=True), _refresh_claims),
    (Node.objects.filter(is_weight_stale=True), _refresh_node_weights),
)
_STAGES: tuple[_Stage, ...] = (
    *_GRAPH_STAGES,
    (story_grouping.STALE_GROUPS, story_grouping.repair_groups),
    (story_grouping.QUEUED_POSTS, story_grouping.group_queued_posts),
    (story_members.STALE_ASSIGNMENTS, story_members.refresh_members),
    (story_summaries.STALE_STORIES, story_summaries.refresh_stories),
)


def refresh_stale_rows(*, include_stories: bool = True) -> None:
    """Recompute all stale rows in batches.

    Each batch checks the earlier stages again, since a concurrent run may have written to them.
    """
    while True:
        with write_transaction():
            for stale_rows, recompute_rows in _STAGES if include_stories else _GRAPH_STAGES:
                stale_ids = stale_rows.values_list("id", flat=True)
                if ids := list(stale_ids[:_BATCH_SIZE]):
                    recompute_rows(ids)
                    break
            else:
                return


def open_graph(*, create: bool = False) -> None:
    """Open the store, and aggregate the rows that a killed or running ingest has left stale."""
    open_store(create=create)
    if any(stale_rows.exists() for stale_rows, _ in _STAGES):
        refresh_stale_rows()
