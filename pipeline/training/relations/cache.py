"""A disk cache of parsed and encoded training texts.

Sharding makes encoding resumable and bounds memory use.
"""

import hashlib
import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from msgspec import msgpack
from tqdm import tqdm

from nre.sentences import Entity, ParsedWord, Sentence
from openie.punctuation import analyze_punctuation
from openie.tree_normalization import normalize_trees
from pipeline.analysis.relation_inputs import convert_tokens, extract_entities
from pipeline.parsers.factory import DependencyParser
from pipeline.utils import model_files
from pipeline.utils.batching import iter_text_batches

Span = tuple[int, int]
_Parse = tuple[list[Span], list[ParsedWord], list[Entity]]

_SHARD_SIZE = 500
_get_parser = cache(DependencyParser)


@dataclass(frozen=True)
class EncodedText:
    text: str
    word_spans: list[Span]  # character offsets
    sentence: Sentence

    def get_character_span(self, entity: Entity) -> Span:
        return self.word_spans[entity.start][0], self.word_spans[entity.end - 1][1]

    def get_surface_form(self, entity: Entity) -> str:
        return self.text[slice(*self.get_character_span(entity))]

    def align_span(self, span: Span) -> Entity:
        """Return the words that overlap the character `span`, typed like the tagged entity that
        overlaps them most.
        """
        overlapping_indices = [
            i for i, (start, end) in enumerate(self.word_spans) if start < span[1] and span[0] < end
        ]
        entity = Entity(overlapping_indices[0], overlapping_indices[-1] + 1, "none")
        tagged_entity = self.find_overlapping_entity(entity)
        return entity._replace(type=tagged_entity.type) if tagged_entity else entity

    def find_overlapping_entity(self, word_range: Entity) -> Entity | None:
        overlaps = {
            entity: min(entity.end, word_range.end) - max(entity.start, word_range.start)
            for entity in self.sentence.entities
        }
        return max((n for n in overlaps if overlaps[n] > 0), key=overlaps.__getitem__, default=None)


def _write_shard(texts: Sequence[str], path_stem: Path) -> None:
    parses, vectors = [], []
    for parsed in chain.from_iterable(map(_get_parser("default"), iter_text_batches(texts))):
        # Match inference, where the OpenIE rules normalise the tree first.
        normalize_trees(parsed.tokens)
        analyze_punctuation(parsed.tokens, parsed.text)
        spans = [(token.start, token.end) for token in parsed.tokens]
        parses.append((spans, convert_tokens(parsed.tokens), extract_entities(parsed.tokens)))
        vectors.append(parsed.vectors.astype(np.float16))
    np.save(path_stem.with_suffix(".npy"), np.concatenate(vectors))
    path_stem.with_suffix(".part").write_bytes(msgpack.encode(parses))
    path_stem.with_suffix(".part").replace(path_stem.with_suffix(".words"))


def encode_texts(
    texts: Sequence[str], cache_directory: Path, worker_count: int = 1
) -> Iterator[EncodedText]:
    """Yield the encoding of each of `texts` in order, cached in `cache_directory`.

    `texts` must not contain blank strings.
    """
    cache_directory.mkdir(parents=True, exist_ok=True)
    encoder_fingerprint = model_files.read_encoder_fingerprint()
    shards = [texts[start : start + _SHARD_SIZE] for start in range(0, len(texts), _SHARD_SIZE)]
    stems = [
        cache_directory / hashlib.sha256(ascii((encoder_fingerprint, s)).encode()).hexdigest()[:24]
        for s in shards
    ]
    missing_shards = {
        stem: shard
        for stem, shard in zip(stems, shards, strict=True)
        if not stem.with_suffix(".words").exists()
    }
    if missing_shards:
        with ProcessPoolExecutor(worker_count, multiprocessing.get_context("spawn")) as pool:
            map_function = pool.map if min(worker_count, len(missing_shards)) > 1 else map
            results = map_function(_write_shard, missing_shards.values(), missing_shards)
            list(
                tqdm(
                    results,
                    "encoding",
                    len(missing_shards),
                    unit=f" x{_SHARD_SIZE} texts",
                    mininterval=5,
                )
            )
    for stem, shard in zip(stems, shards, strict=True):
        vectors, offset = np.asarray(np.load(stem.with_suffix(".npy"), mmap_mode="r")), 0
        parses = msgpack.decode(stem.with_suffix(".words").read_bytes(), type=list[_Parse])
        for text, (spans, words, entities) in zip(shard, parses, strict=True):
            yield EncodedText(
                text, spans, Sentence(words, entities, vectors[offset : offset + len(words)])
            )
            offset += len(words)
