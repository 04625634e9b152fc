"""Embeddings of words and WordNet senses, and word sense disambiguation for nouns."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from spacy.lang.en.stop_words import STOP_WORDS

from pipeline.pretrained.sentence_encoder import SENTENCE_EMBEDDING_DIM, SentenceEncoder
from pipeline.pretrained.wordnet import Sense, WordNet

Vectors = NDArray[np.float32]

_MAX_SENSES = 5
# Weight of a sense's cosine similarity to the context, relative to its log frequency.
_CONTEXT_WEIGHT = 10.0
_WORD_PATTERN = re.compile(r"[a-z]{3,}")


def l2_normalize(vectors: Vectors) -> Vectors:
    """Scale `vectors` to unit length along the last axis. Zero vectors stay zero."""
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(norms, 1e-9), np.float32)


def _compute_log_frequency(sense: Sense, rank: int) -> float:
    """Return the smoothed log SemCor count of `sense`.

    Most senses have a count of 0 and are ordered by `rank`, their index in WordNet's sense list.
    """
    return math.log(sense.count + 1 / (rank + 1))


class SenseEmbeddings:
    """WordNet together with a cached sentence encoder for words and glosses."""

    def __init__(self, wordnet_directory: Path | None = None) -> None:
        self.wordnet, self._encoder = WordNet(wordnet_directory), SentenceEncoder()
        self.embed_text = cache(self._embed_text)

    def _embed_text(self, text: str) -> Vectors:
        return np.asarray(self._encoder([text])[0])

    def embed_texts(self, texts: Iterable[str]) -> Vectors:
        return np.array([self.embed_text(text) for text in texts], np.float32).reshape(
            -1, SENTENCE_EMBEDDING_DIM
        )

    def get_gloss(self, synset_id: str) -> str:
        """Return the synset's first lemma and its definition, as "lemma: definition"."""
        synset = self.wordnet.get_synset(synset_id)
        return f"{synset.lemmas[0]}: {synset.definition}"

    def get_noun_senses(self, noun: str) -> list[Sense]:
        """Return the senses of `noun`, excluding named entities such as people and places."""
        senses = self.wordnet.get_senses(noun)
        return [
            sense for sense in senses if not self.wordnet.get_synset(sense.synset).is_named_entity
        ]

    def extract_content_words(self, text: str) -> list[str]:
        """Return the sorted, distinct non-stop words of `text` that are WordNet nouns or verbs.

        The vocabulary is small, so each word's embedding is computed once for all texts.
        """
        words = (word for word in _WORD_PATTERN.findall(text.lower()) if word not in STOP_WORDS)
        lemmas = (
            self._find_lemma(word) or self._find_lemma(word.removesuffix("s")) for word in words
        )
        return sorted(set(filter(None, lemmas)))

    def _find_lemma(self, word: str) -> str | None:
        return word if self.wordnet.get_senses(word) or self.wordnet.get_senses(word, "v") else None

    def score_senses(
        self, senses: Sequence[Sense], context: Sequence[str], prior_weight: float = 1.0
    ) -> Vectors:
        """Score `senses` by weighted log frequency plus gloss similarity to the `context` words."""
        scores = prior_weight * np.array(
            [*map(_compute_log_frequency, senses, count())], np.float32
        )
        if context and len(senses) > 1:
            gloss_vectors = self.embed_texts(self.get_gloss(sense.synset) for sense in senses)
            scores += (
                _CONTEXT_WEIGHT * gloss_vectors @ l2_normalize(self.embed_texts(context).sum(0))
            )
        return scores

    def disambiguate_noun(self, noun: str, context: Sequence[str]) -> str | None:
        """Return the synset id of the best sense of `noun` in `context`, or None if it has none."""
        senses = self.get_noun_senses(noun)[:_MAX_SENSES]
        context_words = [word for word in context if word not in noun.split()]
        return senses[self.score_senses(senses, context_words).argmax()].synset if senses else None
