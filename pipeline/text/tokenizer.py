"""An English tokenizer that keeps hashtags, handles and cashtags as single tokens.

It follows the conventions of spaCy's: punctuation is split from both ends of each run of
non-whitespace characters, and the rest is split at infixes such as hyphens.
"""

import re
import tomllib
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

_SINGLE_TOKEN = re.compile(r"[#@]\w+|\$[A-Za-z]{1,6}|(?i:covid)-19|[A-Za-z]+\+\+?|[A-Z]#")

# The contents of character classes. A letter of a script without case is in both cases.
_QUOTES = "'\"“”„‘’‚`´,«»「」『』（）〔〕【】《》〈〉⟦⟧"
_PUNCTUATION = r"…,:;!?¿¡()\[\]{}<>_#*&·。？！，、；：～।،؛؟۔٪"
_SYMBOLS = "¦©®°№℃℉℗℠™\u2195-\u2199\u2300-\u27bf\U0001f000-\U0001faff"
_CURRENCY = "(?:(?:US|C|A)?\\$|[£¥฿﷼₠-₿])"
_LETTER = r"[^\W\d_]"
_LOWER_CASE, _UPPER_CASE = r"[^\W\d_A-ZÀ-ÞΑ-ΩЀ-Я]", r"[^\W\d_a-zß-ÿά-ωа-џ]"
_UNITS = (
    "[kdcm]?m[²³]?|[µn]m|ha|yd|in|ft|[kmµ]?g|t|lb|oz|m/s|km/h|kmh|mph|h?Pa|mbar|[kmgt]b|[KMGT]B?|%"
)

_PREFIX = re.compile(
    rf"(?!#\w|\$[A-Za-z])(?:\.\.+|{_CURRENCY}|\+(?![0-9])"
    rf"|[§%=—–{_PUNCTUATION}{_QUOTES}{_SYMBOLS}])"
)
_SUFFIX = re.compile(
    rf"""(?: \.\.+ | …… | ['’][sS] | [—–{_PUNCTUATION}{_QUOTES}{_SYMBOLS}]
    | (?<=[0-9]) (?: \+ | {_CURRENCY} | {_UNITS} )
    # The period of an initial, or of "U.S.", is no suffix.
    | (?: (?<={_LOWER_CASE}|[0-9%²+|{_PUNCTUATION}{_QUOTES}-])
        | (?<={_UPPER_CASE}{{2}}|°[CFK]) ) \.
    )$""",
    re.VERBOSE,
)
_INFIX = re.compile(
    rf"""\.\.+ | […{_SYMBOLS}]
    | (?<=[0-9]) [-+*^] (?=[0-9-])
    | (?<={_LOWER_CASE}|[{_QUOTES}]) \. (?={_UPPER_CASE}|[{_QUOTES}])
    | (?<={_LETTER}) , (?={_LETTER})
    | (?<=[^\W_]) (?: -{{1,3}} | ——? | [–~:<>=/] ) (?={_LETTER})
    | (?<=\w) (?: [!?;]+ (?=\w) | (?=\#\w) )
    """,
    re.VERBOSE,
)
_MAX_TOKENS_PER_EXCEPTION = 5
_CHUNK = re.compile(r"(\s*)(\S+)")


class PrecedingWhitespace(IntEnum):
    """The whitespace before a token. It separates hyphens from dashes and marks new lines."""

    NONE = 0
    SPACE = 1
    NEWLINE = 2


class SurfaceToken(Struct, frozen=True, gc=False):
    """The input of the text model for one token: its text and the whitespace before it."""

    text: str
    whitespace: PrecedingWhitespace


