"""The name index writer, used for both the bundled index and `kb build`."""

import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import filterfalse
from pathlib import Path

from marisa_trie import BytesTrie, RecordTrie, Trie

from pipeline.kb import name_index
from pipeline.kb.name_index import (
    RESOURCE_TYPES,
    Candidate,
    NameEvidence,
    extract_context_words,
    hash_entity,
    hash_term,
)
from pipeline.text.lexicon import INSTITUTION_WORDS

NON_ENTITY_TITLE = re.compile(
    r"Lists?_of_|Category:|File:|Template:|.*\(disambiguation\)$|[\d–_-]+$"
)
MAX_KEY_LENGTH = 60
_MAX_CANDIDATES = 6
# Surnames, initials and partial titles are indexed only for popular entities.
_HIGH_POPULARITY, _MIN_ALIAS_POPULARITY = 5.0, 3.0
_QUALIFIER = re.compile(
    r"_\([^)]*\)$|,_.*$|_(?:Inc\.|Corporation|Company|Group|Co\.|Ltd\.?|A?\.?F\.?C\.?|plc)$"
    r"|\.com$|(?<=^[A-Z]{5})-\d+$"
)
_US_PREFIX = re.compile(r"^(?:United_States|U\.S\.)_(?:Department_of_(?:the_)?)?")


def strip_title_qualifier(entity: str) -> str:
    return _QUALIFIER.sub("", entity)


def _generate_acronyms(title: str) -> Iterator[str]:
    """Yield the acronyms of `title`: CDCP, CFDCAP and CDC for `Centers for Disease Control and
    Prevention`.
    """
    title = title.removeprefix("The_")
    for words in (title.split("_"), title.partition("_and_")[0].split("_")):
        capitals = [word[0] for word in words if word[:1].isupper()]
        if len(capitals) > 1:
            yield "".join(capitals)
            yield "".join(word[:1] for word in words)


def generate_title_aliases(
    entity: str, entity_type: str, popularity: float
) -> Iterator[tuple[str, NameEvidence]]:
    yield entity, NameEvidence.TITLE
    base_title = strip_title_qualifier(entity)
    if base_title != entity:
        yield base_title, NameEvidence.SHORT_TITLE
    if base_title.startswith("The_"):
        yield base_title[4:], NameEvidence.SHORT_TITLE
    words = base_title.split("_")
    if popularity < _MIN_ALIAS_POPULARITY or len(words) < 2 or entity_type in ("topic", "concept"):
        return
    if entity_type == "person":
        if popularity >= _HIGH_POPULARITY and all(word[:1].isupper() for word in words):
            yield words[-1], NameEvidence.SURNAME
        if len(words) == 3 and words[1].endswith("."):
            yield words[0] + words[2], NameEvidence.SHORT_TITLE
        return
    if ":_" in base_title:
        yield base_title.partition(":_")[2], NameEvidence.PART
    if (unprefixed_title := _US_PREFIX.sub("", base_title)) != base_title:
        yield unprefixed_title, NameEvidence.PART
    is_team = (
        entity_type == "organisation" and base_title[-1] in "sx" and not base_title.endswith("ss")
    )
    if is_team and popularity >= _HIGH_POPULARITY and not {"of", "and", "for"} & {*words}:
        yield from (
            ("_".join(words[start:]), NameEvidence.PART) for start in (1, 2) if words[start:]
        )
    if words[0].isupper() and len(words) == 2:
        yield words[0], NameEvidence.PART
    for acronym in {*_generate_acronyms(base_title), *_generate_acronyms(unprefixed_title)}:
        is_distinctive = len(acronym) > 2 and entity_type != "place"
        if is_distinctive or popularity >= _HIGH_POPULARITY + 3:
            yield acronym, NameEvidence.INITIALS


def encode_context(entity: str, words: Iterable[str], neighbors: Iterable[str]) -> bytes:
    """Encode `words` and `neighbors` as sorted 16-bit hashes.

    The qualifier of `entity` is added as both: `Paris, Texas` gets the word and the resource
    `Texas`.
    """
    qualifier = entity.removeprefix(strip_title_qualifier(entity)).strip(",_()")
    terms = {
        *map(hash_term, (*words, *extract_context_words(qualifier))),
        *map(hash_entity, neighbors),
    }
    if qualifier[:1].isupper():
        terms.add(hash_entity(qualifier.rpartition(",_")[2]))
    return array("H", sorted(terms)).tobytes()


def _is_unattested_acronym(candidate: Candidate) -> bool:
    """Return whether `candidate` matches only by generated initials, which are accepted only for
    institutions.
    """
    is_generated = candidate.evidence == NameEvidence.INITIALS and not candidate.anchor_count
    return is_generated and INSTITUTION_WORDS.isdisjoint(candidate.entity.split("_"))


def _compute_candidate_priority(candidate: Candidate) -> float:
    is_primary_name = bool(
        candidate.evidence & (NameEvidence.TITLE | NameEvidence.REDIRECT | NameEvidence.DEFINED)
    )
    is_only_listed = candidate.evidence == NameEvidence.LISTED
    return (
        candidate.popularity
        + min(candidate.anchor_count, 4)
        + 3 * is_primary_name
        - 2 * is_only_listed
    )


def write_index(
    directory: Path,
    entities: Iterable[str],
    candidates: Iterable[tuple[str, list[Candidate]]],
    contexts: Iterable[tuple[str, bytes]],
) -> None:
    """Write a name index to `directory`.

    Keys in `candidates` must be unique. Each iterable is exhausted before the next is read.
    """
    entity_ids = Trie(entities)
    entity_ids.save(str(directory / name_index.ENTITIES_FILE))
    records = (
        (
            key,
            (
                entity_ids[candidate.entity],
                candidate.evidence,
                min(candidate.anchor_count, 255),
                min(round(10 * candidate.popularity), 255),
                RESOURCE_TYPES.index(candidate.entity_type),
            ),
        )
        for key, key_candidates in candidates
        if 1 < len(key) <= MAX_KEY_LENGTH
        for candidate in sorted(
            filterfalse(_is_unattested_acronym, key_candidates),
            key=lambda c: (-_compute_candidate_priority(c), c.entity),
        )[:_MAX_CANDIDATES]
    )
    RecordTrie(name_index.NAME_RECORD_FORMAT, records).save(str(directory / name_index.NAMES_FILE))
    context_records = ((str(entity_ids[entity]), terms) for entity, terms in contexts if terms)
    BytesTrie(context_records).save(str(directory / name_index.CONTEXTS_FILE))
