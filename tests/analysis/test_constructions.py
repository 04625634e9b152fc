"""Tests of the claims that each construction gives, on explicit trees that need no model."""

import pytest

from openie.extraction import extract_triples
from pipeline.analysis.canonicalization import canonicalize_triple
from pipeline.linking.mention_detection import PostMentions
from tests.explicit_trees import build_tokens


def format_claims(tree):
    tokens, text = build_tokens(tree)
    extraction, mentions = extract_triples(tokens, text), PostMentions(tokens, text)
    claims = []
    for triple in extraction.triples:
        if claim := canonicalize_triple(triple, mentions, None):
            stance, spans = triple.stance, mentions.spans
            claims.append(
                f"{spans[claim.subject].label}; {claim.predicate}"
                + ("" if claim.object is None else f"; {spans[claim.object].label}")
                + " NOT" * stance.negated
                + f" ({stance.modality})" * (stance.modality != "fact")
                + f" @{extraction.get_speaker_name(stance)}" * bool(stance.speaker)
            )
    return claims


PREDICATE_CASES = {
    "stranded modal": ("Orvik/NNP/nsubj/1 can/MD/root/1 not/RB/advmod/1", []),
    "transitive verb without an object": (
        "Orvik/NNP/nsubj/1 faces/VBZ/root/1/face with/IN/case/3 rivals/NNS/obl/1/rival",
        [],
    ),
    "transitive verb with its own preposition": (
        "Orvik/NNP/nsubj/1 sent/VBD/root/1/send for/IN/case/3 lawyers/NNS/obl/1/lawyer",
        ["Orvik; send for; lawyer"],
    ),
    "gerund complement": (
        "Orvik/NNP/nsubj/1 persists/VBZ/root/1/persist in/IN/mark/3 selling/VBG/advcl/1/sell drills/NNS/obj/3/drill",
        ["Orvik; sell; drill"],
    ),
    "gerund that the object needs": (
        "Laws/NNS/nsubj/1/law keep/VBP/root/1 firms/NNS/obj/1/firm from/IN/mark/4 leaving/VBG/advcl/1/leave",
        ["firm; leave NOT"],
    ),
    "required two-word preposition": (
        "Floods/NNS/nsubj/1/flood drive/VBP/root/1 farmers/NNS/obj/1/farmer out/IN/case/5 of/IN/case/5 Lyon/NNP/obl/1",
        ["flood; drive farmers out of; Lyon"],
    ),
    "resultative participle": (
        "Orvik/NNP/nsubj/1 wants/VBZ/root/1/want shops/NNS/obj/1/shop demolished/VBN/acl/2/demolish",
        ["shop; be demolished (possible)"],
    ),
    "idiom with a prepositional complement": (
        "Orvik/NNP/nsubj/1 makes/VBZ/root/1/make reference/NN/obj/1 to/IN/case/4 Talmer/NNP/nmod/2",
        ["Orvik; make reference to; Talmer"],
    ),
    "stranded preposition": (
        "What/WP/obl/3 are/VBP/cop/3/be banks/NNS/nsubj/3/bank afraid/JJ/root/3 of/IN/case/0 ?/P/punct/3",
        [],
    ),
    "title without a copula": ("Gardening/NN/nsubj/2 as/IN/case/2 therapy/NN/root/2", []),
    "headline without a copula": (
        "Dam/NN/nsubj/2 under/IN/case/2 repair/NN/root/2",
        ["dam; be under; repair"],
    ),
    "conjunct with its own preposition": (
        "Ana/NNP/nsubj/2 is/VBZ/cop/2/be safe/JJ/root/2 and/CC/cc/5 in/IN/case/5 Lyon/NNP/conj/2",
        ["Ana; be safe", "Ana; be in; Lyon"],
    ),
    "ditransitive passive": (
        "Orvik/NNP/nsubj:pass/1 given/VBN/root/1/give warning/NN/obj/1",
        ["Orvik; be given; warning"],
    ),
    "headline passive with a quantifier": (
        "All/DT/det/1 ferries/NNS/nsubj:pass/2/ferry diverted/VBN/root/2/divert",
        ["ferry; be diverted"],
    ),
    "intransitive verb labelled as passive": (
        "Videos/NNS/nsubj:pass/1/video emerged/VBN/root/1/emerge",
        ["video; emerge"],
    ),
    "verbs joined by a comma": (
        "Blaze/NN/nsubj/1 grows/VBZ/root/1/grow ,/P/punct/3 traps/VBZ/conj/1/trap hikers/NNS/obj/3/hiker",
        ["blaze; grow", "blaze; trap; hiker"],
    ),
    "negative pronoun in the predicate": (
        "Ana/NNP/nsubj/1 achieved/VBD/root/1/achieve nothing/NN/obj/1 in/IN/case/4 Lyon/NNP/obl/1",
        ["Ana; achieve anything in; Lyon NOT"],
    ),
    "casualty count with a complement": (
        "9/CD/nsubj:pass/1 feared/VBN/root/1/fear dead/JJ/xcomp/1",
        ["people; be feared dead"],
    ),
}

