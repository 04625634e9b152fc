import json

import pytest

from pipeline.graph import evidence
from pipeline.models import AnalyzerVersion, Claim
from pipeline.store import bag_pooling
from pipeline.utils.errors import ClaimgraphError

pytestmark = pytest.mark.usefixtures("hand_analyzer")


BIRTHPLACE_TEXT = "Maria Lopez was born in Lima."


def test_bag_pooling_large_bag_sample_includes_evidence_post(ingest_posts, monkeypatch):
    monkeypatch.setattr(bag_pooling, "MAX_BAG_SIZE", 3)
    ingest_posts([f"Maria Lopez visited Lima {n} times." for n in range(2, 30)])
    ingest_posts([{"id": "born", "text": BIRTHPLACE_TEXT}], "later.jsonl")
    claim = Claim.objects.get(predicate="dbo:birthPlace", weight=1)
    attention = bag_pooling.pool_claim_bag(claim, AnalyzerVersion.objects.get()).attention
    assert len(attention) == 4
    assert sum(attention.values()) == pytest.approx(1)
    assert evidence.list_citations(claim, 0, 1)[0].attention > 0.9


def test_citations_without_relation_metadata_have_no_attention(ingest_posts):
    ingest_posts([BIRTHPLACE_TEXT])
    AnalyzerVersion.objects.update(relation_metadata={})
    (citation,) = evidence.list_citations(Claim.objects.get(predicate="dbo:birthPlace"), 0, 5)
    assert (citation.post.body, citation.attention) == (BIRTHPLACE_TEXT, None)


@pytest.mark.usefixtures("bundled_analyzer")
def test_ingest_demonym_resolves_to_country_only_in_relation(ingest_posts):
    ingest_posts(["Peruvian poet Maria Lopez wins a prize", "Maria Lopez ate Danish pastry"])
    claims = Claim.objects.filter(extractor="nre", weight__gt=0)
    assert [(claim.predicate, claim.object.label) for claim in claims] == [
        ("dbo:nationality", "Peru")
    ]


def test_compare_counts_shared_and_exclusive_pairs(
    ingest_posts, run_command, add_dbpedia_facts, hand_analyzer
):
    places = ("Lima", "Honolulu", "Dayton", "Ohio")
    hand_analyzer.entities |= {name: name.replace(" ", "_") for name in ("Barack Obama", *places)}
    hand_analyzer.types |= dict.fromkeys(places, "place") | {"Barack Obama": "person"}
    ingest_posts(
        [
            BIRTHPLACE_TEXT,
            "Zentra bought Kelvo.",
            "Big floods in Dayton, Ohio",
            "Barack Obama was born in Honolulu.",
        ]
    )
    add_dbpedia_facts(
        {"Barack_Obama": ["dbo:birthPlace Honolulu"], "Ohio": ["dbo:capital Columbus,_Ohio"]}
    )
    report = json.loads(run_command("compare", "--json"))
    assert report["pairs"] == {"both": 2, "only_openie": 1, "only_nre": 1}
    assert report["nre"].items() >= {"checked": 2, "connected": 1, "same_property": 1}.items()
    assert report["examples"]["only_nre"][0]["post"] == "Big floods in Dayton, Ohio"
    assert min(report["cpu_ms_a_post"].values()) >= 0
    assert "| dbo:locatedInArea | Ohio" in run_command("compare")


def test_compare_without_nre_raises_error(ingest_posts, run_command):
    ingest_posts([BIRTHPLACE_TEXT], nre="off")
    with pytest.raises(ClaimgraphError, match="reprocess --nre cnn"):
        run_command("compare")
