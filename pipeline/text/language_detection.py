"""Detection of whether a post is in English."""

import re
from functools import cache, lru_cache
from itertools import filterfalse
from typing import Any

from pipeline.text.lemma_dictionary import find_lemmas

_TAGS = re.compile(r"[#@$]\w+")
_WORD = re.compile(r"[^\W\d_]+")
# The detector often classifies informal English as Nigerian Pidgin, and lists as "no language".
_ENGLISH_CODES = ("en", "pcm", "zxx")
# Below this probability of English, a text is in another language.
_MIN_ENGLISH_PROBABILITY = 0.005
_MAX_SAMPLE_LENGTH = 2000
# lemminflect's dictionary has only words that inflect, and no parts of contractions.
_FUNCTION_WORDS = frozenset(
    """the and of to for with from at by into but than if because against during amid among since
    until without every didn doesn isn wasn aren weren hasn couldn wouldn shouldn t s""".split()
)


@cache
def _load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _is_non_english(text: str) -> bool:
    probabilities = dict(_load_identifier().rank(text))
    return bool(sum(probabilities[code] for code in _ENGLISH_CODES) < _MIN_ENGLISH_PROBABILITY)


@lru_cache(50_000)
def _is_dictionary_word(word: str) -> bool:
    return word in _FUNCTION_WORDS or bool(find_lemmas(word))


def _is_mostly_dictionary_words(text: str) -> bool:
    """Return whether over 75% of the letters of `text` are in English dictionary words."""
    words = _WORD.findall(text.lower())
    return 4 * sum(map(len, filter(_is_dictionary_word, words))) > 3 * sum(map(len, words))


def is_english(text: str) -> bool:
    """Return True unless both a dictionary and the detector find that `text` is not English."""
    untagged_text = _TAGS.sub(" ", text[:_MAX_SAMPLE_LENGTH])
    # Foreign names can outweigh a short English sentence, so only the other words are looked up.
    other_words = " ".join(filterfalse(str.istitle, untagged_text.split()))
    dictionary_text = other_words if _WORD.search(other_words) else untagged_text
    # The dictionary goes first because it is faster.
    return _is_mostly_dictionary_words(dictionary_text) or not _is_non_english(untagged_text)


def is_english_code(code: str) -> bool:
    """Return whether a source's language `code` permits English.

    Codes for "undetermined" and "no linguistic content" do.
    """
    primary_subtag = re.split("[-_]", code.strip().lower())[0]
    return primary_subtag in ("", "en", "eng", "english", "und", "unknown", "zxx", "mul") or (
        primary_subtag[0] == "q" and len(primary_subtag) == 3
    )
