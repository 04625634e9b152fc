"""Tests of the verifier's training and evaluation, on synthetic claims and invented posts."""

import gzip
import json
import math

import numpy as np
import pytest

pytest.importorskip("sklearn")

from pipeline.analysis.verifier import Verifier
from pipeline.analysis.verifier_features import VerifierInput
from pipeline.evaluation.claims import compute_claim_metrics
from pipeline.schema.analysis import ResolvedStance
from pipeline.training.verifier import dataset, train
from pipeline.utils.errors import ClaimgraphError


def generate_claims(seed, count):
    """A claim is faithful if exactly one of two features is high, which only the trees can fit."""
    generator, claims = np.random.default_rng(seed), []
    for index in range(count):
        first, second = generator.random(2)
        vectors = generator.normal(size=5).astype(np.float32)
        verifier_input = VerifierInput({"first": first, "second": second}, vectors)
        is_faithful = bool((first > 0.5) != (second > 0.5)) != (generator.random() < 0.05)
        claims.append(
            dataset.CandidateClaim(
                f"collection {index % 2}",
                str(index),
                "",
                index % 5 == 0,
                verifier_input,
                is_faithful,
            )
        )
    return claims


def test_fit_verifier_saved_model_predicts_unseen_claims(tmp_path):
    verifier, _ = train.fit_verifier(generate_claims(0, 800))
    verifier.save(tmp_path / "verifier.npz")
    verifier = Verifier.load(tmp_path / "verifier.npz", verifier.encoder)
    claims = generate_claims(1, 400)
    probabilities = verifier.predict_probabilities([claim.verifier_input for claim in claims])
    metrics = compute_claim_metrics(claims, probabilities, verifier, len(claims))
    assert metrics["auc"] > 0.9
    assert metrics["mean_confidence"] == pytest.approx(metrics["faithful_before_threshold"], abs=5)


@pytest.mark.parametrize("seed", range(5))
def test_select_thresholds_low_scoring_denials_are_rejected_no_more_often(seed):
    generator = np.random.default_rng(seed)
    negated = generator.random(500) < 0.2
    probabilities = generator.random(500) * np.where(negated, 0.5, 1)
    labels = generator.random(500) < probabilities
    threshold, lenient_threshold = train.select_thresholds(probabilities, labels, negated)
    rejected_fraction = np.mean(probabilities[~negated] < threshold)
    assert 0 < np.mean(probabilities[negated] < lenient_threshold) <= rejected_fraction
    assert np.mean(probabilities[labels & ~negated] >= threshold) >= train.RECALL


def test_compute_claim_metrics_counts_relations_and_skips_unlabelled_claims():
    class FixedVerifier:
        threshold, lenient_threshold = 0.5, 0.2
        is_accepted = Verifier.is_accepted

    rows = [
        (False, True, 0.9),
        (False, False, 0.4),
        (True, True, 0.3),
        (False, False, math.nan),
        (False, None, 0.9),
    ]
    claims = [
        dataset.CandidateClaim(
            "",
            "",
            "",
            negated,
            None
            if math.isnan(score)
            else VerifierInput({}, [], "lenient" if negated else "default"),
            label,
        )
        for negated, label, score in rows
    ]
    metrics = compute_claim_metrics(claims, [row[2] for row in rows], FixedVerifier(), 4)
    assert metrics["unlabelled_claims"] == 1
    assert (metrics["faithful_before_threshold"], metrics["faithful_stored"]) == (50, 66.7)
    assert (metrics["faithful_stored_per_post"], metrics["auc"]) == (0.5, 0.5)


@pytest.fixture
def data_directory(tmp_path, monkeypatch):
    claim_hash = dataset.compute_claim_hash(
        "Orvik", "buy", "Talmer", ResolvedStance(False, "fact", None)
    )
    (tmp_path / "labels.tsv").write_text(
        "collection\tpost_id\tclaim_hash\tmodel_label\n"
        f"news\t1\t{claim_hash}\tfaithful\nnews\t2\t{claim_hash}\twrong_reading\n"
    )
    (tmp_path / "posts.tsv").write_text(
        "collection\tsplit\tpost_ids\nnews\tdev\t1 2\nnews\ttest\t3\n"
    )
    (tmp_path / "posts").mkdir()
    with gzip.open(tmp_path / "posts/news.jsonl.gz", "wt") as lines:
        print(json.dumps({"id": "1", "text": "Orvik bought Talmer."}), file=lines)
        print(json.dumps({"id": "2", "text": "Orvik did not buy Talmer."}), file=lines)
    monkeypatch.setattr(dataset, "LABEL_DIRECTORY", tmp_path)
    return tmp_path


def test_build_candidate_claims_changed_reading_has_no_label(data_directory):
    claims = dataset.build_candidate_claims(dataset.read_labelled_posts(data_directory, "dev"))
    assert [(claim.post_id, claim.is_faithful) for claim in claims if claim.verifier_input] == [
        ("1", True),
        ("2", None),
    ]


def test_read_labelled_posts_missing_post_raises_error(data_directory):
    with pytest.raises(ClaimgraphError, match="lacks the labelled post 3"):
        dataset.read_labelled_posts(data_directory, "test")
