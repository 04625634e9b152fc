"""Selection of the subgraph to display, and community detection on its nodes."""

import math
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pipeline.graph.column_tables import CLAIMS
from pipeline.graph.filters import Selection
from pipeline.graph.querysets import (
    ClaimSummary,
    find_neighborhood_nodes,
    list_claim_summaries,
    load_claims,
    select_claims,
)
from pipeline.graph.ranking import get_informativeness_scores
from pipeline.models import Claim
from pipeline.utils.hashing import to_public_id

DEFAULT_CLAIM_COUNT, MAX_CLAIMS = 40, 10_000
CLAIMS_PER_EXPANSION = 12
# A subgraph up to this size is selected greedily. A larger one takes the first claims in order.
MAX_GREEDY_CLAIMS = 200
_CANDIDATE_COUNT = 500
# Score multiplier for a claim that shares a node with the claims already selected.
_CONNECTIVITY_BOOST = 2
# Score multiplier for a claim that a longer one with at least half its support repeats.
_REPEATED_WEIGHT = 0.1


def _select_greedily(
    claims: Sequence[ClaimSummary],
    scores: Mapping[int, float],
    categories: Mapping[int, int],
    limit: int,
) -> list[ClaimSummary]:
    """Select up to `limit` claims by category, preferring connected claims to isolated pairs."""
    selected_nodes: set[int] = set()
    pair_counts: Counter[frozenset[int]] = Counter()
    remaining = {claim: frozenset(claim.endpoint_ids) for claim in claims if claim.id in scores}

    def compute_gain(claim: ClaimSummary) -> tuple[int, float]:
        is_connected = not selected_nodes.isdisjoint(remaining[claim])
        return -categories[claim.id], (
            scores[claim.id]
            * (_CONNECTIVITY_BOOST if is_connected else 1)
            / (1 + pair_counts[remaining[claim]])
        )

    selected_claims: list[ClaimSummary] = []
    while remaining and len(selected_claims) < limit:
        selected_claims.append(best_claim := max(remaining, key=compute_gain))
        selected_nodes.update(best_claim.endpoint_ids)
        pair_counts[remaining.pop(best_claim)] += 1
    return selected_claims


def _find_repeated_claims(claims: Sequence[ClaimSummary]) -> list[int]:
    """Return the ids of claims like `strike off / coast`, given `strike off coast of / Chile`."""
    subject_counts = Counter(claim.subject_id for claim in claims)
    claims_by_id = {claim.id: claim for claim in claims if subject_counts[claim.subject_id] > 1}
    rows = Claim.objects.filter(pk__among=claims_by_id).values_list(
        "id", "subject", "predicate", "object__label"
    )
    # In this order, the predicates of one subject with a common prefix are adjacent.
    predicates = sorted(
        (subject_id, predicate.casefold(), claims_by_id[claim_id].support)
        for claim_id, subject_id, predicate, _ in rows
    )

    def is_repeated(claim_id: int, subject_id: int, predicate: str, label: str | None) -> bool:
        # A predicate has the noun in its own number, so the label's last letter is ignored.
        prefix = f"{predicate} {(label or '')[:-1]}".casefold()
        start = bisect_left(predicates, (subject_id, prefix))
        end = bisect_left(predicates, (subject_id, prefix + chr(sys.maxunicode)), start)
        return any(2 * row[2] >= claims_by_id[claim_id].support for row in predicates[start:end])

    return [row[0] for row in rows if is_repeated(*row)]


def _select_salient_claims(selection: Selection, limit: int) -> list[int]:
    """Return up to `limit` claim ids, scored by support, TF-IDF and the degree of their nodes."""
    summaries = list_claim_summaries(
        replace(selection, top=_CANDIDATE_COUNT), find_neighborhood_nodes(selection)
    )
    degrees = Counter(node_id for claim in summaries for node_id in claim.endpoint_ids)
    base_scores = {
        claim.id: claim.support
        * sum(math.log2(1 + degrees[node_id]) for node_id in claim.endpoint_ids) ** 0.5
        for claim in summaries
    }
    for claim_id in _find_repeated_claims(summaries):
        base_scores[claim_id] *= _REPEATED_WEIGHT
    columns = CLAIMS.select(base_scores)
    categories = dict(zip(columns["id"].tolist(), columns["category"].tolist(), strict=True))
    top_candidates = sorted(
        (claim for claim in summaries if claim.id in categories),
        key=lambda claim: (categories[claim.id], -base_scores[claim.id]),
    )[: 2 * limit + 20]
    tfidf_scores = get_informativeness_scores([claim.id for claim in top_candidates])
    combined_scores = {
        claim_id: base_scores[claim_id] * score for claim_id, score in tfidf_scores.items()
    }
    return [
        claim.id for claim in _select_greedily(top_candidates, combined_scores, categories, limit)
    ]


def select_subgraph(selection: Selection, expanded_node_ids: Sequence[int] = ()) -> list[Claim]:
    """Return the claims to display in the default order, then those around `expanded_node_ids`."""
    subgraph_selection, limit = selection, selection.top or DEFAULT_CLAIM_COUNT
    if limit <= MAX_GREEDY_CLAIMS:
        subgraph_selection = replace(
            selection.extract_post_filters(),
            claim_ids=tuple(_select_salient_claims(selection, limit)),
        )
    return expand_subgraph(list(select_claims(subgraph_selection)), selection, expanded_node_ids)


def expand_subgraph(
    claims: Sequence[Claim], selection: Selection, node_ids: Sequence[int]
) -> list[Claim]:
    """Return `claims` plus up to CLAIMS_PER_EXPANSION further claims for each entry of `node_ids`.

    A repeated id is expanded again. `selection.match` does not apply to the added claims.
    """
    claims_by_id = {claim.id: claim for claim in claims}
    for node_id in node_ids:
        neighborhood = replace(
            selection,
            match="",
            around=(to_public_id(node_id),),
            depth=1,
            top=len(claims_by_id) + CLAIMS_PER_EXPANSION,
        )
        summaries = list_claim_summaries(neighborhood, [node_id])
        new_ids = [claim.id for claim in summaries if claim.id not in claims_by_id]
        new_claims = load_claims(new_ids[:CLAIMS_PER_EXPANSION], selection)
        claims_by_id |= {claim.id: claim for claim in new_claims}
    return list(claims_by_id.values())


def detect_communities(claims: Sequence[Claim]) -> list[list[int]]:
    """Return the Louvain communities of the nodes that have edges, largest first."""
    import networkx

    graph: networkx.Graph[int] = networkx.Graph()
    for claim in claims:
        if claim.object_id is not None:
            edge_data = graph.get_edge_data(claim.subject_id, claim.object_id, {"weight": 0})
            graph.add_edge(
                claim.subject_id, claim.object_id, weight=edge_data["weight"] + claim.support
            )
    node_sets = networkx.community.louvain_communities(graph, seed=0)
    return sorted(map(sorted, node_sets), key=lambda community: (-len(community), community))
