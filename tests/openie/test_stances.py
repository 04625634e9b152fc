"""Tests of verdicts, sentence boundaries and moods on explicit trees, in test_rules' notation."""

import pytest

from tests.openie.test_rules import extract_from_tree

BOUGHT = "Orvik/NNP/nsubj/1 bought/VBD/root/0/buy Talmer/NNP/obj/1"
NOT_BOUGHT = "Orvik/NNP/nsubj/3 did/VBD/aux/3/do not/RB/advmod/3 buy/VB/root/0 Talmer/NNP/obj/3"
REPORTED = (
    "Holm/NNP/nsubj/1 says/VBZ/root/0/say Orvik/NNP/nsubj/3 bought/VBD/ccomp/1/buy Talmer/NNP/obj/3"
)
# Each case has a tree, and the stance that is expected for each predicate.
CASES = {
    "verdict after a colon": (f"{BOUGHT} :/P/punct/4 No/RB/parataxis/1", {"buy": "not fact"}),
    "verdict parsed as the root": (
        "Orvik/NNP/nsubj/1 bought/VBD/csubj/4/buy Talmer/NNP/obj/1 :/P/punct/4 false/JJ/root/0",
        {"buy": "not fact"},
    ),
    "negative answer agrees with a negative sentence": (
        f"{NOT_BOUGHT} ./P/punct/3 Nope/RB/root/0",
        {"buy": "not fact"},
    ),
    "false verdict inverts a negative sentence": (
        f"{NOT_BOUGHT} ./P/punct/3 False/JJ/root/0",
        {"buy": "fact"},
    ),
    "verdict on reported speech has no speaker": (
        f"{REPORTED} ./P/punct/1 False/JJ/root/0",
        {"say": "fact", "buy": "not fact"},
    ),
    "disapproval is not a denial": (
        f"{BOUGHT} ./P/punct/1 This/PRP/nsubj/6 is/VBZ/cop/6/be wrong/JJ/root/0",
        {"buy": "possible", "be": "fact"},
    ),
    "dismay is not a denial": (f"{BOUGHT} ./P/punct/1 No/RB/root/0 !/P/punct/4", {"buy": "fact"}),
    "leading verdict covers one sentence": (
        "Myth/NN/root/0 :/P/punct/0 Orvik/NNP/nsubj/3 bought/VBD/parataxis/0/buy Talmer/NNP/obj/3"
        " ./P/punct/3 Holm/NNP/nsubj/7 owns/VBZ/root/0/own Talmer/NNP/obj/7",
        {"buy": "not fact", "own": "fact"},
    ),
    "refutation attached inside the content clause": (
        "Rumor/NN/root/0 that/IN/mark/3 Orvik/NNP/nsubj/3 bought/VBD/acl/0/buy Talmer/NNP/obj/3"
        " debunked/VBN/acl/4/debunk",
        {"buy": "not fact"},
    ),
    "gerund after a refuted noun": (
        "Reports/NNS/nsubj/6/report of/IN/case/2 Orvik/NNP/nmod/0 buying/VBG/acl/2/buy"
        " Talmer/NNP/obj/3 are/VBP/cop/6/be false/JJ/root/0",
        {"buy": "not fact", "be": "fact"},
    ),
    "subject of a denying verb is the speaker": (
        "Holm/NNP/nsubj/1 denies/VBZ/root/0/deny reports/NNS/obj/1/report of/IN/case/4"
        " Orvik/NNP/nmod/2 buying/VBG/acl/2/buy Talmer/NNP/obj/5",
        {"deny": "fact", "buy": "not fact Holm"},
    ),
    "negated failure entails its complement": (
        "Orvik/NNP/nsubj/2 never/RB/advmod/2 failed/VBD/root/0/fail to/TO/mark/4 pay/VB/xcomp/2"
        " Holm/NNP/obj/4",
        {"pay": "fact"},
    ),
    "question mark covers only the interrogative clause": (
        f"{BOUGHT} but/CC/cc/6 will/MD/aux/6 Holm/NNP/nsubj/6 sell/VB/conj/1 Kelvo/NNP/obj/6"
        " ?/P/punct/1",
        {"buy": "fact", "sell": "question"},
    ),
    "handle before a third-person verb is its subject": (
        "@orvik/NNP/vocative/2 has/VBZ/aux/2/have bought/VBN/root/0/buy Talmer/NNP/obj/2",
        {"buy": "fact"},
    ),
    "handle before a reply without a subject is not one": (
        "@orvik/NNP/vocative/1 loved/VBD/root/0/love Talmer/NNP/obj/1",
        {},
    ),
    "subjunctive is a request": (
        "God/NNP/nsubj/1 bless/VBP/root/0 Talmer/NNP/obj/1",
        {"bless": "request"},
    ),
    "nearly before a scalar verb does not negate": (
        "Orvik/NNP/nsubj/2 nearly/RB/advmod/2 doubled/VBD/root/0/double sales/NNS/obj/2",
        {"double": "fact"},
    ),
}


@pytest.mark.parametrize(("tree", "expected_stances"), CASES.values(), ids=CASES)
def test_extract_triples_construction_yields_expected_stances(tree, expected_stances):
    extraction = extract_from_tree(tree)
    stances = {
        triple.predicate: " ".join(
            filter(
                None,
                (
                    "not" * triple.stance.negated,
                    triple.stance.modality,
                    extraction.get_speaker_name(triple.stance),
                ),
            )
        )
        for triple in extraction.triples
    }
    assert stances == expected_stances


@pytest.mark.parametrize(
    "tree",
    [
        "#tech/NN/compound/1 Orvik/NNP/nsubj/2 bought/VBD/root/0/buy Talmer/NNP/obj/2",
        "$ORV/NNP/nsubj/2 Orvik/NNP/flat/0*organisation bought/VBD/root/0/buy Talmer/NNP/obj/2",
        f"{BOUGHT}*organisation #deals/NNS/flat/2",
        f"{BOUGHT} via/IN/case/4 Newswire/NNP/obl/1",
    ],
)
def test_extract_triples_tag_or_credit_is_in_no_argument(tree):
    triples = extract_from_tree(tree).triples
    assert [(triple.subject.text, triple.object.text) for triple in triples] == [
        ("Orvik", "Talmer")
    ]
