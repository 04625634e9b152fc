"""The terms of a post: its content words, as lemmas that equal reports share."""

import re
import tomllib
from functools import cache, lru_cache
from itertools import chain, islice
from pathlib import Path

from pipeline.kb.name_index import get_word_stats
from pipeline.merging.lexicon import WordClass, get_word_groups, load_lexicon
from pipeline.text.hashtags import segment_hashtag

# Each term in order of appearance, with a factor for how the post uses it.
type Terms = dict[str, float]

_MAX_TOKENS = 80
_MAX_CHARACTERS = 1000
_MAX_WORD_LENGTH = 30
_FACTORS_BY_PREFIX = {"#": 0.6, "@": 0.4}
_TRAILING_TAG_FACTOR = 0.35
# The endings of a word that the lexicon lacks, each with what replaces it in the stem.
_SUFFIXES = (("ing", ""), ("ing", "e"), ("ed", ""), ("ed", "e"), ("an", "a"), ("ian", ""))

_LISTS = tomllib.loads(Path(__file__).with_name("story_words.toml").read_text(encoding="utf-8"))
_IGNORED_WORDS = frozenset(_LISTS["ignored_words"].split())
_PHRASES, _SYNONYMS = (
    {word: group.partition(",")[0] for group in _LISTS[name] for word in group.split(", ")}
    for name in ("phrases", "synonyms")
)
_DIGITS = {word: str(value) for value, word in enumerate(_LISTS["numerals"].split())}
_PHRASE_CHOICES = "|".join(
    re.escape(phrase) for phrase in sorted(_PHRASES, key=len, reverse=True) if not phrase.isalpha()
)
_WORD_PATTERN = r"\d+(?:[.,]\d+)+|[#@]?[^\W_]\w*"
_WORD = re.compile(_WORD_PATTERN)
_WORD_OR_PHRASE = re.compile(rf"(?i:{_PHRASE_CHOICES})(?!\w)|{_WORD_PATTERN}")
_PHRASE = re.compile(_PHRASE_CHOICES)
_HASHTAG = re.compile(r"(?<![\w/&])#\w+")
NEGATION = re.compile(
    r"\b(?:no|not|cannot|never|hoax|false|fake|den(?:y|ies|ied)|\w+n['’]t)\b", re.IGNORECASE
)
_NEGATION_HINT = re.compile(r"no|never|hoax|false|fake|den[yi]|n['’]t")
LEADING_HANDLES = re.compile(r"(?:@\w+[\s,:]*)*")


def has_negation(text: str) -> bool:
    """Return whether NEGATION, which is slow, matches somewhere in `text`."""
    return bool(_NEGATION_HINT.search(text.lower()) and NEGATION.search(text))


def _is_known(word: str) -> bool:
    return load_lexicon().get_weight(word) < 1 or bool(load_lexicon().get_classes(word))


@cache
def _get_synonyms() -> dict[str, str]:
    """Map each word of a synonym group to its most frequent member, which has the best vector."""
    synonyms = {
        word: min(group, key=load_lexicon().get_weight)
        for group in get_word_groups("noun_groups")
        for word in group
    }
    return {word: _SYNONYMS.get(term, term) for word, term in synonyms.items()} | _SYNONYMS


def _find_lemma(word: str) -> str:
    lexicon = load_lexicon()
    if (verb := lexicon.get_verb_lemma(word)) != word:
        return verb
    if (noun := lexicon.get_noun_lemma(word)) != word or _is_known(word):
        return noun
    stems = (word[: -len(suffix)] + ending for suffix, ending in _SUFFIXES if word.endswith(suffix))
    return next((stem for stem in stems if len(stem) > 3 and _is_known(stem)), word)


def _normalize_word(word: str) -> str | None:
    if word in _IGNORED_WORDS or len(word) > _MAX_WORD_LENGTH:
        return None
    if word in _PHRASES or word in _DIGITS or word[0].isdigit():
        return _PHRASES.get(word) or _DIGITS.get(word) or word.replace(",", "")
    lemma = _find_lemma(word)
    is_adverb = lemma.endswith("ly") and load_lexicon().get_classes(lemma) == WordClass.ADVERB
    if lemma in _IGNORED_WORDS or len(lemma) < 2 or is_adverb:
        return None
    return _get_synonyms().get(lemma, lemma)


def _split_hashtag(hashtag: str) -> list[str]:
    """Return the words of `hashtag`. One without capitals may be two known words."""
    words = segment_hashtag(hashtag).split()
    if len(words) > 1 or _is_known(word := words[0].lower()) or any(get_word_stats(word)):
        return words
    splits = (
        [words[0][:index], words[0][index:]]
        for index in range(min(len(word), _MAX_WORD_LENGTH) - 4, 3, -1)
        if _is_known(word[:index])
        and (_is_known(word[index:]) or any(get_word_stats(word[index:])))
    )
    return next(splits, words)


def _split_token(token: str) -> list[str]:
    return _split_hashtag(token) if token[0] == "#" else segment_hashtag(token).split()


@lru_cache(maxsize=200_000)
def _normalize_token(token: str) -> tuple[str, ...]:
    if token == "US" or token.lower() in _PHRASES:
        return (_PHRASES.get(token.lower(), _PHRASES["usa"]),)
    return tuple(filter(None, (_normalize_word(word.lower()) for word in _split_token(token))))


@lru_cache(maxsize=256)
def _list_tokens(text: str) -> list[str]:
    handles = LEADING_HANDLES.match(text)
    # Few texts have a phrase, and the pattern without phrases is four times as fast.
    pattern = _WORD_OR_PHRASE if _PHRASE.search(text[:_MAX_CHARACTERS].lower()) else _WORD
    return pattern.findall(text, handles.end() if handles else 0, _MAX_CHARACTERS)[:_MAX_TOKENS]


def extract_story_terms(text: str, body: str = "") -> Terms:
    """Return the terms of the cleaned `text`, and of the hashtags that only the post's `body` has.

    Only the start of a long text counts, and not the handles that a reply starts with.
    """
    tokens = _list_tokens(text)
    terms: Terms = dict.fromkeys(chain.from_iterable(map(_normalize_token, tokens)), 1.0)
    # A term has the factor of its first token.
    for token in reversed(tokens) if "#" in text or "@" in text else ():
        for term in _normalize_token(token):
            terms[term] = _FACTORS_BY_PREFIX.get(token[0], 1.0)
    if "#" in body:
        for match in islice(_HASHTAG.finditer(body), _MAX_TOKENS):
            for term in _normalize_token(match[0]):
                terms.setdefault(term, _TRAILING_TAG_FACTOR)
    return terms


def find_surface_words(text: str) -> dict[str, str]:
    """Return the first spelling in `text` of each of its terms, except those of handles."""
    words: dict[str, str] = {}
    for token in _list_tokens(text):
        if token[0] != "@":
            for word in _split_hashtag(token) if token[0] == "#" else [token]:
                for term in _normalize_token(word):
                    words.setdefault(term, word)
    return words


@lru_cache(maxsize=200_000)
def is_name(term: str) -> bool:
    """Return whether `term` is usually part of a name. An unknown word counts as one."""
    classes = load_lexicon().get_classes(term)
    if classes & (WordClass.PLACE | WordClass.NAME):
        return True
    stats = get_word_stats(term)
    is_common = classes & WordClass.VERB or (classes and not stats.capitalized_count)
    return stats.is_proper_noun and not is_common and not term[0].isdigit()


def is_verb(term: str) -> bool:
    return bool(load_lexicon().get_classes(term) & WordClass.VERB)
