import pytest
import spacy

from pipeline.extraction import extract


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The firm did not buy the factory in Lyon.", ("firm", "buy factory in", "Lyon", "denied")),
        ("The dam is unsafe.", ("dam", "be", "unsafe", "asserted")),
        ("The office is in Paris.", ("office", "be in", "Paris", "asserted")),
        ("The firm sells copper, wine and fruit.", ("firm", "sell", "fruit", "asserted")),
        (
            "The bridge was designed by Maria Lopez.",
            ("bridge", "be designed by", "Maria Lopez", "asserted"),
        ),
        ("He left without paying the fine.", ("He", "pay", "fine", "denied")),
        ("Police say the driver ignored the signal.", ("driver", "ignore", "signal", "reported")),
        ("The senate failed to pass the budget.", ("senate", "pass", "budget", "denied")),
        ("The founder of Kelvo resigned.", ("founder of Kelvo", "resign", "", "asserted")),
        ("There is no cure.", ("no cure", "exist", "", "denied")),
    ],
)
def test_spacy_parser_clearnlp_labels_yield_expected_triple(skip_or_fail, text, expected):
    if not spacy.util.is_package("en_core_web_sm"):
        skip_or_fail("run `python -m spacy download en_core_web_sm` to test --parser spacy:MODEL")
    (post,) = extract([text], parser="spacy:en_core_web_sm")
    assert expected in [
        (t["subject"], t["predicate"], t["object"], t["reading"]) for t in post["triples"]
    ]
