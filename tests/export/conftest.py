import os

import pytest
from lxml import etree

from pipeline.models import Node, Post, PostMetadata


@pytest.fixture(scope="session")
def gexf_schema():
    """The GEXF RELAX NG schema, or None if it is unavailable. It is not part of the repository."""
    path = os.environ.get("CLAIMGRAPH_TEST_GEXF_SCHEMA")
    return etree.RelaxNG(file=path) if path else None


@pytest.fixture
def export_graph(run_command, tmp_path):
    def run_export(suffix, *options):
        run_command("export", tmp_path / f"graph.{suffix}", *options)
        return tmp_path / f"graph.{suffix}"

    return run_export


@pytest.fixture
def trade_posts(ingest_posts, hand_analyzer):
    """Ingested posts with one claim per reading between two linked nodes, and one unary claim."""
    hand_analyzer.entities.update(Germany="Germany", copper="Copper")
    rows = [
        ("Germany bought copper.", "annika_k", 1, "Green"),
        ("Germany buys copper. Hooray!", "bertil_s", 2, "Red"),
        ("Yes. Germany bought copper.", "annika_k", 5, "Green"),
        ("Germany did not sell copper.", "bertil_s", 2, "Red"),
        ("Germany may import copper.", "bertil_s", 3, "Red"),
        ("Police say Germany steals copper.", "bertil_s", 3, "Red"),
        ("Germany exported copper.", "annika_k", 3, "Green"),
        ("Germany did not export copper.", "bertil_s", 3, "Red"),
        ("Germany resigned.", "annika_k", 9, "Green"),
    ]
    records = [
        {"id": str(2**60 + i), "text": text, "author": author}
        | {"created_at": f"2024-03-0{day}T12:00:00Z"}
        for i, (text, author, day, _) in enumerate(rows)
    ]
    ingest_posts(records, nre="off")
    Node.objects.filter(entity="Germany").update(type="place")
    for post, (*_, party) in zip(Post.objects.order_by("external_id"), rows, strict=True):
        PostMetadata.objects.create(id=post.id, post=post, name="Party", value=party)
    return records
