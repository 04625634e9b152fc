"""Encoder input: wordpiece ids, with shape and whitespace features that tokenisation discards."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from pipeline.text.hashtags import segment_hashtag
from pipeline.text.tokenizer import PrecedingWhitespace, SurfaceToken

MAX_WORDPIECES_PER_WORD = 5
_CASE_COUNT = 5
_PREFIX_IDS = {"@": 1, "#": 2, "$": 3}
_SHAPE_COUNT = _CASE_COUNT * (len(_PREFIX_IDS) + 1)
_CONTINUATION_FEATURE = _SHAPE_COUNT + len(PrecedingWhitespace)
FEATURE_COUNT = _CONTINUATION_FEATURE + 1

# Rows of (wordpiece id, shape id, whitespace id), and the index of each word's first row.
EncodedWords = tuple[list[tuple[int, int, int]], list[int]]

_ASCII_QUOTES = str.maketrans("‘’“”", "''\"\"")


def _classify_case(word: str) -> int:
    if word.islower():
        return 1
    if word.isupper() and len(word) > 1:
        return 2
    if word[:1].isupper():
        return 3
    return 0 if word.lower() == word else 4


class WordpieceEncoder:
    def __init__(self, tokenizer_file: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer_file)).compile()
        self._cls_id, self._sep_id, self._unknown_id = (
            cast(int, self._tokenizer.token_to_id(special_token))
            for special_token in ("[CLS]", "[SEP]", "[UNK]")
        )
        self._get_rows = lru_cache(maxsize=100_000)(self._build_rows)

    def _tokenize_word(self, word: str) -> tuple[list[int], int]:
        word = unicodedata.normalize("NFKC", word.translate(_ASCII_QUOTES))
        prefix_id = _PREFIX_IDS.get(word[0], 0) if len(word) > 1 else 0
        unprefixed_word = segment_hashtag(word).lstrip("$") if prefix_id else word
        encoded = self._tokenizer.encode(
            unprefixed_word, add_special_tokens=False, encode_special_tokens=True, padding=None
        )
        return encoded.ids[:MAX_WORDPIECES_PER_WORD] or [
            self._unknown_id
        ], prefix_id * _CASE_COUNT + _classify_case(unprefixed_word)

    def _build_rows(self, text: str, whitespace: PrecedingWhitespace) -> list[tuple[int, int, int]]:
        (first_id, *other_ids), shape = self._tokenize_word(text)
        return [
            (first_id, shape, _SHAPE_COUNT + whitespace),
            *[(wordpiece_id, shape, _CONTINUATION_FEATURE) for wordpiece_id in other_ids],
        ]

    def encode_words(self, words: Sequence[SurfaceToken]) -> EncodedWords:
        rows, word_starts = [(self._cls_id, 0, _CONTINUATION_FEATURE)], []
        for word in words:
            word_starts.append(len(rows))
            rows += self._get_rows(word.text, word.whitespace)
        rows.append((self._sep_id, 0, _CONTINUATION_FEATURE))
        return rows, word_starts


def stack_encodings(
    encodings: Sequence[EncodedWords],
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Stack `encodings` of equal wordpiece count into encoder inputs. Word start 0 is padding."""
    max_word_count = len(encodings[0][0]) - 2
    padded_starts = [
        word_starts + [0] * (max_word_count - len(word_starts)) for _, word_starts in encodings
    ]
    values = np.fromiter(chain(*[row for rows, _ in encodings for row in rows]), np.int32)
    return values.reshape(len(encodings), -1, 3), np.array(padded_starts, np.int32)
