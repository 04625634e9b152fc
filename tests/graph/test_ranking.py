import math
from statistics import harmonic_mean
from types import SimpleNamespace

import pytest

from pipeline.graph.filters import Selection
from pipeline.graph.ranking import IdfTable, rank_triples
from pipeline.graph.subgraph import select_subgraph

pytestmark = pytest.mark.usefixtures("hand_analyzer")


TEXT = "cats chase mice in Oslo"


def build_triple(*phrases, sentence=0):
    spans = [
        [(start := TEXT.index(phrase), start + len(phrase))] if phrase else [] for phrase in phrases
    ]
    spans_by_role = dict(zip(("subject", "relation", "object"), spans, strict=True))
    return SimpleNamespace(spans=spans_by_role, sentence=sentence)


def test_rank_triples_uses_current_document_frequencies(ingest_posts):
    triples = [
        build_triple("cats", "chase", "mice"),
        build_triple("cats", "chase", "Oslo"),
        build_triple("cats", "chase", "", sentence=1),
    ]
    ingest_posts(["Cats chase mice.", "Owls eat mice."], nre="off")
    ranks = rank_triples(TEXT, triples, IdfTable([TEXT]))
    rare_idf, common_idf = 1 + math.log(3 / 2), 1
    assert ranks[0].tfidf == pytest.approx(harmonic_mean([rare_idf, rare_idf, common_idf]))
    assert ranks[2].tfidf == pytest.approx(rare_idf)
    assert [rank.rank for rank in ranks] == [2, 1, 1]

    ingest_posts(["Oslo is cold.", "Oslo is big.", "Oslo is far."], "later.jsonl", nre="off")
    assert [rank.rank for rank in rank_triples(TEXT, triples, IdfTable([TEXT]))] == [1, 2, 1]


def test_select_subgraph_combines_tfidf_and_support(ingest_posts):
    filler_texts = [f"{word} {n}" for word in ("Doctors", "Patients", "Treat") for n in range(3)]
    ingest_posts(["Doctors treat patients.", "Walruses destroy gazebos.", *filler_texts], nre="off")
    assert [claim.predicate for claim in select_subgraph(Selection(top=1))] == ["destroy"]
    adverbs = "Today Sadly Often Luckily Now".split()
    ingest_posts([f"{word}, doctors treat patients." for word in adverbs], "later.jsonl", nre="off")
    assert [claim.predicate for claim in select_subgraph(Selection(top=1))] == ["treat"]


def test_select_subgraph_prefers_openie_to_nre_claims(ingest_posts):
    ingest_posts(
        [f"Maria Lopez was born in Lima{suffix}" for suffix in (".", " in May.", " long ago.")]
    )
    ingest_posts(["Floods destroy bridges"], "event.jsonl")
    extractors = [
        [claim.extractor for claim in select_subgraph(Selection(top=top))] for top in (2, 10)
    ]
    assert ["nre" in names for names in extractors] == [False, True]
