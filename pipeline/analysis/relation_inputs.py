"""Conversion of parsed tokens to relation extractor inputs: words, entities and demonyms."""

from collections.abc import Iterator, Sequence

from nre.schema import COUNTRY_BY_DEMONYM, DEMONYM
from nre.sentences import Entity, ParsedWord
from openie.tree import Token

# These modifiers change the meaning of a following demonym: Latin American, West Indian.
_DEMONYM_MODIFIERS = {"latin", "south", "central", "north", "native", "african", "west", "east"}
_DEMONYM_LAST_WORDS = {adjective.split()[-1].lower() for adjective in COUNTRY_BY_DEMONYM}


def get_demonym_country(tokens: Sequence[Token]) -> str | None:
    return COUNTRY_BY_DEMONYM.get(" ".join(token.text.title() for token in tokens))


def _find_demonyms(tokens: Sequence[Token]) -> Iterator[Entity]:
    for token in [token for token in tokens if token.lower_text in _DEMONYM_LAST_WORDS]:
        if token.text.islower() or (
            token.entity and token.entity.last_index - token.entity.first_index > 1
        ):
            continue
        previous_tokens = tokens[max(token.i - 1, 0) : token.i]
        if previous_tokens and get_demonym_country([*previous_tokens, token]):
            yield Entity(token.i - 1, token.i + 1, DEMONYM)
        elif get_demonym_country([token]) and not (
            previous_tokens and previous_tokens[0].lower_text in _DEMONYM_MODIFIERS
        ):
            yield Entity(token.i, token.i + 1, DEMONYM)


def extract_entities(tokens: Sequence[Token]) -> list[Entity]:
    """Return the named entities and demonyms in `tokens`, sorted by position.

    A demonym inside a longer name (`British Airways`) is not a separate entity.
    """
    types_by_span = {
        (token.entity.first_index, token.entity.last_index + 1): token.entity.type
        for token in tokens
        if token.entity
    }
    for start, end, entity_type in _find_demonyms(tokens):
        if (start, end) in types_by_span or not any(word.entity for word in tokens[start:end]):
            types_by_span[start, end] = entity_type
    return sorted(Entity(*span, entity_type) for span, entity_type in types_by_span.items())


def convert_tokens(tokens: Sequence[Token]) -> list[ParsedWord]:
    return [
        ParsedWord(token.lemma, token.pos, token.dep, (token.head or token).i) for token in tokens
    ]
