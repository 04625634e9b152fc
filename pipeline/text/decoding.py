"""Decoding of the text model's scores into dependency trees and entity spans."""

from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from pipeline.text.labels import ENTITY_TAGS
from pipeline.text.tokenizer import SurfaceToken

_ENTITY_TAGS = [tag.partition("-")[::2] for tag in ENTITY_TAGS]
_EISNER_BATCH_SIZE = 8


def decode_projective_trees(arc_matrices: Sequence[NDArray[np.float32]]) -> list[list[int]]:
    """Return each word's head index in the most probable projective forest. A root heads itself.

    Each of `arc_matrices` holds one text's probabilities, indexed by [dependent, head].
    """
    forests: list[list[int]] = [matrix.argmax(1).tolist() for matrix in arc_matrices]
    invalid_indices = [
        index
        for index, heads in enumerate(forests)
        if _has_crossing_arcs(heads) or _has_cycle(heads)
    ]
    invalid_indices.sort(key=lambda index: len(forests[index]))
    for indices in batched(invalid_indices, _EISNER_BATCH_SIZE, strict=False):
        decoded = _decode_eisner([arc_matrices[index] for index in indices])
        for index, heads in zip(indices, decoded, strict=True):
            forests[index] = heads
    return forests


def _has_cycle(heads: list[int]) -> bool:
    ancestors = heads
    for _ in range(len(heads).bit_length()):
        ancestors = [ancestors[ancestor] for ancestor in ancestors]
    return any(heads[ancestor] != ancestor for ancestor in ancestors)


def _has_crossing_arcs(heads: list[int]) -> bool:
    """Return whether any arcs in `heads` cross. A root's arc starts before the first word."""
    spans = [
        (i, -head) if i < head else (head if head < i else -1, -i) for i, head in enumerate(heads)
    ]
    open_ends = [len(heads)]
    for start, negated_end in sorted(spans):
        while open_ends[-1] <= start:
            open_ends.pop()
        if -negated_end > open_ends[-1]:
            return True
        open_ends.append(-negated_end)
    return False


def _decode_eisner(arc_matrices: Sequence[NDArray[np.float32]]) -> Iterator[list[int]]:
    """Decode with Eisner's algorithm (1996), vectorised over the texts and spans of each width.

    Index 0 is the root. No span within a text depends on the padding after it.
    """
    size, text_count = max(map(len, arc_matrices)) + 1, len(arc_matrices)
    score = np.full((text_count, size, size), -np.inf)  # indexed by [text, head, dependent]
    for text_score, matrix in zip(score, arc_matrices, strict=True):
        words, log_probabilities = slice(1, len(matrix) + 1), np.log(matrix + 1e-9)
        text_score[0, words] = log_probabilities.diagonal()
        text_score[words, words] = log_probabilities.T
    # Complete spans and arcs (incomplete spans), headed by their first or last word, indexed by
    # [width, head, text]. The last two are the complete spans, indexed by their other end.
    charts = np.zeros((6, size, size, text_count))
    right, left, right_arc, left_arc, right_by_end, left_by_start = charts
    for width in range(1, size):
        first, last = slice(size - width), slice(width, size)
        inside = (right[:width, first] + left[width - 1 :: -1, last]).max(0)
        right_arc[width, first] = inside + score.diagonal(width, 1, 2).T
        left_arc[width, last] = inside + score.diagonal(-width, 1, 2).T
        right[width, first] = right_by_end[width, last] = (
            right_arc[1 : width + 1, first] + right_by_end[width - 1 :: -1, last]
        ).max(0)
        left[width, last] = left_by_start[width, first] = (
            left_arc[1 : width + 1, last] + left_by_start[width - 1 :: -1, first]
        ).max(0)
    for index, matrix in enumerate(arc_matrices):
        yield _backtrack_heads(charts[..., index], len(matrix))


def _find_best_split(first: NDArray[np.float64], second: NDArray[np.float64], width: int) -> int:
    """Return the index i below `width` that maximises first[i] + second[width - 1 - i]."""
    return int((first[:width] + second[width - 1 :: -1]).argmax()) if width > 1 else 0


def _backtrack_heads(charts: NDArray[np.float64], word_count: int) -> list[int]:
    right, left, right_arc, left_arc, right_by_end, left_by_start = charts
    heads, spans = [0] * (word_count + 1), [(0, word_count)]
    for head, end in spans:
        if end > head:
            offset = _find_best_split(right_arc[1:, head], right_by_end[:, end], end - head)
            low, high = head, (dependent := head + 1 + offset)
        elif end < head:
            offset = _find_best_split(left_arc[1:, head], left_by_start[:, end], head - end)
            low, high = (dependent := head - 1 - offset), head
        else:
            continue
        split_index = low + _find_best_split(right[:, low], left[:, high], high - low)
        heads[dependent] = head or dependent
        spans += [(dependent, end), (low, split_index), (high, split_index + 1)]
    return [head - 1 for head in heads[1:]]


def decode_entity_spans(
    tag_ids: Sequence[int], words: Sequence[SurfaceToken]
) -> list[tuple[int, int, str]]:
    """Return the (start index, exclusive end index, type) of each entity in the BIO `tag_ids`."""
    spans: list[tuple[int, int, str]] = []
    is_open = False
    for i, tag_id in enumerate(tag_ids):
        if not tag_id:
            is_open = False
            continue
        word = words[i]
        bio_prefix, entity_type = _ENTITY_TAGS[tag_id]
        # A handle is a separate entity, and an entity neither starts nor ends with punctuation.
        is_entity_word = any(map(str.isalnum, word.text))
        is_open = bio_prefix == "I" and is_open and not word.text.startswith("@")
        if is_open and is_entity_word:
            spans[-1] = (spans[-1][0], i + 1, spans[-1][2])
        elif is_entity_word:
            spans.append((i, i + 1, entity_type))
            is_open = not word.text.startswith("@")
    return [span for span in spans if not _is_definite_description(words[span[0] : span[1]])]


def _is_definite_description(words: Sequence[SurfaceToken]) -> bool:
    """Return whether `words` are "The" and a lower-case word, as in `The bank`.

    An author who capitalises "The" would also capitalise a name.
    """
    return len(words) == 2 and words[0].text == "The" and words[1].text.islower()
