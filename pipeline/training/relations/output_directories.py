"""Keeps `nre prepare` and `nre train` from replacing files that they did not write."""

import json
from collections.abc import Callable
from pathlib import Path

from nre.datasets import NO_LABEL
from pipeline.analysis.relation_extraction import MODEL_FILE
from pipeline.utils.errors import ClaimgraphError

# Those of a row, and then those of its head entity.
_PREPARED_KEYS = ["text", "h", "t", "relation", "name", "id", "pos"]


def _is_prepared_label(label: str) -> bool:
    return label == NO_LABEL or label.startswith("dbo:")


def _is_prepared_split(path: Path) -> bool:
    """Return whether every row has the keys and a label that `nre prepare` writes."""
    with path.open(encoding="utf-8") as file:
        return all(
            [*row, *row["h"]] == _PREPARED_KEYS and _is_prepared_label(row["relation"])
            for row in map(json.loads, file)
        )


def _is_prepared_label_map(path: Path) -> bool:
    return all(map(_is_prepared_label, json.loads(path.read_bytes())))


def _is_trained_model(path: Path) -> bool:
    return b"claimgraph" in path.read_bytes()  # the key of its ONNX metadata


def _is_training_report(path: Path) -> bool:
    return {"settings", "validation", "relations"} <= set(json.loads(path.read_bytes()))


def _require_replaceable_file(path: Path, is_output: Callable[[Path], bool], command: str) -> None:
    try:
        is_replaceable = not path.exists() or is_output(path)
    except ValueError, LookupError, TypeError, AttributeError:
        is_replaceable = False
    if not is_replaceable:
        raise ClaimgraphError(
            f"{path} exists, and `{command}` did not write it; name another directory"
        )


def check_dataset_directory(directory: Path) -> None:
    for split in ("train", "val", "test"):
        _require_replaceable_file(directory / f"{split}.jsonl", _is_prepared_split, "nre prepare")
    _require_replaceable_file(directory / "rel2id.json", _is_prepared_label_map, "nre prepare")


def check_model_directory(directory: Path) -> None:
    _require_replaceable_file(directory / MODEL_FILE, _is_trained_model, "nre train")
    _require_replaceable_file(directory / "report.json", _is_training_report, "nre train")
