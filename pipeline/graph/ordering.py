"""Ordering of claims by stored aggregates, or by aggregates of the filtered evidence."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from django.db.models import Case, Count, F, Max, Min, OrderBy, Q, QuerySet, When
from django.db.models.functions import Lower
from django.db.models.lookups import GreaterThan

from pipeline.graph.column_tables import Columns
from pipeline.graph.filters import Selection
from pipeline.graph.sql_expressions import IntArray
from pipeline.models import Evidence
from pipeline.store.aggregation import DISTINCT_TEXTS, SUPPORT
from pipeline.store.readings import AFFIRMING_READINGS
from pipeline.utils.batching import QUERY_BATCH_SIZE

# The order of a claim's evidence rows: original posts before reposts, each oldest first.
EVIDENCE_ORDERING = ("is_repost", F("timestamp").asc(nulls_last=True), "post", "reading")
# For each sort key: its expression on Claim, and its aggregate over filtered Evidence.
SORT_EXPRESSIONS: dict[str, tuple[Any, Any]] = {
    "subject": (Lower("subject__label"), Min(Lower("claim__subject__label"))),
    "predicate": (Lower("predicate"), Min(Lower("claim__predicate"))),
    "object": (Lower("object__label"), Min(Lower("claim__object__label"))),
    "support": (F("support"), F("support")),
    "weight": (F("weight"), F("weight")),
    "confidence": (
        F("confidence"),
        Max(Case(When(claim__extractor="nre", then="claim__confidence"), default="confidence")),
    ),
    "first_seen": (F("first_seen"), Min("timestamp")),
    "last_seen": (F("last_seen"), Max("timestamp")),
}


def apply_ordering[Rows: QuerySet[Any, Any]](
    queryset: Rows, sort: str, tie_breakers: Sequence[str], *, aggregated: bool = False
) -> Rows:
    """Order `queryset` by `sort`, then by `tie_breakers`. Set `aggregated` for grouped evidence.

    `sort` is empty, or a key of SORT_EXPRESSIONS with a leading minus sign for descending order.
    """
    if not sort:
        return queryset.order_by(*tie_breakers)
    primary_order = OrderBy(F("key"), descending=sort.startswith("-"), nulls_last=True)
    return queryset.alias(key=SORT_EXPRESSIONS[sort.removeprefix("-")][aggregated]).order_by(
        primary_order, *tie_breakers
    )


def find_leading_rows(claims: Columns, limit: int | None) -> IntArray:
    """Return the indices of the first `limit` of `claims` in the default order.

    `claims` has the columns of CLAIMS, by ascending id.
    """
    keys = (claims["category"].astype(np.int64) << 32) - claims["support"]
    rows = np.arange(len(keys))
    if limit is not None and limit < len(keys):
        rows = np.flatnonzero(keys <= np.sort(keys)[limit])
    order = np.lexsort((-claims["weight"][rows], -claims["distinct_texts"][rows], keys[rows]))
    return rows[order[:limit]]


def _build_evidence_prefilter(selection: Selection) -> Q:
    """Return a condition on grouped evidence that every claim matching `selection` satisfies.

    It excludes most other claims before they are fully aggregated.
    """

    def build_exists_condition(**lookup: Any) -> Q:
        return Q(GreaterThan(Count("reading", filter=Q(**lookup)), 0))

    is_contested = build_exists_condition(reading="denied") & build_exists_condition(
        reading__in=AFFIRMING_READINGS
    )
    reading_conditions = (
        is_contested if reading == "contested" else build_exists_condition(reading=reading)
        for reading in selection.reading
    )
    frame_conditions = (build_exists_condition(frame__iexact=name) for name in selection.frame)
    return Q(*reading_conditions, _connector=Q.OR) & Q(*frame_conditions, _connector=Q.OR)


def iter_support_batches(
    evidence: QuerySet[Evidence],
    selection: Selection,
    sort: str,
    condition: Q,
) -> Iterator[dict[int, int]]:
    """Yield ordered batches of {claim id: support} for the groups that meet `condition`."""
    aggregates = evidence.values("claim").annotate(
        support=SUPPORT, distinct_texts=DISTINCT_TEXTS, weight=Count("*")
    )
    tie_breakers = ["-support", "-distinct_texts", "-weight", "claim_id"]
    if not sort:
        aggregates = aggregates.alias(claim_category=Min("claim__category"))
        tie_breakers.insert(0, "claim_category")
    matching_rows = aggregates.filter(_build_evidence_prefilter(selection), condition)
    ordered_rows = apply_ordering(matching_rows, sort, tie_breakers, aggregated=True)
    rows = ordered_rows.values_list("claim", "support").iterator(QUERY_BATCH_SIZE)
    batch_size = min(selection.top or QUERY_BATCH_SIZE, QUERY_BATCH_SIZE)
    while batch := dict(islice(rows, batch_size)):
        yield batch
        batch_size = min(2 * batch_size, QUERY_BATCH_SIZE)
