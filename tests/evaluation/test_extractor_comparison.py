import json

from pipeline.store.kb_enrichment import enrich_from_dbpedia


def test_compare_inverse_property_counts_as_same_property(
    ingest_posts, run_command, hand_analyzer, add_dbpedia_facts
):
    hand_analyzer.entities |= {"Larry Page": "Larry_Page", "Google": "Google"}
    hand_analyzer.types["Larry Page"] = "person"
    ingest_posts(["Larry Page founded Google."])
    add_dbpedia_facts({"Google": ["dbo:foundedBy Larry_Page"]})
    enrich_from_dbpedia(None)
    assert json.loads(run_command("compare", "--json"))["openie"]["same_property"] == 1
