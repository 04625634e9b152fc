"""The part of node resolution that depends only on the mention: synonyms and modifiers."""

import re
from functools import lru_cache

from msgspec import Struct

from pipeline.merging.node_words import (
    DESCRIPTIVE_MODIFIERS,
    PHRASE_BOUNDARIES,
    SPELLINGS,
    SYNONYMS,
)
from pipeline.schema.mentions import MentionSpan, NodeReference, compute_name_key
from pipeline.text.hashtags import segment_hashtag

_MAX_SYNONYM_WORDS = max(len(phrase.split()) for phrase in SYNONYMS)
_MAGNITUDE = r"(?:magnitude|mag\.?|m|richter(?: scale)?)"
_EARTHQUAKE_SCALE = rf"(?:{_MAGNITUDE}[- ]*)?\d[.,]\d(?:[- ]*{_MAGNITUDE})?"
_STORM_SCALE = r"(?:category|cat)[- ]*(?:[1-5]|one|two|three|four|five)"
_SCALES_BY_HEAD = {
    head: re.compile(rf"(?<!\S)(?:{pattern})(?!\S)", re.IGNORECASE)
    for heads, pattern in (
        (
            ("earthquake", "aftershock", "tremor"),
            rf"{_EARTHQUAKE_SCALE}|{_MAGNITUDE}[- ]*\d|(?:\d[- ]*)?magnitude",
        ),
        (("hurricane", "typhoon", "cyclone", "storm"), _STORM_SCALE),
        (("tornado",), r"e?f-?[0-5]"),
    )
    for head in heads
}


class Resolution(Struct, frozen=True, array_like=True):
    """The node that resolution chose for a mention. Stored corrections contain it."""

    referent: NodeReference
    name: str  # the key of the name that led to it: `idabrandt` for `Brandt`


def _replace_synonym(words: list[str]) -> list[str]:
    for start in range(max(len(words) - _MAX_SYNONYM_WORDS, 0), len(words)):
        if synonym := SYNONYMS.get(" ".join(words[start:])):
            synonym_words = synonym.split()
            # "police cop" is not "police police officer".
            is_repeated = words[:start][-1:] == synonym_words[:1]
            return words[: start - is_repeated] + synonym_words
    return words


def _filter_modifiers(modifiers: list[str], head: str) -> list[str]:
    if scale := _SCALES_BY_HEAD.get(head):
        modifiers = scale.sub("", " ".join(modifiers)).split()
    descriptive_modifiers = DESCRIPTIVE_MODIFIERS.get(head, frozenset())
    names: list[str] = []
    for index, word in enumerate(modifiers):
        if word.removesuffix(",") not in descriptive_modifiers:
            if word.islower():  # It may modify the next word: "second deadly", "less severe".
                return names + modifiers[index:]
            names.append(word)
    return names


def _find_head_end(words: list[str]) -> int:
    """Return the index after the head of the noun phrase `words`, or 0 if it has no single head."""
    end = next((i for i, word in enumerate(words) if word in PHRASE_BOUNDARIES), len(words))
    return 0 if words[end : end + 1] in (["and"], ["or"]) else end


@lru_cache(maxsize=100_000)
def replace_synonyms(label: str) -> str:
    """Return the noun phrase `label` with standard spellings, and the standard name of its head."""
    words = [SPELLINGS.get(word, word) for word in label.split()]
    end = _find_head_end(words)
    return " ".join([*_replace_synonym(words[:end]), *words[end:]])


def remove_descriptions(label: str) -> str:
    """Return the noun phrase `label` without the modifiers that only describe its head."""
    words = label.split()
    if not (end := _find_head_end(words)):
        return label
    head = _replace_synonym(words[:end])[-1]
    return " ".join([*_filter_modifiers(words[: end - 1], head), *words[end - 1 :]])


@lru_cache(maxsize=100_000)
def _simplify_reference(
    referent: NodeReference, is_noun: bool, is_hashtag: bool
) -> Resolution | None:
    key, label = referent.key, referent.label
    if is_noun:
        # The label keeps the post's own noun, so a node is named as most of its posts name it.
        label = remove_descriptions(label)
        if (standard_label := replace_synonyms(label)) != referent.label:
            key = compute_name_key(standard_label)
    elif is_hashtag and " " not in label:
        label = segment_hashtag(f"#{label}")
    if (key, label) == (referent.key, referent.label):
        return None
    return Resolution(NodeReference(key, label, referent.type), key)


def simplify_mention(mention: MentionSpan, referent: NodeReference) -> Resolution | None:
    """Resolve `mention` without other posts. Return None if the linker's `referent` stands."""
    if referent.entity:
        return None
    return _simplify_reference(referent, mention.form == "noun", mention.surface_form[0] == "#")
