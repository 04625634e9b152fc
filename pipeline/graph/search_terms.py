"""Parsing of search text into terms, without the punctuation and inflection that users type."""

import re
from typing import NamedTuple

from pipeline.merging.lexicon import load_lexicon

_WORD = re.compile(r"\.?[^\W_](?:\S*[^\W_])?(?:\+{1,2}|#)?")
_POSSESSIVE = re.compile(r"(?<=\w)['’]s$", re.IGNORECASE)
_QUOTED_PHRASE_OR_WORD = re.compile(r'["“„]([^"“”]+)["“”]|([^\s"“”„]+)')
# A claim stores tense and negation apart from its words, and has no determiners.
_FUNCTION_WORDS = frozenset(
    "a an the that this these those am is are was were be been being do does did has have had"
    " not no never isn't aren't wasn't weren't don't doesn't didn't hasn't haven't hadn't".split()
)


class SearchTerm(NamedTuple):
    word: str  # as typed
    lemmas: tuple[str, ...]  # case-folded; empty unless `word` is inflected


def _find_lemmas(word: str) -> tuple[str, ...]:
    lexicon = load_lexicon()
    return tuple({lexicon.get_verb_lemma(word), lexicon.get_noun_lemma(word)} - {word})


def _is_function_word(word: str) -> bool:
    is_acronym = len(word) > 1 and word.isupper()
    return word.casefold().replace("’", "'") in _FUNCTION_WORDS and not is_acronym


def parse_search_terms(query: str) -> list[SearchTerm]:
    """Return the content words of `query`, or all its words if it has no content word.

    `"#Lisbon's bridges"` gives `Lisbon`, and `bridges` with the lemma `bridge`.
    """
    words = [_POSSESSIVE.sub("", word) for word in _WORD.findall(query)] or query.split()
    content_words = [word for word in words if not _is_function_word(word)]
    return [SearchTerm(word, _find_lemmas(word.casefold())) for word in content_words or words]


def split_phrases(query: str) -> list[str]:
    """Split `query` into words and quoted phrases, without the quotation marks."""
    matches = _QUOTED_PHRASE_OR_WORD.findall(query)
    return [" ".join(phrase.split()) or word for phrase, word in matches] or query.split()
