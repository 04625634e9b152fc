"""The trained attribute extractor, which ranks the values of each attribute for an item."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import tensorflow as tf

from pipeline.inference.attributes.encoding import EncodedItem, Float32Array
from pipeline.inference.attributes.network import INPUT_SIGNATURE, AttributeNetwork, build_inputs
from pipeline.inference.attributes.normalization import Span, normalize_value
from pipeline.utils import npz

MAX_VALUES = 500
_BATCH_SIZE = 64
_SHORTLIST_SIZE = 30

LabeledItem = tuple[EncodedItem, dict[str, list[str]]]


@dataclass(frozen=True)
class ValuePrediction:
    value: str | None  # None means "not stated"
    confidence: float
    span: Span | None = None  # character span of the value, if the text contains it


def build_value_vocabulary(examples: Sequence[LabeledItem]) -> dict[str, list[str]]:
    """Return each attribute's values, most frequent first, in their most common spellings.

    A value that occurs in only one of `examples`, and appears in its text, is omitted: the copy
    mechanism predicts it.
    """
    spellings: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    implicit_values = set()
    for item, labels in examples:
        for attribute, values in labels.items():
            for value in values:
                spellings[attribute][normalize_value(value)][value] += 1
                if normalize_value(value) not in item.candidate_spans:
                    implicit_values.add((attribute, normalize_value(value)))
    return {
        attribute: [
            counts.most_common(1)[0][0]
            for key, counts in sorted(spellings_by_key.items(), key=lambda entry: -entry[1].total())
            if counts.total() > 1 or (attribute, key) in implicit_values
        ][:MAX_VALUES]
        for attribute, spellings_by_key in spellings.items()
    }


@dataclass(frozen=True)
class DomainSimilarity:
    """An in-domain detector: the top cosine similarity to catalogue samples, and a threshold."""

    reference_vectors: Float32Array
    threshold: float

    def __call__(self, vectors: Float32Array) -> Float32Array:
        return np.asarray((vectors @ self.reference_vectors.T).max(axis=-1, initial=-1))


class AttributeExtractor:
    def __init__(
        self,
        values: dict[str, list[str]],
        text_similarity: DomainSimilarity,
        image_similarity: DomainSimilarity,
    ) -> None:
        self.values = values
        self.text_similarity = text_similarity
        self.image_similarity = image_similarity
        self.network = AttributeNetwork(
            [len(attribute_values) for attribute_values in values.values()]
        )
        self.compute_log_probabilities = tf.function(
            self.network, input_signature=[INPUT_SIGNATURE], autograph=False
        )
        # Candidate 0 is "not stated".
        self._value_keys = {
            attribute: ["", *map(normalize_value, attribute_values)]
            for attribute, attribute_values in values.items()
        }
        self._candidate_ids = {
            attribute: {key: i for i, key in enumerate(keys)}
            for attribute, keys in self._value_keys.items()
        }

    def find_matching_candidates(
        self, item: EncodedItem, attribute: str, values: Sequence[str]
    ) -> list[int]:
        """Return the ids of all vocabulary and span candidates that match any of `values`.

        An item-level label does not identify a single candidate.
        """
        keys = [*map(normalize_value, values)] or [""]
        span_candidates = [
            self.network.get_span_candidate_id(*word_range)
            for key in keys
            for word_range in item.candidate_spans.get(key, ())
        ]
        return [
            self._candidate_ids[attribute][key]
            for key in keys
            if key in self._candidate_ids[attribute]
        ] + span_candidates

    def _rank_candidates(
        self,
        item: EncodedItem,
        attribute: str,
        probabilities: Float32Array,
        span_candidates: dict[int, tuple[str, Span]],
    ) -> list[ValuePrediction]:
        probability_by_key: Counter[str] = Counter()
        spans: dict[str, Span] = {}
        for candidate in np.argsort(-probabilities)[:_SHORTLIST_SIZE].tolist():
            if candidate in span_candidates:
                key, span = span_candidates[candidate]
                spans.setdefault(key, span)
            elif candidate < len(self._value_keys[attribute]):
                key = self._value_keys[attribute][candidate]
            else:
                continue
            probability_by_key[key] += probabilities[candidate]

        def build_prediction(key: str, confidence: float) -> ValuePrediction:
            if not key:
                return ValuePrediction(None, confidence)
            span = spans.get(key)
            if not span and key in item.candidate_spans:
                span = item.get_character_span(*item.candidate_spans[key][0])
            if key in self._candidate_ids[attribute]:
                return ValuePrediction(
                    self.values[attribute][self._candidate_ids[attribute][key] - 1],
                    confidence,
                    span,
                )
            return ValuePrediction(item.text[slice(*spans[key])], confidence, span)

        return [
            build_prediction(key, min(float(total), 1))
            for key, total in probability_by_key.most_common()
        ]

    def rank_values(
        self, items: Sequence[EncodedItem]
    ) -> Iterator[dict[str, list[ValuePrediction]]]:
        """Yield every attribute's predictions for each of `items`, most confident first."""
        for start in range(0, len(items), _BATCH_SIZE):
            batch = items[start : start + _BATCH_SIZE]
            for item, probabilities in zip(
                batch, np.exp(self.compute_log_probabilities(build_inputs(batch))), strict=True
            ):
                if not item.word_spans and item.image_vector is None:
                    yield {attribute: [ValuePrediction(None, 1.0)] for attribute in self.values}
                    continue
                span_candidates = {
                    self.network.get_span_candidate_id(*word_range): (
                        key,
                        item.get_character_span(*word_range),
                    )
                    for key, word_ranges in item.candidate_spans.items()
                    for word_range in word_ranges
                }
                yield {
                    attribute: self._rank_candidates(
                        item, attribute, attribute_probabilities, span_candidates
                    )
                    for attribute, attribute_probabilities in zip(
                        self.values, probabilities, strict=True
                    )
                }

    def save_to_file(self, path: Path) -> None:
        metadata = {
            "values": self.values,
            "thresholds": [self.text_similarity.threshold, self.image_similarity.threshold],
        }
        samples = [self.text_similarity.reference_vectors, self.image_similarity.reference_vectors]
        npz.save_model_file(
            path, metadata, {"weights": self.network.get_weights(), "samples": samples}
        )

    @classmethod
    def from_file(cls, path: Path) -> Self:
        metadata, arrays = npz.load_model_file(
            path, "thresholds", hint="train one with `claimgraph attributes train`"
        )
        model = cls(
            metadata["values"],
            *map(DomainSimilarity, arrays["samples"], metadata["thresholds"], strict=True),
        )
        model.network.set_weights(arrays["weights"])
        return model
