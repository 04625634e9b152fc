"""Metrics of an attribute extractor and of the most-common-value baseline on held-out items."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from pipeline.inference.attributes.catalogue import CatalogItem
from pipeline.inference.attributes.encoding import EncodedItem
from pipeline.inference.attributes.model import AttributeExtractor
from pipeline.inference.attributes.normalization import normalize_value


def _find_gold_rank(ranked_values: Sequence[str], gold_values: Sequence[str]) -> float:
    gold_keys = set(map(normalize_value, gold_values))
    return next(
        (i for i, value in enumerate(ranked_values, 1) if normalize_value(value) in gold_keys),
        np.inf,
    )


def _compute_fraction(numerator: float, denominator: float) -> float:
    return round(float(numerator / max(denominator, 1)), 4)


def _compute_hits_at_k(ranks: Sequence[float], k: int) -> float:
    return _compute_fraction(sum(rank <= k for rank in ranks), len(ranks))


def compute_attribute_metrics(
    model: AttributeExtractor,
    items: Sequence[CatalogItem],
    encoded_items: Sequence[EncodedItem],
    split: str,
) -> dict[str, Any]:
    """Return Hits@k, precision, recall and F1 on the `items` in `split`.

    Hits@k covers only the attributes that an item has, and ignores "not stated". For F1, the top
    answer may be "not stated".
    """
    indices = [i for i, item in enumerate(items) if item.split == split]
    ranks: dict[str, list[float]] = defaultdict(list)
    baseline_ranks: dict[str, list[float]] = defaultdict(list)
    correct_count = predicted_count = 0
    for i, answers in zip(
        indices, model.rank_values([encoded_items[i] for i in indices]), strict=True
    ):
        for attribute, gold_values in items[i].values.items():
            values = [answer.value for answer in answers.get(attribute, ()) if answer.value]
            ranks[attribute].append(_find_gold_rank(values, gold_values))
            baseline_ranks[attribute].append(
                _find_gold_rank(model.values.get(attribute, [])[:5], gold_values)
            )
        for attribute, (top_answer, *_) in answers.items():
            if top_answer.value:
                predicted_count += 1
                correct_count += (
                    _find_gold_rank([top_answer.value], items[i].values.get(attribute, [])) == 1
                )
    all_ranks, all_baseline_ranks = (
        [rank for attribute in ranks_by_attribute for rank in ranks_by_attribute[attribute]]
        for ranks_by_attribute in (ranks, baseline_ranks)
    )
    return {
        "items": len(indices),
        "hits_at_1": _compute_hits_at_k(all_ranks, 1),
        "hits_at_5": _compute_hits_at_k(all_ranks, 5),
        "most_common_hits_at_1": _compute_hits_at_k(all_baseline_ranks, 1),
        "most_common_hits_at_5": _compute_hits_at_k(all_baseline_ranks, 5),
        "precision": _compute_fraction(correct_count, predicted_count),
        "recall": _compute_fraction(correct_count, len(all_ranks)),
        "f1": _compute_fraction(2 * correct_count, predicted_count + len(all_ranks)),
        "attributes": {
            attribute: {
                "hits_at_1": _compute_hits_at_k(ranks[attribute], 1),
                "most_common": _compute_hits_at_k(baseline_ranks[attribute], 1),
            }
            for attribute in ranks
        },
    }
