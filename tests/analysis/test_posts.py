"""Tests of the extraction rules with the bundled parser, on model-written sentences."""

import csv
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.extraction import extract

with Path(__file__).with_name("cases.tsv").open(encoding="utf-8") as table:
    CASES = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


def extract_post_triples(text):
    (post,) = extract([text])
    return post["triples"]


def iter_stance_labels(case):
    """Yield the stance of each triple that matches `case`, in the notation of cases.tsv."""

    def contains_words(words, text):
        return all(word in text.lower() for word in words.lower().split())

    for triple in extract_post_triples(case["text"].replace("\\n", "\n")):
        has_verb = any(word.startswith(case["verb"]) for word in triple["predicate"].split())
        if (
            has_verb
            and contains_words(case["subject"], triple["subject"])
            and contains_words(case["words"], f"{triple['relation']} {triple['object']}")
        ):
            if triple["reading"] == "reported":
                yield f"said:{triple['speaker'].split()[-1]}"
            else:
                yield (
                    "denied"
                    if triple["reading"] == "denied"
                    else "not:" * triple["negated"] + triple["modality"]
                )


@pytest.mark.parametrize(
    "case", [case for case in CASES if case["reading"] != "fact"], ids=lambda case: case["text"]
)
def test_extract_unasserted_clause_is_not_labeled_fact(case):
    assert "fact" not in iter_stance_labels(case)


# The bundled parser misparses these.


@pytest.mark.parametrize(
    "case",
    [pytest.param(case, id=case["text"]) for case in CASES if case["reading"] != "never"],
)
def test_extract_clause_has_expected_stance(case):
    assert case["reading"] in iter_stance_labels(case)


def test_extract_splits_participial_clause():
    triples = extract_post_triples(
        "Born in a small town, she took the midnight train going anywhere"
    )
    triple_texts = {
        (triple["subject"], triple["relation"].lower(), triple["object"]) for triple in triples
    }
    assert {("she", "took", "midnight train"), ("she", "born in", "small town")} <= triple_texts


def test_extract_spans_index_original_text():
    post = "RT @a: 🚨🚨 Floods destroy a bridge in #Nepal http://x.example #news"
    spans = extract_post_triples(post)[-1]["spans"]
    texts_by_role = {
        role: [post[start:end] for start, end in role_spans] for role, role_spans in spans.items()
    }
    assert texts_by_role == {
        "subject": ["Floods"],
        "relation": ["destroy", "bridge in"],
        "object": ["#Nepal"],
    }


def test_extract_truncated_word_is_not_an_argument():
    assert [
        t["object"] for t in extract_post_triples("The council closed the library in Manch…")
    ] == ["library"]


def test_extract_non_english_post_is_flagged_and_skipped():
    (post,) = extract(["El gobierno no compró la empresa en mayo"])
    assert (post["english"], post["triples"]) == (False, [])


def test_extract_non_string_text_raises_error_with_index():
    with pytest.raises(ValueError, match="text 1"):
        list(extract(["fine", None]))


WORDS = "Ana Orvik not no says to and , . : - ? \" bought is the who that of in #tag @bo 's if …"
WORDS = [*WORDS.split(), "\n"]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=5), max_size=25).map(" ".join))
def test_extract_arbitrary_text_returns_spans_in_bounds(text):
    (post,) = extract([text])
    assert post["error"] is None
    spans = [
        span
        for triple in post["triples"]
        for role_spans in triple["spans"].values()
        for span in role_spans
    ]
    spans += [(mention["start"], mention["end"]) for mention in post["mentions"]]
    assert all(post["text"][start:end].strip() and end <= len(text) for start, end in spans)


@pytest.mark.parametrize(
    ("text", "expected_predicate", "expected_object"),
    [
        ("Ann Quillane is married to Jon Varnesco.", "be married to", "Jon Varnesco"),
        ("The motive is greed.", "be", "greed"),
    ],
)
def test_extract_passive_requires_past_participle(text, expected_predicate, expected_object):
    assert [(t["predicate"], t["object"]) for t in extract_post_triples(text)] == [
        (expected_predicate, expected_object)
    ]


def extract_relations(text):
    (post,) = extract([text])
    return [
        (*(text[r[end]["start"] : r[end]["end"]] for end in ("head", "tail")), r["reading"])
        for r in post["relations"]
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Maria Lopez was not born in Lima.", ("Maria Lopez", "Lima", "denied")),
        (
            "Maria Lopez, who was born in Lima, did not win the race.",
            ("Maria Lopez", "Lima", "asserted"),
        ),
        ("She was not hurt, but lives in Lyon, France.", ("Lyon", "France", "asserted")),
        ("Danish actor Peter Holm did not win the prize.", ("Peter Holm", "Danish", "asserted")),
    ],
)
def test_extract_relation_has_reading_of_words_that_state_it(text, expected):
    assert expected in extract_relations(text)


@pytest.mark.parametrize(
    "text", ["Two blasts in Kabul, U.S. military officials say", "Is Danish storm Obama's fault"]
)
def test_extract_country_of_another_noun_yields_no_relation(text):
    assert extract_relations(text) == []
