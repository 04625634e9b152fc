"""Imports and renderings by the Gephi Toolkit, which has the desktop application's engines."""

import csv
import json
import os
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
from django.db import connection, transaction
from lxml import etree

from pipeline.export.figures.writer import export_figure
from pipeline.export.records import ExportOptions
from pipeline.graph.filters import Selection
from pipeline.graph.styles import READING_COLORS
from pipeline.models import Node

# Gephi sets no heap limit, so Java's default applies: a quarter of an 8 GB computer's memory.
DEFAULT_HEAP_OPTIONS = ("-Xms2g", "-Xmx2g")


@pytest.fixture
def open_in_gephi(skip_or_fail):
    """Return a function that imports files and returns GephiReport's result for each."""
    if not (jar_path := os.environ.get("CLAIMGRAPH_TEST_GEPHI")):
        skip_or_fail("set CLAIMGRAPH_TEST_GEPHI to the output of `.ci/gephi DIRECTORY`")

    def run_report(*paths, mode="all"):
        options = [*DEFAULT_HEAP_OPTIONS, "-XX:+UseSerialGC"]
        if mode == "all":  # For small files, the optimizing compiler costs more than it saves.
            options.append("-XX:TieredStopAtLevel=1")
        program = Path(__file__).with_name("GephiReport.java")
        command = ["java", *options, "-Djava.awt.headless=true", "-cp", jar_path, program, mode]
        subprocess.run([*command, *paths], check=True, timeout=600, cwd=paths[0].parent)
        return [json.loads(Path(f"{path}.json").read_text(encoding="utf-8")) for path in paths]

    return run_report


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def read_preview_attributes(path, preset, group, attribute):
    """Return `attribute` of each element in a group of Preview's SVG, in drawing order."""
    document = etree.parse(f"{path}.{preset}.svg")
    return [element.get(attribute) for element in document.find(f".//*[@id='{group}']")]


def assert_equal_values(elements, rows, ignored_columns):
    assert {element["id"] for element in elements} == rows.keys()
    for element in elements:
        for column, text in rows[element["id"]].items():
            if column not in ignored_columns:
                value = element.get(column, "")
                assert value == (text if isinstance(value, str) else float(text)), column


def test_gephi_import_keeps_counts_attributes_timeline_and_denials(
    trade_posts, ingest_posts, run_command, open_in_gephi, tmp_path
):
    ingest_posts(['Norway sold copper. <b>"é" & \U0001f30a\x0b'], "undated.jsonl", nre="off")
    options = ("--with-ids", "--with-authors")
    static_path, dynamic_path = tmp_path / "static.gexf", tmp_path / "dynamic.gexf"
    run_command("export", static_path, *options)
    run_command("export", dynamic_path, *options, "--with-text", "--dynamic")
    run_command("export", tmp_path / "claims.csv", *options)
    run_command("export", tmp_path / "nodes.csv", "--table", "nodes")
    claims = read_csv_rows(tmp_path / "claims.csv")
    edges = {claim_id: row for claim_id, row in claims.items() if row["object"]}
    csv_only_columns = {"provenance"} | {
        role + suffix for role in ("subject", "object") for suffix in ("", "_id", "_type", "_uri")
    }

    static_report, dynamic_report = open_in_gephi(static_path, dynamic_path)

    for report in (static_report, dynamic_report):
        assert report["messages"] == []
        assert (report["node_count"], report["edge_count"]) == (3, 6)
        assert_equal_values(report["nodes"], read_csv_rows(tmp_path / "nodes.csv"), ["provenance"])
        assert_equal_values(report["edges"], edges, csv_only_columns)
        for edge in report["edges"]:
            row = edges[edge["id"]]
            assert (edge["source"], edge["target"]) == (row["subject_id"], row["object_id"])
    assert 'Norway sold copper. <b>"é" & \U0001f30a' in [
        edge["text"] for edge in dynamic_report["edges"]
    ]
    assert {day[8:10]: edges for day, edges in dynamic_report["timeline"].items() if edges} == {
        "01": {"buy": 1},
        "02": {"buy": 1, "sell (denied)": 1},
        "03": {"import (hedged)": 1, "steal (reported)": 1, "export (contested)": 2},
        "05": {"buy": 1},
    }
    denied_color = READING_COLORS["denied"]
    red_nodes = [node for node in static_report["nodes"] if node["color"] == denied_color]
    assert [node["label"] for node in red_nodes] == ["Germany"]
    assert denied_color in read_preview_attributes(static_path, "default", "nodes", "fill")
    # Five edges join Germany and copper, and the last one drawn is on top.
    assert read_preview_attributes(static_path, "original", "edges", "stroke")[-1] == denied_color