def _iter_exceptions() -> Iterator[str]:
    """Yield each exception to the affix rules, with a space between its tokens."""
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    for name in ("abbreviations", "elisions", "emoticons"):
        yield from table[name].split()
    for hour in range(1, 13):
        yield from (f"{hour} {period}" for period in ("am", "pm", "a.m.", "p.m."))
    contractions = [contraction.replace("|", " ") for contraction in table["contractions"].split()]
    for clitic, hosts in table["clitics"].items():
        for host in hosts.split():
            contractions += (f"{host} {clitic}", f"{host} {clitic.replace("'", '')}")
            if clitic in ("n't", "'d", "'ll"):
                contractions.append(f"{host} {clitic} 've")
    homographs = table["homographs"]["words"].split()
    for contraction in contractions:
        if contraction.replace(" ", "") not in homographs:
            yield from (contraction, contraction.capitalize())
            # An unsplit "DON'T" would hide the negation.
            if contraction.endswith(("n't", "nt", " not")):
                yield contraction.upper()


_EXCEPTIONS = {
    spelling.replace(" ", ""): spelling.split()
    for exception in _iter_exceptions()
    for spelling in (exception, exception.replace("'", "’"))
}


def _split_affixes(chunk: str) -> tuple[list[str], str, list[str]]:
    """Return the prefixes, the stem and the suffixes of `chunk`, in text order."""
    prefixes: list[str] = []
    suffixes: list[str] = []
    while chunk not in _EXCEPTIONS and not _SINGLE_TOKEN.fullmatch(chunk):
        prefix = match[0] if (match := _PREFIX.match(chunk)) else ""
        suffix = match[0] if (match := _SUFFIX.search(chunk[len(prefix) :])) else ""
        if chunk.removeprefix(prefix) in _EXCEPTIONS:
            suffix = ""
        elif chunk.removesuffix(suffix) in _EXCEPTIONS:
            prefix = ""
        if not prefix and not suffix:
            break
        prefixes.append(prefix)
        suffixes.append(suffix)
        chunk = chunk.removeprefix(prefix).removesuffix(suffix)
    return prefixes, chunk, suffixes[::-1]


def _split_infixes(stem: str) -> list[str]:
    if stem in _EXCEPTIONS or _SINGLE_TOKEN.fullmatch(stem):
        return _EXCEPTIONS.get(stem, [stem])
    words: list[str] = []
    start = 0
    for infix in _INFIX.finditer(stem):
        if infix.start():
            words += (stem[start : infix.start()], infix[0])
            start = infix.end()
    return [*words, stem[start:]]


def _rejoin_exceptions(words: list[str]) -> Iterator[str]:
    """Yield `words`, with the exceptions that were split restored, as in `great:)`."""
    start = 0
    while start < len(words):
        end = min(start + _MAX_TOKENS_PER_EXCEPTION, len(words))
        while end > start + 1 and "".join(words[start:end]) not in _EXCEPTIONS:
            end -= 1
        yield from _EXCEPTIONS["".join(words[start:end])] if end > start + 1 else [words[start]]
        start = end


def _split_chunk(chunk: str) -> list[str]:
    if chunk.isalpha():
        return _EXCEPTIONS.get(chunk, [chunk])
    prefixes, stem, suffixes = _split_affixes(chunk)
    return [*_rejoin_exceptions([*filter(None, (*prefixes, *_split_infixes(stem), *suffixes))])]


def get_preceding_whitespace(text: str, start: int) -> PrecedingWhitespace:
    previous_character = text[start - 1] if start else " "
    return (
        PrecedingWhitespace.NEWLINE
        if previous_character == "\n"
        else PrecedingWhitespace.SPACE
        if previous_character.isspace()
        else PrecedingWhitespace.NONE
    )


@lru_cache(maxsize=100_000)
def _tokenize_chunk(whitespace: str, chunk: str) -> list[SurfaceToken]:
    first_word, *other_words = _split_chunk(chunk)
    return [
        SurfaceToken(first_word, get_preceding_whitespace(whitespace, len(whitespace))),
        *[SurfaceToken(word, PrecedingWhitespace.NONE) for word in other_words],
    ]


class WordTokenizer:
    def __call__(self, text: str) -> dict[int, SurfaceToken]:
        """Return the tokens of `text`, keyed by their character offsets."""
        tokens, offset = {}, 0
        for whitespace, chunk in _CHUNK.findall(text.rstrip()):
            offset += len(whitespace)
            for token in _tokenize_chunk(whitespace, chunk):
                tokens[offset] = token
                offset += len(token.text)
        return tokens
