"""Selection and ranking of the claims that match a Selection."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import batched, islice
from typing import NamedTuple

import numpy as np
from django.db.models import Q, QuerySet

from pipeline.graph.cache import QueryCache
from pipeline.graph.column_tables import CLAIMS, EVIDENCE, Columns, get_preloaded_store
from pipeline.graph.filters import Selection
from pipeline.graph.occurrences import build_mask
from pipeline.graph.ordering import apply_ordering, find_leading_rows, iter_support_batches
from pipeline.graph.post_filters import apply_post_filters, query_evidence
from pipeline.graph.search import find_claims_at_nodes, search_claims
from pipeline.graph.sql_expressions import IntArray, fetch_int_columns
from pipeline.models import Claim, Evidence, Variant
from pipeline.store.aggregation import aggregate_claims
from pipeline.store.lookup import find_node
from pipeline.utils.batching import QUERY_BATCH_SIZE

SUPPORT_ORDERING = ("-support", "-distinct_texts", "-weight", "id")
DEFAULT_ORDERING = ("category", *SUPPORT_ORDERING)
# Up to this many matching evidence rows, aggregating all of them is fastest.
FULL_AGGREGATION_LIMIT = 8000
# Above that limit, claims are aggregated in passes, by these thresholds on their stored support.
_SUPPORT_THRESHOLDS = (12, 4, 2)

_candidate_id_cache: QueryCache[IntArray] = QueryCache(16)


class ClaimSummary(NamedTuple):
    """A claim's id, endpoints and support, without the cost of a model instance."""

    id: int
    subject_id: int
    object_id: int | None
    support: int

    @property
    def endpoint_ids(self) -> tuple[int, ...]:
        return (self.subject_id,) if self.object_id is None else (self.subject_id, self.object_id)


def _combine_with_or(conditions: Iterable[Q]) -> Q:
    return Q(*conditions, _connector=Q.OR)


def build_endpoint_filter(node_ids: Collection[int]) -> Q:
    return Q(subject__among=node_ids) | Q(object__among=node_ids)


def query_candidate_claims(
    selection: Selection, node_ids: Collection[int] | None = None
) -> QuerySet[Claim]:
    """Return the claims whose stored aggregates match `selection`.

    With `node_ids`, any wording of a claim must have one of them as an endpoint.
    If `selection` has post filters, the result is a superset of the matching claims.
    """
    claims = Claim.objects.filter(weight__gt=0)
    if selection.claim_ids is not None:
        claims = claims.filter(pk__among=selection.claim_ids)
    if node_ids is not None:
        claims = claims.filter(
            pk__in=Variant.objects.filter(build_endpoint_filter(node_ids)).values("claim")
        )
    if selection.match:
        claims = claims.filter(pk__among=search_claims(selection.match))
    lookups = {
        "category__in": selection.category_values,
        "extractor": selection.extractor,
        "novelty__in": selection.novelty,
        "support__gte": selection.support,
        "confidence__gte": selection.confidence,
    }
    claims = claims.filter(**{lookup: value for lookup, value in lookups.items() if value})
    if selection.has_post_filters:
        return claims
    if selection.reading:
        claims = claims.filter(reading__in=selection.reading)
    return claims.filter(_combine_with_or(Q(frame__iexact=name) for name in selection.frame))


def _needs_aggregation(selection: Selection) -> bool:
    """Return whether `selection` filters on an aggregate other than support."""
    return bool(selection.reading or selection.frame or selection.confidence)


def _matches_selection(claim: Claim, selection: Selection) -> bool:
    frames = [name.lower() for name in selection.frame]
    return (
        claim.support >= selection.support
        and claim.confidence >= selection.confidence
        and claim.reading in (selection.reading or [claim.reading])
        and (not frames or (claim.frame or "").lower() in frames)
    )


def _iter_filtered_support_batches(
    selection: Selection, claims: QuerySet[Claim], sort: str, *, correlated: bool
) -> Iterator[dict[int, int]]:
    """Yield ordered batches of {claim id: support}, for the caller to intersect with `claims`."""

    def query_claim_evidence(claim_subset: QuerySet[Claim]) -> QuerySet[Evidence]:
        return query_evidence(selection).filter(claim__in=claim_subset.values("id"))

    matching_evidence = (
        query_claim_evidence(claims)
        if correlated
        else apply_post_filters(Evidence.objects.all(), selection)
    )
    min_support, remaining = max(selection.support, 1), Q()
    if not correlated and not sort and matching_evidence[FULL_AGGREGATION_LIMIT:].exists():
        first_category = min(selection.category_values, default=0)
        # A filter can only lower a claim's support, so no claim is missing from its range.
        for threshold in _SUPPORT_THRESHOLDS:
            if threshold >= min_support:
                strong_claims = claims.filter(category=first_category, support__gte=threshold)
                condition = remaining & Q(support__gte=threshold)
                yield from iter_support_batches(
                    query_claim_evidence(strong_claims), selection, sort, condition
                )
                remaining = Q(support__lt=threshold) | Q(claim_category__gt=first_category)
    condition = remaining & Q(support__gte=min_support)
    yield from iter_support_batches(matching_evidence, selection, sort, condition)


