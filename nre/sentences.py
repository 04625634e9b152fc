"""Network input features: a parsed, encoded text and its token window for each entity pair."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

_MAX_DISTANCE = 20
_DISTANCE_COUNT = 2 * _MAX_DISTANCE + 1
_MAX_PATTERN_LENGTH = 4
# Segment ids for piecewise pooling (Zeng et al. 2015). Zero is padding.
BEFORE, BETWEEN, AFTER = 1, 2, 3
# A word's role relative to the dependency path between the two entities.
(
    _OFF_PATH,
    HEAD,
    TAIL,
    _HEAD_ANCESTOR,
    _TAIL_ANCESTOR,
    _COMMON_ANCESTOR,
    _PATH_CHILD,
    _HEAD_CHILD,
    _TAIL_CHILD,
) = range(9)
# Each role with the head and the tail exchanged, and the matching order of the word features.
_REVERSED_ROLES = np.array(
    [
        _OFF_PATH,
        TAIL,
        HEAD,
        _TAIL_ANCESTOR,
        _HEAD_ANCESTOR,
        _COMMON_ANCESTOR,
        _PATH_CHILD,
        _TAIL_CHILD,
        _HEAD_CHILD,
    ]
)
_REVERSED_FEATURE_ORDER = np.array([0, 1, 3, 2, 4, 5, 6])
_CHILD_ROLES = {HEAD: _HEAD_CHILD, TAIL: _TAIL_CHILD}
_FUNCTION_WORD_DEPS = ("case", "mark", "cop", "aux", "aux:pass", "cc", "nmod:desc")
# A word's features are its segment, its role, its distances to the head and the tail, and its
# hashed dependency label, part of speech and lemma. They share one embedding table, in which each
# has this many rows.
_FEATURE_CARDINALITIES = (4, 9, _DISTANCE_COUNT, _DISTANCE_COUNT, 256, 128, 6000)
FEATURE_OFFSETS = (0, *accumulate(_FEATURE_CARDINALITIES[:-1]))
WORD_FEATURE_COUNT, WORD_EMBEDDING_COUNT = len(_FEATURE_CARDINALITIES), sum(_FEATURE_CARDINALITIES)
PAIR_FEATURE_COUNT, PAIR_EMBEDDING_COUNT = 4, 6000


class ParsedWord(NamedTuple):
    lemma: str
    pos: str
    dep: str
    head: int  # index of the head word; a root has its own index


class Entity(NamedTuple):
    start: int  # word index
    end: int
    type: str


@dataclass(frozen=True, slots=True)
class Window:
    """The features of the words most relevant to one entity pair, in text order."""

    vectors: NDArray[Any]  # word vectors of the whole text
    word_indices: NDArray[np.int16]
    word_features: NDArray[np.int16]
    pair_features: NDArray[np.int16]
    entity_types: tuple[str, str]


# The indices and the features of a window's words.
_WordSelection = tuple[NDArray[np.int16], NDArray[np.int16]]


def _hash_feature(value: str, bucket_count: int) -> int:
    return crc32(value.encode(errors="replace")) % bucket_count


@lru_cache(maxsize=50_000)
def _hash_word_features(*values: str) -> tuple[int, ...]:
    return tuple(map(_hash_feature, values, _FEATURE_CARDINALITIES[-3:], strict=True))


def _compute_relative_position(word_index: int, entity: Entity) -> int:
    """Return the clipped distance from `entity` to `word_index`, shifted to be non-negative."""
    if word_index < entity.start:
        return max(_MAX_DISTANCE + word_index - entity.start, 0)
    if word_index < entity.end:
        return _MAX_DISTANCE
    return min(_MAX_DISTANCE + word_index - entity.end + 1, _DISTANCE_COUNT - 1)


@dataclass(frozen=True)
class Sentence:
    """A parsed text with its entities and one vector per word."""

    words: Sequence[ParsedWord]
    entities: Sequence[Entity]
    vectors: NDArray[Any]
    _selections: dict[tuple[Entity, Entity, int], _WordSelection] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @cached_property
    def _masked_lemmas(self) -> list[str]:
        """The lemmas, with entities replaced by their types so that the model cannot memorise
        names.
        """
        lemmas = [word.lemma for word in self.words]
        for entity in self.entities:
            lemmas[entity.start : entity.end] = [f"<{entity.type}>"] * (entity.end - entity.start)
        return lemmas

    @cached_property
    def _hashed_features(self) -> list[tuple[int, ...]]:
        return [
            _hash_word_features(word.dep, word.pos, lemma)
            for word, lemma in zip(self.words, self._masked_lemmas, strict=True)
        ]

    @cached_property
    def _root_paths(self) -> list[list[int]]:
        heads = [word.head for word in self.words]
        paths = [[index] for index in range(len(heads))]
        for index, path in enumerate(paths):
            while heads[index] != index:
                path.append(index := heads[index])
        return paths

    def get_root_path(self, entity: Entity) -> list[int]:
        """Return the word indices from the syntactic head of `entity` to its root."""
        return min(self._root_paths[entity.start : entity.end], key=len)

    def find_dependency_path(self, head: Entity, tail: Entity) -> tuple[list[int], list[int]]:
        """Return the paths from `head` and `tail` to their lowest common ancestor, or to their
        roots.
        """
        head_path, tail_path = self.get_root_path(head), self.get_root_path(tail)
        shared_count = max(len(set(head_path) & set(tail_path)) - 1, 0)
        return head_path[: len(head_path) - shared_count], tail_path[
            : len(tail_path) - shared_count
        ]

    def build_window(self, head: Entity, tail: Entity, size: int) -> Window:
        """Return the window of the at most `size` words most relevant to `head` and `tail`."""
        key = (head, tail, size) if head < tail else (tail, head, size)
        if key not in self._selections:
            self._selections[key] = self._select_words(*key)
        word_indices, features = self._selections[key]
        if tail < head:
            features = features.take(_REVERSED_FEATURE_ORDER, 1)
            features[:, 1] = _REVERSED_ROLES.take(features[:, 1])
        pair_features = self._compute_pair_features(head, tail)
        return Window(self.vectors, word_indices, features, pair_features, (head.type, tail.type))

    def _select_words(self, head: Entity, tail: Entity, size: int) -> _WordSelection:
        """Select the words for a `head` that precedes `tail`. They serve the reversed pair too."""
        head_path, tail_path = self.find_dependency_path(head, tail)
        roles = dict.fromkeys(head_path, _HEAD_ANCESTOR) | dict.fromkeys(tail_path, _TAIL_ANCESTOR)
        roles |= {head_path[-1]: _COMMON_ANCESTOR} if head_path[-1] == tail_path[-1] else {}
        roles |= dict.fromkeys(range(head.start, head.end), HEAD)
        roles |= dict.fromkeys(range(tail.start, tail.end), TAIL)
        roots = (self._root_paths[head_path[0]][-1], self._root_paths[tail_path[0]][-1])
        ranked = []
        for index, word in enumerate(self.words):
            segment = BEFORE if index < head.end else BETWEEN if index < tail.start else AFTER
            if (
                segment != BETWEEN
                and index not in roles
                and self._root_paths[index][-1] not in roots
            ):
                continue  # the word is in another sentence
            if segment == BETWEEN:
                rank = float(min(index - head.end + 1, tail.start - index))
            else:
                rank = 1.6 * (head.start - index if segment == BEFORE else index - tail.end + 1)
            role = roles.get(index, _OFF_PATH)
            if role in (HEAD, TAIL):
                rank = (
                    -1 if index in (head_path[0], tail_path[0], head.end - 1, tail.start) else 3.5
                )
            elif role:
                rank = min(rank, 1.5)
            elif word.head in roles:
                role = _CHILD_ROLES.get(roles[word.head], _PATH_CHILD)
                rank = min(rank, 2.5 if word.dep in _FUNCTION_WORD_DEPS else 3 + rank / 4)
            ranked.append((rank, index, segment, role))
        selected = sorted([entry[1:] for entry in sorted(ranked)[:size]])
        features = [
            (
                segment,
                role,
                _compute_relative_position(index, head),
                _compute_relative_position(index, tail),
                *self._hashed_features[index],
            )
            for index, segment, role in selected
        ]
        word_indices = [index for index, _, _ in selected]
        return np.array(word_indices, np.int16), np.array(features, np.int16)

    def _compute_pair_features(self, head: Entity, tail: Entity) -> NDArray[np.int16]:
        head_path, tail_path = self.find_dependency_path(head, tail)
        first_entity, last_entity = sorted((head, tail))
        type_signature = f"{head.type} {tail.type} {head < tail}"
        arcs = [[self.words[index].dep for index in path[:-1]] for path in (head_path, tail_path)]
        lemmas_between = self._masked_lemmas[first_entity.end : last_entity.start]
        is_short = len(arcs[0]) + len(arcs[1]) <= _MAX_PATTERN_LENGTH
        features = (
            type_signature,
            f"{len(head_path)} {len(tail_path)}",
            f"{arcs}" if is_short else "long path",
            f"{type_signature} {lemmas_between}"
            if len(lemmas_between) < _MAX_PATTERN_LENGTH - 1
            else "long phrase",
        )
        return np.array(
            [_hash_feature(feature, PAIR_EMBEDDING_COUNT) for feature in features], np.int16
        )


def stack_windows(windows: Sequence[Window], window_size: int) -> tuple[NDArray[Any], ...]:
    """Return the word vectors, word features and pair features of `windows`, zero-padded."""
    first_vectors = windows[0].vectors
    vectors = np.zeros((len(windows), window_size, first_vectors.shape[1]), first_vectors.dtype)
    word_features = np.zeros((len(windows), window_size, WORD_FEATURE_COUNT), np.int32)
    for row, window in enumerate(windows):
        vectors[row, : len(window.word_indices)] = window.vectors.take(window.word_indices, 0)
        word_features[row, : len(window.word_indices)] = window.word_features
    return vectors, word_features, np.array([window.pair_features for window in windows], np.int32)
