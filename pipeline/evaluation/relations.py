"""Evaluation of a bundled relation extractor on Re-DocRED. Does not require TensorFlow."""

from pathlib import Path

from pipeline.extraction import extract
from pipeline.training.relations.metrics import SpanFact, find_matching_facts, split_dev_set


def _count_matches(sentences: dict[str, set[SpanFact]], nre: str) -> tuple[int, int, int, int]:
    correct_count = predicted_count = recalled_count = 0
    for gold_facts, post in zip(sentences.values(), extract(sentences, nre=nre), strict=True):
        matches = []
        for relation in post["relations"]:
            head, tail = (
                (relation[end]["start"], relation[end]["end"]) for end in ("head", "tail")
            )
            matches.append(find_matching_facts((relation["property"], head, tail), gold_facts))
        correct_count, predicted_count = (
            correct_count + sum(map(bool, matches)),
            predicted_count + len(matches),
        )
        recalled_count += len(set().union(*matches))
    return correct_count, predicted_count, recalled_count, sum(map(len, sentences.values()))


def evaluate_relation_model(data_directory: Path, nre: str = "cnn") -> dict[str, float]:
    """Return the end-to-end precision and recall of `extract` on the held-out half of the dev set,
    and on both halves.
    """
    tuning_counts, held_out_counts = (
        _count_matches(half, nre) for half in split_dev_set(data_directory)
    )
    total_counts = tuple(map(sum, zip(tuning_counts, held_out_counts, strict=True)))
    metrics = {}
    for suffix, (correct_count, predicted_count, recalled_count, gold_count) in (
        ("", held_out_counts),
        ("_both_halves", total_counts),
    ):
        metrics[f"precision{suffix}"] = round(100 * correct_count / max(predicted_count, 1), 1)
        metrics[f"recall{suffix}"] = round(100 * recalled_count / max(gold_count, 1), 1)
    return metrics
