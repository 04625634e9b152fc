"""Sentence embeddings from all-MiniLM-L6-v2 (Reimers and Gurevych, 2019), without TensorFlow."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from nre.onnx_model import create_session
from pipeline.pretrained.downloads import SENTENCE_MODEL

SENTENCE_EMBEDDING_DIM = 384
MAX_WORDPIECES = 128
_MAX_CHARACTERS = 20 * MAX_WORDPIECES


class SentenceEncoder:
    def __init__(self) -> None:
        model_path, tokenizer_path = SENTENCE_MODEL.fetch_files()
        self._session = create_session(model_path)
        self._tokenizer = Tokenizer.from_file(str(tokenizer_path)).compile()
        vocabulary = self._tokenizer.get_vocab()
        self._cls_id, self._sep_id = vocabulary["[CLS]"], vocabulary["[SEP]"]

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return a unit-length embedding of each of `texts`, truncated to `MAX_WORDPIECES`."""
        vectors = np.empty((len(texts), SENTENCE_EMBEDDING_DIM), np.float32)
        for row, text in enumerate(texts):
            vectors[row] = self._compute_hidden_states(
                self._tokenize_text(text)[:MAX_WORDPIECES]
            ).mean(axis=0)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def embed_words(self, words: Sequence[str]) -> NDArray[np.float32]:
        """Return each word's contextual embedding: the mean over its first four wordpieces."""
        wordpiece_ids = [self._tokenize_text(word)[:4] or [self._sep_id] for word in words]
        lengths = np.array([len(word) for word in wordpiece_ids], np.int64)
        hidden_states = self._compute_hidden_states(
            [wordpiece_id for word in wordpiece_ids for wordpiece_id in word]
        )[1:-1]
        sums = (
            np.add.reduceat(hidden_states, lengths.cumsum() - lengths) if words else hidden_states
        )
        return np.asarray(sums / lengths[:, None], np.float32)

    def _tokenize_text(self, text: str) -> list[int]:
        # A lone surrogate is valid in JSON, but the tokenizer rejects it.
        text = text[:_MAX_CHARACTERS].encode(errors="replace").decode()
        encoded = self._tokenizer.encode(
            text, add_special_tokens=False, encode_special_tokens=True, padding=None
        )
        return list(encoded.ids)

    def _compute_hidden_states(self, wordpiece_ids: list[int]) -> NDArray[np.float32]:
        # Batch size 1: int8 scales are computed per input tensor, so batching would make an
        # embedding depend on the other texts.
        input_ids = np.array([[self._cls_id, *wordpiece_ids, self._sep_id]], np.int64)
        inputs = {
            "input_ids": input_ids,
            "attention_mask": np.ones_like(input_ids),
            "token_type_ids": np.zeros_like(input_ids),
        }
        return np.asarray(self._session.run(None, inputs)[0][0])
