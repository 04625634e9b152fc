"""Benchmarks for frame relatedness, locatedAt and usedFor.

The rankers are retrained for each fold.
"""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from pipeline.evaluation.frame_relatedness import evaluate_relatedness
from pipeline.inference.commonsense.concepts import ConceptResolver, normalize_keyword
from pipeline.inference.commonsense.taxonomy import LOCATIONS_BY_ALIAS, ROOMS
from pipeline.pretrained.sense_embeddings import SenseEmbeddings
from pipeline.training.commonsense import (
    TRAIN_SPLIT,
    LocationDataset,
    UseDataset,
    compute_object_key,
    read_dataset,
)

_FOLD_COUNT = 5


def _load_gold_rooms(data_directory: Path, split: str) -> dict[str, tuple[str, set[str]]]:
    """Map each object key in `split` to its name and gold rooms.

    The test split is ALOOF. The dev split is ConceptNet-100k without the objects in ALOOF.
    """
    rows = [
        row
        for row in read_dataset(data_directory, "aloof_conceptnet_dbpedia")
        if row["relation"] == "locatedAt"
    ]
    if split == "dev":
        test_keys = {compute_object_key(row["subject"]) for row in rows}
        rows = [
            row
            for row in read_dataset(data_directory, "conceptnet100k")
            if (row["relation"], row["label"]) == ("AtLocation", "1")
            and compute_object_key(row["subject"]) not in test_keys
        ]
    names, rooms = {}, defaultdict(set)
    for row in rows:
        if (room := LOCATIONS_BY_ALIAS.get(normalize_keyword(row["object"]), "")) in ROOMS:
            names[compute_object_key(row["subject"])] = row["subject"]
            rooms[compute_object_key(row["subject"])].add(room)
    return {key: (names[key], rooms[key]) for key in sorted(rooms)}


def evaluate_locations(
    data_directory: Path, split: str, resolver: ConceptResolver
) -> dict[str, float]:
    """Return the cross-validated precision at 1 of the location ranker and two baselines."""
    gold = _load_gold_rooms(data_directory, split)
    dataset = LocationDataset(data_directory, resolver)
    hits: dict[str, list[bool]] = defaultdict(list)
    for fold in range(_FOLD_COUNT):
        keys = list(gold)[fold::_FOLD_COUNT]
        features = resolver.compute_features([resolver(gold[key][0]) for key in keys])
        scores_by_method = {
            "located_at_p1": dataset.train_ranker(set(keys)).score_labels(features),
            "located_at_p1_most_frequent": np.tile(
                dataset.count_locations(set(keys)), (len(keys), 1)
            ),
            "located_at_p1_cosine": features[:, 0] @ dataset.label_vectors.T,
        }
        for name, values in scores_by_method.items():
            predictions = zip(keys, values[:, : len(ROOMS)].argmax(1), strict=True)
            hits[name] += [ROOMS[room] in gold[key][1] for key, room in predictions]
    precisions = {name: round(float(np.mean(values)), 3) for name, values in hits.items()}
    return precisions | {"located_at_objects": len(gold), "located_at_rooms": len(ROOMS)}


def evaluate_uses(data_directory: Path, split: str, resolver: ConceptResolver) -> dict[str, float]:
    """Return the accuracy of the use ranker and of the most-frequent-label baseline on `split`."""
    dataset, is_correct, is_baseline_correct = UseDataset(data_directory, resolver), [], []
    for fold in sorted(set(dataset.splits) - {TRAIN_SPLIT}):
        if (fold == "dev") == (split == "dev"):
            held_out_mask = dataset.splits == fold
            predicted_indices = (
                dataset.train_ranker(fold).score_labels(dataset.features[held_out_mask]).argmax(1)
            )
            is_correct += list(
                np.array(dataset.uses)[predicted_indices] == dataset.gold_uses[held_out_mask]
            )
            ((most_common_use, _),) = Counter(dataset.gold_uses[~held_out_mask]).most_common(1)
            is_baseline_correct += list(dataset.gold_uses[held_out_mask] == most_common_use)
    return {
        "used_for_accuracy": round(float(np.mean(is_correct)), 3),
        "used_for_most_frequent": round(float(np.mean(is_baseline_correct)), 3),
    }


def evaluate_commonsense(
    data_directory: Path, split: str, wordnet_directory: Path | None = None
) -> dict[str, float]:
    resolver = ConceptResolver(SenseEmbeddings(wordnet_directory))
    pairs_path = data_directory / "commonsense/frame_relatedness_sts2017.jsonl.gz"
    return (
        evaluate_locations(data_directory, split, resolver)
        | evaluate_uses(data_directory, split, resolver)
        | evaluate_relatedness(pairs_path, resolver.embeddings)
    )
