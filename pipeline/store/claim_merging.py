"""The refresh stages that merge variants into claims: blocking, clustering and assignment.

Variants with the same `block` are clustered together. A large block is divided by successive fields
of `sub_block` until its parts are within MAX_BLOCK_SIZE, which bounds the work of one new post.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import batched, chain
from typing import Any, NamedTuple

from django.db.models import Count, F, Max, Min, Model, Q

from pipeline.merging import blocks
from pipeline.merging.blocks import FIELD_BITS, MAX_DEPTH
from pipeline.models import Claim, Evidence, StaleBlock, Variant
from pipeline.store import bulk
from pipeline.store.aggregation import SUPPORT
from pipeline.store.database import get_setting, set_setting
from pipeline.store.readings import AFFIRMING_READINGS
from pipeline.store.tasks import map_tasks
from pipeline.utils.hashing import compute_id

MAX_BLOCK_SIZE = 400
_TASK_VARIANTS, _TASK_RANGES = 500, 50
_MAX_BATCH_RANGES = 1000
_IN_RANGE = "block = given.value_0 AND sub_block >= given.value_1 AND sub_block < given.value_2"
_JOINS_SETTING = "claim_joins"


def _mark_blocks_stale(keys: Iterable[tuple[int | None, int | None]]) -> None:
    rows = ((compute_id(*key), *key) for key in set(keys) if key[0] is not None)
    bulk.insert_rows(StaleBlock, ("id", "block", "sub_block"), rows)


def refresh_variants(variant_ids: list[int]) -> None:
    """Recompute the support and the block of `variant_ids`, or delete those without evidence."""
    counts = {
        row[0]: (row[1], row[2] == row[3], *row[4:])
        for row in Evidence.all_rows.filter(variant__among=variant_ids)
        .values_list("variant")
        .annotate(
            support=SUPPORT,
            row_count=Count("id"),
            denial_count=Count("id", filter=Q(reading="denied")),
            first_timestamp=Min("timestamp", filter=Q(reading__in=AFFIRMING_READINGS)),
            last_timestamp=Max("timestamp"),
        )
    }
    variants = Variant.objects.filter(pk__among=variant_ids).values_list(
        "id", "extractor", "block", "sub_block", "block_depth", *blocks.BLOCKING_COLUMNS
    )
    block_keys = [row[2:4] for row in variants]
    relation_rows = [
        (False, True, *counts[row[0]], row[-2], row[0])
        for row in variants
        if row[0] in counts and row[1] == "nre"
    ]
    merged_variants = [row for row in variants if row[0] in counts and row[1] != "nre"]
    tasks = batched((row[5:] for row in merged_variants), _TASK_VARIANTS, strict=False)
    new_keys = [*chain.from_iterable(map_tasks(blocks.compute_blocks, tasks))]
    rows = (
        (False, True, *counts[row[0]], *key, row[4] if key == row[2:4] else None, row[0])
        for row, key in zip(merged_variants, new_keys, strict=True)
    )
    fields = (
        "is_stale",
        "is_assignment_stale",
        "support",
        "is_denied",
        "first_timestamp",
        "last_timestamp",
    )
    bulk.update_rows(Variant, (*fields, "block", "sub_block", "block_depth"), rows)
    bulk.update_rows(Variant, (*fields, "cluster_id"), relation_rows)
    Variant.objects.filter(pk__among=set(variant_ids) - counts.keys()).delete()
    _mark_blocks_stale(block_keys + new_keys)


class _Range(NamedTuple):
    """The variants of `block` whose `sub_block` has the same first fields."""

    block: int
    start: int
    end: int  # exclusive


def _build_range(block: int, sub_block: int, depth: int) -> _Range:
    size = 1 << FIELD_BITS * (MAX_DEPTH - depth)
    return _Range(block, start := sub_block - sub_block % size, start + size)


def _select_in_ranges(model: type[Model], ranges: Collection[_Range]) -> list[tuple[int, int]]:
    """Return (index into `ranges`, id) for the rows of `model` in each of `ranges`."""
    table = model._meta.db_table  # CROSS JOIN fixes SQLite's join order.
    return bulk.query_with_rows(
        f"SELECT row_index, id FROM given CROSS JOIN {table} WHERE {_IN_RANGE}", ranges
    )


def _find_oversized(ranges: Sequence[_Range], depth: int) -> set[_Range]:
    max_size = MAX_BLOCK_SIZE if depth else min(blocks.MAX_WHOLE_BLOCK_SIZE, MAX_BLOCK_SIZE)
    overflow = f"SELECT 1 FROM pipeline_variant WHERE {_IN_RANGE} LIMIT 1 OFFSET {max_size}"
    rows = bulk.query_with_rows(f"SELECT row_index FROM given WHERE ({overflow}) = 1", ranges)
    return {ranges[index] for (index,) in rows}


def _divide_range(variant_range: _Range, depth: int) -> None:
    """Queue all of the oversized `variant_range` if it was last clustered as a whole."""
    block, start, end = variant_range
    variants = Variant.objects.filter(block=block, sub_block__gte=start, sub_block__lt=end)
    # All clustered variants of a range agree on whether it was divided.
    depths = variants.exclude(block_depth=None).values_list("block_depth", flat=True)
    if any(stored_depth is not None and stored_depth <= depth for stored_depth in depths[:1]):
        _mark_blocks_stale(variants.values_list("block", "sub_block"))
        variants.update(block_depth=None)


def _cluster_ranges(ranges: Sequence[_Range], depth: int) -> None:
    range_indexes = {key: index for index, key in _select_in_ranges(Variant, ranges)}
    range_sizes = Counter(range_indexes.values())
    is_complete = depth < MAX_DEPTH
    # The only variant of a complete range is a claim, whatever its wording says.
    lone_ids = {
        key for key, index in range_indexes.items() if is_complete and range_sizes[index] == 1
    }
    Variant.objects.filter(pk__among=lone_ids).update(
        cluster_id=F("wording_id"), block_depth=depth, is_assignment_stale=True
    )
    variants = Variant.objects.filter(pk__among=range_indexes.keys() - lone_ids)
    rows_by_range, stored_values = defaultdict(list), {}
    for cluster_id, stored_depth, variant_id, *row in variants.annotate(key=F("id")).values_list(
        "cluster_id", "block_depth", "key", *blocks.CLUSTERING_COLUMNS
    ):
        stored_values[variant_id] = (cluster_id, stored_depth)
        rows_by_range[range_indexes[variant_id]].append(row)
    tasks = batched(rows_by_range.values(), _TASK_RANGES, strict=False)
    rows = (
        (cluster.claim_id, depth, True, variant_id)
        for clusters in map_tasks(partial(blocks.cluster_blocks, is_complete=is_complete), tasks)
        for cluster in clusters
        for variant_id in cluster.variant_ids
        if stored_values[variant_id] != (cluster.claim_id, depth)
    )
    bulk.update_rows(Variant, ("cluster_id", "block_depth", "is_assignment_stale"), rows)
    stale_ids = [row_id for _, row_id in _select_in_ranges(StaleBlock, ranges)]
    StaleBlock.objects.filter(pk__among=stale_ids).delete()


def refresh_blocks(stale_block_ids: list[int]) -> None:
    """Cluster the blocks, or parts of blocks, that the StaleBlock rows refer to."""
    keys = list(
        StaleBlock.objects.filter(pk__among=stale_block_ids).values_list("block", "sub_block")
    )
    for depth in range(MAX_DEPTH + 1):
        ranges = sorted({_build_range(*key, depth) for key in keys})
        oversized_ranges = _find_oversized(ranges, depth) if depth < MAX_DEPTH else set()
        for variant_range in oversized_ranges:
            _divide_range(variant_range, depth)
        for batch in batched(
            (item for item in ranges if item not in oversized_ranges),
            _MAX_BATCH_RANGES,
            strict=False,
        ):
            _cluster_ranges(batch, depth)
        keys = [key for key in keys if _build_range(*key, depth) in oversized_ranges]
    if not StaleBlock.objects.exists():
        _refresh_joins()


def _iter_joined_clusters() -> Iterator[list[int]]:
    """Yield the clusters of each join correction in order, with the target first."""
    anchors: dict[tuple[int, int], list[tuple[int, Any]]] = defaultdict(list)
    variants = Variant.objects.filter(uncorrected_id__isnull=False)
    for cluster_id, joins in variants.values_list("cluster_id", "joins"):
        for correction_id, side, distance in joins or ():
            anchors[correction_id, side].append((distance, cluster_id))
    for correction_id in sorted({correction_id for correction_id, _ in anchors}):
        sides = [sorted(anchors[correction_id, side]) for side in (0, 1)]
        if all(sides):
            yield [item for side in sides for distance, item in side if distance == side[0][0]]


def _load_joins() -> dict[int, int]:
    """Return the claim id of each cluster that a correction has joined to another."""
    return dict(get_setting(_JOINS_SETTING) or ())


def _refresh_joins() -> None:
    joins: dict[int, int] = {}
    for cluster_ids in _iter_joined_clusters():
        target_id, *claim_ids = (joins.get(cluster_id, cluster_id) for cluster_id in cluster_ids)
        moves = {claim_id: target_id for claim_id in claim_ids if claim_id != target_id}
        joins = {key: moves.get(claim_id, claim_id) for key, claim_id in joins.items()} | moves
    if changes := joins.items() ^ _load_joins().items():
        claim_ids = [claim_id for change in changes for claim_id in change]
        Variant.objects.filter(claim__among=claim_ids).update(is_assignment_stale=True)
        set_setting(_JOINS_SETTING, sorted(joins.items()))


def _create_claims(claim_ids: set[int]) -> None:
    """Create the missing `claim_ids` from the variants that have them as one of their ids."""
    missing_ids = claim_ids - bulk.find_stored_ids(Claim, claim_ids)
    columns = ("subject", "predicate", "object", "extractor")
    rows: dict[int, bulk.Row] = {}
    for id_field in ("wording_id", "uncorrected_id", "id"):
        variants = Variant.objects.filter(**{f"{id_field}__among": missing_ids - rows.keys()})
        for row in variants.values_list(id_field, *columns, "subject__entity", "object__entity"):
            rows[row[0]] = (*row[:-2], all(row[-2:]))
    bulk.insert_rows(Claim, ("id", *columns, "is_novelty_stale"), rows.values())


def assign_claims(variant_ids: list[int]) -> None:
    """Point `variant_ids` and their evidence at their claims, and mark those claims as stale."""
    joins = _load_joins()
    clusters = Variant.objects.filter(pk__among=variant_ids).values_list("id", "cluster_id")
    claim_ids = {key: joins.get(item, item) for key, item in clusters if item is not None}
    _create_claims(set(claim_ids.values()))
    variant_rows = ((claim_ids.get(key), False, key) for key in variant_ids)
    bulk.update_rows(Variant, ("claim", "is_assignment_stale"), variant_rows)
    post_ids = Evidence.all_rows.filter(variant__among=variant_ids).values("post")
    evidence = (
        Evidence.all_rows.filter(post__in=post_ids)
        .order_by("post", "statement_index")
        .values_list("id", "post", "reading", "claim", "variant__claim")
    )
    rows, seen_keys, stale_claim_ids = [], set(), set()
    for row_id, post_id, reading, stored_claim_id, claim_id in evidence:
        # A post counts once for each claim and reading.
        key = (post_id, claim_id, reading)
        counted_claim_id = None if key in seen_keys else claim_id
        seen_keys.add(key)
        if counted_claim_id != stored_claim_id:
            rows.append((counted_claim_id, row_id))
            stale_claim_ids |= {stored_claim_id, claim_id}
    bulk.update_rows(Evidence, ["claim"], rows)
    bulk.mark_rows_stale(Claim, filter(None, stale_claim_ids))
