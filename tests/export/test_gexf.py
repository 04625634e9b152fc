import json
import os
import subprocess

import networkx as nx
import pytest
from lxml import etree

from pipeline.export import style

# Calls the parser with the same options as Gephi Lite.
GRAPHOLOGY_SCRIPT = """
const text = require("fs").readFileSync(process.argv[1], "utf8");
const options = { allowUndeclaredAttributes: true, addMissingNodes: true };
const graph = require("graphology-gexf").parse(require("graphology"), text, options);
console.log(JSON.stringify(graph.export()));
"""


def index_edges_by_label(graph):
    return {data["label"]: data for *_, data in graph.edges(data=True)}


@pytest.mark.parametrize("options", [(), ("--dynamic", "--with-authors", "--with-text")])
def test_gexf_validates_against_schema(
    ingest_posts, hand_analyzer, request, export_graph, gexf_schema, options
):
    if not gexf_schema:
        pytest.skip("set CLAIMGRAPH_TEST_GEXF_SCHEMA to gexf.rng from gexf.net/1.3")
    assert gexf_schema.validate(etree.parse(export_graph("gexf", *options))), gexf_schema.error_log
    request.getfixturevalue("trade_posts")
    ingest_posts(["The flood destroyed the bridge."], "undated.jsonl", nre="off")
    assert gexf_schema.validate(etree.parse(export_graph("gexf", *options))), gexf_schema.error_log
    figure_path = export_graph("gexf", "--graph", "figure")
    assert gexf_schema.validate(etree.parse(figure_path)), gexf_schema.error_log


@pytest.mark.parametrize(
    ("suffix", "read_file"), [("gexf", nx.read_gexf), ("graphml", nx.read_graphml)]
)
def test_export_networkx_reads_uris_readings_frames_and_metadata(
    trade_posts, export_graph, suffix, read_file
):
    graph = read_file(export_graph(suffix))
    (germany,) = [data for _, data in graph.nodes(data=True) if data["label"] == "Germany"]
    assert germany["dbpedia_uri"] == "http://dbpedia.org/resource/Germany"
    assert (germany["type"], germany["statements"]) == ("place", "resign [1]")
    assert germany["mentions"] == 9
    columns = ("reading", "weight", "asserted", "asserted_authors", "denied")
    edges = index_edges_by_label(graph)
    assert {label: [data[name] for name in columns] for label, data in edges.items()} == {
        "buy": ["asserted", 3, 3, 2, 0],
        "sell (denied)": ["denied", 1, 0, 0, 1],
        "import (hedged)": ["hedged", 1, 0, 0, 0],
        "steal (reported)": ["reported", 1, 0, 0, 0],
        "export (contested)": ["contested", 2, 1, 1, 1],
    }
    columns = ("frame", "first_seen", "field_party", "field_party_counts")
    assert [edges["buy"][name] for name in columns] == [
        "Commerce_buy",
        "2024-03-01T12:00:00Z",
        "Green",
        "Green [2]; Red [1]",
    ]


def test_gexf_parallel_edges_have_distinct_kind_and_color(trade_posts, export_graph):
    edges = etree.parse(export_graph("gexf")).findall(".//{*}edge")
    assert sorted(edge.get("kind") for edge in edges) == ["1", "2", "3", "4", "5"]
    assert len({tuple(edge.find("{*}color").values()) for edge in edges}) == 5


def test_gexf_subject_of_lone_denial_is_larger_than_smallest_node(
    trade_posts, ingest_posts, export_graph
):
    ingest_posts(["Norway did not hire Kelvo."], "denial.jsonl", nre="off")
    nodes = nx.read_gexf(export_graph("gexf")).nodes.values()
    sizes = {node["label"]: node["viz"]["size"] for node in nodes}
    assert sizes["Kelvo"] < sizes["Norway"] < sizes["Germany"]


def test_graphml_edge_starts_with_label_key_for_neo4j(trade_posts, export_graph):
    edges = etree.parse(export_graph("graphml")).findall(".//{*}edge")
    assert {edge[0].get("key") for edge in edges} == {"label"}
    assert edges[0][0].text == "buy"


@pytest.mark.parametrize("options", [(), ("--dynamic",)])
def test_gexf_graphology_parser_preserves_parallel_edges_and_types(
    trade_posts, export_graph, skip_or_fail, options
):
    if not (modules_directory := os.environ.get("CLAIMGRAPH_TEST_GRAPHOLOGY")):
        skip_or_fail("npm install graphology graphology-gexf in $CLAIMGRAPH_TEST_GRAPHOLOGY")
    command = ["node", "-e", GRAPHOLOGY_SCRIPT, export_graph("gexf", "--with-ids", *options)]
    graph = json.loads(subprocess.check_output(command, cwd=modules_directory))
    assert (graph["options"]["type"], len(graph["edges"])) == ("directed", 5)
    assert all({"x", "y", "size", "color"} < node["attributes"].keys() for node in graph["nodes"])
    buy_edge = graph["edges"][0]["attributes"]
    assert (buy_edge["label"], buy_edge["weight"], buy_edge["support"]) == ("buy", 3, 2)
    assert buy_edge["post_ids"] == "; ".join(post["id"] for post in trade_posts[:3])


def test_gexf_spells_merge_adjacent_days_and_nodes_cover_edges(trade_posts, export_graph):
    reader = nx.readwrite.gexf.GEXFReader()
    reader.python_type["dateTime"] = str
    graph = reader(export_graph("gexf", "--dynamic"))

    def get_spell_days(data):
        return [(start[8:], end[8:]) for start, end in data["spells"]]

    buy_edge = index_edges_by_label(graph)["buy"]
    assert get_spell_days(buy_edge) == [
        ("01T00:00:00Z", "02T23:59:59Z"),
        ("05T00:00:00Z", "05T23:59:59Z"),
    ]
    assert [post_count for post_count, _, _ in buy_edge["posts_in_step"]] == [1, 1, 1]
    (germany,) = [data for _, data in graph.nodes(data=True) if data["label"] == "Germany"]
    assert [start[:2] + end[:2] for start, end in get_spell_days(germany)] == [
        "0103",
        "0505",
        "0909",
    ]


def test_gexf_nodes_of_undated_claim_have_no_spells(trade_posts, ingest_posts, export_graph):
    ingest_posts(["Germany destroyed the bridge."], "undated.jsonl", nre="off")
    nodes = etree.parse(export_graph("gexf", "--step", "1w")).findall(".//{*}node")
    labels_with_spells = [
        node.get("label").lower() for node in nodes if node.find("{*}spells") is not None
    ]
    assert labels_with_spells == ["copper"]


def test_gexf_above_edge_limit_omits_layout_and_prints_hint(
    trade_posts, export_graph, monkeypatch, capsys
):
    assert export_graph("gexf").read_text().count("<viz:position") == 2
    monkeypatch.setattr(style, "MAX_LAYOUT_EDGES", 4)
    monkeypatch.setattr("pipeline.management.commands.export._MAX_READABLE_EDGES", 2)
    assert "<viz:position" not in export_graph("gexf").read_text()
    assert "no layout. For a readable figure, add --top" in capsys.readouterr().err
    assert "<viz:position" in export_graph("gexf", "--top", 4).read_text()
