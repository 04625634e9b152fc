"""Length bucketing and padding of examples into training batches."""

from collections.abc import Sequence
from functools import cache
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nre.schema import NO_RELATION
from pipeline.schema.stance import POST_CLASSES
from pipeline.text.labels import ENTITY_TAGS
from pipeline.text.wordpiece import WordpieceEncoder
from pipeline.training.examples import Example
from pipeline.training.text.network import LabelSets

Batch = dict[str, NDArray[Any]]

WORDPIECES_PER_BATCH = 640
_MAX_WORDPIECES = 200
_MAX_NEGATIVE_PAIRS = 5


@cache
def _build_entity_mask(entity_tags: frozenset[str]) -> list[bool]:
    return [tag in entity_tags for tag in ENTITY_TAGS]


class Batcher:
    def __init__(
        self, encoder: WordpieceEncoder, label_sets: LabelSets, lexicon: dict[str, list[str]]
    ) -> None:
        self._encoder, self._lexicon = encoder, lexicon
        self._tag_ids, self._dep_ids, self._frame_ids = (
            {name: index for index, name in enumerate(names)}
            for names in (label_sets.tags, label_sets.deps, label_sets.frames)
        )

    def build_batches(self, examples: Sequence[Example], rng: Random) -> list[Batch]:
        return [self.build_batch(group, rng) for group in self.group_by_length(examples, rng)]

    def group_by_length(self, examples: Sequence[Example], rng: Random) -> list[list[Example]]:
        """Group `examples` of similar length, in random order.

        Skip those longer than `_MAX_WORDPIECES`.
        """
        lengths = [
            len(self._encoder.encode_words(example.to_surface_tokens())[0]) for example in examples
        ]
        groups: list[list[Example]] = []
        for index in sorted(range(len(examples)), key=lambda i: lengths[i] + 1.5 * rng.random()):
            if lengths[index] <= _MAX_WORDPIECES:
                if not groups or (len(groups[-1]) + 1) * lengths[index] > WORDPIECES_PER_BATCH:
                    groups.append([])
                groups[-1].append(examples[index])
        rng.shuffle(groups)
        return groups

    def build_batch(self, examples: Sequence[Example], rng: Random) -> Batch:
        encoded = [self._encoder.encode_words(example.to_surface_tokens()) for example in examples]
        shape = (len(examples), max(len(example.words) for example in examples))
        batch: Batch = {
            name: np.zeros(shape, np.int32) for name in ("firsts", "tags", "heads", "deps")
        }
        batch |= {name: np.zeros(shape, np.float32) for name in ("present", "parsed")}
        batch["pieces"] = np.zeros((shape[0], max(len(row[0]) for row in encoded), 3), np.int32)
        batch["entity_tags"] = np.ones((*shape, len(ENTITY_TAGS)), np.float32)
        batch["stances"] = np.zeros((len(examples), len(POST_CLASSES)), np.float32)
        for row, (example, (wordpieces, word_starts)) in enumerate(
            zip(examples, encoded, strict=True)
        ):
            words, word_count = example.words, len(word_starts)
            batch["pieces"][row, : len(wordpieces)] = wordpieces
            batch["firsts"][row, :word_count] = word_starts
            batch["present"][row, :word_count] = 1
            batch["entity_tags"][row, :word_count] = [
                _build_entity_mask(word.entity_tags) for word in words
            ]
            batch["stances"][row] = [example.stance == stance for stance in POST_CLASSES]
            if any(word.dep for word in words):
                word_indices = {word: index for index, word in enumerate(words)}
                batch["parsed"][row, :word_count] = [bool(word.dep) for word in words]
                # The dev split has a few classes that the train split lacks.
                batch["tags"][row, :word_count] = [self._tag_ids.get(word.tag, 0) for word in words]
                batch["deps"][row, :word_count] = [self._dep_ids.get(word.dep, 0) for word in words]
                batch["heads"][row, :word_count] = [
                    word_indices[word.head or word] for word in words
                ]
        return batch | self._build_pair_arrays(examples, rng) | self._build_target_arrays(examples)

    def _build_pair_arrays(self, examples: Sequence[Example], rng: Random) -> Batch:
        """Build rows of (example index, four span offsets, label, weight).

        Row 0 is padding, so the array is never empty.
        """
        rows = [(0, 0, 1, 0, 1, NO_RELATION, 0)]
        for example_index, example in enumerate(examples):
            sampled_pairs = example.sample_pairs(_MAX_NEGATIVE_PAIRS, rng)
            rows += [
                (example_index, *pair.head, *pair.tail, pair.label, 1) for pair in sampled_pairs
            ]
        return {"pairs": np.array(rows, np.int32)}

    def _build_target_arrays(self, examples: Sequence[Example]) -> Batch:
        """Build rows of (example index, word index, frame id, weight), and a candidate frame mask
        for each row.
        """
        targets = [
            (example_index, t)
            for example_index, example in enumerate(examples)
            for t in example.targets
        ]
        rows = [
            (0, 0, 0, 0),
            *(
                (example_index, t.word_index, self._frame_ids[t.frame], 1)
                for example_index, t in targets
            ),
        ]
        candidates = np.zeros((len(rows), len(self._frame_ids)), np.float32)
        for row, (_, target) in enumerate(targets, 1):
            candidates[
                row, [self._frame_ids[frame] for frame in self._lexicon[target.lexical_unit]]
            ] = 1
        return {"targets": np.array(rows, np.int32), "candidates": candidates}
