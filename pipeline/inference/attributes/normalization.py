"""Word tokenization and normalization of attribute values."""

import re
import unicodedata
from collections import defaultdict
from functools import lru_cache

MAX_WORDS = 96
MAX_VALUE_WORDS = 8

Span = tuple[int, int]

_WORD_PATTERN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+(?:['’][^\W\d_]+)?|\S")
_REWRITE_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^(?:v|ver|version)\.? ?(?=\d[\d.]*$)", ""),
        (r"(?<=\d),(?=\d{3}(?!\d))", ""),
        # Remove only all-zero components: versions 4.1 and 4.10 differ.
        (r"(?<=\d)(?:\.0+)+(?!\.?\d)", ""),
        (r"['’]s\b|(?<=[a-z]{2}[a-rt-z])s\b", ""),
    )
]
# Letters, digits, separators between two digits, and signs: 1/2, -4, .5, A+, A-, C#, 5%.
_SIGNIFICANT_CHARACTERS = re.compile(r"[^\W_]|(?<=\d)[^\w](?=\d)|^[-.](?=\d)|(?<=^\w)-$|[+#%$€£]")


@lru_cache(maxsize=100_000)
def normalize_value(value: str) -> str:
    """Return a key that is equal for all spellings of `value`, such as `4`, `4.0` and `v4.0`."""
    text = " ".join(unicodedata.normalize("NFKC", value).casefold().split())
    for pattern, replacement in _REWRITE_RULES:
        text = pattern.sub(replacement, text)
    return "".join(_SIGNIFICANT_CHARACTERS.findall(text)) or text


def find_word_spans(text: str) -> list[Span]:
    """Return the character spans of the first `MAX_WORDS` tokens of `text`."""
    return [
        match.span()
        for match, _ in zip(_WORD_PATTERN.finditer(text), range(MAX_WORDS), strict=False)
    ]


def find_candidate_spans(text: str, word_spans: list[Span]) -> dict[str, list[tuple[int, int]]]:
    """Map each normalized value in `text` to its (first word index, last word index) pairs.

    A span has at most `MAX_VALUE_WORDS` words.
    """
    spans_by_key = defaultdict(list)
    for first_index, (start, _) in enumerate(word_spans):
        if text[start].isalnum():
            for last_index, (_, end) in enumerate(
                word_spans[first_index : first_index + MAX_VALUE_WORDS], first_index
            ):
                if text[end - 1].isalnum() or text[end - 1] in "+#%":
                    spans_by_key[normalize_value(text[start:end])].append((first_index, last_index))
    return dict(spans_by_key)
