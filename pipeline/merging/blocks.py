"""Blocking and clustering of stored variants, whose rows may be sent to a worker."""

from collections.abc import Sequence
from typing import Any

from pipeline.merging.clustering import Cluster, VariantRecord, cluster_variants
from pipeline.merging.propositions import (
    Endpoint,
    Proposition,
    compute_blocking_keys,
    parse_proposition,
)

type Row = Sequence[Any]

# A `sub_block` has this many fields of this size.
MAX_DEPTH, FIELD_BITS = 3, 16
_PERIOD_DAYS = 64
# A larger block is divided by head noun. That separates almost no paraphrases, and spares a new
# post the clustering of unrelated variants.
MAX_WHOLE_BLOCK_SIZE = 50
_WORDING_COLUMNS = (
    "predicate",
    *(f"{end}__{name}" for end in ("subject", "object") for name in Endpoint._fields),
)
BLOCKING_COLUMNS = (*_WORDING_COLUMNS, "wording_id", "day")
CLUSTERING_COLUMNS = (*_WORDING_COLUMNS, "id", *VariantRecord._fields[2:])


def _parse_wording(row: Row) -> Proposition:
    """Return the proposition of `row`, which starts with the _WORDING_COLUMNS."""
    object_ = None if row[5] is None else Endpoint._make(row[5:9])
    return parse_proposition(Endpoint._make(row[1:5]), row[0], object_)


def _compute_block(row: Row) -> tuple[int, int]:
    proposition, (wording_id, day) = _parse_wording(row), row[-2:]
    block, *keys = compute_blocking_keys(proposition)
    sub_block = 0
    for key in (*keys, wording_id if proposition.is_timeless else (day or 0) // _PERIOD_DAYS):
        sub_block = sub_block << FIELD_BITS | key % (1 << FIELD_BITS)
    return block, sub_block


def compute_blocks(rows: Sequence[Row]) -> list[tuple[int, int]]:
    """Return the block and the sub-block of each of `rows`, which have the BLOCKING_COLUMNS."""
    return [*map(_compute_block, rows)]


def cluster_blocks(blocks: Sequence[Sequence[Row]], *, is_complete: bool) -> list[Cluster]:
    """Return the clusters within each of `blocks`, whose rows have the CLUSTERING_COLUMNS."""
    start = len(_WORDING_COLUMNS)
    return [
        cluster
        for rows in blocks
        for cluster in cluster_variants(
            [VariantRecord(row[start], _parse_wording(row), *row[start + 1 :]) for row in rows],
            is_complete=is_complete,
        )
    ]
