"""Conversion of labelled files to bags of windows, and evaluation of extractors on them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nre import evaluation
from nre.datasets import DatasetError, RelationExample, read_examples
from nre.evaluation import LabeledBag
from nre.settings import ExtractorSettings
from pipeline.analysis.relation_extraction import load_extractor
from pipeline.training.relations.augmentation import LabeledText, fix_punctuation_spacing
from pipeline.training.relations.cache import encode_texts
from pipeline.utils import decompression, model_files
from pipeline.utils.errors import ClaimgraphError


def read_dataset_rows(paths: Sequence[Path]) -> list[RelationExample]:
    rows = []
    for path in paths:
        try:
            with decompression.open_decompressed(path) as lines:
                rows += read_examples(lines, path)
        except DatasetError as error:
            raise ClaimgraphError(str(error)) from error
        except decompression.ERRORS as error:
            cause = decompression.describe_error(error)
            raise ClaimgraphError(f"cannot read {path}: {cause}") from error
    return rows


@dataclass(frozen=True)
class DatasetOptions:
    cache_directory: Path
    worker_count: int = 1
    # Whether labels apply to individual sentences instead of to the bag of an entity pair.
    by_sentence: bool = False

    def build_bags(
        self, rows: Sequence[RelationExample], settings: ExtractorSettings
    ) -> dict[tuple[Any, ...], LabeledBag]:
        """Group `rows` into bags, keyed by a tuple whose first item is the entity pair."""
        rows_by_text: dict[str, list[RelationExample]] = defaultdict(list)
        for row in rows:
            rows_by_text[row.text].append(row)
        labeled_texts = [
            fix_punctuation_spacing(
                LabeledText(text, [(row.head, row.tail, row.label) for row in text_rows])
            )
            for text, text_rows in rows_by_text.items()
        ]
        encoded_texts = encode_texts(
            [labeled_text.text for labeled_text in labeled_texts],
            self.cache_directory,
            self.worker_count,
        )
        bags: dict[tuple[Any, ...], LabeledBag] = defaultdict(lambda: LabeledBag([], set()))
        for text_index, (text_rows, labeled_text, text) in enumerate(
            zip(rows_by_text.values(), labeled_texts, encoded_texts, strict=True)
        ):
            seen_pairs = set()  # a sentence has a row for each of its pair's relations
            for row, (head, tail, _) in zip(text_rows, labeled_text.pairs, strict=True):
                bag = bags[(row.pair, text_index, head, tail) if self.by_sentence else (row.pair,)]
                bag.labels.add(row.label)
                if (row.pair, head, tail) not in seen_pairs:
                    seen_pairs.add((row.pair, head, tail))
                    arguments = text.align_span(head), text.align_span(tail)
                    bag.windows.append(text.sentence.build_window(*arguments, settings.window))
        return bags


def evaluate_extractors(
    model_names: Sequence[str], path: Path, dataset_options: DatasetOptions, plot_path: Path | None
) -> dict[str, dict[str, Any]]:
    """Return the metrics of each model in `model_names` on the dataset at `path`, keyed by model
    name.
    """
    extractors = {
        name: load_extractor(name, model_files.read_encoder_fingerprint()) for name in model_names
    }
    rows, rankings, metrics = read_dataset_rows([path]), {}, {}
    for name, model in extractors.items():
        relations = model.metadata.relations
        property_by_wikidata_id = {relation.wikidata: relation.property for relation in relations}
        relabeled_rows = [
            replace(row, label=property_by_wikidata_id.get(row.label, row.label)) for row in rows
        ]
        if {row.label for row in relabeled_rows}.isdisjoint(
            relation.property for relation in relations
        ):
            raise ClaimgraphError(
                f"no row of {path} has a relation that {name} supports,"
                f" such as {relations[0].property}"
            )
        bags = list(dataset_options.build_bags(relabeled_rows, model.metadata.settings).values())
        ranking = rankings[name] = evaluation.score_bags(model, bags)
        metrics[name] = {
            "bags": len(bags),
            "facts": int(ranking.gold_counts.sum()),
            **evaluation.compute_metrics(ranking, [relation.threshold for relation in relations]),
        }
    if plot_path:
        evaluation.plot_precision_recall(rankings, plot_path)
    return metrics
