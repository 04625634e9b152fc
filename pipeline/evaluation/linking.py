"""End-to-end evaluation of entity linking."""

from collections.abc import Iterable
from pathlib import Path

from pipeline.extraction import extract
from pipeline.training.corpora import read_json_lines
from pipeline.training.linking.dbpedia_tables import DBpediaTables
from pipeline.training.linking.train import GoldRecord

_DATASETS_BY_SPLIT = {
    "dev": ("tweeki/dev", "neel2016/dev"),
    "test": ("neel2016/test", "brian/test", "mena/test", "reddit-posts/test"),
}


def compute_link_metrics(
    pairs: Iterable[tuple[GoldRecord, list[GoldRecord]]], redirects: dict[str, str]
) -> dict[str, float]:
    """Return precision, recall and F1 for `pairs`.

    A link is correct if both its span and its resource match.

    Links on spans annotated as unlinkable are ignored, as are concepts that the gold data omits.
    """
    correct_count = predicted_count = expected_count = 0
    for gold, mentions in pairs:

        def normalize_link(
            mention: GoldRecord, text: str = gold["text"]
        ) -> tuple[int, int, str | None]:
            start, entity = mention["start"], mention["entity"]
            return start + (text[start] in "@#"), mention["end"], redirects.get(entity, entity)

        annotated = set(map(normalize_link, gold["mentions"]))
        expected = {entity_link for entity_link in annotated if entity_link[2]}
        spans, unlinkable = (
            {entity_link[:2] for entity_link in expected},
            {entity_link[:2] for entity_link in annotated - expected},
        )
        predicted = {
            entity_link
            for mention in mentions
            if (entity_link := normalize_link(mention))[2] and entity_link[:2] not in unlinkable
            if mention["type"] != "concept" or entity_link[:2] in spans
        }
        correct_count += len(predicted & expected)
        predicted_count, expected_count = (
            predicted_count + len(predicted),
            expected_count + len(expected),
        )
    return {
        "precision": round(100 * correct_count / max(predicted_count, 1), 1),
        "recall": round(100 * correct_count / max(expected_count, 1), 1),
        "f1": round(200 * correct_count / max(predicted_count + expected_count, 1), 1),
    }


def evaluate_linker(data_directory: Path, split: str) -> dict[str, float]:
    """Return end-to-end linking metrics on the raw posts of each dataset in `split`."""
    redirects, metrics = DBpediaTables(data_directory / "dbpedia").redirects, dict[str, float]()
    for name in _DATASETS_BY_SPLIT[split]:
        posts = list(read_json_lines(data_directory / f"linking/{name}.jsonl.gz"))
        results = extract((post["text"] for post in posts), nre="off")
        pairs = zip(posts, (result["mentions"] for result in results), strict=True)
        prefix = name.partition("/")[0]
        metrics |= {
            f"{metric}_{prefix}": value
            for metric, value in compute_link_metrics(pairs, redirects).items()
        }
    return metrics