NODE_CASES = {
    "duration": (
        "Repairs/NNS/nsubj/1/repair took/VBD/root/1/take nine/CD/nummod/3 days/NNS/obj/1/day",
        [],
    ),
    "adjective without a noun": (
        "Orvik/NNP/nsubj/1 went/VBD/root/1/go on/IN/case/4 the/DT/det/4 defensive/JJ/obl/1",
        [],
    ),
    "interrogative determiner": (
        "At/IN/case/2 what/WDT/det/2 depth/NN/obl/5 did/VBD/aux/5/do Orvik/NNP/nsubj/5 drill/VB/root/5 ?/P/punct/5",
        [],
    ),
    "fused words": ("Orvik/NNP/nsubj/1 lost/VBD/root/1/lose power.#storm/NN/obj/1", []),
    "negative modifier": (
        "Towns/NNS/nsubj/4/town with/IN/case/3 no/DT/det/3 water/NN/nmod/0 suffer/VBP/root/4",
        ["town with no water; suffer"],
    ),
    "universal quantifier under negation": (
        "Orvik/NNP/nsubj/3 does/VBZ/aux/3/do not/RB/advmod/3 accept/VB/root/3 all/DT/det/5 cards/NNS/obj/3/card",
        ["Orvik; accept; all cards NOT"],
    ),
    "number in a designation": (
        "Orvik/NNP/nsubj/1 launches/VBZ/root/1/launch 5/CD/nummod/3 +G/NN/obj/1",
        ["Orvik; launch; 5G"],
    ),
    "superlative": (
        "Most/RBS/advmod/1 popular/JJ/amod/2 ferry/NN/nsubj/3 sinks/VBZ/root/3/sink",
        ["most popular ferry; sink"],
    ),
    "comparative": (
        "Ferries/NNS/nsubj/3/ferry are/VBP/cop/3/be more/RBR/advmod/3 reliable/JJ/root/3",
        ["ferry; be more reliable"],
    ),
    "comparison with its standard": (
        "Lyon/NNP/nsubj/1 has/VBZ/root/1/have more/JJR/amod/3 bikes/NNS/obj/1/bike than/IN/case/5 cars/NNS/nmod/3/car",
        ["Lyon; have; more bikes than cars"],
    ),
    "comparison without its standard": (
        "Ovens/NNS/nsubj/1/oven use/VBP/root/1 as/RB/advmod/3 much/JJ/amod/4 power/NN/obj/1 as/IN/case/6 cars/NNS/obl/3/car",
        [],
    ),
    "degree under negation": (
        "Lyon/NNP/nsubj/4 was/VBD/cop/4/be never/RB/advmod/4 this/RB/advmod/4 dry/JJ/root/4",
        ["Lyon; be this dry NOT"],
    ),
    "rate": (
        "Ana/NNP/nsubj/1 eats/VBZ/root/1/eat 5/CD/nummod/3 meals/NNS/obj/1/meal per/IN/case/5 day/NN/nmod/3",
        ["Ana; eat; 5 meals per day"],
    ),
    "hyphenated quantifier": (
        "Ana/NNP/nsubj/1 broke/VBD/root/1/break all/DT/det/4 +-/P/punct/4 +time/NN/compound/5 record/NN/obj/1",
        ["Ana; break; all-time record"],
    ),
    "list": (
        "Diet/NN/nsubj/1 cuts/VBZ/root/1/cut risk/NN/obj/1 of/IN/case/4 gout/NN/nmod/2 +,/P/punct/6 stroke/NN/conj/4",
        ["diet; cut; risk of gout, stroke"],
    ),
    "name that continues after its entity": (
        "Ana/NNP/nsubj/1 visited/VBD/root/1/visit Hall/NNP/obj/1*place of/IN/case/4 Anchors/NNP/nmod/2",
        ["Ana; visit; Hall of anchors"],
    ),
    "name in brackets": (
        "A/DT/det/1 review/NN/root/1 (/P/punct/3 Orvik/NNP/appos/1 )/P/punct/3",
        [],
    ),
    "clause after an ordinal": (
        "The/DT/det/2 last/JJ/amod/2 tax/NN/root/2 Lyon/NNP/nsubj/4 needs/VBZ/acl:relcl/2/need",
        [],
    ),
    "negated clause that defines a class": (
        "Drills/NNS/root/0/drill that/WDT/nsubj/4 do/VBP/aux/4 not/RB/advmod/4 rust/VB/acl:relcl/0",
        [],
    ),
}

