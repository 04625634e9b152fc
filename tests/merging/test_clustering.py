from random import Random

from pipeline.merging.clustering import VariantRecord, cluster_variants
from pipeline.utils.hashing import compute_id
from tests.merging.test_classifier import parse_wording


def build_variant(wording, support=1, day=100, **fields):
    variant_id, proposition = compute_id(wording, day), parse_wording(wording)
    return VariantRecord(variant_id, proposition, compute_id(wording), day, (), support, **fields)


def list_cluster_sizes(variants):
    return sorted(len(cluster.variant_ids) for cluster in cluster_variants(variants))


def test_cluster_variants_general_leader_does_not_unite_conflicting_wordings():
    variants = [
        build_variant("warning | be issued", 9),
        build_variant("flood warning | be issued"),
        build_variant("tsunami warning | be issued"),
    ]
    assert list_cluster_sizes(variants[:2]) == list_cluster_sizes(variants[::2]) == [2]
    assert list_cluster_sizes(variants) == [1, 2]


def test_cluster_variants_narrower_denial_stays_apart():
    for denial_support in (1, 9):
        assertion = build_variant("bus | crash", 3)
        denial = build_variant("bus | crash in | Lyon", denial_support, is_denied=True)
        assert list_cluster_sizes([assertion, denial]) == [1, 1]
        assert list_cluster_sizes([assertion, denial._replace(is_denied=False)]) == [2]


def test_cluster_variants_earliest_occurrence_keeps_wording_id():
    first, second = build_variant("dam | leak"), build_variant("dam | leak", 9, day=200)
    assert cluster_variants([second, first]) == [
        (first.wording_id, [first.id]),
        (second.id, [second.id]),
    ]


def test_cluster_variants_any_order_gives_same_claims():
    rng = Random(0)
    variants = [
        build_variant(f"{subject} | {predicate}", rng.randint(1, 3), day)
        for subject in ("bus", "school bus", "tour bus", "truck", "lorry")
        for predicate in ("crash", "crash in | Lyon", "crash in | Oslo")
        for day in (None, *rng.sample(range(30), 3))
    ]
    expected = cluster_variants(variants)
    assert 1 < len(expected) < len(variants)
    for _ in range(10):
        assert cluster_variants(rng.sample(variants, len(variants))) == expected


def test_cluster_variants_generic_event_is_named_by_located_wording():
    located = build_variant("bus | crash in | Lyon")
    (cluster,) = cluster_variants([build_variant("bus | crash", 9), located])
    assert cluster.claim_id == located.wording_id


def test_cluster_variants_post_with_two_places_does_not_chain_events():
    variants = [
        build_variant("bus | crash", 3 - index, 100 + index)._replace(places=places)
        for index, places in enumerate([["dbr:Lyon"], ["dbr:Lima", "dbr:Lyon"], ["dbr:Lima"]])
    ]
    assert list_cluster_sizes(variants) == [1, 2]
