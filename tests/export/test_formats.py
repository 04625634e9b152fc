import csv
import json
import sqlite3
from contextlib import closing
from itertools import product

import networkx as nx
import pytest
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from pyoxigraph import RdfFormat, Store

from pipeline.export import registry
from pipeline.export.columns import ClaimColumns
from pipeline.export.evidence import MAX_REPEATED_TEXT_LENGTH
from pipeline.export.formats import gexf
from pipeline.export.formats.csv import sanitize_cell
from pipeline.export.formats.turtle import PREFIXES
from pipeline.export.records import ExportOptions
from pipeline.export.xml_encoding import escape_xml
from pipeline.models import Claim, Node, Source
from pipeline.utils.errors import ClaimgraphError

SPECIAL_LABEL = '=<a b="c">&,\'\n😱\u2028\\'


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_jsonl_records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def query_turtle(path, sparql):
    triple_store = Store()
    triple_store.load(path=path, format=RdfFormat.TURTLE)
    return sorted(
        tuple(term.value for term in row) for row in triple_store.query(sparql, prefixes=PREFIXES)
    )


def test_export_csv_and_jsonl_contain_all_claims_with_readings(trade_posts, export_graph):
    for claims in (read_csv_rows(export_graph("csv")), read_jsonl_records(export_graph("jsonl"))):
        assert claims[0]["subject_uri"] == "http://dbpedia.org/resource/Germany"
        assert sorted(
            (claim["predicate"], claim["object"].lower(), claim["reading"]) for claim in claims
        ) == [
            ("buy", "copper", "asserted"),
            ("export", "copper", "contested"),
            ("import", "copper", "hedged"),
            ("resign", "", "asserted"),
            ("sell", "copper", "denied"),
            ("steal", "copper", "reported"),
        ]


def test_export_post_filter_recomputes_claims_metadata_and_evidence(trade_posts, export_graph):
    claims = {
        claim["predicate"]: claim
        for claim in read_jsonl_records(export_graph("jsonl", "--field", "Party=Green"))
    }
    assert (claims["export"]["reading"], claims["buy"]["weight"]) == ("asserted", 2)
    assert claims["buy"]["fields"] == {"Party": {"Green": 2}}
    assert [post["id"] for post in claims["buy"]["evidence"]] == [
        trade_posts[0]["id"],
        trade_posts[2]["id"],
    ]


def test_export_jsonl_evidence_includes_quantity_of_each_post(ingest_posts, export_graph):
    ingest_posts([f"The gunman holds {count}hostages." for count in ("13 ", "50 ", "")])
    (claim,) = read_jsonl_records(export_graph("jsonl"))
    assert {post.get("quantity") for post in claim["evidence"]} == {"13", "50", None}


def test_export_includes_frame_roles_of_statement(trade_posts, export_graph):
    (claim,) = read_jsonl_records(export_graph("jsonl", "--reading", "denied"))
    assert (claim["subject_role"], claim["object_role"]) == ("Seller", "Goods")


def test_turtle_writes_direct_triple_only_for_asserted_claim(trade_posts, export_graph):
    path = export_graph("ttl")
    assert query_turtle(path, "SELECT ?p { dbr:Germany ?p ?o FILTER isIRI(?o) }") == [
        ("urn:claimgraph:verb:buy",)
    ]
    denied_query = """SELECT ?verb ?frame ?id {
        ?claim cg:reading "denied"; rdf:subject dbr:Germany; rdf:predicate ?verb;
               cg:frame ?frame; prov:wasDerivedFrom/cg:id ?id }"""
    assert query_turtle(path, denied_query) == [
        ("urn:claimgraph:verb:sell", PREFIXES["frame"] + "Commerce_sell.xml", trade_posts[3]["id"])
    ]


def test_turtle_dbo_relation_uses_dbpedia_property_iri(trade_posts, export_graph):
    Claim.objects.filter(predicate="buy").update(predicate="dbo:product", extractor="nre")
    assert query_turtle(export_graph("ttl"), "SELECT ?s { ?s dbo:product ?o }") == [
        ("http://dbpedia.org/resource/Germany",)
    ]


