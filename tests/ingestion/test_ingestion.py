import gzip

import pytest
from django.core.management import call_command
from django.db import connection
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipeline.graph import evidence
from pipeline.graph.filters import Selection
from pipeline.graph.querysets import SUPPORT_ORDERING, query_candidate_claims
from pipeline.graph.status import get_store_counts
from pipeline.graph.styles import format_edge_label
from pipeline.models import PairScore
from pipeline.utils.errors import ClaimgraphError

pytestmark = pytest.mark.usefixtures("hand_analyzer")


def query_top_claims(match=""):
    return query_candidate_claims(Selection(match=match)).order_by(*SUPPORT_ORDERING)


def test_ingest_mixed_stances_counts_each_separately(ingest_posts):
    ingest_posts(
        [
            {
                "id": 1,
                "text": "The flood destroyed the bridge.",
                "author": "a",
                "created_at": "2024-05-02",
            },
            {"id": 2, "text": "Floods destroy bridges", "author": "a", "created_at": "2024-05-01"},
            {"id": 3, "text": "RT @a: The flood destroyed the bridge.", "author": "b"},
            {"id": 4, "text": "The flood did not destroy the bridge.", "author": "c"},
            {"id": 5, "text": "Did the flood destroy the bridge?", "author": "d"},
            {"id": 6, "text": "Police say the flood destroyed the bridge.", "author": "e"},
        ]
    )
    (claim,) = query_top_claims()
    single_post_counts = {"posts": 1, "reposts": 0, "authors": 1}
    assert claim.counts == {
        "asserted": {"posts": 2, "reposts": 1, "authors": 1},
        "denied": single_post_counts,
        "hedged": single_post_counts,
        "reported": single_post_counts,
    }
    assert (claim.weight, claim.distinct_texts, format_edge_label(claim)) == (
        6,
        5,
        "destroy (contested)",
    )
    assert (claim.first_seen.day, claim.last_seen.day) == (1, 2)
    assert get_store_counts() == {
        "posts": 6,
        "nodes": 2,
        "claims": 1,
        "evidence": 6,
        "rejected": 0,
        "not_english": 0,
    }


def test_support_single_author_or_copied_text_counts_once(ingest_posts):
    single_author_posts = [
        {"text": f"Floods destroy bridges{'!' * i}", "author": "a"} for i in range(5)
    ]
    copied_posts = [{"text": "Storms close airports", "author": name} for name in "abcde"]
    independent_posts = [
        {"text": "Fires close schools", "author": "a"},
        {"text": "A fire closed the school."},
    ]
    ingest_posts(single_author_posts + copied_posts + independent_posts)
    supports = [(claim.subject.label, claim.support) for claim in query_top_claims()]
    assert supports == [("fire", 2), ("flood", 1), ("storm", 1)]


@pytest.mark.usefixtures("bundled_analyzer")
@pytest.mark.parametrize("text", ["The fire closed the school.", "Fires close schools"])
def test_ingest_bundled_analyzer_stores_claim(ingest_posts, get_claim_weights, text):
    ingest_posts([text])
    assert get_claim_weights() == {("fire", "close", "school"): 1}


@pytest.mark.usefixtures("bundled_analyzer")
def test_ingest_bundled_analyzer_stores_relation(ingest_posts):
    ingest_posts(["Maria Lopez was born in Lima."])
    claim = query_top_claims().get(predicate="dbo:birthPlace")
    assert (claim.subject.label, claim.object.entity) == ("Maria Lopez", "Lima")


def test_ingest_identical_texts_analyzes_once_and_keeps_post_spans(ingest_posts):
    first_counts = ingest_posts(
        ["Floods destroy bridges", "Floods destroy bridges http://x.example/1"]
    )
    second_counts = ingest_posts(["😱😱 Floods destroy bridges http://x.example/2 #news"])
    assert [(counts["added"], counts["analysed"]) for counts in (first_counts, second_counts)] == [
        (2, 1),
        (1, 0),
    ]
    citations = evidence.list_citations(query_top_claims().get(), 0, 10)
    assert [citation.post.body[slice(*citation.spans["object"][0])] for citation in citations] == [
        "bridges"
    ] * 3


def test_ingest_colliding_row_ids_keeps_every_post(ingest_posts):
    ingest_posts(["The dam collapsed."])
    ingest_posts(["The bridge collapsed."])
    ingest_posts([{"id": "0", "text": "The bridge collapsed.", "author": "another"}])
    assert get_store_counts()["posts"] == 3


@pytest.mark.usefixtures("bundled_analyzer")
def test_ingest_non_english_posts_stores_without_parsing(ingest_posts):
    counts = ingest_posts(
        [
            "El gobierno no compró la empresa en mayo",
            {"text": "Floods destroy bridges", "lang": "tl"},
        ]
    )
    assert counts["not_english"] == 2
    assert get_store_counts() == {
        "posts": 2,
        "nodes": 0,
        "claims": 0,
        "evidence": 0,
        "rejected": 0,
        "not_english": 2,
    }


