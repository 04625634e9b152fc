"""Tests of the node resolution that depends only on the mention."""

import pytest

from pipeline.merging.node_words import SPELLINGS, SYNONYMS
from pipeline.merging.noun_phrases import remove_descriptions, replace_synonyms, simplify_mention
from pipeline.schema.mentions import MentionSpan, NodeReference, create_unlinked_reference


def simplify_noun_phrase(label):
    return replace_synonyms(remove_descriptions(label))


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("quake", "earthquake"),
        ("deadly quake", "earthquake"),
        ("7.2 magnitude earthquake", "earthquake"),
        ("powerful 7.9-magnitude quake", "earthquake"),
        ("magnitude 6 temblor", "earthquake"),
        ("M5.8 aftershock", "aftershock"),
        ("category 4 hurricane", "hurricane"),
        ("very heavy rainfall", "rain"),
        ("deadly Arvo flooding", "Arvo flood"),
        ("Arvo's deadly quake", "Arvo's earthquake"),
        ("fatal train crash in Arvo", "train crash in Arvo"),
        ("brave fire fighter", "firefighter"),
        ("police cop", "police officer"),
        ("fertiliser plant", "fertilizer plant"),
        ("fake quake", "fake earthquake"),
        ("second deadly quake", "second deadly earthquake"),
    ],
)
def test_simplify_noun_phrase_synonym_or_description_gives_standard_label(label, expected):
    assert simplify_noun_phrase(label) == expected


@pytest.mark.parametrize(
    "label",
    [
        "former firefighter",
        "second earthquake",
        "small earthquake",
        "less severe storm",
        "2010 earthquake",
        "strong dollar",
        "heavy metal",
        "terrible mayor",
        "serious damage",
        "quake victim",
        "deadly fire and flood",
        "Trail Blaze",
        "of",
    ],
)
def test_simplify_noun_phrase_identifying_words_stay(label):
    assert simplify_noun_phrase(label) == label


def test_simplify_noun_phrase_listed_words_reach_a_fixed_point():
    for word in (*SYNONYMS, *SPELLINGS):
        label = simplify_noun_phrase(word)
        assert simplify_noun_phrase(label) == label


def test_simplify_mention_hashtag_gets_spaces_and_keeps_its_key():
    mention = MentionSpan(0, 10, "#IdaBrandt", "IdaBrandt", "person", "name")
    resolution = simplify_mention(mention, create_unlinked_reference(mention))
    assert resolution.referent == NodeReference("idabrandt", "Ida Brandt", "person")


def test_simplify_mention_synonym_keeps_its_noun_as_label():
    mention = MentionSpan(0, 12, "deadly quake", "deadly quake", "concept", "noun")
    resolution = simplify_mention(mention, create_unlinked_reference(mention))
    assert resolution.referent == NodeReference("earthquake", "quake", "concept")


def test_simplify_mention_name_is_not_a_synonym():
    mention = MentionSpan(0, 5, "quake", "quake", "other", "name")
    assert simplify_mention(mention, create_unlinked_reference(mention)) is None