def test_turtle_custom_relation_uses_verb_namespace(trade_posts, export_graph):
    Claim.objects.filter(predicate="buy").update(predicate="org:buyer_of", extractor="nre")
    assert query_turtle(
        export_graph("ttl"), "SELECT ?p { dbr:Germany ?p ?o FILTER isIRI(?o) }"
    ) == [("urn:claimgraph:verb:org%3Abuyer_of",)]


def test_turtle_special_characters_in_title_are_percent_encoded(trade_posts, export_graph):
    Node.objects.filter(label="Germany").update(entity='Café_"1"\x85\ufffd\U0001ffff\U000e0067')
    assert query_turtle(export_graph("ttl"), 'SELECT ?node { ?node rdfs:label "Germany" }') == [
        (PREFIXES["dbr"] + "Café_%221%22%C2%85%EF%BF%BD%F0%9F%BF%BF%F3%A0%81%A7",)
    ]


def test_turtle_inverse_property_uses_inverse_predicate(trade_posts, export_graph):
    Claim.objects.update(dbpedia_property=None)
    Claim.objects.filter(predicate="buy").update(dbpedia_property="^dbo:owner")
    predicates = query_turtle(export_graph("ttl"), "SELECT ?p { ?claim ?p dbo:owner }")
    assert predicates == [(PREFIXES["cg"] + "inverse_dbpedia_property",)]


@pytest.mark.parametrize("suffix", registry.FORMATS)
def test_export_includes_authors_and_text_only_when_requested(trade_posts, export_graph, suffix):
    def detect_author_and_text(*options):
        text = export_graph(suffix, *options).read_text()
        return "bertil_s" in text, "Yes. Germany bought" in text or "Germany bought copper." in text

    assert (
        detect_author_and_text() == detect_author_and_text("--author", "bertil_s") == (False, False)
    )
    assert detect_author_and_text("--with-authors") == (True, False)
    assert detect_author_and_text("--with-text") == (False, True)


@pytest.mark.parametrize("suffix", registry.FORMATS)
def test_export_source_names_omit_host(trade_posts, export_graph, suffix):
    Source.objects.update(name="https://search.example:9200/spring-posts")
    text = export_graph(suffix).read_text()
    assert ("spring-posts" in text, "search.example" in text) == (True, False)
    path_without_sources = export_graph(
        suffix, "--no-sources", "--source", Source.objects.get().name
    )
    assert "spring-posts" not in path_without_sources.read_text()


def test_export_equal_graphs_produces_identical_bytes(
    ingest_posts, hand_analyzer, dump_fresh_store, export_graph
):
    parts = product(
        ["Zentra", "Police say Kelvo", "The council"],
        ["bought", "did not buy", "may sell", "sued"],
        ["copper", "Orvik", "the Harbour", "the harbour", "Zentra"],
    )
    posts = [
        {"id": str(index), "text": f"{' '.join(words)}.", "author": f"author{index % 7}"}
        | {"created_at": f"2024-03-0{index % 3 + 1}"}
        for index, words in enumerate(parts)
    ]

    def export_all_formats():
        return [export_graph(suffix, "--no-sources").read_bytes() for suffix in registry.FORMATS]

    ingest_posts(posts)
    assert Claim.objects.count() > 20
    expected = export_all_formats()
    dump_fresh_store(posts[::-1], name="reversed.jsonl")
    assert export_all_formats() == expected


def test_export_special_characters_in_label_are_escaped_in_all_formats(trade_posts, export_graph):
    Node.objects.filter(label="Germany").update(label=SPECIAL_LABEL)
    for graph in (nx.read_gexf(export_graph("gexf")), nx.read_graphml(export_graph("graphml"))):
        assert SPECIAL_LABEL in nx.get_node_attributes(graph, "label").values()
    assert read_csv_rows(export_graph("csv"))[0]["subject"] == "'" + SPECIAL_LABEL
    assert read_jsonl_records(export_graph("jsonl"))[0]["subject"] == SPECIAL_LABEL
    assert query_turtle(export_graph("ttl"), "SELECT ?l { dbr:Germany rdfs:label ?l }") == [
        (SPECIAL_LABEL,)
    ]


@given(st.text(st.characters(exclude_categories=())))
def test_escape_xml_arbitrary_text_is_well_formed(text):
    element = etree.fromstring(f'<a b="{escape_xml(text)}">{escape_xml(text)}</a>'.encode())
    assert element.get("b") == (element.text or "")
    assert [*filter(str.isprintable, element.get("b"))] == [*filter(str.isprintable, text)]


