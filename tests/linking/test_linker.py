import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.analysis.analyzer import analyze_texts
from pipeline.evaluation.linking import compute_link_metrics
from pipeline.extraction import extract
from pipeline.kb import name_index
from pipeline.linking.linker import Linker
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.schema.mentions import MentionSpan
from pipeline.text.labels import ENTITY_TYPES


@pytest.fixture(scope="module")
def linker():
    return Linker()


def extract_links(text):
    (post,) = extract([text], nre="off")
    return {
        text[mention["start"] : mention["end"]]: mention["entity"] for mention in post["mentions"]
    }


def extract_claim_arguments(*texts):
    claims = [triple["claim"] for post in extract(texts, nre="off") for triple in post["triples"]]
    return [(claim["subject"], claim["object"]) for claim in claims if claim]


def resolve_node_keys(linker, text, *surface_forms, entity_types=None):
    """Return the node key of each of `surface_forms`, which must occur in `text` in that order."""
    mentions, start = [], 0
    for name, entity_type in zip(
        surface_forms, entity_types or ["person"] * len(surface_forms), strict=True
    ):
        start = text.index(name, start)
        mentions.append(
            MentionSpan(start, start + len(name), name, name.lstrip("#@"), entity_type, "name")
        )
        start += len(name)
    return [reference.key for reference in linker.resolve_mentions(text, mentions)]


@pytest.mark.parametrize(
    ("name", "entity_type", "expected_entity"),
    [
        ("Obama", "person", "Barack_Obama"),
        ("President Obama", "person", "Barack_Obama"),
        ("@BarackObama", "person", "Barack_Obama"),
        ("@realDonaldTrump", "person", "Donald_Trump"),
        ("#SierraLeone", "place", "Sierra_Leone"),
        ("U.S.", "place", "United_States"),
        ("UN", "organisation", "United_Nations"),
        ("WHO", "organisation", "World_Health_Organization"),
        ("CDC", "organisation", "Centers_for_Disease_Control_and_Prevention"),
        ("Paris", "place", "Paris"),
        ("Paris", "person", None),
        ("Paris Hilton", "person", "Paris_Hilton"),
        ("Maria Varnesco", "person", None),
        ("GPs", "other", None),
        ("ISIS", "organisation", None),
        ("John", "person", None),
        ("Smith", "person", None),
        ("Ricketts", "person", None),
        ("IS", "place", None),
        ("Inc", "organisation", None),
        ("Texans", "organisation", None),
        ("Californians", "place", None),
        ("Houston Texans", "organisation", "Houston_Texans"),
        ("$AAPL", "organisation", "Apple_Inc."),
        ("$FB", "organisation", None),
        ("$TOT", "organisation", None),
        ("OPEC+", "organisation", None),
        ("Google+", "organisation", "Google+"),
    ],
)
def test_link_name_with_type_returns_expected_entity(linker, name, entity_type, expected_entity):
    assert linker.link_name(name, entity_type) == expected_entity


@pytest.mark.parametrize("name", ["Obama", "Pfizer", "Sierra Leone", "Facebook", "Ebola"])
def test_link_name_unambiguous_name_ignores_entity_type(linker, name):
    (entity,) = {linker.link_name(name, entity_type) for entity_type in ENTITY_TYPES}
    assert entity


def test_link_concept_links_only_unambiguous_nouns(linker):
    expected_links = {
        "measles": "Measles",
        "heart attack": "Myocardial_infarction",
        "Ebola": "Ebola",
    }
    assert {
        noun_phrase: linker.link_concept(noun_phrase) for noun_phrase in expected_links
    } == expected_links
    ambiguous_phrases = (
        "plant",
        "bill",
        "obese",
        "pregnant woman",
        "cancer drug",
        "apparent suicide",
        "hand",
        "helicopter crash",
    )
    assert not any(map(linker.link_concept, ambiguous_phrases))


def test_linker_ambiguous_name_is_resolved_by_context(linker):
    text, entity_types = "Flooding in Portland, {}", ["place", "place"]
    node_keys = [
        resolve_node_keys(linker, text.format(state), "Portland", state, entity_types=entity_types)[
            0
        ]
        for state in ("Maine", "Oregon")
    ]
    assert node_keys == ["dbr:Portland,_Maine", "dbr:Portland,_Oregon"]


def test_extract_truncated_or_untagged_name_is_linked():
    assert extract_links("She teaches at the University of Tampa.") == {
        "University of Tampa": "University_of_Tampa"
    }
    assert extract_links("so excited for #StarWars tonight")["#StarWars"] == "Star_Wars"


def test_extract_name_ending_in_common_noun_keeps_full_span():
    assert extract_links("Norvane Water cuts bills for flooded homes") == {"Norvane Water": None}


def test_linker_list_of_states_is_not_town_and_region(linker):
    text = "Floods in Florida, Ohio and Texas"
    node_keys = resolve_node_keys(
        linker, text, "Florida", "Ohio", "Texas", entity_types=["place"] * 3
    )
    assert node_keys == ["dbr:Florida", "dbr:Ohio", "dbr:Texas"]


def test_extract_demonym_before_title_links_separately():
    entity_links = extract_links("Russian President Vladimir Putin visited Paris.")
    assert list(entity_links.values()) == ["Russia", "Vladimir_Putin", "Paris"]


