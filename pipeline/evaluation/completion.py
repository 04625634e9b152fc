"""Completion benchmarks: link prediction on CoDEx-S, and a literal ablation on LitWD1K."""

import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipeline.inference.completion.dataset import TEST, VALID, build_graph, filter_by_degree
from pipeline.inference.completion.facts import ObjectType, TypedTriple, read_facts
from pipeline.inference.completion.metrics import compute_link_metrics, compute_literal_metrics
from pipeline.inference.completion.model import CompletionModel
from pipeline.inference.completion.network import HYPERPARAMETERS
from pipeline.inference.table_reader import read_records

_SPLITS_BY_NAME = {"dev": VALID, "test": TEST}


def evaluate_completion(data_directory: Path, split: str) -> dict[str, Any]:
    """Train the full ensemble on CoDEx-S and return its link metrics on `split`."""
    graph = build_graph(read_facts(data_directory / "completion/codex-s/triples.tsv.gz"))
    return compute_link_metrics(
        CompletionModel.train_ensemble(graph, list(HYPERPARAMETERS)), _SPLITS_BY_NAME[split]
    )


def _load_litwd_stages(
    directory: Path, image_directory: Path
) -> Iterator[tuple[str, list[TypedTriple]]]:
    yield "links", read_facts(directory / "litwd1k/triples.tsv.gz")
    object_types = {
        "dateTime": ObjectType.DATE,
        "decimal": ObjectType.NUMBER,
        "double": ObjectType.NUMBER,
    }
    numbers = read_records(directory / "litwd1k/numbers.tsv.gz")
    yield (
        "+numbers",
        [
            TypedTriple(
                row["entity"], row["attribute"], row["value"], object_types[row["datatype"]]
            )
            for row in numbers
        ],
    )
    entities = read_records(directory / "litwd1k/entities.tsv.gz")
    yield (
        "+text",
        [
            TypedTriple(
                row["id"], "description", f"{row['label']}: {row['description']}", ObjectType.TEXT
            )
            for row in entities
            if row["description"]
        ],
    )
    with tarfile.open(directory / "flags/flags.tar.gz") as archive:
        archive.extractall(image_directory, filter="data")
    flags = read_records(directory / "flags/flags.tsv.gz")
    yield (
        "+images",
        [
            TypedTriple(row["id"], "flag", str(image_directory / row["image"]), ObjectType.IMAGE)
            for row in flags
        ],
    )


def run_literal_ablation(data_directory: Path, split: str) -> dict[str, Any]:
    """Train ComplEx on LitWD1K, adding one literal type at each stage.

    Return the metrics on `split` by stage.
    """
    facts: list[TypedTriple] = []
    results = {}
    with tempfile.TemporaryDirectory() as image_directory:
        for stage, added_facts in _load_litwd_stages(
            data_directory / "completion", Path(image_directory)
        ):
            facts += added_facts
            model = CompletionModel.train_ensemble(
                build_graph(filter_by_degree(facts, len(facts))), ["complex"]
            )
            link_metrics = compute_link_metrics(model, _SPLITS_BY_NAME[split])
            results[stage] = {
                "complex_mrr": link_metrics["scorer_mrr"]["complex"],
                "mrr": link_metrics["mrr"],
                **compute_literal_metrics(model, _SPLITS_BY_NAME[split]),
            }
    return results
