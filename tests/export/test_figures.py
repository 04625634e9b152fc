import json
import re
import shlex
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imread

from pipeline.export.columns import COUNT_COLUMNS
from pipeline.export.figures.canvas import use_figure_style
from pipeline.export.figures.content import PostSummary
from pipeline.export.figures.diagram import build_diagram
from pipeline.export.figures.image import draw_figure
from pipeline.export.records import NodeRecord
from pipeline.graph.styles import READING_COLORS, STANCE_COLORS, format_edge_label
from pipeline.models import Node, Story
from pipeline.utils import optional_dependencies
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import to_public_id


def read_texts(path):
    return [element.text for element in etree.parse(path).iterfind(".//{*}text")]


@pytest.fixture
def ingest_texts(ingest_posts, hand_analyzer):
    """Return a function that ingests texts by distinct authors, one minute apart."""
    return lambda texts: ingest_posts(
        [
            {"id": str(index), "text": text, "author": f"author{index}"}
            | {"created_at": f"2024-03-01T12:{index:02}:00Z"}
            for index, text in enumerate(texts)
        ],
        nre="off",
    )


@pytest.fixture
def dam_story_id(ingest_texts):
    """The public id of a story of four posts, beside an unrelated story."""
    ingest_texts(
        [
            "Valdrume Dam collapsed.",
            "Valdrume Dam collapsed in Orvik tonight.",
            "Sadly, Valdrume Dam collapsed.",
            "Valdrume Dam did not collapse.",
            "Zentra bought Kelvo.",
            "Today, Zentra bought Kelvo.",
        ]
    )
    return to_public_id(Story.objects.get(label__contains="Valdrume").id)


def test_figure_of_filter_shows_every_reading_with_legend_and_counts(trade_posts, export_graph):
    texts = read_texts(export_graph("svg", "--top", 6, "--since", "2024-01-01"))
    assert {
        "What the posts say",
        "9 posts by 2 authors, 1 Mar 2024 to 9 Mar 2024",
        *("Germany", "Copper", "buy [3]", "resign [1]", "sell (denied) [1]"),
        *("import (hedged) [1]", "steal (reported) [1]", "export (contested) [2, 1 denying]"),
        *("asserted", "hedged", "denied"),
    } <= set(texts)
    assert "2 posts by 2 authors, 3 Mar 2024, 12:00 to 12:00 UTC" in read_texts(
        export_graph("svg", "--reading", "contested")
    )


def test_figure_of_story_has_its_curve_and_only_its_claims(dam_story_id, export_graph):
    texts = read_texts(export_graph("svg", "--story", dam_story_id, "--title", "The dam"))
    assert texts[:2] == ["The dam", "4 posts by 4 authors, 1 Mar 2024, 12:00 to 12:03 UTC"]
    assert {"Posts per minute, by stance", "collapse (contested) [4, 1 denying]"} <= set(texts)
    counts = Story.objects.get(label__contains="Valdrume").counts
    assert {f"{stance} [{count}]" for stance, count in counts.items()} <= set(texts)
    assert "Zentra" not in texts


@pytest.mark.parametrize("option", ["--story", "--event"])
def test_export_story_option_restricts_tables_and_selects_gexf_graph(
    dam_story_id, export_graph, option
):
    def read_rows(table):
        path = export_graph("jsonl", option, dam_story_id, "--table", table)
        return list(map(json.loads, path.read_text().splitlines()))

    def read_labels(*options):
        graph = nx.read_gexf(export_graph("gexf", option, dam_story_id, *options))
        return [label for _, label in graph.nodes(data="label")]

    assert [row["post_id"] for row in read_rows("posts")] == ["0", "1", "2", "3"]
    assert [row["story_id"] for row in read_rows("stories")] == [dam_story_id]
    assert "collapse (contested) [4, 1 denying]" in read_labels()
    assert read_labels("--graph", "claims") == ["Valdrume Dam"]


