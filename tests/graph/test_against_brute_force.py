"""Optimized selection, search and path queries, compared with brute-force implementations."""

import re
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from random import Random

import networkx
import pytest

from pipeline.graph import ordering, querysets
from pipeline.graph.column_tables import get_preloaded_store, preload_store
from pipeline.graph.filters import Selection
from pipeline.graph.ordering import SORT_EXPRESSIONS
from pipeline.graph.paths import MAX_PATH_LENGTH, find_shortest_paths
from pipeline.graph.post_filters import query_evidence
from pipeline.graph.querysets import (
    count_claims,
    list_claim_summaries,
    select_claims,
)
from pipeline.graph.timeline import build_timeline
from pipeline.models import Claim, Variant
from pipeline.store.aggregation import aggregate_claims

pytestmark = pytest.mark.usefixtures("hand_analyzer")


START_TIME, END_TIME = (datetime(2024, 9, day, tzinfo=UTC) for day in (10, 19))


def generate_posts(post_count):
    """Yield seeded posts in which a few claims are frequent and most are rare."""
    rng = Random(0)
    names = ["Aveiro", "Porto Water", "Cholera Watch", *(f"Firm{index}" for index in range(60))]
    templates = [
        "{} bought {}.",
        "Sadly, {} sold {}.",
        "{} did not buy {}.",
        "{} may sell {}.",
        "Police say {} bought {}.",
        "{} was born in {}.",
        "{} collapsed.",
        "{} blessed {}.",
    ]
    for index in range(post_count):
        sentence = rng.choice(templates).format(*rng.sample(names[: rng.choice([2, 4, 63])], 2))
        suffix = rng.choice(["", f" That is the {'very ' * rng.randrange(30)}latest."])
        yield {
            "id": index,
            "text": sentence + suffix,
            "author": rng.choice([None, f"user{rng.randrange(40)}"]),
            "created_at": f"2024-09-{rng.randint(1, 28):02}T{rng.randrange(24):02}:00:00Z",
        }


def get_support_sort_key(claim):
    return -claim.support, -claim.distinct_texts, -claim.weight, claim.id


def select_by_brute_force(selection):
    claims = list(Claim.objects.filter(weight__gt=0).select_related("subject", "object"))
    return [
        claim
        for claim in sorted(
            aggregate_claims(claims, query_evidence(selection)),
            key=lambda claim: (claim.category, *get_support_sort_key(claim)),
        )
        if claim.support >= selection.support
        and claim.confidence >= selection.confidence
        and claim.reading in (selection.reading or claim.reading)
        and claim.category in (selection.category_values or [claim.category])
        and (not selection.frame or claim.frame in selection.frame)
    ]


def check_selections():
    frame = next(claim.frame for claim in select_by_brute_force(Selection()) if claim.frame)
    claim_filter_sets = [
        {},
        {"support": 2},
        {"support": 3},
        {"confidence": 0.7},
        {"frame": (frame,)},
        {"category": ("background", "sentiment")},
    ]
    claim_filter_sets.append({"reading": ("contested", "hedged")})
    for post_filters in ({}, {"since": START_TIME}, {"until": END_TIME, "text": "the"}):
        for selection in (
            Selection(**post_filters, **claim_filters) for claim_filters in claim_filter_sets
        ):
            expected = [(claim.id, claim.support) for claim in select_by_brute_force(selection)]
            assert [(actual.id, actual.support) for actual in select_claims(selection)] == expected
            assert count_claims(selection) == len(expected)
            summaries = list_claim_summaries(replace(selection, top=7), None)
            assert [(actual.id, actual.support) for actual in summaries] == expected[:7]


def check_sorts(selection):
    all_claims = sorted(select_by_brute_force(selection), key=get_support_sort_key)
    for name in SORT_EXPRESSIONS.keys() - {"subject", "predicate", "object"}:
        expected = sorted(all_claims, key=lambda claim: getattr(claim, name), reverse=True)
        page = select_claims(replace(selection, top=30), sort=f"-{name}", offset=10)
        assert list(page) == expected[10:30]
    objects = [claim.object for claim in select_claims(selection, sort="object")]
    assert (objects[0].label[0] < "b", objects[-1]) == (True, None)
    counts = build_timeline(selection, 50).counts
    assert sum(map(sum, counts.values())) == sum(claim.weight for claim in all_claims)


def check_search():
    def get_searchable_text(claim):
        node_names = (node.folded_names for node in (claim.subject, claim.object) if node)
        return " ".join([claim.predicate.casefold(), *node_names])

    all_claims, texts_by_claim = select_by_brute_force(Selection()), defaultdict(list)
    for variant in Variant.objects.select_related("subject", "object"):
        texts_by_claim[variant.claim_id].append(get_searchable_text(variant))
    for query in ("w", "ater", "WATER chol", "porto", "in", "%", "dbo"):
        patterns = [rf"(?<![^\W_]){re.escape(word)}" for word in query.lower().split()]
        expected = [
            candidate
            for candidate in all_claims
            if any(
                all(re.search(pattern, text) for pattern in patterns)
                for text in texts_by_claim[candidate.id]
            )
        ]
        assert list(select_claims(Selection(match=query))) == expected


def check_paths(selection):
    edges = {claim.id: claim for claim in select_by_brute_force(selection) if claim.object}
    graph = networkx.Graph((claim.subject_id, claim.object_id) for claim in edges.values())
    largest_component = sorted(max(networkx.connected_components(graph), key=len))
    rng = Random(0)
    for source_id, target_id in (rng.sample(largest_component, 2) for _ in range(15)):
        paths = find_shortest_paths(selection, source_id, target_id)
        expected_length = networkx.shortest_path_length(graph, source_id, target_id)
        assert set(map(len, paths)) == (
            {expected_length} if expected_length <= MAX_PATH_LENGTH else set()
        )
        for path in paths:
            current_id = source_id
            for claim in map(edges.get, path):
                (current_id,) = {claim.subject_id, claim.object_id} - {current_id}
            assert current_id == target_id


def test_queries_generated_posts_match_brute_force(ingest_posts, monkeypatch):
    ingest_posts(list(generate_posts(460)))
    assert Claim.objects.filter(support__gte=max(querysets._SUPPORT_THRESHOLDS)).exists()
    check_selections()
    monkeypatch.setattr(querysets, "FULL_AGGREGATION_LIMIT", 0)
    check_selections()
    check_search()
    monkeypatch.setattr(ordering, "QUERY_BATCH_SIZE", 8)
    for selection in (Selection(), Selection(since=START_TIME)):
        check_sorts(selection)
        check_paths(selection)
    preload_store()
    assert get_preloaded_store()
    check_selections()
    check_search()
