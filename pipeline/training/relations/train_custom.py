"""Training of a custom relation extractor on user-supplied files."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from nre import evaluation, training
from nre.datasets import NO_LABEL, RelationExample, compute_split_key
from nre.evaluation import LabeledBag
from nre.extractor import RelationClassifier
from nre.onnx_model import OnnxModel
from nre.schema import RELATIONS, Relation
from nre.settings import ExtractorSettings
from nre.thresholds import fit_thresholds
from pipeline.analysis.relation_extraction import MODEL_FILE
from pipeline.training.corpora import normalize_for_deduplication
from pipeline.training.relations.datasets import DatasetOptions, read_dataset_rows
from pipeline.utils import model_files
from pipeline.utils.errors import ClaimgraphError

MAX_RELATIONS = 1000
_VALIDATION_FRACTION = 0.1
_WIKIDATA_ID_BY_PROPERTY = {relation.property: relation.wikidata for relation in RELATIONS}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DatasetPaths:
    train: Sequence[Path]
    # Used to tune the thresholds. If empty, 10% of the training pairs are held out.
    validation: Sequence[Path] = ()
    # Sentences that occur in these files are removed from the training data.
    excluded: Sequence[Path] = ()


def _validate_label_count(rows: Sequence[RelationExample]) -> None:
    labels = {row.label for row in rows}
    if len(labels) < 2:
        description = f"only {labels.pop()}" if labels else "no rows left"
        raise ClaimgraphError(
            f"training needs two labels, such as a relation and {NO_LABEL}; there is {description}"
        )
    if len(labels) > MAX_RELATIONS:
        raise ClaimgraphError(f"{len(labels):,} relations exceed the limit of {MAX_RELATIONS:,}")


def _infer_relations(bags: Iterable[LabeledBag]) -> list[Relation]:
    """Return one relation per label in `bags`, restricted to its observed entity types."""
    type_pairs_by_label: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for bag in bags:
        for label in bag.labels - {NO_LABEL}:
            type_pairs_by_label[label].update(window.entity_types for window in bag.windows)
    return [
        Relation(
            label,
            label if re.fullmatch(r"P\d+", label) else _WIKIDATA_ID_BY_PROPERTY.get(label),
            tuple(sorted({head for head, _ in type_pairs})),
            tuple(sorted({tail for _, tail in type_pairs})),
        )
        for label, type_pairs in sorted(type_pairs_by_label.items())
    ]


def _split_train_validation(
    paths: DatasetPaths, dataset_options: DatasetOptions, settings: ExtractorSettings
) -> tuple[list[LabeledBag], list[LabeledBag]]:
    rows = read_dataset_rows(paths.train)
    validation_rows = read_dataset_rows(paths.validation)
    excluded_texts = {
        normalize_for_deduplication(row.text) for row in read_dataset_rows(paths.excluded)
    }
    if excluded_texts:
        remaining_rows = [
            row for row in rows if normalize_for_deduplication(row.text) not in excluded_texts
        ]
        log.info(
            "skipped %d rows whose text is in an excluded file", len(rows) - len(remaining_rows)
        )
        rows = remaining_rows
    _validate_label_count(rows)
    bags = dataset_options.build_bags(rows, settings)
    if validation_rows:
        return list(bags.values()), list(
            dataset_options.build_bags(validation_rows, settings).values()
        )
    is_held_out = {
        key: compute_split_key(key[0], settings.seed) < _VALIDATION_FRACTION for key in bags
    }
    return [bags[k] for k in bags if not is_held_out[k]], [bags[k] for k in bags if is_held_out[k]]


def train_custom_extractor(
    paths: DatasetPaths,
    output_directory: Path,
    settings: ExtractorSettings,
    dataset_options: DatasetOptions,
    target_precision: float | None,
) -> dict[str, Any]:
    """Write the model, its settings and its validation metrics to `output_directory`.

    Return the metrics.
    """
    output_directory.mkdir(parents=True, exist_ok=True)
    train_bags, validation_bags = _split_train_validation(paths, dataset_options, settings)
    if not (relations := _infer_relations(train_bags)):
        raise ClaimgraphError("too few pairs: no positive pair remains after the validation split")
    class_ids = {relation.property: index for index, relation in enumerate(relations)}
    bags = [
        training.Bag(bag.windows, class_ids.get(label, len(class_ids)))
        for bag in train_bags
        for label in sorted(bag.labels - {NO_LABEL}) or [NO_LABEL]
    ]
    log.info(
        "%d relations; %d training bags, %d for validation",
        len(class_ids),
        len(bags),
        len(validation_bags),
    )
    network = training.train_network(bags, len(class_ids) + 1, settings, output_directory)
    temporary_path, metrics = output_directory / "next.onnx", {}
    training.save_model(
        network,
        settings,
        relations,
        model_files.read_encoder_fingerprint(),
        temporary_path,
        calibration_bags=bags,
    )
    if any(bag.labels & class_ids.keys() for bag in validation_bags):
        model = RelationClassifier(OnnxModel(temporary_path))
        ranking = evaluation.score_bags(model, validation_bags)
        fact_count = int(ranking.gold_counts.sum())
        relations = fit_thresholds(
            relations, ranking.get_predictions(), fact_count, target_precision
        )
        training.save_thresholds(temporary_path, model.metadata, relations)
        metrics = evaluation.compute_metrics(
            ranking, [relation.threshold for relation in relations]
        )
    else:
        log.warning("no validation pair has a relation: metrics are skipped, thresholds are 0.5")
    temporary_path.replace(output_directory / MODEL_FILE)
    report = {"settings": settings, "validation": metrics, "relations": relations}
    report_json = json.dumps(msgspec.to_builtins(report), indent=2)
    (output_directory / "report.json").write_text(report_json + "\n", encoding="utf-8")
    return metrics
