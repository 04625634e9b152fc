"""Attribute extraction benchmarks: fashion products with masked titles, and OA-Mine titles."""

import gzip
import json
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.inference.attributes.catalogue import CatalogItem, assign_split_by_hash, read_catalog
from pipeline.inference.attributes.encoding import EncodedItem, ItemEncoder
from pipeline.inference.attributes.metrics import compute_attribute_metrics
from pipeline.inference.attributes.normalization import (
    find_candidate_spans,
    find_word_spans,
    normalize_value,
)
from pipeline.inference.attributes.training import train_attribute_extractor

_SPLIT_ALIASES = {"dev": "valid", "test": "test"}


def mask_attribute_values(item: CatalogItem) -> str:
    """Return the text of `item` without any spelling of its attribute values or their words."""
    values = [value for values in item.values.values() for value in values]
    keys = {normalize_value(part) for value in values for part in (value, *value.split())}
    spans = find_word_spans(item.text)
    spans_by_key = find_candidate_spans(item.text, spans)
    characters = list(item.text)
    for first_index, last_index in (
        word_range for key in keys for word_range in spans_by_key.get(key, ())
    ):
        start, end = spans[first_index][0], spans[last_index][1]
        characters[start:end] = " " * (end - start)
    return " ".join("".join(characters).split())


def _load_fashion(
    directory: Path, encoder: ItemEncoder
) -> tuple[list[CatalogItem], list[EncodedItem]]:
    with tempfile.TemporaryDirectory() as image_directory:
        with tarfile.open(directory / "images.tar.gz") as archive:
            archive.extractall(image_directory, filter="data")
        items = read_catalog(directory / "items.tsv.gz", Path(image_directory))
        return items, [
            encoder(mask_attribute_values(item), encoder.embed_image_files(item.image_paths))
            for item in items
        ]


def _load_oa_mine(path: Path) -> list[CatalogItem]:
    """Read the OA-Mine items at `path`.

    It has no validation split, so 10% of the training items are used as one.
    """

    def assign_split(row: dict[str, Any]) -> str:
        if row["split"] == "test":
            return "test"
        return "valid" if assign_split_by_hash(row["title"]) == "valid" else "train"

    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [
            CatalogItem(row["title"], (), row["attributes"], assign_split(row))
            for row in map(json.loads, lines)
        ]


def evaluate_attributes(data_directory: Path, split: str) -> dict[str, Any]:
    """Return the metrics on `split` for fashion (image, text and both) and for OA-Mine."""
    encoder = ItemEncoder()

    def train_and_evaluate(
        items: list[CatalogItem], encoded_items: list[EncodedItem]
    ) -> dict[str, Any]:
        return compute_attribute_metrics(
            train_attribute_extractor(items, encoded_items, encoder),
            items,
            encoded_items,
            _SPLIT_ALIASES[split],
        )

    items, multimodal_items = _load_fashion(data_directory / "attributes/fashion", encoder)
    results = {
        "image": train_and_evaluate(items, [item.drop_text() for item in multimodal_items]),
        "text": train_and_evaluate(
            items, [replace(item, image_vector=None) for item in multimodal_items]
        ),
        "both": train_and_evaluate(items, multimodal_items),
    }
    oa_mine_items = _load_oa_mine(data_directory / "attributes/oa-mine.jsonl.gz")
    oa_mine_metrics = train_and_evaluate(
        oa_mine_items, [encoder(item.text) for item in oa_mine_items]
    )
    del oa_mine_metrics["attributes"]
    hits = {
        metric: {"most_common": results["both"][f"most_common_{metric}"]}
        | {name: result[metric] for name, result in results.items()}
        for metric in ("hits_at_1", "hits_at_5")
    }
    return hits | {"oa_mine": oa_mine_metrics}