def _order_claims(claims: QuerySet[Claim], sort: str) -> QuerySet[Claim]:
    return apply_ordering(claims, sort, SUPPORT_ORDERING if sort else DEFAULT_ORDERING)


def _iter_ranked_claims(
    selection: Selection,
    claims: QuerySet[Claim],
    *,
    correlated: bool,
    sort: str = "",
    offset: int = 0,
) -> Iterator[Claim]:
    """Iterate over the `claims` that match `selection`, from `offset` up to `selection.top`."""
    if not selection.has_post_filters:
        if selection.top is not None:
            # Sorting only the ids avoids the joins for claims outside the page.
            page_ids = _order_claims(claims, sort).values("id")[offset : selection.top]
            claims, offset = Claim.objects.filter(pk__in=page_ids), 0
        claims_with_nodes = claims.select_related("subject", "object")
        return _order_claims(claims_with_nodes, sort)[offset:].iterator()

    def iter_aggregated_claims(skip_count: int) -> Iterator[Claim]:
        evidence = query_evidence(selection)
        for support_by_id in _iter_filtered_support_batches(
            selection, claims, sort, correlated=correlated
        ):
            rows = claims.select_related("subject", "object").filter(pk__among=support_by_id)
            if skip_count >= len(support_by_id) and not _needs_aggregation(selection):
                skip_count -= rows.count()
                continue
            claims_by_id = {claim.id: claim for claim in rows}
            batch = aggregate_claims(
                [claims_by_id[claim_id] for claim_id in support_by_id if claim_id in claims_by_id],
                evidence,
            )
            matching_claims = [claim for claim in batch if _matches_selection(claim, selection)]
            yield from matching_claims[skip_count:]
            skip_count = max(skip_count - len(matching_claims), 0)

    return islice(iter_aggregated_claims(offset), selection.top and selection.top - offset)


def summarize_claims(
    selection: Selection, claims: QuerySet[Claim], *, correlated: bool
) -> list[ClaimSummary]:
    """Return summaries of the claims that `_iter_ranked_claims` yields, at a much lower cost."""
    rows = claims.values_list("id", "subject", "object", "support")
    if not selection.has_post_filters:
        return [ClaimSummary(*row) for row in rows.order_by(*DEFAULT_ORDERING)[: selection.top]]
    if _needs_aggregation(selection):
        matching_claims = _iter_ranked_claims(selection, claims, correlated=correlated)
        return [
            ClaimSummary(claim.id, claim.subject_id, claim.object_id, claim.support)
            for claim in matching_claims
        ]

    def iter_aggregated_summaries() -> Iterator[ClaimSummary]:
        for batch in _iter_filtered_support_batches(selection, claims, "", correlated=correlated):
            endpoints_by_id = {row[0]: row[1:3] for row in rows.filter(pk__among=batch)}
            yield from (
                ClaimSummary(claim_id, *endpoints_by_id[claim_id], support)
                for claim_id, support in batch.items()
                if claim_id in endpoints_by_id
            )

    return list(islice(iter_aggregated_summaries(), selection.top))


def _fetch_candidate_ids(selection: Selection, node_ids: Collection[int] | None) -> IntArray:
    return fetch_int_columns(query_candidate_claims(selection, node_ids), "id")[0]


def find_candidate_ids(selection: Selection, node_ids: Collection[int] | None) -> IntArray:
    """Return the ids of `query_candidate_claims`."""
    if not (store := get_preloaded_store()):
        return _fetch_candidate_ids(selection, node_ids)
    claims = store.items[CLAIMS]
    mask = np.ones(len(claims["id"]), np.bool_)
    if node_ids is not None:
        mask = build_mask(claims["id"], find_claims_at_nodes(node_ids))
    if selection.claim_ids is not None:
        mask &= build_mask(claims["id"], selection.claim_ids)
    if selection.match:
        mask &= build_mask(claims["id"], np.array(search_claims(selection.match), np.int64))
    other_filters = replace(selection, match="", around=(), depth=1, top=None, claim_ids=None)
    if other_filters.has_claim_filters:
        ids = _candidate_id_cache.get_or_compute(
            other_filters, lambda: _fetch_candidate_ids(other_filters, None)
        )
        mask &= build_mask(claims["id"], ids)
    candidate_ids: IntArray = claims["id"][mask]
    return candidate_ids