READING_CASES = {
    "question after a label that is the root": (
        "Study/NN/root/0 +:/P/punct/3 Tea/NN/nsubj/3 causes/VBZ/parataxis/0/cause gout/NN/obj/3 +?/P/punct/0",
        ["tea; cause; gout (question) @Study"],
    ),
    "denial after a label that is the root": (
        "Myth/NN/root/0 +:/P/punct/3 Tea/NN/nsubj/3 causes/VBZ/parataxis/0/cause gout/NN/obj/3 +./P/punct/0",
        ["tea; cause; gout NOT"],
    ),
    "label with a verb": (
        "Never/RB/advmod/1 happened/VBD/root/1/happen +:/P/punct/4 Orvik/NNP/nsubj/4 sued/VBD/parataxis/1/sue Talmer/NNP/obj/4",
        ["Orvik; sue; Talmer (possible)"],
    ),
    "pronoun that introduces a clause": (
        "Critics/NNS/nsubj/1/critic deny/VBP/root/1 this/DT/obj/1 +:/P/punct/5 Orvik/NNP/nsubj/5 sued/VBD/parataxis/1/sue Talmer/NNP/obj/5",
        ["Orvik; sue; Talmer NOT @Critics"],
    ),
    "cashtag as a label": (
        "$ORV/NNP/root/0*organisation +:/P/punct/3 Talmer/NNP/nsubj/3 hires/VBZ/parataxis/0/hire pilots/NNS/obj/3/pilot",
        ["Talmer; hire; pilot"],
    ),
    "headline future after says": (
        "Orvik/NNP/nsubj/1 says/VBZ/root/1/say to/TO/mark/3 sue/VB/xcomp/1 Talmer/NNP/obj/3",
        ["Orvik; sue; Talmer (planned)"],
    ),
    "surprise": (
        "Ca/MD/aux/2/can n't/RB/advmod/2/not believe/VB/root/2 Orvik/NNP/nsubj/4 sued/VBD/ccomp/2/sue Talmer/NNP/obj/4",
        ["Orvik; sue; Talmer (possible)"],
    ),
    "adverbial clause under an obligation": (
        "Orvik/NNP/nsubj/2 must/MD/aux/2 adapt/VB/root/2 as/IN/mark/5 rents/NNS/nsubj/5/rent soar/VBP/advcl/2",
        ["Orvik; adapt (required)", "rent; soar (possible)"],
    ),
    "generic when clause": (
        "When/WRB/advmod/2 dams/NNS/nsubj/2/dam burst/VBP/advcl/4 towns/NNS/nsubj/4/town suffer/VBP/root/4",
        ["town; suffer (conditional)", "dam; burst (conditional)"],
    ),
    "first alternative": (
        "Orvik/NNP/nsubj/1 lied/VBD/root/1/lie or/CC/cc/4 Talmer/NNP/nsubj/4 cheated/VBD/conj/1/cheat",
        ["Orvik; lie (possible)", "Talmer; cheat (possible)"],
    ),
    "not just without a continuation": (
        "Dams/NNS/nsubj/4/dam do/VBP/aux/4 not/RB/advmod/4 just/RB/advmod/4 burst/VB/root/4",
        ["dam; burst (possible)"],
    ),
    "negative phrase in a cause": (
        "Orvik/NNP/nsubj/1 fired/VBD/root/1/fire Ana/NNP/obj/1 for/IN/case/5 no/DT/det/5 reason/NN/obl/1",
        [],
    ),
    "gerund after against": (
        "Ana/NNP/nsubj/1 warns/VBZ/root/1/warn against/IN/mark/3 closing/VBG/advcl/1/close schools/NNS/obj/3/school",
        [],
    ),
    "negated adverb of distance": (
        "Ana/NNP/nsubj/1 works/VBZ/root/1/work not/RB/advmod/3 far/RB/advmod/1",
        ["Ana; work"],
    ),
    "copula with a goal": (
        "Ana/NNP/nsubj/4 has/VBZ/aux/4/have been/VBN/cop/4/be to/IN/case/4 Lyon/NNP/root/4",
        ["Ana; be to; Lyon"],
    ),
    "be with an infinitive": (
        "Orvik/NNP/nsubj/3 is/VBZ/aux/3/be to/TO/mark/3 sue/VB/root/3 Talmer/NNP/obj/3",
        ["Orvik; sue; Talmer (planned)"],
    ),
    "number sign": (
        "Orvik/NNP/nsubj/1 sued/VBD/root/1/sue No/NN/compound/4 2/CD/nummod/2 bank/NN/obj/1",
        ["Orvik; sue; no 2 bank"],
    ),
}
CASES = PREDICATE_CASES | NODE_CASES | READING_CASES


@pytest.mark.parametrize(("tree", "expected"), CASES.values(), ids=CASES)
def test_canonicalize_triple_construction_returns_expected_claims(tree, expected):
    assert format_claims(tree) == expected
