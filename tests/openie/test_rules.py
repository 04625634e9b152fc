"""Tests of the extraction rules on explicit trees, which need no model."""

from random import Random

import pytest

from openie.extraction import extract_triples
from openie.head_words import get_core_tokens
from tests.explicit_trees import build_tokens


def extract_from_tree(tree):
    return extract_triples(*build_tokens(tree))


def format_triples(tree):
    extraction = extract_from_tree(tree)
    return [
        f"{t.subject.text}; {t.relation.text}; {t.object.text if t.object else ''} = {t.predicate}"
        + " NOT" * t.stance.negated
        + f" {t.stance.modality}" * (t.stance.modality != "fact")
        + f" [{t.quantity}]" * bool(t.quantity)
        + f" @{extraction.get_speaker_name(t.stance)}" * bool(t.stance.speaker)
        for t in extraction.triples
    ]


CASES = {
    "punctuation is not an argument": (
        "Ana/NNP/nsubj/1 wore/VBD/root/0/wear a/DT/det/3 '/P/obj/1",
        [],
    ),
    "a participle with a copula is a passive": (
        "Ana/NNP/nsubj/2 is/VBZ/cop/2/be married/VBN/root/0/marry to/IN/case/4 Bo/NNP/obl/2",
        ["Ana; is married to; Bo = be married to"],
    ),
    "an affirmative clause yields one triple per fact": (
        "Orvik/NNP/nsubj/1 cut/VBD/root/0 400/CD/nummod/3 jobs/NNS/obj/1 in/IN/case/5 Lyon/NNP/obl/1",
        ["Orvik; cut; 400 jobs = cut [400]", "Orvik; cut 400 jobs in; Lyon = cut jobs in [400]"],
    ),
    "a negated clause keeps its restrictive modifiers": (
        "Orvik/NNP/nsubj/3 did/VBD/aux/3/do not/RB/advmod/3 buy/VB/root/0 Talmer/NNP/obj/3 in/IN/case/6 May/NNP/obl/3",
        ["Orvik; did not buy Talmer in; May = buy talmer in NOT"],
    ),
    "a negated clause keeps its manner adverb": (
        "Ana/NNP/nsubj/3 did/VBD/aux/3/do not/RB/advmod/3 recover/VB/root/0 quickly/RB/advmod/3",
        ["Ana; did not recover; quickly = recover NOT"],
    ),
    "a restricting verb keeps its object's modifiers": (
        "Oslo/NNP/nsubj/1 bans/VBZ/root/0/ban cars/NNS/obj/1 in/IN/case/4 parks/NNS/nmod/2",
        ["Oslo; bans; cars in parks = ban"],
    ),
    "a superlative keeps its comparison class": (
        "Lima/NNP/nsubj/4 is/VBZ/cop/4/be the/DT/det/4 largest/JJS/amod/4 city/NN/root/0 in/IN/case/6 Peru/NNP/nmod/4",
        ["Lima; is; largest city in Peru = be"],
    ),
    "a subject keeps its restrictive modifiers": (
        "Drivers/NNS/nsubj/3 without/IN/case/2 insurance/NN/nmod/0 face/VBP/root/0 fines/NNS/obj/3",
        ["Drivers without insurance; face; fines = face"],
    ),
    "a conjunction is split and a disjunction is not": (
        "Ana/NNP/nsubj/3 and/CC/cc/2 Bo/NNP/conj/0 sell/VBP/root/0 tea/NN/obj/3 or/CC/cc/6 rice/NN/conj/4",
        ["Ana; sell; tea or rice = sell", "Bo; sell; tea or rice = sell"],
    ),
    "the subject of a collective predicate is not split": (
        "Ana/NNP/nsubj/3 and/CC/cc/2 Bo/NNP/conj/0 met/VBD/root/0/meet",
        ["Ana and Bo; met;  = meet"],
    ),
    "a conjunct's negation applies only to that conjunct": (
        "Ana/NNP/nsubj/4 ,/P/punct/3 not/RB/advmod/3 Bo/NNP/conj/0 won/VBD/root/0/win gold/NN/obj/4",
        ["Ana; won; gold = win", "not Bo; won; gold = win NOT"],
    ),
    "verbs share a negated auxiliary": (
        "Ana/NNP/nsubj/3 did/VBD/aux/3/do not/RB/advmod/3 buy/VB/root/0 or/CC/cc/5 sell/VB/conj/3 it/PRP/obj/3",
        ["Ana; did not buy; it = buy NOT", "Ana; did not sell; it = sell NOT"],
    ),
    "an emphatic phrase negates once": (
        "At/IN/case/2 no/DT/det/2 time/NN/obl/5 did/VBD/aux/5/do Ana/NNP/nsubj/5 call/VB/root/0 Bo/NNP/obj/5",
        ["Ana; At no time did call; Bo = call NOT"],
    ),
    "two negative arguments negate once": (
        "Nobody/NN/nsubj/1 saw/VBD/root/0/see nothing/NN/obj/1",
        ["Nobody; saw; nothing = see NOT"],
    ),
    "a misattached trailing attribution sets the speaker": (
        "Bo/NNP/nsubj/1 hid/VBD/root/0/hide files/NNS/obj/1 ,/P/punct/5 Ana/NNP/nsubj/5 says/VBZ/acl:relcl/2/say",
        ["Bo; hid; files = hide @Ana"],
    ),
    "a failing governor negates its complement": (
        "Ana/NNP/nsubj/1 failed/VBD/root/0/fail to/TO/mark/3 pay/VB/xcomp/1 rent/NN/obj/3",
        ["Ana; failed to pay; rent = pay NOT"],
    ),
    "a shared negative subject negates once": (
        "No/DT/det/1 firm/NN/nsubj/2 managed/VBD/root/0/manage to/TO/mark/4 pay/VB/xcomp/2 rent/NN/obj/4",
        ["No firm; managed to pay; rent = pay NOT"],
    ),
    "an unknown governor gives the modality possible": (
        "Ana/NNP/nsubj/1 zorbed/VBD/root/0 to/TO/mark/3 pay/VB/xcomp/1 rent/NN/obj/3",
        ["Ana; zorbed to pay; rent = pay possible"],
    ),
    "a reporting verb sets the speaker of its complement": (
        "Police/NNS/nsubj/1 say/VBP/root/0 Bo/NNP/nsubj/3 fled/VBD/ccomp/1/flee",
        ["Police; say; Bo fled = say", "Bo; fled;  = flee @Police"],
    ),
    "a condition makes both clauses conditional": (
        "If/IN/mark/2 rain/NN/nsubj/2 falls/VBZ/advcl/4/fall rivers/NNS/nsubj/4 rise/VBP/root/0",
        ["rivers; rise;  = rise conditional", "rain; falls;  = fall conditional"],
    ),
    "a relative clause under negation is not a fact": (
        "Ana/NNP/nsubj/2 never/RB/advmod/2 met/VBD/root/0/meet pilots/NNS/obj/2 who/W/nsubj/5 drink/VBP/acl:relcl/3",
        ["Ana; never met; pilots who drink = meet NOT", "pilots; drink;  = drink possible"],
    ),
    "a title before a name yields a role triple": (
        "Orvik/NNP/compound/1*organisation founder/NN/nsubj/3 Holm/NNP/appos/1*person resigned/VBD/root/0/resign",
        ["Holm; resigned;  = resign", "Holm; is founder of; Orvik = be founder of"],
    ),
    "a passive without an agent stays passive": (
        "Miners/NNS/nsubj:pass/1 trapped/VBN/root/0/trap in/IN/case/3 shaft/NN/obl/1",
        ["Miners; trapped in; shaft = be trapped in"],
    ),
    "a misattached label sets the speaker": (
        "Police/NNS/nsubj/3 :/P/punct/3 Bo/NNP/nsubj/3 fled/VBD/root/0/flee",
        ["Bo; fled;  = flee @Police"],
    ),
    "a second subject between commas is an appositive": (
        "Orvik/NNP/nsubj/5 ,/P/punct/3 a/DT/det/3 bank/NN/nsubj/5 ,/P/punct/3 fell/VBD/root/0/fall",
        ["Orvik; fell;  = fall", "Orvik; is; bank = be"],
    ),
    "a lone indirect object is the object": (
        "Ana/NNP/nsubj/1 accused/VBD/root/0/accuse Bo/NNP/iobj/1 of/IN/mark/4 lying/VBG/advcl/1/lie",
        ["Ana; accused; Bo = accuse", "Bo; of lying;  = lie possible"],
    ),
    "an appositive with a preposition is a nominal modifier": (
        "Ana/NNP/nsubj/1 read/VBD/root/0 poems/NNS/obj/1 by/IN/case/4 Bo/NNP/appos/2",
        ["Ana; read; poems = read", "Ana; read poems by; Bo = read poems by"],
    ),
    "a conjunct attaches to the verb that it agrees with": (
        "We/PRP/nsubj/1 own/VBP/root/0 Orvik/NNP/obj/1 which/W/nsubj/4 grows/VBZ/acl:relcl/2/grow and/CC/cc/6 pays/VBZ/conj/1/pay",
        ["We; own; Orvik = own", "Orvik; grows;  = grow", "Orvik; pays;  = pay"],
    ),
    "a subjectless predicate takes its head noun as subject": (
        "Claims/NNS/root/0/claim that/IN/mark/3 Bo/NNP/nsubj/3 fled/VBD/acl/0/flee are/VBP/cop/5/be false/JJ/ccomp/0",
        ["Claims that Bo fled; are; false = be", "Bo; fled;  = flee NOT"],
    ),
    "an expletive clause does not inherit a subject": (
        "When/W/advmod/2 it/PRP/expl/2 comes/VBZ/advcl/6/come to/IN/case/4 jobs/NNS/obl/2 Bo/NNP/nsubj/6 fails/VBZ/root/0/fail",
        ["Bo; fails;  = fail"],
    ),
    "a preposition's modifier is excluded from the noun phrase": (
        "Bo/NNP/nsubj/1 fled/VBD/root/0/flee shortly/RB/advmod/4 after/IN/case/4 lunch/NN/obl/1",
        ["Bo; fled after; lunch = flee after"],
    ),
    "a pronoun with one candidate is resolved": (
        "Ana/NNP/nsubj/1*person left/VBD/root/0/leave ./P/punct/1 She/PRP/nsubj/4 sings/VBZ/root/0/sing",
        ["Ana; left;  = leave", "Ana; sings;  = sing"],
    ),
    "a pronoun with two candidates is not resolved": (
        "Ana/NNP/nsubj/1*person met/VBD/root/0/meet Eva/NNP/obj/1*person ./P/punct/1 She/PRP/nsubj/5 sings/VBZ/root/0/sing",
        ["Ana; met; Eva = meet", "She; sings;  = sing"],
    ),
    "an adverb before the object is a particle": (
        "Ana/NNP/nsubj/1 pushed/VBD/root/0/push back/RB/advmod/1 talks/NNS/obj/1",
        ["Ana; pushed back; talks = push back"],
    ),
    "a stranded preposition is a particle": (
        "Buses/NNS/nsubj/1 rolled/VBD/root/0/roll by/IN/obl/1",
        ["Buses; rolled by;  = roll by"],
    ),
    "a required preposition is in every triple": (
        "Ana/NNP/nsubj/1 blamed/VBD/root/0/blame delays/NNS/obj/1 on/IN/case/4 Bo/NNP/obl/1 in/IN/case/6 court/NN/obl/1",
        [
            "Ana; blamed delays on; Bo = blame delays on",
            "Ana; blamed delays on Bo in; court = blame delays on bo in",
        ],
    ),
    "a required preposition may depend on the object": (
        "Ana/NNP/nsubj/1 provided/VBD/root/0/provide farms/NNS/obj/1 with/IN/case/4 seed/NN/nmod/2",
        ["Ana; provided farms with; seed = provide farms with"],
    ),
    "a light verb without a complement states nothing": (
        "Ana/NNP/nsubj/1 became/VBD/root/0/become",
        [],
    ),
    "an adverb completes a light verb": (
        "Orvik/NNP/nsubj/1 performed/VBD/root/0/perform badly/RB/advmod/1",
        ["Orvik; performed; badly = perform"],
    ),
    "a noun under a verb of saying is not its object": (
        "Ana/NNP/nsubj/1 says/VBZ/root/0/say nine/CD/nummod/3 guests/NNS/obj/1",
        [],
    ),
    "an adjective is incomplete without its gerund": (
        "Ana/NNP/nsubj/2 is/VBZ/cop/2/be fond/JJ/root/0 of/IN/mark/4 rowing/VBG/advcl/2/row",
        ["Ana; is fond of rowing;  = row possible"],
    ),
    "a comparison keeps its degree word": (
        "Ana/NNP/nsubj/1 sold/VBD/root/0/sell more/JJR/amod/3 boats/NNS/obj/1 than/IN/case/5 Bo/NNP/obl/1",
        ["Ana; sold; more boats = sell", "Ana; sold more boats than; Bo = sell more boats than"],
    ),
    "a comparative clause is not a statement": (
        "Rents/NNS/nsubj/2 are/VBP/cop/2/be higher/JJR/root/0 than/IN/mark/4 quoted/VBN/advcl/2/quote",
        [],
    ),
    "a predicative idiom stays whole": (
        "Ana/NNP/nsubj/1 worked/VBD/root/0/work side/NN/obj/1 by/IN/case/4 side/NN/obl/1 with/IN/case/6 Bo/NNP/obl/1",
        ["Ana; worked side by side with; Bo = work side by side with"],
    ),
    "a parenthetical idiom is not an argument": (
        "Ana/NNP/nsubj/1 won/VBD/root/0/win gold/NN/obj/1 in/IN/case/5 my/PRP$/nmod:poss/5 opinion/NN/obl/1",
        ["Ana; won; gold = win"],
    ),
    "the words of an idiom can be literal": (
        "Ana/NNP/nsubj/1 spoke/VBD/root/0/speak at/IN/case/4 large/JJ/amod/4 rallies/NNS/obl/1",
        ["Ana; spoke at; large rallies = speak at"],
    ),
    "a verb idiom takes its preposition": (
        "Ana/NNP/nsubj/1 took/VBD/root/0/take part/NN/obj/1 in/IN/case/4 talks/NNS/obl/1",
        ["Ana; took part in; talks = take part in"],
    ),
    "a complex preposition follows a copula": (
        "Ana/NNP/nsubj/3 is/VBZ/cop/3/be in/IN/case/3 charge/NN/root/0 of/IN/case/5 sales/NNS/nmod/3",
        ["Ana; is in charge of; sales = be in charge of"],
    ),
    "an object does not perform the gerund of any verb": (
        "Rain/NN/nsubj/1 spoiled/VBD/root/0/spoil plans/NNS/obj/1 for/IN/mark/4 building/VBG/advcl/1/build roads/NNS/obj/4",
        ["Rain; spoiled; plans = spoil"],
    ),
    "a requirement does not perform its infinitive": (
        "Permits/NNS/root/0 needed/VBN/acl/0/need to/TO/mark/3 sell/VB/xcomp/1 fish/NN/obj/3",
        ["Permits; needed to sell; fish = sell required"],
    ),
    "a needed thing does not perform the infinitive": (
        "Ana/NNP/nsubj/1 needs/VBZ/root/0/need cash/NN/obj/1 to/TO/mark/4 buy/VB/xcomp/1 seed/NN/obj/4",
        ["Ana; needs cash; to buy seed = need cash"],
    ),
    "a relative clause that defines a class is not a fact": (
        "Pilots/NNS/nsubj/3 who/W/nsubj/2 drink/VBP/acl:relcl/0 lose/VBP/root/0 jobs/NNS/obj/3",
        ["Pilots who drink; lose; jobs = lose", "Pilots; drink;  = drink possible"],
    ),
    "a clause whose subject is who is a relative clause": (
        "Ana/NNP/nsubj/3 who/W/nsubj/2 rowed/VBD/acl/0/row won/VBD/root/0/win",
        ["Ana who rowed; won;  = win", "Ana; rowed;  = row"],
    ),
    "a dash does not introduce an apposition": (
        "Survey/NN/root/0 --/P/punct/2 Holm/NNP/appos/0*person",
        [],
    ),
    "a state after a noun is a headline's predicate": (
        "Mayor/NN/root/0 under/IN/case/2 arrest/NN/nmod/0",
        ["Mayor; is under; arrest = be under"],
    ),
    "an adjective with a subject and an object is a verb": (
        "Strikes/NNS/nsubj/1 slow/JJ/root/0 trains/NNS/obj/1",
        ["Strikes; slow; trains = slow"],
    ),
    "a casualty count implies people": (
        "Fire/NN/nsubj/1 kills/VBZ/root/0/kill nine/CD/obj/1 in/IN/case/4 Lyon/NNP/obl/1",
        ["Fire; kills; nine = kill [9]", "Fire; kills nine in; Lyon = kill people in [9]"],
    ),
    "the result of a change is its quantity": (
        "Rates/NNS/nsubj/1 rose/VBD/root/0/rise from/IN/case/3 3/CD/obl/1 to/IN/case/5 5/CD/obl/1",
        ["Rates; rose from 3 to; 5 = rise [to 5]"],
    ),
    "a number after a noun is not a quantity": (
        "Ana/NNP/nsubj/1 closed/VBD/root/0/close gate/NN/obj/1 4/CD/nummod/2",
        ["Ana; closed; gate 4 = close"],
    ),
    "an event noun with a patient is a passive": (
        "Arrest/NN/root/0 of/IN/case/2 Holm/NNP/nmod/0*person",
        ["Holm; Arrest;  = be arrested"],
    ),
    "an event noun with an agent is active": (
        "Invasion/NN/root/0 of/IN/case/2 Kelvo/NNP/nmod/0*place by/IN/case/4 Norvia/NNP/nmod/0*place",
        ["Norvia; Invasion; Kelvo = invade"],
    ),
    "an incident has a subject and a location": (
        "Lyon/NNP/compound/2*place bus/NN/compound/2 crash/NN/root/0",
        ["bus; crash;  = crash", "bus crash; crash; Lyon = happen in"],
    ),
    "a rumoured event is possible": (
        "Holm/NNP/compound/2*person resignation/NN/compound/2 rumor/NN/root/0",
        ["Holm; resignation;  = resign possible"],
    ),
    "a refuted event is negated": (
        "Holm/NNP/compound/2*person resignation/NN/compound/2 rumor/NN/nsubj:pass/3 debunked/VBN/root/0/debunk",
        ["Holm resignation rumor; debunked;  = be debunked", "Holm; resignation;  = resign NOT"],
    ),
    "a condemned event is not negated": (
        "Lyon/NNP/compound/1*place bombing/NN/nsubj/3 was/VBD/cop/3/be wrong/JJ/root/0",
        ["Lyon bombing; was; wrong = be", "bombing; bombing; Lyon = happen in possible"],
    ),
    "an event after a denied noun is not negated": (
        "Holm/NNP/nsubj/1*person denies/VBZ/root/1/deny involvement/NN/obj/1 in/IN/case/5 Lyon/NNP/compound/5*place bombing/NN/nmod/2",
        [
            "Holm; denies; involvement in Lyon bombing = deny",
            "bombing; bombing; Lyon = happen in possible",
        ],
    ),
    "an event noun that classifies names no event": (
        "Lyon/NNP/compound/2*place flood/NN/compound/2 insurance/NN/root/0",
        [],
    ),
}