def test_extract_demonym_noun_is_not_linked_to_country():
    assert extract_claim_arguments("A German won the prize.")[0][0] != "Germany"


@pytest.mark.parametrize(
    "text",
    [
        "We met MARIA VARNESCO in town.",
        "We met @MariaVarnesco in town.",
        "We met #MariaVarnesco in town.",
        "We met Dr. Maria Varnesco in town.",
        "We met Senator Maria Varnesco in town.",
        "We read Maria Varnesco's book.",
    ],
)
def test_analyze_unlinked_name_variants_share_node_key(text):
    (analysis,) = analyze_texts([text], AnalysisConfig(nre="off"))
    resolved_mentions = zip(analysis.mentions, analysis.node_references, strict=True)
    node_keys = {
        reference.key
        for mention, reference in resolved_mentions
        if mention.form in ("name", "proper")
    }
    assert node_keys == {"mariavarnesco"}


def test_extract_bare_surname_resolves_to_full_name():
    arguments = extract_claim_arguments("Maria Varnesco opened a shop. Varnesco sells bread.")
    assert {subject for subject, _ in arguments} == {"Maria Varnesco"}


@pytest.mark.parametrize(
    ("text", "surface_forms"),
    [
        ("Ida Merkel met Tom Merkel. Merkel left.", ("Ida Merkel", "Tom Merkel", "Merkel")),
        ("Varnesco's son Tom Varnesco left.", ("Varnesco", "Tom Varnesco")),
        ("Michelle Obama praised Obama.", ("Michelle Obama", "Obama")),
    ],
)
def test_linker_shared_surname_keeps_people_distinct(linker, text, surface_forms):
    node_keys = resolve_node_keys(linker, text, *surface_forms)
    assert len(set(node_keys)) == len(surface_forms)
    assert "dbr:Angela_Merkel" not in node_keys


@pytest.mark.parametrize("entity_type", ["person", "place"])
def test_linker_repeated_first_name_resolves_to_full_name(linker, entity_type):
    text = "Sydney Varnesco robbed a bank. Police arrested Sydney. She lived in Sydney."
    node_keys = resolve_node_keys(
        linker,
        text,
        "Sydney Varnesco",
        "Sydney",
        "Sydney",
        entity_types=[entity_type, "place", "place"],
    )
    assert node_keys == ["sydneyvarnesco", "sydneyvarnesco", "dbr:Sydney"]


def test_extract_repeated_first_name_links_to_person():
    arguments = extract_claim_arguments("Paris Hilton bought a yacht. Paris sold the car.")
    assert arguments == [("Paris Hilton", "yacht"), ("Paris Hilton", "car")]


def test_extract_shared_surname_completes_only_known_names():
    assert extract_claim_arguments("Michelle and Barack Obama opened a library.") == [
        ("Michelle Obama", "library"),
        ("Barack Obama", "library"),
    ]
    assert extract_claim_arguments("Ida and Barack Obama opened a library.")[0][0] == "Ida"


def test_linker_symbol_suffix_keeps_names_distinct(linker):
    names = ("Zed", "Zed+", "Zed++", "Zed#")
    node_keys = resolve_node_keys(linker, " or ".join(names), *names, entity_types=["other"] * 4)
    assert len(set(node_keys)) == len(names)


def test_extract_different_courtesy_titles_keep_people_distinct():
    assert extract_claim_arguments("Mrs Varnesco sued Mr Varnesco.") == [
        ("Mrs Varnesco", "Mr Varnesco")
    ]
    assert extract_links("Mrs. Obama opened a garden.") == {"Obama": None}


def test_linker_place_matching_surname_is_not_merged(linker):
    text = "Maria Boston spoke. She lives in Boston."
    node_keys = resolve_node_keys(
        linker, text, "Maria Boston", "Boston", entity_types=["person", "place"]
    )
    assert node_keys == ["mariaboston", "dbr:Boston"]


@given(st.text(min_size=1, max_size=30), st.sampled_from(["name", "proper", "noun"]))
def test_linker_arbitrary_text_returns_nonempty_key(linker, text, form):
    (reference,) = linker.resolve_mentions(
        text, [MentionSpan(0, len(text), text, text, "other", form)]
    )
    assert reference.key


def test_bundled_name_index_size_is_under_30_mb():
    assert (
        sum(path.stat().st_size for path in name_index.BUNDLED_INDEX_DIRECTORY.glob("*.marisa"))
        < 30e6
    )


def test_compute_link_metrics_requires_span_and_resource_match():
    def build_mentions(*spans):
        return [
            {"start": start, "end": end, "entity": entity, "type": "place"}
            for start, end, entity in spans
        ]

    gold = {
        "text": "#aa bb cc dd",
        "mentions": build_mentions((1, 3, "Old"), (4, 6, "B"), (7, 9, None)),
    }
    predicted = build_mentions((0, 3, "A"), (4, 5, "B"), (7, 9, "C"), (10, 12, "D"))
    assert compute_link_metrics([(gold, predicted)], {"Old": "A"}) == {
        "precision": 33.3,
        "recall": 50,
        "f1": 40,
    }
