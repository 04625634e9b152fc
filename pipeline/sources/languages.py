"""Normalisation of the values of a language field."""

import re
from functools import lru_cache
from unicodedata import normalize

_TOKEN = re.compile(r"[a-z]+(?:[-_]\w+)?")
_ENGLISH = re.compile(r"en(g|glish)?($|[-_])")
_CODE = re.compile(r"[a-z]{2,3}(?:[-_]\w+)?")
# They look like codes, but mean that the language is unknown.
_UNKNOWN_CODES = frozenset("un unk na nan nil mis tbd all any not set".split())
_LANGUAGE_NAMES = frozenset(
    """afrikaans albanian amharic arabic armenian azerbaijani basque belarusian bengali bosnian
    bulgarian burmese cantonese catalan chinese croatian czech danish dutch estonian farsi filipino
    finnish french galician georgian german greek gujarati hausa hebrew hindi hungarian icelandic
    indonesian irish italian japanese kannada kazakh khmer korean kurdish latvian lithuanian
    macedonian malay malayalam mandarin marathi mongolian nepali norwegian pashto persian polish
    portuguese punjabi romanian russian serbian sinhala slovak slovenian somali spanish swahili
    swedish tagalog tamil telugu thai turkish ukrainian urdu uzbek vietnamese welsh yoruba
    zulu""".split()
)


@lru_cache(256)
def parse_language(value: str) -> str:
    """Return the first language in `value`, such as "en." or "fr|en", preferring English."""
    tokens = _TOKEN.findall(normalize("NFKC", value).lower())
    return next((token for token in tokens if _ENGLISH.match(token)), tokens[0] if tokens else "")


@lru_cache(256)
def is_language(value: str) -> bool:
    """Return whether `value` names a language, unlike "Not available" or "Unspecified"."""
    language = parse_language(value)
    if _ENGLISH.match(language) or re.split("[-_]", language)[0] in _LANGUAGE_NAMES:
        return True
    tokens = _TOKEN.findall(normalize("NFKC", value).lower())
    return all(map(_CODE.fullmatch, tokens)) and language not in _UNKNOWN_CODES
