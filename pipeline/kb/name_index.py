"""The name index, which maps a name to its candidate DBpedia resources and their evidence."""

import json
import mmap
import re
import zlib
from array import array
from enum import IntEnum
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from marisa_trie import BytesTrie, RecordTrie, Trie

from pipeline.text.labels import ENTITY_TYPES
from pipeline.text.normalization import normalize_name

BUNDLED_INDEX_DIRECTORY = Path(__file__).parents[1] / "trained"
NAMES_FILE, ENTITIES_FILE, CONTEXTS_FILE = "names.marisa", "entities.marisa", "contexts.marisa"
WORD_STATS_PATH = BUNDLED_INDEX_DIRECTORY / "words.marisa"
CLASS_TYPES_PATH = BUNDLED_INDEX_DIRECTORY / "class_kinds.json"

# (resource id, NameEvidence flags, anchor count, popularity in tenths, index into RESOURCE_TYPES)
NAME_RECORD_FORMAT = ">IHBBB"
WORD_RECORD_FORMAT = ">HHHH"
# A "concept" is a disease, a drug or the like. A "topic" is any other common noun's article.
RESOURCE_TYPES = ("unknown", *ENTITY_TYPES, "concept", "topic")
_MIN_COUNTRY_POPULARITY = 10.0  # approximately that of a small country
_DEMONYM = re.compile(r"[A-Z][a-z]+(?:an|ese|ish|ch|ss|[aeiou][a-z]i)")
_PLURAL_DEMONYM = re.compile(r"([A-Z][a-z]{2,}?)(?:i?ans|is|ites|ers)")
_WORD = re.compile(r"[^\W\d_]{3,}")


class NameEvidence(IntEnum):
    """Bit flags for the sources that associate a name with a resource.

    Combined as plain integers, because IntFlag is slow.
    """

    TITLE = 1
    SHORT_TITLE = 2  # the title without its "(band)" or ", Texas"
    REDIRECT = 4
    ALIAS = 8
    HANDLE = 16
    SURNAME = 32
    INITIALS = 64
    DEFINED = 128  # "World Health Organization (WHO)"
    PART = 256  # "Red Sox" of "Boston Red Sox"
    LISTED = 512  # on a disambiguation page, or in a table's cell
    DOUBTFUL = 1024  # the resource is a redirect with an unknown target


class Candidate(NamedTuple):
    entity: str
    evidence: int
    anchor_count: int
    popularity: float
    entity_type: str


class WordStats(NamedTuple):
    """A word's frequencies in Wikipedia: in lower case, capitalised, as a given name and as a
    surname.
    """

    lowercase_count: int = 0
    capitalized_count: int = 0
    given_name_count: int = 0
    surname_count: int = 0

    @property
    def is_common(self) -> bool:
        return self.lowercase_count >= 3 and 10 * self.lowercase_count > self.capitalized_count

    @property
    def is_person_name(self) -> bool:
        return self.given_name_count + self.surname_count > 2

    @property
    def is_proper_noun(self) -> bool:
        return self.capitalized_count >= 20 * self.lowercase_count


@lru_cache(maxsize=100_000)
def hash_term(word: str) -> int:
    """Return the 16-bit hash that represents `word` in an entity's context."""
    return zlib.crc32(word.encode(errors="replace")) & 0xFFFF


@lru_cache(maxsize=100_000)
def hash_entity(entity: str) -> int:
    return hash_term(f"dbr:{entity}")


def extract_context_words(text: str) -> list[str]:
    return [word.removesuffix("s") for word in _WORD.findall(text.lower())]


def _map_file(path: Path) -> mmap.mmap:
    """Map `path` for a trie, whose own `mmap` cannot open a non-ASCII path on Windows."""
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


@cache
def _load_word_stats_table() -> RecordTrie:
    return RecordTrie(WORD_RECORD_FORMAT).frombytes(WORD_STATS_PATH.read_bytes())


@lru_cache(maxsize=100_000)
def get_word_stats(word: str) -> WordStats:
    return WordStats(*_load_word_stats_table().get(normalize_name(word), [()])[0])


class NameIndex:
    def __init__(self, directory: Path) -> None:
        # A trie holds no reference to its buffer.
        self._buffers = names, entities, contexts = [
            _map_file(directory / name) for name in (NAMES_FILE, ENTITIES_FILE, CONTEXTS_FILE)
        ]
        self._names = RecordTrie(NAME_RECORD_FORMAT).map(names)
        self._entities = Trie().map(entities)
        self._contexts = BytesTrie().map(contexts)
        self.find_candidates = lru_cache(maxsize=20_000)(self._read_candidates)

    def _read_candidates(self, key: str) -> list[Candidate]:
        """Return the candidates stored under `key`, a result of `normalize_name`."""
        return [
            Candidate(
                self._entities.restore_key(entity_id),
                evidence,
                anchor_count,
                popularity_tenths / 10,
                RESOURCE_TYPES[type_index],
            )
            for entity_id, evidence, anchor_count, popularity_tenths, type_index in sorted(
                self._names.get(key, ())
            )
        ]

    def has_key_prefix(self, key: str) -> bool:
        return next(self._names.iterkeys(key), None) is not None

    def get_context(self, entity: str) -> frozenset[int]:
        """Return the hashes of the words and resources associated with `entity`."""
        entity_id = self._entities.get(entity)
        return frozenset(array("H", self._contexts.get(str(entity_id), [b""])[0]))

    def resolve_redirect(self, entity: str) -> str:
        """Return the current title of `entity`, which may come from an older DBpedia release."""
        if entity not in self._entities:
            redirect_targets = [
                candidate
                for candidate in self.find_candidates(normalize_name(entity))
                if candidate.evidence & NameEvidence.REDIRECT
            ]
            if len(redirect_targets) == 1:
                return redirect_targets[0].entity
        return entity


@cache
def load_bundled_index() -> NameIndex:
    return NameIndex(BUNDLED_INDEX_DIRECTORY)


@lru_cache(maxsize=100_000)
def is_demonym(word: str) -> bool:
    """Return whether `word` is a demonym, such as `Liberian` or `Swiss`.

    It must have a demonym suffix and be an alias, but not the title, of a popular place.
    """
    if not _DEMONYM.fullmatch(word):
        return False
    places = [
        candidate
        for candidate in load_bundled_index().find_candidates(normalize_name(word))
        if candidate.entity_type == "place"
    ]
    top_candidate = max(places, key=lambda candidate: candidate.popularity, default=None)
    if not top_candidate or top_candidate.popularity < _MIN_COUNTRY_POPULARITY:
        return False
    return not top_candidate.evidence & (NameEvidence.TITLE | NameEvidence.SHORT_TITLE)


@lru_cache(maxsize=100_000)
def is_plural_demonym(word: str) -> bool:
    """Return whether `word` names the inhabitants of a popular place: `Texans`, `Londoners`."""
    if not (match := _PLURAL_DEMONYM.fullmatch(word)):
        return False
    return is_demonym(word[:-1]) or any(
        candidate.entity_type == "place"
        and candidate.evidence & NameEvidence.TITLE
        and candidate.popularity >= _MIN_COUNTRY_POPULARITY
        for ending in ("", "a", "as", "e", "ia", "o", "y")
        for candidate in load_bundled_index().find_candidates(normalize_name(match[1] + ending))
    )


@cache
def load_class_types() -> dict[str, str]:
    """Return the entity type of each dbo: class that has one."""
    return dict(json.loads(CLASS_TYPES_PATH.read_text(encoding="utf-8")))