@given(st.text("=+-@ \t\r\n;\x01a1"))
def test_sanitize_cell_escapes_formulas_after_semicolons(text):
    assert not any(
        part.lstrip().startswith(tuple("=+-@")) for part in sanitize_cell(text).split(";")
    )


def test_claim_columns_colliding_metadata_names_get_distinct_columns():
    columns = ClaimColumns(["Party", "party", "party.counts", "国", "党"], ExportOptions()).types
    assert len([name for name in columns if name.startswith("field_")]) == 10


def test_export_concurrent_write_is_isolated_and_not_blocked(
    trade_posts, export_graph, monkeypatch
):
    def delete_nodes_and_write(graph, stream):
        with (
            closing(
                sqlite3.connect(connection.settings_dict["NAME"], timeout=0)
            ) as second_connection,
            second_connection,
        ):
            second_connection.execute("DELETE FROM pipeline_node")
        gexf.write_gexf(graph, stream)

    expected = export_graph("gexf").read_bytes()
    monkeypatch.setitem(registry.FORMATS, "gexf", registry.ExportFormat(delete_nodes_and_write, ""))
    assert export_graph("gexf").read_bytes() == expected
    assert not Node.objects.exists()


def test_export_failure_preserves_existing_file(trade_posts, export_graph, monkeypatch):
    def raise_interrupt(_, stream):
        stream.write("<gexf")
        raise KeyboardInterrupt

    path = export_graph("gexf")
    expected = path.read_bytes()
    monkeypatch.setitem(registry.FORMATS, "gexf", registry.ExportFormat(raise_interrupt, ""))
    with pytest.raises(KeyboardInterrupt):
        export_graph("gexf")
    assert path.read_bytes() == expected
    assert not list(path.parent.glob(".*"))


def test_export_overwrite_preserves_permissions(trade_posts, export_graph):
    export_graph("csv").chmod(0o600)
    assert export_graph("csv").stat().st_mode & 0o777 == 0o600


def test_export_dynamic_csv_raises_error(trade_posts, export_graph):
    with pytest.raises(ClaimgraphError, match="only GEXF"):
        export_graph("csv", "--dynamic")


def test_export_depth_without_around_raises_error(trade_posts, export_graph):
    with pytest.raises(ClaimgraphError, match="needs --around"):
        export_graph("csv", "--depth", "2")


@pytest.mark.parametrize("character", ["a", "."])
def test_sanitize_cell_long_text_is_truncated(character):
    assert sanitize_cell(character * 40_000) == character * 32_767


@pytest.mark.parametrize("suffix", registry.FORMATS)
def test_export_no_fields_withholds_field_filter_value(trade_posts, export_graph, suffix):
    assert "Green" in export_graph(suffix, "--field", "Party=Green").read_text()
    assert "Green" not in export_graph(suffix, "--field", "Party=Green", "--no-fields").read_text()


def test_export_long_post_has_complete_text_once(
    ingest_posts, hand_analyzer, export_graph, monkeypatch
):
    long_text = " ".join(f"Zentra bought Plant{index}." for index in range(300))
    short_text = "Kelvo bought copper. Kelvo sold wheat."
    assert len(long_text) > MAX_REPEATED_TEXT_LENGTH
    ingest_posts([long_text, short_text], nre="off")
    monkeypatch.setattr("pipeline.export.snapshot._BATCH_SIZE", 100)
    claims = read_jsonl_records(export_graph("jsonl", "--with-text"))

    def get_texts(subject):
        posts = (claim["evidence"][0] for claim in claims if claim["subject"] == subject)
        return [(post["text"], post.get("text_truncated")) for post in posts]

    assert get_texts("Kelvo") == [(short_text, None)] * 2
    assert get_texts("Zentra") == [(long_text, None), *[(long_text[:200], True)] * 299]
    path = export_graph("ttl", "--with-text")
    assert query_turtle(path, "SELECT ?text { ?post cg:text ?text }") == [
        (short_text,),
        (long_text,),
    ]
    assert path.read_text().count(long_text) == 1


def test_export_summary_omits_terminal_escapes(trade_posts, run_command, tmp_path):
    assert run_command("export", tmp_path / "a\x1b[2J.csv").endswith("a[2J.csv.\n")