def _select_preloaded_claims(
    selection: Selection, node_ids: Collection[int] | None
) -> Columns | None:
    """Return the matching claims as columns of CLAIMS, or None if SQL must or should select them.

    Their aggregates cover the matching posts. `selection.top` does not apply.
    """
    is_selective = selection.has_selective_claim_filters
    # Without either kind of filter, the claims are read from an index in the default order.
    needs_sql = _needs_aggregation(selection) if selection.has_post_filters else not is_selective
    if needs_sql or not get_preloaded_store():
        return None
    if not selection.has_post_filters:
        return CLAIMS.select(find_candidate_ids(selection, node_ids))
    has_claim_filters = replace(selection, top=None).has_claim_filters
    candidate_ids = find_candidate_ids(selection, node_ids) if has_claim_filters else None
    totals = EVIDENCE.select(selection, candidate_ids).compute_support()
    claims = CLAIMS.select(totals.item_ids[totals.support >= selection.support])
    rows = np.searchsorted(totals.item_ids, claims["id"])
    return claims | {
        "support": totals.support[rows],
        "distinct_texts": totals.distinct_texts[rows],
        "weight": totals.row_counts[rows],
    }


def list_claim_summaries(
    selection: Selection, node_ids: Collection[int] | None
) -> list[ClaimSummary]:
    """Return summaries of the claims that match `selection`, at `node_ids` if given, in order."""
    if (claims := _select_preloaded_claims(selection, node_ids)) is None:
        candidates = query_candidate_claims(selection, node_ids)
        correlated = selection.has_selective_claim_filters
        return summarize_claims(selection, candidates, correlated=correlated)
    rows = find_leading_rows(claims, selection.top)
    columns = (claims[name][rows].tolist() for name in ("id", "subject", "object", "support"))
    return [
        ClaimSummary(claim_id, subject_id, object_id or None, support)
        for claim_id, subject_id, object_id, support in zip(*columns, strict=True)
    ]


def find_neighborhood_nodes(selection: Selection) -> set[int] | None:
    """Return the node ids within `depth - 1` steps of `selection.around`, or None without it."""
    if not selection.around:
        return None
    node_ids = {find_node(name_or_id).id for name_or_id in selection.around}
    for _ in range(selection.depth - 1):
        summaries = list_claim_summaries(replace(selection, top=None), node_ids)
        node_ids.update(node_id for claim in summaries for node_id in claim.endpoint_ids)
    return node_ids


def count_claims(selection: Selection) -> int:
    """Return the number of claims that match `selection`, regardless of `selection.top`."""
    selection, node_ids = replace(selection, top=None), find_neighborhood_nodes(selection)
    if (claims := _select_preloaded_claims(selection, node_ids)) is not None:
        return len(claims["id"])
    if not selection.has_post_filters:
        return query_candidate_claims(selection, node_ids).count()
    if selection.has_claim_filters:
        return len(list_claim_summaries(selection, node_ids))
    return apply_post_filters(EVIDENCE.rows, selection).values("claim").distinct().count()


def _extract_claim_filters(selection: Selection) -> Selection | None:
    claim_filters = replace(selection.drop_post_filters(), top=None)
    return None if claim_filters == Selection() else claim_filters


def query_filtered_claims(selection: Selection) -> QuerySet[Claim] | None:
    """Return the claims whose stored aggregates pass the claim filters, or None without any."""
    if not (claim_filters := _extract_claim_filters(selection)):
        return None
    return query_candidate_claims(claim_filters, find_neighborhood_nodes(selection))


def find_filtered_claim_ids(selection: Selection) -> IntArray | None:
    """Return the ids of `query_filtered_claims`."""
    if not (claim_filters := _extract_claim_filters(selection)):
        return None
    return find_candidate_ids(claim_filters, find_neighborhood_nodes(selection))


def load_claims(claim_ids: Iterable[int], selection: Selection) -> Iterator[Claim]:
    """Yield the claims of `claim_ids` with their nodes, aggregated over the selected posts."""
    claims = CLAIMS.rows.select_related("subject", "object")
    for batch_ids in batched(claim_ids, QUERY_BATCH_SIZE, strict=False):
        claims_by_id = {claim.id: claim for claim in claims.filter(pk__among=batch_ids)}
        batch = [*filter(None, map(claims_by_id.get, batch_ids))]
        if selection.has_post_filters:
            batch = aggregate_claims(batch, query_evidence(selection))
        yield from batch


def select_claims(selection: Selection, *, sort: str = "", offset: int = 0) -> Iterator[Claim]:
    """Iterate over the claims that match `selection`, with their nodes, in DEFAULT_ORDERING.

    Aggregates are recomputed from the matching posts, so the claims must not be saved. `sort` is a
    key of SORT_EXPRESSIONS, with a minus sign for descending order, and applies before
    `selection.top`.
    """
    node_ids = find_neighborhood_nodes(selection)
    if not sort and (claims := _select_preloaded_claims(selection, node_ids)) is not None:
        rows = find_leading_rows(claims, selection.top)[offset:]
        return load_claims(claims["id"][rows].tolist(), selection)
    return _iter_ranked_claims(
        selection,
        query_candidate_claims(selection, node_ids),
        correlated=selection.has_selective_claim_filters,
        sort=sort,
        offset=offset,
    )