@pytest.mark.parametrize(("tree", "expected"), CASES.values(), ids=CASES)
def test_extract_construction_returns_expected_triples(tree, expected):
    assert format_triples(tree) == expected


def test_extract_name_list_split_by_parser_returns_every_name():
    # The first 20 names are a tree of their own, as if they were in another window.
    words = [
        f"Name{i}/NNP/{'root' if i == 0 else 'nsubj' if i == 20 else 'conj'}/"
        f"{0 if i < 20 else 100 if i == 20 else 40} ,/P/punct/{2 * i}"
        for i in range(50)
    ]
    triples = format_triples(" ".join([*words, "sold/VBD/root/0/sell shares/NNS/obj/100"]))
    assert triples == [f"Name{i}; sold; shares = sell" for i in range(50)]


@pytest.mark.parametrize(
    ("subject_tree", "expected"),
    [
        (
            "Firms/NNS/nsubj/4 that/W/nsubj/3 never/RB/advmod/3 pay/VBP/acl:relcl/0",
            "Firms that never pay",
        ),
        (
            "Firms/NNS/nsubj/4 that/W/nsubj/3 not/RB/advmod/3 insured/VBN/acl:relcl/0",
            "Firms that not insured",
        ),
        ("Almost/RB/advmod/3 every/DT/det/3 big/JJ/amod/3 firm/NN/nsubj/4", "firm"),
        ("No/DT/det/3 other/JJ/amod/3 big/JJ/amod/3 firm/NN/nsubj/4", "other firm"),
        ("The/DT/det/3 new/JJ/amod/3 $ORV/NNP/compound/3 plant/NN/nsubj/4", "$ORV plant"),
        ("The/DT/det/3 new/JJ/amod/3 $ORV/NNP/compound/3 Orvik/NNP/nsubj/4", "Orvik"),
    ],
)
def test_get_core_tokens_keeps_only_identifying_words(subject_tree, expected):
    subject = extract_from_tree(f"{subject_tree} closed/VBD/root/0/close").triples[0].subject
    core_tokens = get_core_tokens(subject.head, subject.tokens)
    assert " ".join(token.text for token in core_tokens) == expected


