"""Resolution of a keyword to a concept: its WordNet sense, its type and its embeddings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from pipeline.inference.commonsense.taxonomy import (
    LOCATIONS_BY_ALIAS,
    OBJECT_TYPES,
    ROOMS,
    TYPE_SENSES,
)
from pipeline.pretrained.sense_embeddings import SenseEmbeddings, Vectors, l2_normalize
from pipeline.text.hashtags import segment_hashtag
from pipeline.text.lemmatizer import lemmatize_word

# Keywords usually name objects: `table` means furniture, although the data table sense is more
# frequent.
_TYPE_BONUSES = dict.fromkeys((*OBJECT_TYPES, "building", "structure"), 2.0) | {"room": 1.5}
_DEFAULT_CONTEXT = "household item"
# Below 1, because corpus sense frequencies are less predictive for keywords than for running text.
_PRIOR_WEIGHT = 0.6
# Senses beyond this rank need a nonzero corpus count. This excludes rare senses, such as `cat` for
# a whip.
_MAX_UNATTESTED_SENSES = 4
_HYPERNYM_COUNT = 3
_CONNECTOR_PATTERN = re.compile(r" (?:of|with|for|in|on|and) ")
_ARTICLE_PATTERN = re.compile(r"^(?:an?|the) ")


@dataclass(frozen=True)
class Concept:
    """A normalized keyword with its WordNet sense and type."""

    phrase: str
    noun: str  # the phrase or its head, in the form that WordNet lists
    synset: str | None
    type: str | None  # None if the noun is not in WordNet

    @property
    def category(self) -> str:
        return (
            "object" if self.type in OBJECT_TYPES else "room" if self.type == "room" else "neither"
        )


def normalize_keyword(keyword: str) -> str:
    """Convert `keyword` to lowercase words without a leading article.

    `Basket_of_Banana` and `#BasketOfBanana` become `basket of banana`.
    """
    words = " ".join(segment_hashtag(keyword.strip()).replace("_", " ").lower().split())
    return _ARTICLE_PATTERN.sub("", words)


def singularize_phrase(phrase: str) -> str:
    *leading_words, last_word = phrase.split() or [phrase]
    return " ".join([*leading_words, lemmatize_word(last_word, "NOUN", "NNS")])


def split_phrase(phrase: str) -> list[str]:
    """Split `phrase` at prepositions and `and`, head first: `basket`, `green bananas`."""
    return [part for part in _CONNECTOR_PATTERN.split(phrase) if part.strip()]


def list_phrase_suffixes(phrase: str) -> list[str]:
    """Return the word suffixes of `phrase`, longest first, each as written and in the singular."""
    tokens = phrase.split()
    suffixes = (" ".join(tokens[start:]) for start in range(len(tokens)))
    return list(
        dict.fromkeys(form for suffix in suffixes for form in (suffix, singularize_phrase(suffix)))
    )


class ConceptResolver:
    """A resolver from keywords to concepts, which also computes their features."""

    def __init__(self, embeddings: SenseEmbeddings) -> None:
        self.embeddings, self._wordnet = embeddings, embeddings.wordnet
        self._types_by_synset = {
            self._wordnet.resolve_sense_name(sense): concept_type
            for concept_type in TYPE_SENSES
            for sense in TYPE_SENSES[concept_type]
        }
        self.get_type = cache(self._compute_type)

    def _compute_type(self, synset_id: str) -> str:
        """Return the type of the nearest listed ancestor, or the WordNet lexicographer category."""
        ancestor_distances = self._wordnet.get_ancestors(synset_id)
        nearest_id = min(
            filter(self._types_by_synset.__contains__, ancestor_distances),
            key=ancestor_distances.__getitem__,
            default=None,
        )
        if nearest_id:
            return self._types_by_synset[nearest_id]
        category = self._wordnet.get_synset(synset_id).category.removeprefix("noun.")
        return {"Tops": "general", "object": "natural feature"}.get(category, category)

    def __call__(self, keyword: str, context: Sequence[str] = ()) -> Concept:
        phrase = normalize_keyword(keyword)
        for noun in (
            phrase,
            singularize_phrase(phrase),
            *list_phrase_suffixes((split_phrase(phrase) or [phrase])[0]),
        ):
            if self._wordnet.get_senses(noun) and (noun == phrase or len(noun) > 1):
                return self._disambiguate_concept(
                    phrase,
                    noun,
                    [context_phrase for context_phrase in context if context_phrase != phrase],
                )
        return Concept(
            phrase, phrase, None, "room" if LOCATIONS_BY_ALIAS.get(phrase) in ROOMS else None
        )

    def _disambiguate_concept(self, phrase: str, noun: str, context: Sequence[str]) -> Concept:
        senses = [
            sense
            # `shoes` has only an idiomatic sense
            for form in dict.fromkeys((noun, singularize_phrase(noun)))
            for rank, sense in enumerate(self._wordnet.get_senses(form))
            if rank < _MAX_UNATTESTED_SENSES or sense.count
        ]
        is_room = LOCATIONS_BY_ALIAS.get(phrase) in ROOMS
        type_bonuses = {"room": 10.0} if is_room else _TYPE_BONUSES
        scores = self.embeddings.score_senses(senses, context or [_DEFAULT_CONTEXT], _PRIOR_WEIGHT)
        scores += [type_bonuses.get(self.get_type(sense.synset), 0) for sense in senses]
        synset_id = senses[scores.argmax()].synset
        return Concept(phrase, noun, synset_id, "room" if is_room else self.get_type(synset_id))

    def compute_features(self, concepts: Sequence[Concept]) -> Vectors:
        """Return the phrase, gloss and hypernym embeddings of each of `concepts`."""
        return np.array([self._embed_concept(concept) for concept in concepts])

    def _embed_concept(self, concept: Concept) -> Vectors:
        phrase_vector = self.embeddings.embed_text(concept.phrase)
        if not concept.synset:
            return np.stack([phrase_vector] * 3)
        ancestor_ids = list(self._wordnet.get_ancestors(concept.synset))[: _HYPERNYM_COUNT + 1]
        lemma_vectors = self.embeddings.embed_texts(
            self._wordnet.get_synset(synset_id).lemmas[0] for synset_id in ancestor_ids
        )
        gloss_vector = self.embeddings.embed_text(self.embeddings.get_gloss(concept.synset))
        return np.stack([phrase_vector, gloss_vector, l2_normalize(lemma_vectors.sum(0))])
