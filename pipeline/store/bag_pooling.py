"""Pooling of an entity pair's stored sentence logits, without analysing its posts again."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import F

from nre.scoring import pool_bag
from pipeline.models import AnalyzerVersion, Claim, Evidence

MAX_BAG_SIZE = 256

type _Score = tuple[int, bytes | memoryview, int]  # text id, logits, analyzer version id


@dataclass(frozen=True)
class PooledBag:
    """A bag's probability of one relation, and whether it reaches the relation's threshold."""

    probability: float
    is_edge: bool
    attention: dict[int, float]  # by text id


def _select_scores(claim: Claim, text_ids: Collection[int] = ()) -> list[_Score]:
    """Return the first MAX_BAG_SIZE scores in the bag of `claim`, of `text_ids` or of any text."""
    # A refresh runs this for each relation claim, and the ORM would take ten times as long.
    condition = f"AND text_id IN ({', '.join(['%s'] * len(text_ids))})" if text_ids else ""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT text_id, logits, analyzer_version_id FROM pipeline_pairscore"
            f" WHERE head = %s AND tail = %s {condition}"
            " ORDER BY text_id, head_mention_index, tail_mention_index LIMIT %s",
            [claim.subject_id, claim.object_id, *text_ids, MAX_BAG_SIZE],
        )
        return list(cursor.fetchall())


def _sample_bag(claim: Claim) -> list[_Score]:
    """Return at most twice MAX_BAG_SIZE scores of `claim`, independent of ingestion order."""
    # Text ids are hashes, so the lowest are a uniform sample.
    rows = _select_scores(claim)
    if len(rows) == MAX_BAG_SIZE:
        # Add the texts that state the relation, which a uniform sample of a large bag can miss.
        earliest_evidence = Evidence.objects.filter(claim=claim).order_by(
            F("timestamp").asc(nulls_first=True), "post"
        )
        evidence_text_ids = {
            text_id
            for text_id in earliest_evidence.values_list("post__text", flat=True)[:MAX_BAG_SIZE]
            if text_id > rows[-1][0]
        }
        rows += _select_scores(claim, evidence_text_ids) if evidence_text_ids else []
    return rows


def _pool_scores(scores: list[_Score], predicate: str, metadata: dict[str, Any]) -> PooledBag:
    relations = metadata.get("relations", [])
    properties = [relation["property"] for relation in relations]
    if predicate not in properties:
        return PooledBag(0.0, False, {})
    index = properties.index(predicate)
    logits = np.array([np.frombuffer(score[1], np.float16) for score in scores], np.float32)
    probabilities, weights = pool_bag(logits, metadata["settings"]["bag_layer"])
    attention: dict[int, float] = defaultdict(float)
    for (text_id, *_), weight in zip(scores, weights[index].tolist(), strict=True):
        attention[text_id] += weight
    probability = float(probabilities[index])
    return PooledBag(probability, probability >= relations[index]["threshold"], attention)


def pool_claim_bag(claim: Claim, analyzer_version: AnalyzerVersion) -> PooledBag:
    """Pool the bag of `claim`. `analyzer_version` is the store's current version.

    During a re-analysis a bag can hold logits of several relation models, which are not comparable.
    Each model's are pooled separately, and the strongest result is returned.
    """
    scores = _sample_bag(claim)
    earlier_versions = AnalyzerVersion.objects.in_bulk(
        {score[2] for score in scores} - {analyzer_version.id}
    )
    metadata = {
        version_id: version.relation_metadata
        for version_id, version in (
            earlier_versions | {analyzer_version.id: analyzer_version}
        ).items()
    }
    model_ids = {
        version_id: min(
            other_version_id
            for other_version_id in metadata
            if metadata[other_version_id] == metadata[version_id]
        )
        for version_id in metadata
    }
    scores_by_model: dict[int, list[_Score]] = defaultdict(list)
    for score in scores:
        scores_by_model[model_ids[score[2]]].append(score)
    results = (
        _pool_scores(rows, claim.predicate, metadata[version_id])
        for version_id, rows in scores_by_model.items()
    )
    return max(results, key=attrgetter("is_edge", "probability"), default=PooledBag(0.0, False, {}))
