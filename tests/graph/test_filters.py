from argparse import ArgumentParser

import pytest

from pipeline.graph.filters import (
    Selection,
    add_selection_options,
    build_selection,
    parse_selection,
)
from pipeline.graph.querysets import count_claims, select_claims
from pipeline.sources.options import ReadingOptions
from pipeline.utils.errors import ClaimgraphError

pytestmark = pytest.mark.usefixtures("hand_analyzer")


def build_post(post_id, text, author, day):
    return {"id": str(post_id), "text": text, "author": author, "created_at": f"2024-03-0{day}"}


@pytest.fixture
def query_claims(ingest_posts):
    ingest_posts(
        [
            build_post(1, "The flood destroyed the bridge.", "ann", 1),
            build_post(2, "Sadly, the flood destroyed the bridge.", "bob", 2),
            build_post(3, "The flood did not destroy the bridge.", "Cy", 3),
            build_post(4, "The storm caused the flood.", "ann", 3),
        ],
        nre="off",
    )
    ingest_posts(
        [build_post(5, "The storm damaged the harbour.", "dee", 4)], "other.jsonl", nre="off"
    )

    def run_query(**filters):
        parameters = {
            name: [value] if isinstance(value, str) else value for name, value in filters.items()
        }
        claims = select_claims(parse_selection(parameters))
        return [(claim.predicate, claim.reading, claim.support) for claim in claims]

    return run_query


def test_select_claims_post_filter_recomputes_support_and_reading(query_claims):
    assert query_claims(top="1") == [("destroy", "contested", 3)]
    assert query_claims(author="@cy") == [("destroy", "denied", 1)]
    assert query_claims(until="2024-03-03") == [("destroy", "asserted", 2)]
    assert query_claims(text="SADLY flood") == [("destroy", "asserted", 1)]
    assert query_claims(author=["bob", "cy"], reading="asserted") == []
    assert query_claims(author="ann", support="2") == []
    assert query_claims(reading="Contested") == [("destroy", "contested", 3)]


def test_select_claims_filters_by_source_and_metadata(ingest_posts, query_claims):
    records = [
        {"text": "Owls eat mice.", "topic": "birds", "desk": "a"},
        {"text": "Cats chase mice.", "topic": "pets", "desk": "b"},
    ]
    ingest_posts(
        records, "kept.jsonl", nre="off", reading=ReadingOptions(keep_field=("topic", "desk"))
    )
    assert query_claims(source="other.jsonl") == [("damage", "asserted", 1)]
    assert len(query_claims(field=["topic=birds", "topic=pets"])) == 2
    assert query_claims(field=["topic=birds", "topic=pets", "desk=b"]) == [("chase", "asserted", 1)]
    assert query_claims(field="topic=birds", around="mouse") == [("eat", "asserted", 1)]


def test_select_claims_depth_expands_along_matching_claims(query_claims):
    sizes = [len(query_claims(around="bridge", depth=depth)) for depth in "123"]
    assert sizes == [1, 2, 3]
    assert len(query_claims(around="bridge", depth="3", author=["bob", "dee"])) == 1


def test_select_claims_unknown_source_field_or_node_raises_error(query_claims):
    for filters in ({"source": "nowhere"}, {"field": "nowhere=1"}, {"around": "nowhere"}):
        with pytest.raises(ClaimgraphError, match="nowhere"):
            query_claims(**filters)


def test_selection_from_options_equals_selection_from_query_string():
    add_selection_options(parser := ArgumentParser())
    options = parser.parse_args(["--author=a", "--author=b", "--field=x=1=2", "--confidence=.5"])
    parameters = {"author": ["a", "b"], "field": ["x=1=2"], "confidence": [".5"], "since": [""]}
    expected = Selection(author=("a", "b"), field=(("x", "1=2"),), confidence=0.5)
    assert build_selection(vars(options)) == parse_selection(parameters) == expected


@pytest.mark.parametrize(
    ("name", "value"),
    [("top", "0"), ("depth", "4"), ("confidence", "nan"), ("since", "soon"), ("field", "x")],
)
def test_parse_selection_invalid_value_error_names_filter(name, value):
    with pytest.raises(ClaimgraphError, match=f"^{name}: "):
        parse_selection({name: [value]})


@pytest.mark.parametrize(
    "query",
    [
        "#flood #bridge",
        '"flood bridge"',
        "“Floods destroyed bridges!”",
        "the flood's bridge",
        "The flood has not destroyed the bridge.",
    ],
)
def test_select_claims_match_ignores_punctuation_and_inflection(query_claims, query):
    assert query_claims(match=query) == [("destroy", "contested", 3)]


def test_select_claims_match_name_is_not_lemmatized_and_hashtag_finds_name(ingest_posts):
    ingest_posts(["Manning visited Sierra Leone.", "The man bought copper."], nre="off")
    predicates = {
        query: [claim.predicate for claim in select_claims(Selection(match=query))]
        for query in ("Manning", "#SierraLeone", "men bought")
    }
    assert predicates == {"Manning": ["visit"], "#SierraLeone": ["visit"], "men bought": ["buy"]}


def test_select_claims_text_in_quotation_marks_is_phrase(query_claims):
    assert query_claims(text='"flood destroyed"') == [("destroy", "asserted", 2)]
    assert query_claims(text='"destroyed flood"') == []


def test_count_claims_equals_number_of_selected_claims(query_claims):
    selections = [Selection(), Selection(author=("ann",)), Selection(match="storm", top=1)]
    assert list(map(count_claims, selections)) == [3, 2, 2]


def test_export_unknown_value_message_names_stored_values(
    ingest_posts, run_command, tmp_path, capsys
):
    records = [
        {"text": "Owls eat mice.", "party": "D", "author": "Ann"},
        {"text": "good morning", "party": "R", "author": "bob"},
    ]
    ingest_posts(records, nre="off", reading=ReadingOptions(keep_field=("party",)))
    capsys.readouterr()
    for options, expected_ending in [
        (["--field=party=Democrat"], "its values are 'D', 'R'"),
        (["--author=anne"], "near matches: 'Ann'"),
        (["--author=bob", "--author=nobody"], "No claim passes the filters."),
    ]:
        assert "0 edges" in run_command("export", tmp_path / "a.csv", "--allow-empty", *options)
        assert capsys.readouterr().err.splitlines()[0].endswith(expected_ending)
    with pytest.raises(ClaimgraphError, match=r"the store has 'party'$"):
        list(select_claims(Selection(field=(("Party", "D"),))))
    assert len(list(select_claims(Selection(field=(("party", "D"), ("party", "Green")))))) == 1


def test_export_tied_field_values_are_both_written(ingest_posts, run_command, tmp_path):
    records = [{"id": party, "text": "Owls eat mice.", "party": party} for party in "DR"]
    ingest_posts(records, nre="off", reading=ReadingOptions(keep_field=("party",)))
    run_command("export", tmp_path / "claims.csv")
    assert ",D; R,D [1]; R [1]," in (tmp_path / "claims.csv").read_text(encoding="utf-8")
