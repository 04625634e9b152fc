"""Candidate generation for entity linking, from the bundled name index and a custom one."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from openie.lexicon import get_word_list
from pipeline.kb.index_writer import strip_title_qualifier
from pipeline.kb.name_index import (
    Candidate,
    NameEvidence,
    NameIndex,
    get_word_stats,
    is_plural_demonym,
    load_bundled_index,
)
from pipeline.text.lexicon import ABBREVIATIONS, INSTITUTION_WORDS
from pipeline.text.normalization import get_symbol_suffix, normalize_name

_PERSON_TITLES = "|".join(
    map(re.escape, sorted(get_word_list("honorifics") | get_word_list("roles")))
)
_CASHTAG = re.compile(r"\$[A-Za-z]{1,6}")
_ACRONYM = re.compile(r"[#@]?([A-Z]{2,4})s?")
# The minimum popularity for an entity to match a short upper-case name.
_MIN_ACRONYM_POPULARITY, _MIN_UPPERCASE_TITLE_POPULARITY = 5.0, 8.0
# Affixes to strip from a name that has no exact match, in the order they are tried.
_AFFIX_PATTERNS = {
    "possessive": re.compile(r"['’]s$"),
    "article": re.compile(r"^[#@]?[Tt]he(?: |_|(?=[A-Z]))"),
    "title": re.compile(rf"^[#@]?(?i:{_PERSON_TITLES})(?: |(?=[A-Z][a-z]))"),
    "company": re.compile(r",? (?:Inc|Corp|Corporation|Co|Ltd|plc|LLC|Group|FC)\.?$", re.I),
    "official": re.compile(r"^[#@](?:real|official)_?|(?<=\w{3})_?official$", re.I),
}


class CandidateGenerator:
    def __init__(self, index_directory: Path | None) -> None:
        self.custom_index = NameIndex(index_directory) if index_directory else None
        self.get_context = lru_cache(maxsize=50_000)(self._load_context)

    def find_exact_matches(self, name: str) -> list[Candidate]:
        """Return the merged candidates for `name` from the bundled and custom indexes."""
        key = normalize_name(name)
        bundled_candidates = load_bundled_index().find_candidates(key)
        if not self.custom_index:
            return bundled_candidates
        candidates_by_entity = {
            candidate.entity: candidate for candidate in self.custom_index.find_candidates(key)
        }
        for bundled in bundled_candidates:
            entity = self.custom_index.resolve_redirect(bundled.entity)
            custom = candidates_by_entity.get(entity, bundled)
            candidates_by_entity[entity] = Candidate(
                entity,
                custom.evidence | bundled.evidence,
                max(custom.anchor_count, bundled.anchor_count),
                max(custom.popularity, bundled.popularity),
                bundled.entity_type if custom.entity_type == "unknown" else custom.entity_type,
            )
        return sorted(candidates_by_entity.values())

    def find_candidates(self, name: str) -> tuple[str, list[Candidate]]:
        """Return the type of affix stripped from `name` to get a match ("" if none), and the
        matching candidates.
        """
        attempts = (
            (
                affix_type,
                [
                    candidate
                    for candidate in self.find_exact_matches(variant)
                    if not is_spurious_match(variant, candidate)
                ],
            )
            for affix_type, variant in _iter_name_variants(name)
        )
        return next((attempt for attempt in attempts if attempt[1]), ("", []))

    def get_entity_type(self, entity: str) -> str:
        return next(
            (
                candidate.entity_type
                for candidate in self.find_exact_matches(entity)
                if candidate.entity == entity
            ),
            "unknown",
        )

    def _load_context(self, entity: str) -> frozenset[int]:
        bundled_context = load_bundled_index().get_context(entity)
        return (
            bundled_context | self.custom_index.get_context(entity)
            if self.custom_index
            else bundled_context
        )


def is_spurious_match(name: str, candidate: Candidate) -> bool:
    """Return whether `name` has a form that rules out `candidate`."""
    # Index keys omit symbols, so "Google+" and "Google" share their candidates.
    title = strip_title_qualifier(candidate.entity)
    if get_symbol_suffix(name) != get_symbol_suffix(title):
        return True
    if _CASHTAG.fullmatch(name):
        return not _is_ticker_of(name[1:], candidate)
    if name.removesuffix(".") in ABBREVIATIONS:
        return True
    if is_plural_demonym(name):  # "Texans" are neither Texas nor the Houston Texans.
        return candidate.entity != name and not candidate.entity.endswith("_people")
    return _is_spurious_acronym_match(name, candidate)


def _is_ticker_of(ticker: str, candidate: Candidate) -> bool:
    """Return whether `candidate` is the company with the symbol `ticker`.

    The index has no tickers as such. A short one, or a word, is also a redirect to much else.
    """
    is_institution = not INSTITUTION_WORDS.isdisjoint(candidate.entity.split("_"))
    if candidate.entity_type != "organisation" or is_institution:
        return False
    if candidate.evidence & NameEvidence.TITLE:
        return candidate.popularity >= _MIN_ACRONYM_POPULARITY
    is_distinctive = len(ticker) > 3 and not get_word_stats(ticker).is_common
    return is_distinctive and bool(candidate.evidence & NameEvidence.REDIRECT)


def _is_spurious_acronym_match(name: str, candidate: Candidate) -> bool:
    """Return whether `name` is an acronym that probably matches `candidate` by coincidence.

    An acronym has many expansions, most of them not in the index, so one match is weak evidence.
    """
    if not (acronym := _ACRONYM.fullmatch(name)) or candidate.evidence & NameEvidence.HANDLE:
        return False
    if candidate.evidence & NameEvidence.TITLE:
        # "ISIS" is not the goddess Isis, but "IRAQ" is Iraq in upper case.
        title_starts_with_acronym = candidate.entity.replace(".", "").startswith(acronym[1])
        return (
            not title_starts_with_acronym and candidate.popularity < _MIN_UPPERCASE_TITLE_POPULARITY
        )
    if len(acronym[1]) == 2 and get_word_stats(acronym[1]).is_common:
        # "IS" and "IT" are not country codes in running text, but "UN" is an acronym.
        is_popular = candidate.popularity >= _MIN_UPPERCASE_TITLE_POPULARITY
        return not (is_popular and candidate.evidence & NameEvidence.INITIALS)
    is_attested = candidate.evidence & (NameEvidence.DEFINED | NameEvidence.SHORT_TITLE)
    return name.endswith("s") or (
        not is_attested and candidate.popularity < _MIN_ACRONYM_POPULARITY
    )


def _iter_name_variants(name: str) -> Iterator[tuple[str, str]]:
    yield "", name
    for affix_type, pattern in _AFFIX_PATTERNS.items():
        if (trimmed := pattern.sub("", name)) != name:
            yield affix_type, trimmed
