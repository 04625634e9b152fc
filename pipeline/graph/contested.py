"""Ranking of the claims that the selected posts both affirm and deny."""

from dataclasses import replace
from itertools import batched, islice

import numpy as np
from django.db.models import QuerySet

from pipeline.graph.cache import QueryCache
from pipeline.graph.column_tables import CLAIMS
from pipeline.graph.filters import Selection
from pipeline.graph.post_filters import query_evidence
from pipeline.graph.querysets import (
    find_candidate_ids,
    find_neighborhood_nodes,
    select_claims,
)
from pipeline.graph.sql_expressions import IntArray, fetch_int_columns
from pipeline.models import Claim, Evidence
from pipeline.store.aggregation import SUPPORT
from pipeline.store.readings import AFFIRMING_READINGS

_contested_id_cache: QueryCache[IntArray] = QueryCache(1)


def get_contested_ids() -> IntArray:
    """Return the claims that are contested over all posts, as is any that some posts contest."""
    claims = CLAIMS.rows.filter(reading="contested")
    return _contested_id_cache.get_or_compute(None, lambda: fetch_int_columns(claims, "id")[0])


def rank_by_weaker_side(evidence: QuerySet[Evidence]) -> list[tuple[int, int, int]]:
    """Return (claim id, affirming support, denying support) for the claims with both sides."""
    affirming, denying = (
        dict(evidence.filter(reading__in=readings).values_list("claim").annotate(support=SUPPORT))
        for readings in (AFFIRMING_READINGS, ("denied",))
    )
    rows = (
        (claim_id, affirming[claim_id], denying[claim_id])
        for claim_id in affirming.keys() & denying.keys()
    )
    return sorted(rows, key=lambda row: (-min(row[1:]), -max(row[1:]), row[0]))


def list_contested_claims(selection: Selection, limit: int) -> list[Claim]:
    """Return up to `limit` contested claims of `selection`, by the support of their weaker side."""
    if selection.reading and "contested" not in selection.reading:
        return []
    selection = replace(selection, reading=("contested",), top=None)
    claim_ids = get_contested_ids()
    if selection.claim_ids is not None:
        claim_ids = claim_ids[np.isin(claim_ids, selection.claim_ids)]
    candidate_selection = replace(selection, reading=(), claim_ids=tuple(claim_ids.tolist()))
    candidate_ids = find_candidate_ids(candidate_selection, find_neighborhood_nodes(selection))
    evidence = query_evidence(selection).filter(claim__among=candidate_ids.tolist())
    ranked_rows = rank_by_weaker_side(evidence)
    ranked_claims = (
        claim
        for batch in batched((claim_id for claim_id, _, _ in ranked_rows), limit, strict=False)
        for claim in sorted(
            select_claims(replace(selection, claim_ids=batch)),
            key=lambda claim: batch.index(claim.id),
        )
    )
    return list(islice(ranked_claims, limit))
