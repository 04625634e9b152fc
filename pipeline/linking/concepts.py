"""Linking of unambiguous common nouns, such as `measles` but not `plant`."""

import re

from pipeline.kb.name_index import Candidate, NameEvidence
from pipeline.text.lexicon import BODY_PARTS, PERSON_NOUNS
from pipeline.text.normalization import normalize_name

_MIN_POPULARITY = 3.0
_AGENT_NOUN = re.compile(r"\w+(?:ist|ian|ee|er|or|ic|ly)s?")
_STEM_LENGTH = 4


def _is_synonym(noun_phrase: str, title: str) -> bool:
    """Return whether `noun_phrase` is a synonym of `title`.

    Wikipedia also redirects related terms, such as `dentist`, `obese` and `cancer drug`.
    """
    key, title_key, last_word = (
        normalize_name(noun_phrase),
        normalize_name(title),
        noun_phrase.lower().split()[-1],
    )
    if key.removesuffix("s") == title_key or noun_phrase.lower() in title.lower().split("_"):
        return True
    # An article about several things, such as `Aviation accidents and incidents`, is none of them.
    if "_and_" in title and "and" not in noun_phrase.lower().split():
        return False
    is_derived = " " not in noun_phrase and key[:_STEM_LENGTH] == title_key[:_STEM_LENGTH]
    is_person = last_word in PERSON_NOUNS or _AGENT_NOUN.fullmatch(noun_phrase.lower())
    return not (is_derived or is_person or title_key in key)


def select_concept(noun_phrase: str, candidates: list[Candidate]) -> str | None:
    title_matches = [
        candidate
        for candidate in candidates
        if candidate.evidence & (NameEvidence.TITLE | NameEvidence.REDIRECT)
        and candidate.popularity >= _MIN_POPULARITY
    ]
    top_candidate = max(title_matches, key=lambda candidate: candidate.popularity, default=None)
    if (
        top_candidate
        and top_candidate.entity_type == "concept"
        and top_candidate.entity.lower().removeprefix("human_") not in BODY_PARTS
        and (
            top_candidate.evidence & NameEvidence.TITLE
            or _is_synonym(noun_phrase, top_candidate.entity)
        )
    ):
        return top_candidate.entity
    return None
