"""Pairs of wordings, written as `subject | predicate | object`, and the bundled classifier."""

import pytest

from pipeline.merging.classifier import score_pair
from pipeline.merging.clustering import MIN_MEMBER_PROBABILITY, MIN_PROBABILITY
from pipeline.merging.propositions import Endpoint, compute_blocking_keys, parse_proposition
from pipeline.utils.hashing import compute_node_id

PLACES, PEOPLE = {"Lyon", "Oslo", "Norway"}, {"Voss", "Holm", "Ida Voss"}


def build_endpoint(label):
    if label in PLACES:
        return Endpoint(compute_node_id(label), label, "place", label)
    name_type = "person" if label in PEOPLE else "organisation"
    return Endpoint(compute_node_id(label), label, name_type if label.istitle() else "concept")


def parse_wording(wording):
    subject, predicate, *objects = wording.split(" | ")
    return parse_proposition(
        build_endpoint(subject), predicate, next(map(build_endpoint, objects), None)
    )


def compute_merge_probability(first_wording, second_wording):
    first, second = parse_wording(first_wording), parse_wording(second_wording)
    assert score_pair(first, second) == score_pair(second, first)
    is_same_block = compute_blocking_keys(first)[0] == compute_blocking_keys(second)[0]
    return score_pair(first, second) * is_same_block


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("earthquake | hit | Lyon", "quake | rock | Lyon"),
        ("earthquake | strike | Lyon", "earthquake | happen in | Lyon"),
        ("police | arrest | Voss", "police | detain | Voss"),
        ("Voss | resign", "Voss | step down"),
        ("Voss | marry | Holm", "Holm | wed | Voss"),
        ("flood | kill | people", "people | die in | flood"),
        ("blast | injure | people", "people | be wounded in | explosion"),
        ("flood | claim | life", "flood | kill | people"),
        ("ferry | sink", "ferry | be sunk"),
        ("Voss | be taken into | custody", "Voss | be arrested"),
        ("Kelvo | launch investigation into | Orvik", "Kelvo | probe | Orvik"),
        ("Voss | issue | apology", "Voss | apologize"),
        ("tanker explosion | happen in | Lyon", "tanker | explode in | Lyon"),
        ("crew | send | distress signal", "crew | send out | distress call"),
        ("helicopter | crash into | pub", "police helicopter | crash into pub in | Oslo"),
        ("bus | crash in | Lyon", "bus | crash near | Lyon"),
    ],
)
def test_score_pair_paraphrases_merge(first, second):
    assert compute_merge_probability(first, second) >= MIN_PROBABILITY


@pytest.mark.parametrize(
    ("first", "second"),
    [
        # opposites
        ("Kelvo | win | lawsuit", "Kelvo | lose | lawsuit"),
        ("price | rise", "price | fall"),
        ("Kelvo | raise | price", "Kelvo | cut | price"),
        ("Voss | confirm | report", "Voss | deny | report"),
        ("Voss | vote for | bill", "Voss | vote against | bill"),
        ("Voss | fly to | Oslo", "Voss | fly from | Oslo"),
        ("Voss | step up", "Voss | step down"),
        ("Voss | be guilty", "Voss | be innocent"),
        ("drug | be safe", "drug | be unsafe"),
        ("Kelvo | report | profit", "Kelvo | report | loss"),
        ("Kelvo | report | strong earnings", "Kelvo | report | weak earnings"),
        ("Kelvo | report | higher profit", "Kelvo | report | lower profit"),
        ("Kelvo | announce | price increase", "Kelvo | announce | price cut"),
        ("police | shoot | armed man", "police | shoot | unarmed man"),
        ("police | arrest | man", "police | arrest | woman"),
        ("Holm | pull out of | deal", "Holm | pull in | deal"),
        ("sun | go on", "sun | go off"),
        # converses and swapped arguments
        ("Kelvo | buy | Orvik", "Kelvo | sell | Orvik"),
        ("Kelvo | buy | Orvik", "Orvik | buy | Kelvo"),
        ("Kelvo | lend | money", "Kelvo | borrow | money"),
        ("police | attack | protester", "protester | attack | police"),
        ("officer | shoot", "officer | be shot"),
        ("gunman | kill", "gunman | be killed"),
        # stages
        ("hostage | be held", "hostage | escape"),
        ("hostage | be held", "hostage | be released"),
        ("tsunami warning | be issued", "tsunami warning | be lifted"),
        ("Kelvo | plan to buy | Orvik", "Kelvo | buy | Orvik"),
        ("Voss | be arrested", "Voss | be charged"),
        ("Voss | be shot", "Voss | be killed"),
        ("Voss | die", "Voss | be murdered"),
        ("people | be killed", "people | be injured"),
        # other arguments
        ("flood | hit | Lyon", "flood | hit | Oslo"),
        ("flood | hit | Lyon", "earthquake | hit | Lyon"),
        ("Kelvo | buy | Orvik", "Kelvo | buy orvik in | Oslo"),
        ("police | shoot | Voss", "Voss | be shot"),
        ("Voss | resign", "Ida Voss | resign"),
        ("minister | resign", "former minister | resign"),
        ("gunman | be arrested", "second gunman | be arrested"),
        ("police | find | bomb", "police | find | fake bomb"),
        ("Voss | be | nurse", "Voss | be | muslim nurse"),
        ("Kelvo | recall | model 3", "Kelvo | recall | model 4"),
        ("french plane | crash", "russian plane | crash"),
        ("plane | crash", "helicopter | crash"),
    ],
)
def test_score_pair_different_claims_stay_apart(first, second):
    assert compute_merge_probability(first, second) < MIN_PROBABILITY


def test_score_pair_conflicting_modifiers_exclude_each_other_from_a_claim():
    wordings = ("flood warning | be issued", "tsunami warning | be issued")
    assert compute_merge_probability(*wordings) < MIN_MEMBER_PROBABILITY


@pytest.mark.parametrize("text", ["", " ", "@", "of", "the", "in of to", "be", "…", "be killed by"])
def test_parse_proposition_degenerate_text_gives_blocking_keys(text):
    node = Endpoint(1, text, "concept")
    for object_ in (node, None):
        assert len(compute_blocking_keys(parse_proposition(node, text, object_))) == 3
