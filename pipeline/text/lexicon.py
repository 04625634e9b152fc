"""Word lists loaded from lexicon.toml."""

import tomllib
from pathlib import Path

_WORD_LISTS = tomllib.loads(Path(__file__).with_name("lexicon.toml").read_text(encoding="utf-8"))

GENERIC_WORDS, INSTITUTION_WORDS, PERSON_NOUNS, ABBREVIATIONS, BODY_PARTS = (
    frozenset(_WORD_LISTS[name].split())
    for name in (
        "generic_words",
        "institution_words",
        "person_nouns",
        "abbreviations",
        "body_parts",
    )
)
