"""Tests of the bundled verifier, on invented posts."""

from dataclasses import replace

import pytest

from pipeline.analysis.analyzer import get_analyzer
from pipeline.analysis.verifier import Verifier
from pipeline.extraction import extract
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.model_files import VERIFIER_PATH, read_encoder_fingerprint

# The parser takes "Releases" for a verb.
MISPARSED_TITLE = "Orvik Flood Releases"


@pytest.fixture(scope="module")
def verifier():
    return Verifier.load(VERIFIER_PATH, read_encoder_fingerprint())


def analyze_candidates(texts):
    return get_analyzer(AnalysisConfig()).analyze_candidates(texts)


@pytest.mark.parametrize(
    "text",
    [
        "Orvik bought Talmer.",
        "Orvik did not buy Talmer.",
        "The dam collapsed.",
        "The dam did not collapse.",
        "The bridge is not safe.",
        "Police arrested the mayor.",
        "Twelve people were killed.",
        "Flood closes schools in Lyon",
        "Officials say the water is safe.",
        "Floods damaged 300 homes, firefighters say",
        "Vaccines do not cause autism.",
    ],
)
def test_extract_plain_sentence_keeps_claims(text):
    ((candidate, _),) = analyze_candidates([text])
    (post,) = extract([text])
    claim_count = sum(triple["claim"] is not None for triple in post["triples"])
    assert claim_count == sum(triple.claim is not None for triple in candidate.triples) > 0


def test_extract_misparsed_title_lists_triple_without_claim(verifier):
    ((candidate, _),) = analyze_candidates([MISPARSED_TITLE])
    assert candidate.triples[0].claim
    (post,) = extract([MISPARSED_TITLE])
    (triple,) = post["triples"]
    assert triple["confidence"] < verifier.lenient_threshold
    assert triple["claim"] is None


def test_ingest_rejected_claim_is_not_stored(ingest_posts, get_claim_weights):
    ingest_posts([MISPARSED_TITLE, "Orvik bought Talmer."])
    assert get_claim_weights() == {("Orvik", "buy", "Talmer"): 1}


def test_predict_logits_any_batch_gives_identical_values(verifier, demo_posts):
    candidates = analyze_candidates([post["text"] for post in demo_posts[:30]])
    inputs = [item for _, post_inputs in candidates for item in post_inputs]
    assert len(inputs) > 20
    assert verifier.predict_logits(inputs).tolist() == [
        verifier.predict_logits([item]).item() for item in inputs
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Holm lives in Lyon.", [False, False]),
        ("Holm does not live in Lyon.", [True, False]),
        ("The dam collapsed.", [True, False]),
        ("Orvik sued Talmer.", [True, True]),
    ],
)
def test_verify_analyses_threshold_depends_on_clause(verifier, text, expected):
    candidates = analyze_candidates([text])
    verifiers = [replace(verifier, threshold=1.0, lenient_threshold=value) for value in (0.0, 1.0)]
    triples = [item.verify_analyses(candidates)[0].triples[0] for item in verifiers]
    assert [triple.claim is not None for triple in triples] == expected


def test_load_other_encoder_raises_error():
    with pytest.raises(ClaimgraphError, match=r"verifier\.npz was trained on another encoder"):
        Verifier.load(VERIFIER_PATH, "another fingerprint")
