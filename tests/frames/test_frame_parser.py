import pytest
from msgspec import msgpack

from pipeline.extraction import extract
from pipeline.models import Text
from pipeline.schema.stored_analysis import decode_analysis


def extract_triples(text):
    (post,) = extract([text])
    return post["triples"]


def extract_frame_instances(text):
    (post,) = extract([text])
    return {
        instance["frame"]: (
            instance["reading"],
            {
                element["role"]: text[element["start"] : element["end"]]
                for element in instance["elements"]
            },
        )
        for instance in post["frames"]
    }


@pytest.mark.parametrize(
    ("text", "accepted_frames"),
    [
        ("The firm bought a factory.", ["Commerce_buy"]),
        ("The firm fired its manager.", ["Firing"]),
        ("The soldiers fired shots at the crowd.", ["Use_firearm", "Shoot_projectiles"]),
        ("The soldiers fired their rifles.", ["Use_firearm", "Shoot_projectiles"]),
        ("The board turned down the offer.", ["Respond_to_proposal"]),
        pytest.param(
            "The team won the match.",
            ["Finish_competition", "Finish_game"],
            marks=pytest.mark.xfail(strict=True, reason="the classifier chooses Win_prize"),
        ),
        ("Prices rose.", ["Change_position_on_a_scale"]),
        ("The governor held a briefing.", [None]),
        ("The state took measures.", [None]),
    ],
)
def test_extract_verb_in_context_returns_frame_or_none(text, accepted_frames):
    assert extract_triples(text)[0]["frame"] in accepted_frames


@pytest.mark.parametrize(
    ("text", "subject_role", "object_role"),
    [
        ("Zentra bought Kelvo.", "Buyer", "Goods"),
        ("Zentra sold Kelvo.", "Seller", "Goods"),
        ("Kelvo was bought by Zentra.", "Goods", "Buyer"),
        ("Zentra plans to buy Kelvo.", "Buyer", "Goods"),
        ("Police arrested a protester.", "Authorities", "Suspect"),
        ("A protester was arrested in Lyon.", "Suspect", "Place"),
    ],
)
def test_extract_triple_assigns_subject_and_object_roles(text, subject_role, object_role):
    assert {"subject": subject_role, "object": object_role} in [
        triple["roles"] for triple in extract_triples(text)
    ]


def test_frame_instance_in_retweet_has_original_text_offsets():
    frame_instances = extract_frame_instances(
        "RT @ana:  Zentra bought two factories from Kelvo on Monday."
    )
    expected_roles = {"Buyer": "Zentra", "Goods": "factories", "Seller": "Kelvo", "Time": "Monday"}
    assert frame_instances == {"Commerce_buy": ("asserted", expected_roles)}


def test_frame_instance_negated_complement_does_not_deny_governor():
    frame_instances = extract_frame_instances("Police say Zentra didn't buy Kelvo.")
    readings = {frame: reading for frame, (reading, _) in frame_instances.items()}
    assert readings == {"Statement": "asserted", "Commerce_buy": "denied"}


def test_extract_event_noun_evokes_frame():
    frame_instances = extract_frame_instances("The arrest of the mayor shocked the town.")
    assert frame_instances["Arrest"] == ("asserted", {"Suspect": "mayor"})
    assert extract_frame_instances("The Boston bombing shocked us.")["Attack"][1] == {
        "Place": "Boston"
    }


@pytest.mark.parametrize(
    "text",
    [
        "There was no arrest of the mayor.",
        "Residents fear an arrest of the mayor.",
        "There is a risk of an arrest of the mayor.",
        "Workers prevented an arrest of the mayor.",
        "Officials deny the arrest of the mayor.",
        "A possible arrest of the mayor worries the town.",
        "Was there an arrest of the mayor?",
        "The arrest of the mayor never happened.",
        "The arrest of the mayor is a hoax.",
        "Reports of an arrest of the mayor are false.",
        "Police did not arrest the mayor.",
    ],
)
def test_frame_instance_nonfactual_event_is_not_asserted(text):
    assert extract_frame_instances(text)["Arrest"][0] != "asserted"


def test_ingest_passive_clause_stores_roles_in_active_order(ingest_posts):
    ingest_posts(["Kelvo was bought by Zentra."], nre="off")
    analysis = decode_analysis(Text.objects.get().serialized_analysis)
    assert [record.roles for record in analysis.statements] == [
        {"subject": "Buyer", "object": "Goods"}
    ]
    assert [(record.frame, record.lexical_unit) for record in analysis.frame_instances] == [
        ("Commerce_buy", "buy.v")
    ]


def test_decode_analysis_without_instances_returns_empty_list():
    assert decode_analysis(msgpack.encode([[], [], []])).frame_instances == []