def test_ingest_growing_bag_rescores_pair(ingest_posts):
    ingest_posts(["Maria Lopez was born in Lima."])
    initial_claim = query_top_claims().get(extractor="nre", predicate="dbo:birthPlace")
    ingest_posts(["Maria Lopez lives and works in Lima.", "Maria Lopez visited Lima."])
    updated_claim = query_top_claims().get(pk=initial_claim.pk)
    assert (
        PairScore.objects.filter(
            head=updated_claim.subject_id, tail=updated_claim.object_id
        ).count()
        == 3
    )
    (birth_citation,) = [
        citation
        for citation in evidence.list_citations(updated_claim, 0, 10)
        if "born" in citation.post.body
    ]
    assert 0.5 < birth_citation.attention < 1


@pytest.mark.usefixtures("bundled_analyzer")
def test_ingest_analysis_failure_rejects_text_and_retries(ingest_posts, monkeypatch):
    posts = ["The dam collapsed.", "El gobierno no compró la empresa en mayo"]
    with monkeypatch.context() as patch:
        patch.setattr("pipeline.analysis.analyzer.extract_batch", lambda *_: 1 / 0)
        counts = ingest_posts(posts)
    assert (counts["added"], get_store_counts()["rejected"], get_store_counts()["claims"]) == (
        2,
        1,
        0,
    )
    ingest_posts([])
    assert (get_store_counts()["rejected"], get_store_counts()["claims"]) == (0, 1)


@pytest.mark.usefixtures("bundled_analyzer")
def test_ingest_analysis_failure_appears_in_summary(
    ingest_posts, run_command, write_posts, monkeypatch
):
    monkeypatch.setattr("pipeline.analysis.analyzer.extract_batch", lambda *_: 1 / 0)
    expected_message = "The analysis failed on 1 of the texts. `claimgraph rejects` lists those."
    assert expected_message in run_command("ingest", write_posts(["The dam collapsed."]))


def test_search_other_case_or_alias_matches_node(ingest_posts, hand_analyzer):
    hand_analyzer.entities["FDA"] = "Food_and_Drug_Administration"
    ingest_posts(["The mayor visited Tromsø.", "The FDA approved the drug."])
    assert query_top_claims(match="TROMSØ").count() == 1
    assert query_top_claims(match="fda").get().subject.label == "Food and Drug Administration"


def test_makemigrations_current_models_finds_no_changes(ingest_posts):
    call_command("makemigrations", "--check", "--dry-run")


@pytest.mark.usefixtures("bundled_analyzer")
def test_ingest_repeated_run_changes_no_rows(ingest_posts, demo_posts):
    def dump_rows():
        return [row for row in connection.connection.iterdump() if "pipeline_run" not in row]

    posts = [*demo_posts[:40], {"no": "text"}]
    ingest_posts(posts)
    initial_rows = dump_rows()
    assert ingest_posts(posts) == {"read": 41, "rejected": 1}
    assert dump_rows() == initial_rows


# Each example opens new stores.
@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.randoms(use_true_random=True), st.integers(1, 9), st.lists(st.integers(1, 30), max_size=3)
)
@pytest.mark.usefixtures("bundled_analyzer")
def test_ingest_any_order_and_batch_size_yields_same_graph(
    ingest_posts,
    dump_tables,
    dump_fresh_store,
    demo_posts,
    monkeypatch,
    rng,
    batch_size,
    earlier_runs,
):
    posts = rng.sample(demo_posts, 30)
    posts += [{"text": f"RT @a: {post['text']}", "author": "b"} for post in posts[:8]]
    expected = dump_fresh_store(posts)
    dump_fresh_store([])
    with monkeypatch.context() as patch:
        patch.setattr("pipeline.ingestion.ingest.BATCH_SIZE", batch_size)
        for run_index, count in enumerate([*earlier_runs, len(posts)]):
            ingest_posts(rng.sample(posts, count), f"{run_index}.jsonl")
    assert dump_tables() == expected


def test_ingest_failing_source_does_not_block_next_source(
    ingest_posts, run_command, write_posts, tmp_path
):
    truncated_path = tmp_path / "cut.jsonl.gz"
    truncated_path.write_bytes(gzip.compress(b'{"text": "The dam collapsed."}\n' * 9)[:-12])
    with pytest.raises(ClaimgraphError, match=r"cut\.jsonl\.gz"):
        run_command("ingest", truncated_path, write_posts(["The flood destroyed the bridge."]))
    assert query_top_claims(match="flood").count() == 1
    assert "FAILED: " in run_command("status")
