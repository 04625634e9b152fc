import pytest

from pipeline.analysis.paraphrases import ANY_FRAME, PARAPHRASE_TABLE_PATH, read_paraphrase_table
from pipeline.extraction import extract
from pipeline.models import Claim


def extract_claims(text):
    (post,) = extract([text])
    return [tuple(triple["claim"].values()) for triple in post["triples"] if triple["claim"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The bridge was destroyed by a flood.", [("flood", "destroy", "bridge")]),
        ("Dozens of new floods destroyed 14 bridges.", [("flood", "destroy", "bridge")]),
        ("The dam collapsed on Monday.", [("dam", "collapse", None)]),
        ("The dam is unsafe.", [("dam", "be unsafe", None)]),
        ("A fake officer robbed the bank.", [("fake officer", "rob", "bank")]),
        ("It surprised people.", []),
        ("The police arrested him.", []),
        ("Not all shops accept the card.", [("all shops", "accept", "card")]),
        ("Too much salt harms children.", [("too much salt", "harm", "child")]),
        ("Almost every bank charges fees.", [("bank", "charge", "fee")]),
        ("The suspect is on the run.", [("suspect", "be on the run", None)]),
        ("The bank sold 40% of the airline.", [("bank", "sell part of", "airline")]),
        ("People are boycotting Zentra.", [("people", "boycott", "Zentra")]),
        ("People like music.", []),
    ],
)
def test_extract_sentence_returns_canonical_claims(text, expected):
    assert extract_claims(text) == expected


@pytest.mark.parametrize(
    ("text", "expected_claim", "expected_quantity"),
    [
        ("Police say twelve people were killed.", ("people", "be killed", None), "12"),
        ("The storm killed at least 50.", ("storm", "kill", "people"), "at least 50"),
        ("The gunman holds dozens of hostages.", ("gunman", "hold", "hostage"), "dozens"),
        ("Orvik raised $5 million.", ("Orvik", "raise", "money"), "$5 million"),
        ("The death toll rose to 22.", ("death toll", "rise", None), "to 22"),
        ("Prices fell 4%.", ("price", "fall", None), "4%"),
        ("The dam collapsed in 2019.", ("dam", "collapse", None), None),
    ],
)
def test_extract_count_or_amount_returns_quantity(text, expected_claim, expected_quantity):
    (post,) = extract([text])
    (triple,) = [triple for triple in post["triples"] if triple["claim"]]
    assert (*triple["claim"].values(), triple["quantity"]) == (*expected_claim, expected_quantity)


@pytest.mark.parametrize(
    ("text", "expected_reading"),
    [
        ("Explosion in Lyon.", "asserted"),
        ("Explosion in Lyon?", "hedged"),
        ("Police warn of an explosion in Lyon.", "hedged"),
        ("FALSE: Explosion in Lyon.", "denied"),
        ("Police deny reports of an explosion in Lyon.", "denied"),
        ("Lyon bombing suspect captured", "asserted"),
        ("Voss wants tougher laws after Lyon explosion", "asserted"),
        ("Police hunt for suspects of the alleged Lyon bombing", "hedged"),
        ("Prices would rise after an earthquake in Chile", "hedged"),
        ("Fears grow of an attack in Lyon", "hedged"),
        ("Drill simulates an earthquake in Chile", "hedged"),
    ],
)
def test_extract_event_noun_returns_reading(text, expected_reading):
    (post,) = extract([text])
    readings = [t["reading"] for t in post["triples"] if t["predicate"] == "happen in"]
    assert readings == [expected_reading]


def test_extract_predicate_span_covers_content_word():
    text = "RT @ana:  Orvik did not want to buy Talmer."
    (post,) = extract([text])
    assert [text[slice(*triple["predicate_span"])] for triple in post["triples"]] == ["buy"]


@pytest.mark.parametrize(
    ("noun_text", "verb_text"),
    [
        ("The arrest of Ida Voss shocked the town.", "Ida Voss was arrested."),
        ("Orvik's takeover of Talmer angered the unions.", "Orvik bought Talmer."),
        ("The death of Ida Voss shocked the town.", "Ida Voss died."),
    ],
)
def test_extract_event_noun_returns_claim_of_verb(noun_text, verb_text):
    (claim,) = extract_claims(verb_text)
    assert claim in extract_claims(noun_text)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Zentra bought Kelvo.", "Zentra purchased Kelvo."),
        ("Orvik bought Talmer.", "Talmer was acquired by Orvik."),
        ("The bank bought a startup.", "The bank has acquired a startup."),
        ("The house was bought in Lyon.", "The house was purchased in Lyon."),
        ("The blast injured a nurse.", "A nurse was wounded by the blast."),
        ("Prices rose.", "Prices increased."),
        ("Prices fell.", "Prices decreased."),
        ("The drug reduces the risk.", "The drug lowers the risk."),
        ("The minister resigned.", "The minister stepped down."),
        ("The parade was cancelled.", "The parade was called off."),
        ("Rebels kidnapped a doctor.", "Rebels abducted a doctor."),
        ("The mayor criticized the plan.", "The mayor criticised the plan."),
        ("The earthquake hit Chile.", "The earthquake struck Chile."),
    ],
)
def test_extract_paraphrases_return_same_claim(first, second):
    assert extract_claims(first) == extract_claims(second) != []


@pytest.mark.parametrize(
    ("template", "first", "second"),
    [
        ("Zentra {} Kelvo.", "bought", "sold"),
        ("The team {} the match.", "won", "lost"),
        ("Prices {}.", "rose", "fell"),
        ("Prices {}.", "increased", "decreased"),
        ("The drug {} the risk.", "increases", "decreases"),
        ("The bank {} the money.", "lent", "borrowed"),
        ("The firm {} a manager.", "hired", "sacked"),
        ("The city {} the road.", "opened", "shut"),
        ("The state {} the drug.", "permitted", "prohibited"),
        ("The officer {} the driver.", "killed", "murdered"),
        ("The officer {} the driver.", "killed", "wounded"),
        ("The nurse {} an infection.", "acquired", "bought"),
        ("The nurse {} Ebola.", "acquired", "bought"),
        ("Russia {} Crimea.", "acquired", "bought"),
        ("The union {} a deal.", "struck", "hit"),
        ("The minister {} the offer.", "declined", "fell"),
        ("Hackers {} the bank.", "breached", "violated"),
        ("Orvik {} Talmer.", "acquired", "was acquired by"),
    ],
)
def test_extract_non_synonymous_verbs_return_distinct_claims(template, first, second):
    first_claims, second_claims = (
        extract_claims(template.format(first)),
        extract_claims(template.format(second)),
    )
    assert first_claims
    assert set(first_claims).isdisjoint(second_claims)


def test_paraphrase_table_has_no_chained_replacements():
    rows = read_paraphrase_table(PARAPHRASE_TABLE_PATH)
    replaced = {
        (row.verb, row.frame) for row in rows if not row.condition and row.verb != row.same_as
    }
    assert not [
        row for row in rows if {(row.same_as, row.frame), (row.same_as, ANY_FRAME)} & replaced
    ]


def test_ingest_paraphrased_claim_counts_posts_by_stance(ingest_posts):
    ingest_posts(
        ["Orvik bought Talmer.", "Talmer was acquired by Orvik.", "Orvik didn't purchase Talmer."]
    )
    (claim,) = Claim.objects.filter(extractor="openie")
    post_counts = {stance: counts["posts"] for stance, counts in claim.counts.items()}
    assert (claim.predicate, post_counts) == ("buy", {"asserted": 2, "denied": 1})
