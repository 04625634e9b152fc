import sqlite3
from contextlib import closing

import pytest

from pipeline.kb.facts import CREATE_FACTS_TABLE_SQL
from pipeline.kb.index_builder import build_index
from pipeline.kb.novelty import NoveltyClassifier
from pipeline.kb.paths import SPARQL_CACHE_FILE
from pipeline.kb.properties import find_property_mapping


@pytest.fixture(scope="module")
def classifier(sample_dump, tmp_path_factory):
    data_directory = tmp_path_factory.mktemp("home")
    build_index([sample_dump], data_directory)
    return NoveltyClassifier(data_directory)


@pytest.mark.parametrize(
    ("claim", "expected_novelty", "expected_property"),
    [
        ("Maria_Varnesco|be born in|Port_Ombrelle", "known", "dbo:birthPlace"),
        ("Maria_Varnesco|dbo:birthPlace|Canada", "known", "dbo:birthPlace"),
        ("Maria_Varnesco|be born in|Brennick_Falls", "conflict", "dbo:birthPlace"),
        ("Maria_Varnesco|die in|Brennick_Falls", "new", "dbo:deathPlace"),
        ("Maria_Varnesco|found|Zentra_Labs", "known", "^dbo:foundedBy"),
        ("Peter_Quillane|found|Zentra_Labs", "new", "^dbo:foundedBy"),
        ("Maria_Varnesco|marry|Peter_Quillane", "known", "^dbo:spouse"),
        ("Ottawa|be capital of|Canada", "known", "^dbo:capital"),
        ("Port_Ombrelle|be capital of|Canada", "conflict", "^dbo:capital"),
        ("Port_Ombrelle|be in|Canada", "known", "dbo:isPartOf"),
        ("Canada|be in|Port_Ombrelle", "new", "dbo:location"),
        ("Peter_Quillane|sue|Zentra_Labs", "new", None),
        ("Maria_Varnesco|start|Zentra_Labs", "unchecked", None),
        ("Kelvo_Motors|be based in|Canada", "unchecked", "dbo:headquarter"),
        ("Kelvo_Motors|sue|Zentra_Labs", "new", None),
        ("Justin_Trudeau|represent|Canada", "unchecked", None),
        ("Peru|invade|Chile", "unchecked", None),
    ],
)
def test_classifier_returns_expected_novelty_and_property(
    classifier, claim, expected_novelty, expected_property
):
    assert classifier(*claim.split("|")) == (expected_novelty, expected_property)


def test_classifier_more_specific_location_is_not_conflict(sample_dump, write_dump, tmp_path):
    extra_dump = write_dump(
        "Peter_Quillane birthPlace North_Tarvia\nBarack_Obama birthPlace Honolulu"
    )
    build_index([sample_dump, extra_dump], tmp_path)
    classify_claim = NoveltyClassifier(tmp_path)
    assert classify_claim("Peter_Quillane", "be born in", "Port_Ombrelle").novelty == "new"
    # These dumps have no containment facts for Honolulu.
    assert classify_claim("Barack_Obama", "be born in", "Hawaii").novelty == "unchecked"
    assert classify_claim("Barack_Obama", "be born in", "Kenya").novelty == "conflict"


def test_classifier_follows_redirect_chain(tmp_path):
    facts = {
        "Zentra": "dbo:wikiPageRedirects Zentra_Inc",
        "Zentra_Inc": "dbo:wikiPageRedirects Zentra_Labs",
        "Zentra_Labs": "dbo:foundedBy Maria_Varnesco",
        "Maria_Varnesco": "",
    }
    with closing(sqlite3.connect(tmp_path / SPARQL_CACHE_FILE)) as database, database:
        database.execute(CREATE_FACTS_TABLE_SQL)
        database.executemany("INSERT INTO facts VALUES (?, ?)", facts.items())
    assert NoveltyClassifier(tmp_path)("Maria_Varnesco", "found", "Zentra").novelty == "known"


def test_classifier_without_facts_returns_unchecked(tmp_path):
    assert NoveltyClassifier(tmp_path)("Barack_Obama", "be born in", "Kenya") == (
        "unchecked",
        "dbo:birthPlace",
    )


def test_find_property_mapping_requires_compatible_entity_types():
    assert find_property_mapping("write", "person", "other").properties[0] == "^dbo:author"
    assert find_property_mapping("write", "person", "organisation") is None
