"""Word knowledge for claim merging: curated lists, WordNet relations and static vectors."""

import tomllib
from enum import IntEnum, IntFlag, auto
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from pipeline.utils.model_files import MODEL_DIRECTORY

LEXICON_PATH = MODEL_DIRECTORY / "merging_lexicon.npz"
_LISTS = tomllib.loads(Path(__file__).with_name("claim_words.toml").read_text(encoding="utf-8"))


class WordRelation(IntFlag):
    SYNONYM = auto()
    HYPERNYM = auto()  # in either direction
    SIBLING = auto()
    ANTONYM = auto()


class WordClass(IntEnum):
    """The bits of a word's classes. As an IntFlag, each test would be ten times as slow."""

    NOUN, VERB, ADJECTIVE, ADVERB, PLACE, NAME = (1 << bit for bit in range(6))


def get_word_set(name: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for word in _LISTS[name].split())


def get_word_groups(name: str, separator: str = ", ") -> list[list[str]]:
    return [group.split(separator) for group in _LISTS[name]]


def get_word_table(name: str) -> dict[str, str]:
    return dict(_LISTS[name])


CANONICAL_VERBS, CANONICAL_NOUNS = (
    {word: group[0] for group in get_word_groups(name) for word in group}
    for name in ("verb_groups", "noun_groups")
)


def compute_pair_key(first_index: int, second_index: int, is_verb: bool) -> int:
    return (min(first_index, second_index) << 16 | max(first_index, second_index)) << 1 | is_verb


class Lexicon:
    """The tables that `claimgraph train merging` compiles."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as arrays:
            self._words: list[str] = arrays["words"].tobytes().decode().split("\n")
            self._vectors = arrays["vectors"]
            self._pair_keys, self._pair_relations = arrays["pair_keys"], arrays["pair_relations"]
            self._columns: dict[str, list[int]] = {
                name: arrays[name].tolist()
                for name in ("weight", "classes", "category", "noun", "verb", "verb_class")
            }
        self._indexes = {word: index for index, word in enumerate(self._words)}
        self.compute_similarity = lru_cache(maxsize=200_000)(self._compute_similarity)
        self._get_sum = lru_cache(maxsize=5000)(self._sum_vectors)
        self.get_relations = lru_cache(maxsize=200_000)(self._get_relations)

    def _get_value(self, column: str, word: str, default: int) -> int:
        index = self._indexes.get(word)
        return default if index is None else self._columns[column][index]

    def _get_word(self, column: str, word: str) -> str:
        index = self._indexes.get(word)
        return word if index is None else self._words[self._columns[column][index]]

    def get_noun_lemma(self, word: str) -> str:
        """Return the singular of `word`, or the place that it is the adjective of."""
        index = self._indexes.get(word)
        index = self._indexes.get(word.removesuffix("s")) if index is None else index
        return word if index is None else self._words[self._columns["noun"][index]]

    def get_verb_lemma(self, word: str) -> str:
        return self._get_word("verb", word)

    def get_verb_class(self, verb: str) -> str:
        """Return a representative of the verbs that may paraphrase `verb`."""
        return self._get_word("verb_class", verb)

    def get_classes(self, word: str) -> int:
        """Return the WordClass bits of `word`."""
        return self._get_value("classes", word, 0)

    def get_category(self, noun: str) -> str | None:
        """Return the key in NOUN_CATEGORIES for the most frequent sense of `noun`."""
        return _CATEGORY_NAMES[self._get_value("category", noun, -1)]

    def get_weight(self, word: str) -> float:
        """Return the informativeness of `word`, from 0 to 1. An unknown word has 1."""
        return self._get_value("weight", word, 255) / 255

    def _sum_vectors(self, words: frozenset[str]) -> tuple[np.ndarray, int]:
        """Return the sum of the vectors of `words`, and its squared norm."""
        indexes = [self._indexes[word] for word in words if word in self._indexes]
        vector = self._vectors[indexes].sum(axis=0, dtype=np.int64)
        return vector, int(vector @ vector)

    def _compute_similarity(self, first: frozenset[str], second: frozenset[str]) -> float:
        """Return the cosine of two sets of words. Integer sums make it equal on every machine."""
        if first == second:
            return 1.0
        (first_vector, first_norm), (second_vector, second_norm) = map(
            self._get_sum, (first, second)
        )
        return int(first_vector.dot(second_vector)) / float((first_norm * second_norm) ** 0.5 or 1)

    def _get_relations(self, first: str, second: str, is_verb: bool = False) -> WordRelation:
        if first not in self._indexes or second not in self._indexes:
            return WordRelation(0)
        key = compute_pair_key(self._indexes[first], self._indexes[second], is_verb)
        index = min(self._pair_keys.searchsorted(key), len(self._pair_keys) - 1)
        return WordRelation(
            int(self._pair_relations[index]) if self._pair_keys[index] == key else 0
        )


# Groups of WordNet's lexicographer files.
NOUN_CATEGORIES = {
    "person": ("person", "group", "Tops"),
    "artifact": ("artifact", "object", "substance", "food"),
    "event": ("event", "act", "phenomenon", "process"),
    "location": ("location",),
    "communication": ("communication", "cognition"),
    "organism": ("animal", "plant", "body"),
    "state": ("state", "feeling", "attribute", "motive"),
    "measure": ("possession", "quantity", "relation", "shape", "time"),
}
_CATEGORY_NAMES = (*NOUN_CATEGORIES, None)


@cache
def load_lexicon() -> Lexicon:
    return Lexicon(LEXICON_PATH)