def test_figure_omits_repeated_and_weak_claims_but_keeps_denial(ingest_texts, export_graph):
    ingest_texts(
        [
            *(f"{adverb}, Zentra bought Kelvo." for adverb in ("Today", "Sadly", "Finally")),
            *(f"{adverb}, Zentra Holdings bought Kelvo." for adverb in ("Today", "Sadly")),
            *(f"Name{letter * 3} {letter * 4} Thing." for letter in "abcdefghijkl"),
            "Orvik did not hire Brannock.",
        ]
    )
    texts = read_texts(export_graph("svg"))
    assert {"Zentra", "hire (denied) [1]"} <= set(texts)
    assert "Zentra Holdings" not in texts
    assert sum(text.endswith("]") for text in texts) == 5
    assert "Zentra Holdings" in read_texts(export_graph("svg", "--top", 15))


def test_figure_rare_denial_is_counted_but_not_drawn_as_contested(ingest_texts, export_graph):
    ingest_texts(["Zentra bought Kelvo."] * 20 + ["Zentra did not buy Kelvo."])
    assert "buy [21, 1 denying]" in read_texts(export_graph("svg"))


def test_figure_of_several_stories_lists_distinct_ones_in_order(dam_story_id, export_graph):
    def read_story_labels():
        texts = read_texts(export_graph("svg", "--with-text"))
        return [text for text in texts if text.startswith("Label")]

    first_story, second_story = (Story.objects.filter(post_count=count) for count in (4, 2))
    first_story.update(label="Label about a dam")
    second_story.update(label="Label about a merger")
    assert read_story_labels() == ["Label about a dam", "Label about a merger"]
    second_story.update(label="Label about the dam")
    assert read_story_labels() == ["Label about a dam"]


def test_figure_quotes_post_only_with_text_option(dam_story_id, export_graph):
    Story.objects.update(label="A private sentence")
    for options in ([], ["--story", dam_story_id], ["--event", dam_story_id]):
        assert "private sentence" not in export_graph("svg", *options).read_text()
        assert "private sentence" in export_graph("svg", *options, "--with-text").read_text()


def test_figure_withholds_authors_fields_and_sources(trade_posts, export_graph):
    filters = ("--author", "bertil_s", "--field", "Party=Red", "--graph", "figure")
    values = ("bertil_s", "Red", "posts.jsonl")
    for suffix, options in (("svg", filters[:-2]), ("gexf", filters)):
        text = export_graph(suffix, *options, "--with-authors").read_text()
        assert [value in text for value in values] == [True] * 3
        text = export_graph(suffix, *options, "--no-fields", "--no-sources").read_text()
        assert [value in text for value in values] == [False] * 3


def test_figure_draws_markup_as_text(trade_posts, export_graph):
    Node.objects.filter(entity="Germany").update(label="<script>$\\x$ & \x07$5")
    assert "<script>$\\x$ & $5" in read_texts(export_graph("svg"))


def test_figure_missing_glyph_warns_except_in_svg(trade_posts, export_graph, caplog):
    assert "北京" in read_texts(export_graph("svg", "--title", "北京"))
    assert "font lacks" not in caplog.text
    export_graph("png", "--title", "北京")
    assert "font lacks" in caplog.text


@pytest.mark.parametrize("suffix", ["svg", "png", "pdf"])
def test_figure_of_equal_store_has_identical_bytes(trade_posts, export_graph, monkeypatch, suffix):
    content = export_graph(suffix).read_bytes()
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    assert export_graph(suffix).read_bytes() == content


def test_figure_as_png_has_reading_colors(trade_posts, export_graph):
    pixels = (imread(export_graph("png", "--top", 6))[..., :3] * 255).round().astype("uint8")
    assert pixels.shape[1] > 2000
    for color in READING_COLORS.values():
        assert (pixels == list(bytes.fromhex(color[1:]))).all(axis=2).any()


