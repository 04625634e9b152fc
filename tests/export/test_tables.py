import csv
import io
import json
from collections import Counter
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError
from pyarrow import parquet

from pipeline.export.formats.parquet import write_parquet_table
from pipeline.export.records import Table
from pipeline.utils.errors import ClaimgraphError

pytestmark = pytest.mark.usefixtures("hand_analyzer")
TABLE_NAMES = ("claims", "nodes", "evidence", "posts")


@pytest.fixture
def export_table(export_graph):
    def read_rows(table_name, *options, suffix="parquet"):
        path = export_graph(suffix, "--table", table_name, *options)
        if suffix == "parquet":
            return parquet.read_table(path).to_pylist()
        with path.open(encoding="utf-8-sig", newline="") as stream:
            return list(csv.DictReader(stream) if suffix == "csv" else map(json.loads, stream))

    return read_rows


def format_as_csv_cell(value):
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%SZ")
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


@pytest.mark.parametrize("table_name", TABLE_NAMES)
def test_table_has_same_rows_in_every_format(trade_posts, export_table, table_name):
    csv_rows = export_table(table_name, suffix="csv")
    assert "creator" in json.loads(csv_rows[0]["provenance"])
    expected = [{name: row[name] for name in row if name != "provenance"} for row in csv_rows]
    # The claims table in JSON Lines has nested fields instead.
    for suffix in ["parquet"] if table_name == "claims" else ["parquet", "jsonl"]:
        rows = export_table(table_name, suffix=suffix)
        assert expected == [
            {name: format_as_csv_cell(row[name]) for name in row if name != "provenance"}
            for row in rows
        ]


@pytest.mark.parametrize(
    "filters",
    [
        (),
        ("--top", "1"),
        ("--reading", "contested"),
        ("--author", "@Annika_K"),
        ("--field", "Party=Red", "--reading", "denied"),
        ("--since", "2024-03-02T12:00:00", "--until", "2024-03-05T12:00:00"),
        ("--text", "hooray"),
        ("--match", "resign"),
    ],
)
def test_tables_under_filters_agree(trade_posts, export_table, filters):
    claims, nodes, evidence, posts = (export_table(name, *filters) for name in TABLE_NAMES)
    assert claims
    assert Counter(row["claim_id"] for row in evidence) == {
        row["id"]: row["weight"] for row in claims
    }
    assert [row["post_id"] for row in posts] == [row["post_id"] for row in evidence]
    endpoint_ids = {row[name] for row in claims for name in ("subject_id", "object_id")}
    assert {row["id"] for row in nodes} == endpoint_ids - {None}


def test_evidence_offsets_index_original_post(ingest_posts, export_table):
    text = "  🌊🌊 https://example.org/a  Police say Zentra did not buy   Kelvo. Holm resigned."
    ingest_posts([{"id": "007", "text": text}], nre="off")
    purchase, resignation = export_table("evidence", "--with-text")
    parts = ("subject", "predicate", "object")
    words = [text[purchase[f"{part}_start"] : purchase[f"{part}_end"]] for part in parts]
    assert words == ["Zentra", "buy", "Kelvo"]
    columns = ("post_id", "text", "reading", "negated", "modality", "speaker", "extractor")
    expected = ["007", text, "denied", True, "fact", "Police", "openie"]
    assert [purchase[name] for name in columns] == expected
    assert text[resignation["predicate_start"] : resignation["predicate_end"]] == "resigned"
    assert resignation["object"] is resignation["object_start"] is None


def test_posts_table_includes_post_without_claims(ingest_posts, export_table):
    ingest_posts([{"id": "a", "text": "Hooray!", "created_at": "2024-03-01T12:00:00Z"}])
    (row,) = export_table("posts")
    assert (row["post_id"], row["created_at"]) == ("a", datetime(2024, 3, 1, 12, tzinfo=UTC))
    assert export_table("evidence") == export_table("posts", "--top", "5") == []


@pytest.mark.parametrize("table_name", ["evidence", "posts"])
def test_post_tables_withhold_authors_and_text_by_default(ingest_posts, export_table, table_name):
    post = {"id": "https://example.org/@annika/1", "author": "annika", "text": "Holm resigned. Oh"}
    ingest_posts([post], nre="off")
    for suffix in ("csv", "jsonl", "parquet"):
        content = repr(export_table(table_name, suffix=suffix))
        assert "annika" not in content
        assert "Oh" not in content
    (row,) = export_table(table_name, "--with-authors", "--with-text")
    assert [row["post_id"], row["author"], row["text"]] == [*post.values()]


def test_posts_table_has_kept_fields_unless_omitted(trade_posts, export_table):
    assert export_table("posts")[0]["field_party"] == "Green"
    assert "field_party" not in export_table("posts", "--no-fields")[0]


def test_posts_csv_escapes_formulas(ingest_posts, export_table):
    ingest_posts([{"id": "=1+1", "text": "=SUM(A1) is a formula"}], nre="off")
    (row,) = export_table("posts", "--with-text", suffix="csv")
    assert (row["post_id"], row["text"]) == ("'=1+1", "'=SUM(A1) is a formula")


def test_evidence_table_writes_long_text_once(ingest_posts, export_table):
    text = "Holm resigned. Zentra bought Kelvo. " + "Oh! " * 1500
    ingest_posts([text], nre="off")
    rows = export_table("evidence", "--with-text")
    assert [(row["text"], row["text_truncated"]) for row in rows] == [
        (text, None),
        (text[:200], True),
    ]


def test_table_with_graph_suffix_raises_error(trade_posts, export_graph):
    with pytest.raises((ClaimgraphError, CommandError), match=r"\.csv, \.jsonl, \.parquet"):
        export_graph("gexf", "--table", "posts")


@pytest.mark.parametrize("error", [ClaimgraphError("no such node"), KeyboardInterrupt()])
def test_parquet_writer_propagates_error_of_rows(error):
    def iter_rows():
        yield {"id": "1"}
        raise error

    with pytest.raises(type(error)):
        write_parquet_table(Table({"id": str}, iter_rows(), {}), io.TextIOWrapper(io.BytesIO()))