def test_full_clause_includes_all_arguments():
    (clause,) = extract_from_tree(
        "The/DT/det/1 firm/NN/nsubj/2 cut/VBD/root/0 jobs/NNS/obj/2 in/IN/case/5 Lyon/NNP/obl/2"
    ).build_full_clauses()
    assert (clause.subject.text, clause.relation.text, clause.object.text) == (
        "The firm",
        "cut",
        "jobs in Lyon",
    )


def test_extract_corrupted_tree_returns_valid_spans():
    trees = [[item.split("/") for item in tree.split()] for tree, _ in CASES.values()]
    non_root_tokens = [word for tree in trees for word in tree if word[2] != "root"]
    rng, span_count = Random(0), 0
    for _ in range(5000):
        words = [word.copy() for word in rng.choice(trees)]
        for word in rng.choices([w for w in words if w[2] != "root"], k=3):
            word[2] = rng.choice(non_root_tokens)[2]
            word[:2] = rng.choice([word[:2], rng.choice(non_root_tokens)[:2], [",", "P"]])
        text = " ".join(word[0] for word in words)
        extraction = extract_from_tree(" ".join(map("/".join, words)))
        for item in (*extraction.triples, *extraction.build_full_clauses()):
            for phrase in filter(None, (item.subject, item.relation, item.object)):
                assert all(text[start:end].strip() for start, end in phrase.get_spans())
                span_count += len(phrase.get_spans())
    assert span_count > 5000
