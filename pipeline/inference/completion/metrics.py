"""Metrics of a completion model and of its baselines on held-out facts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pipeline.inference.completion import ranking
from pipeline.inference.completion.dataset import SPLITS, compute_percentiles
from pipeline.inference.completion.facts import NUMERIC_TYPES, ObjectType
from pipeline.inference.completion.model import CompletionModel, build_link_index
from pipeline.inference.completion.ranking import Float64Array

_MIN_HELD_OUT = 5


def _compute_rounded_mean(values: Any) -> float:
    return round(float(np.mean(values)), 4)


def _is_significant_gain(gains: Float64Array) -> bool:
    """Return whether the mean of `gains` exceeds two standard errors."""
    return bool(gains.mean() > 2 * gains.std() / np.sqrt(len(gains)))


def compute_link_metrics(model: CompletionModel, split: int) -> dict[str, Any]:
    """Return filtered ranking and calibration metrics for both directions of `split`'s links."""
    graph = model.graph
    held_out_links, known_links = graph.get_links(split), build_link_index(graph, *SPLITS)
    ranks = ranking.compute_filtered_ranks(model.score_links, held_out_links, known_links)
    baseline_ranks = ranking.compute_filtered_ranks(
        model.links.score_by_frequency, held_out_links, known_links
    )
    features, is_correct = model.build_calibration_set(
        held_out_links, build_link_index(graph, *range(split)), 1
    )
    probabilities = model.predict_probabilities(features)
    return {
        "held_out_links": len(held_out_links) // 2,
        "mrr": _compute_rounded_mean(1 / ranks),
        "hits_at_1": _compute_rounded_mean(ranks <= 1),
        "hits_at_10": _compute_rounded_mean(ranks <= 10),
        "frequency_mrr": _compute_rounded_mean(1 / baseline_ranks),
        "beats_frequency": _is_significant_gain(1 / ranks - 1 / baseline_ranks),
        "scorer_mrr": {
            network.name: _compute_rounded_mean(
                1
                / ranking.compute_filtered_ranks(network.score_objects, held_out_links, known_links)
            )
            for network in model.networks
        },
        "first_answer_chance": _compute_rounded_mean(probabilities),
        "first_answer_right": _compute_rounded_mean(is_correct),
        "calibration_error": round(ranking.compute_calibration_error(probabilities, is_correct), 4),
    }


def _compute_literal_errors(
    model: CompletionModel, object_type: ObjectType, relation: int, split: int
) -> tuple[Float64Array, Float64Array]:
    """Return the model's and the baseline's errors on each object of `relation` in `split`."""
    graph = model.graph
    mask = (graph.triples[:, 1] == relation) & (graph.splits == split)
    (subjects, _, objects), values = graph.triples[mask].T, graph.values[mask]
    training_values = graph.get_training_values(relation)
    if not (len(subjects) and len(training_values)):
        return np.zeros(0), np.zeros(0)
    if object_type not in NUMERIC_TYPES:
        # Only held-out objects are candidates, because training has fitted the others to their
        # subjects.
        candidates, target_indices = np.unique(objects, return_inverse=True)
        scores = model.score_literals(subjects, relation)[:, candidates]
        random_mrr = np.mean(1 / np.arange(1, len(candidates) + 1))
        return 1 - 1 / ranking.compute_ranks(scores, target_indices), np.full(
            len(target_indices), 1 - random_mrr
        )
    predicted = model.predict_quantities(subjects, relation)
    if object_type == ObjectType.DATE:
        return np.abs(predicted - values), np.abs(training_values.mean() - values)
    gold_percentiles = compute_percentiles(values, training_values)
    median_percentile = compute_percentiles(np.median(training_values), training_values)
    return np.abs(compute_percentiles(predicted, training_values) - gold_percentiles), np.abs(
        median_percentile - gold_percentiles
    )


_METRICS_BY_TYPE: dict[ObjectType, tuple[str, str, Callable[[Float64Array], Any]]] = {
    ObjectType.DATE: ("RMSE in years", "the mean", lambda errors: np.sqrt(np.mean(errors**2))),
    ObjectType.NUMBER: ("error in percentiles", "the median", np.mean),
    ObjectType.TEXT: ("retrieval MRR", "chance", lambda errors: 1 - errors.mean()),
    ObjectType.IMAGE: ("retrieval MRR", "chance", lambda errors: 1 - errors.mean()),
}


def compute_literal_metrics(model: CompletionModel, split: int) -> dict[str, dict[str, Any]]:
    """Return the metrics of each literal type with at least `_MIN_HELD_OUT` facts in `split`."""
    metrics = {}
    for object_type in model.graph.features:
        relation_errors = [
            _compute_literal_errors(model, object_type, 2 * i, split)
            for i, (_, relation_type) in enumerate(model.graph.relations)
            if relation_type == object_type
        ]
        errors, baseline_errors = map(np.concatenate, zip(*relation_errors, strict=True))
        metric_name, baseline_name, aggregate_errors = _METRICS_BY_TYPE[object_type]
        if len(errors) >= _MIN_HELD_OUT:
            metrics[object_type.value] = {
                "held_out": len(errors),
                "measure": metric_name,
                "model": _compute_rounded_mean(aggregate_errors(errors)),
                "baseline": _compute_rounded_mean(aggregate_errors(baseline_errors)),
                "baseline_is": baseline_name,
                "beats_baseline": _is_significant_gain(baseline_errors - errors),
            }
    return metrics
