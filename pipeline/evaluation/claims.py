"""Faithfulness of stored claims and quality of the verifier, from the model-labelled claims."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from pipeline.analysis.verifier import Verifier
from pipeline.training.verifier.dataset import (
    CandidateClaim,
    build_candidate_claims,
    read_labelled_posts,
)
from pipeline.training.verifier.train import fit_verifier
from pipeline.utils.model_files import VERIFIER_PATH, read_encoder_fingerprint


def compute_claim_metrics(
    claims: Sequence[CandidateClaim],
    probabilities: Sequence[float],
    verifier: Verifier,
    post_count: int,
) -> dict[str, float]:
    """Return metrics of the labelled `claims`. One without a verifier input is stored."""
    rows = [
        (
            claim.is_faithful,
            claim.negated,
            claim.verifier_input is not None,
            not claim.verifier_input or verifier.is_accepted(claim.verifier_input, probability),
            probability,
        )
        for claim, probability in zip(claims, probabilities, strict=True)
        if claim.is_faithful is not None
    ]
    faithful, negated, scored, stored, scores = map(np.array, zip(*rows, strict=True))
    percentages = {
        "faithful_before_threshold": faithful.mean(),
        "faithful_stored": faithful[stored].mean(),
        "mean_confidence": scores[scored].mean(),
        "rejected_negated": 1 - stored[negated].mean(),
        "rejected_other": 1 - stored[~negated].mean(),
    }
    return {
        "posts": post_count,
        "labelled_claims": len(rows),
        "unlabelled_claims": len(claims) - len(rows),
        "threshold": verifier.threshold,
        "lenient_threshold": verifier.lenient_threshold,
        **{name: round(100 * float(value), 1) for name, value in percentages.items()},
        "faithful_stored_per_post": round(int((faithful & stored).sum()) / post_count, 3),
        "auc": round(float(roc_auc_score(faithful[scored], scores[scored])), 3),
    }


def evaluate_claims(data_directory: Path, split: str) -> dict[str, float]:
    """Score the bundled verifier on `test`. It is fitted on `dev`, so that is cross-validated."""
    posts = read_labelled_posts(data_directory, split)
    claims = build_candidate_claims(posts)
    if split == "dev":
        verifier, probabilities = fit_verifier(claims)
    else:
        verifier = Verifier.load(VERIFIER_PATH, read_encoder_fingerprint())
        probabilities = [
            verifier.predict_probabilities([claim.verifier_input])[0]
            if claim.verifier_input
            else math.nan
            for claim in claims
        ]
    return compute_claim_metrics(claims, probabilities, verifier, len(posts))