@pytest.mark.parametrize(
    ("suffix", "options", "message"),
    [
        ("svg", ["--story", "0" * 16], "no story"),
        ("svg", ["--since", "2030-01-01"], "no claim passes"),
        ("svg", ["--top", 101], "at most 100 claims"),
        ("svg", ["--dynamic"], "no timeline"),
        ("png", ["--table", "posts"], "--table cannot be written"),
        ("csv", ["--graph", "figure"], "--graph needs a .gexf"),
        ("gexf", ["--title", "Copper"], "--title needs an .svg"),
    ],
)
def test_figure_invalid_option_raises_error_and_keeps_file(
    trade_posts, export_graph, tmp_path, suffix, options, message
):
    (tmp_path / f"graph.{suffix}").write_text("old")
    with pytest.raises(ClaimgraphError, match=message):
        export_graph(suffix, *options)
    assert (tmp_path / f"graph.{suffix}").read_text() == "old"


def test_figure_without_matplotlib_names_extra(trade_posts, export_graph, monkeypatch):
    monkeypatch.setattr(optional_dependencies, "find_spec", lambda name: None)
    with pytest.raises(ClaimgraphError, match=r"claimgraph\[figures\]"):
        export_graph("svg")


LABELS = st.text("WMil. é", min_size=1, max_size=150).map(lambda text: f"W{text}")


@settings(max_examples=6)
@given(
    st.lists(LABELS, min_size=4, max_size=4),
    st.lists(
        st.tuples(
            st.integers(0, 3), LABELS, st.none() | st.integers(0, 3), st.integers(1, 10**6)
        ).flatmap(lambda row: st.tuples(st.just(row), st.sampled_from([*READING_COLORS]))),
        min_size=3,
        max_size=6,
    ),
)
def test_draw_figure_texts_stay_on_page_and_do_not_overlap(labels, rows):
    nodes = [NodeRecord(index, label, "other", None, 1, 0) for index, label in enumerate(labels)]
    statements = []
    for claim_id, ((subject, predicate, object_, weight), reading) in enumerate(rows):
        claim = SimpleNamespace(id=claim_id, object=object_, predicate=predicate, reading=reading)
        claim.weight, claim.counts = weight, [weight] * len(COUNT_COLUMNS)
        claim.label = format_edge_label(claim)
        statements.append((nodes[subject], claim, None if object_ is None else nodes[object_]))
    story = Story(counts=dict.fromkeys(STANCE_COLORS, weight), is_contested=True)
    content = SimpleNamespace(
        title=labels[0],
        posts=PostSummary(weight, weight, None, None),
        stories=[(label, story) for label in labels[:2]],
        curve=None,
        diagram=build_diagram(statements),
        provenance={"creator": "claimgraph", "filters": {"text": labels[1]}},
    )
    with use_figure_style():
        figure = draw_figure(content)
        figure.set_dpi(300)
        renderer = FigureCanvasAgg(figure).get_renderer()
        boxes = [text.get_window_extent(renderer) for text in figure.axes[0].texts]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_publishing_page_commands_write_figures(
    ingest_posts, demo_posts, run_command, tmp_path, monkeypatch
):
    page = (Path(__file__).parents[2] / "docs/publishing.md").read_text(encoding="utf-8")
    list_command, *export_commands = re.findall(r"^\$ claimgraph (.*)", page, re.MULTILINE)
    ingest_posts(demo_posts, nre="off")
    monkeypatch.chdir(tmp_path)
    id_pattern = re.compile(r"\b[0-9a-f]{16}\b")
    story_id = id_pattern.search(run_command(*shlex.split(list_command)))[0]
    for command in export_commands:
        output = run_command(*shlex.split(id_pattern.sub(story_id, command)))
        assert re.match(r"Wrote a figure of .*[1-9]\d* claims? to", output)
    assert any("contested" in text for text in read_texts(tmp_path / "dam.svg"))
    assert any(text.startswith("Contested: ") for text in read_texts(tmp_path / "dam.svg"))


def test_figure_counts_spellings_of_one_author_once(ingest_posts, hand_analyzer, export_graph):
    posts = [
        {"id": name, "text": "Zentra bought Kelvo.", "author": name} for name in ("Ann", "ann")
    ]
    ingest_posts(posts, nre="off")
    assert "2 posts by 1 author" in read_texts(export_graph("svg"))
