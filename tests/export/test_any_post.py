"""Property test: arbitrary Unicode in posts is preserved by ingest, export and evidence spans."""

import re
from collections import Counter

import networkx as nx
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from lxml import etree

from pipeline.graph.evidence import list_citations
from pipeline.graph.status import get_store_counts
from pipeline.models import Claim, Node
from pipeline.sources.options import ReadingOptions
from pipeline.sources.records import replace_invalid_characters
from pipeline.utils.hashing import to_public_id

SPECIAL_STRINGS = [
    *"\x00\x01\x0b\x1b\x1e\x7f\x85\r\n\t\u2028",  # controls
    # astral, combining, special casing
    *"😱𝔄\U00020000\U000e0067\u0301\u20e3\u200d\xadßİ",
    *"\u200f\u202e\u2067שع",  # right to left
    *"\ufdd0\ufffe\uffff\U0001ffff\U0010ffff\ud800",  # noncharacters, surrogate
    *("<b>", "</node>", "]]>", "<!--", "&", "&amp;", "&#1;", "&#xFFFF;", '"', "'", "\\", "{}"),
]
SENTENCE_TEMPLATES = [
    "{} Germany bought copper. {}{}",
    "Police say Zen{}tra did not buy Kel{}vo. {}",
    "The {}flood de{}stroyed the old{} bridge.",
    "{} Marie{} Curie was born in Warsaw{}.",
    "Or{}vik re{}signed{}.",
]
noise_strategy = st.lists(
    st.sampled_from(SPECIAL_STRINGS) | st.characters(exclude_categories=()), max_size=3
)
noise_strategy = noise_strategy.map("".join)
post_strategy = st.fixed_dictionaries(
    {
        "id": noise_strategy.map("7{}7".format),
        "text": st.builds(
            str.format,
            st.sampled_from(SENTENCE_TEMPLATES),
            noise_strategy,
            noise_strategy,
            noise_strategy,
        ),
        "author": noise_strategy.map("a{}a".format),
        "desk": noise_strategy,
        "created_at": st.just("2024-03-01"),
    }
)


def extract_letters(text):
    return re.sub("&amp;|&#xFFFF;|<b>|[^A-Za-z]", "", text)


def strip_invalid_xml_characters(text):
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "", text)


def check_spans(claim, input_texts):
    for citation in list_citations(claim, 0, 100):
        body, cleaned = citation.post.body, citation.post.text.cleaned
        assert body in input_texts
        for role, spans in citation.statement.spans.items():
            for (cleaned_start, cleaned_end), (start, end) in zip(
                spans, citation.spans[role], strict=True
            ):
                assert 0 <= start < end <= len(body)
                assert extract_letters(body[start:end]) == extract_letters(
                    cleaned[cleaned_start:cleaned_end]
                )


def test_export_arbitrary_unicode_produces_valid_gexf_and_spans(
    dump_fresh_store, export_graph, gexf_schema
):
    coverage_counts = Counter()

    # Shrinking would take thousands of ingests.
    @settings(max_examples=20, phases=[Phase.generate])
    @given(st.lists(post_strategy, min_size=6, max_size=6))
    def check_export(records):
        dump_fresh_store(records, reading=ReadingOptions(keep_field=("desk",)))
        assert get_store_counts()["rejected"] == 0
        flags = ("--with-ids", "--with-authors", "--with-text")
        if gexf_schema:
            gexf_schema.assertValid(etree.parse(export_graph("gexf", "--dynamic", *flags)))
        graph = nx.read_gexf(export_graph("gexf", *flags))
        labels = Node.objects.filter(weight__gt=0).values_list("id", "label")
        assert dict(graph.nodes(data="label")) == {
            to_public_id(node_id): strip_invalid_xml_characters(label) for node_id, label in labels
        }
        # JSON decodes two adjacent lone surrogates as one character.
        texts = {
            replace_invalid_characters(
                record["text"].encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
            )
            for record in records
        }
        edges = [data for *_, data in graph.edges(data=True)]
        assert {edge["text"] for edge in edges} <= set(map(strip_invalid_xml_characters, texts))
        claims = Claim.objects.filter(weight__gt=0)
        assert len(edges) == claims.exclude(object=None).count()
        for claim in claims:
            check_spans(claim, texts)
        coverage_counts["labels"] += sum(not label.isascii() for _, label in labels)
        for name in ("text", "authors", "post_ids"):
            coverage_counts[name] += sum(
                bool(re.search('[<&"\x00-\x1f]', edge[name])) for edge in edges
            )

    check_export()
    # Verify that the special characters reached the file, so that the test is not vacuous.
    assert min(coverage_counts.values()) >= 5, coverage_counts