def insert_random_graph(node_count, edge_count):
    """Insert claims with distinct predicates, between nodes whose degrees are skewed."""
    generator = random.Random(0)
    counts = json.dumps({"asserted": {"posts": 1, "authors": 1, "reposts": 0}})

    def choose_node():
        return int(node_count * generator.random() ** 3)

    with transaction.atomic(), connection.cursor() as cursor:
        cursor.executemany(
            "INSERT INTO pipeline_node (id, key, label, type, is_stale)"
            " VALUES (%s, '', %s, 'concept', false)",
            [(index, f"concept number {index}") for index in range(node_count)],
        )
        cursor.executemany(
            "INSERT INTO pipeline_claim (id, subject_id, object_id, predicate, counts, extractor,"
            " frame, subject_role, object_role, confidence, weight, support, distinct_texts,"
            " reading, first_seen, last_seen, is_stale) VALUES (%s, %s, %s, %s, %s, 'openie',"
            " 'Commerce_buy', 'Buyer', 'Goods', 0.9, 1, 1, 1, 'asserted', '2024-03-01 12:00:00',"
            " '2024-03-02 12:00:00', false)",
            [
                (index, choose_node(), choose_node(), f"buy item {index} from", counts)
                for index in range(edge_count)
            ],
        )


def test_gephi_import_of_250000_edges_fits_default_heap(ingest_posts, open_in_gephi, export_graph):
    insert_random_graph(200_000, 250_000)
    (report,) = open_in_gephi(path := export_graph("gexf"), mode="counts")
    path.unlink()  # 350 MB
    assert report["messages"] == []
    assert report["edge_count"] == 250_000
    assert report["edge_type_count"] < 1000


def test_gephi_preview_of_figure_matches_its_diagram(trade_posts, open_in_gephi, tmp_path):
    path = tmp_path / "figure.gexf"
    Node.objects.filter(entity="Germany").update(label="Federal Republic of Germany " * 3)
    diagram = export_figure(Selection(top=6), path, ExportOptions()).diagram
    (report,) = open_in_gephi(path)
    assert report["messages"] == []
    assert (report["node_count"], report["edge_count"]) == (8 + 1, 11)  # with the size reference

    def find_elements(preset, tag):
        elements = etree.parse(f"{path}.{preset}.svg").iterfind(f".//{{*}}{tag}")
        elements_by_id = {element.get("class").removeprefix("id_"): element for element in elements}
        return [elements_by_id[node.id] for node in diagram.nodes]

    circles, labels = find_elements("default", "circle"), find_elements("straight", "text")
    assert [circle.get("fill") for circle in circles] == [node.color for node in diagram.nodes]
    assert READING_COLORS["denied"] in [circle.get("fill") for circle in circles]
    assert [label.text.split() for label in labels] == [
        node.label.split() for node in diagram.nodes
    ]
    # Gephi moves and scales the whole drawing.
    drawn = np.array(
        [[float(circle.get(name)) for name in ("cx", "cy", "r")] for circle in circles]
    )
    expected = np.array([[node.x, node.y, node.radius] for node in diagram.nodes])
    drawn_offsets, expected_offsets = (rows[:, :2] - rows[0, :2] for rows in (drawn, expected))
    assert drawn_offsets / drawn_offsets.max() == pytest.approx(
        expected_offsets / expected_offsets.max(), abs=0.001
    )
    assert drawn[:, 2] / drawn[0, 2] == pytest.approx(expected[:, 2] / expected[0, 2], rel=0.05)
    subject_width, claim_width = (
        0.5 * float(label.get("font-size")) * len(" ".join(label.text.split()))
        for label in labels[:2]
    )
    assert (subject_width + claim_width) / 2 < drawn_offsets[1, 0]
