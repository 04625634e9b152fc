"""Conversion of a clause to one tuple: its subject, its relation and all remaining arguments."""

from collections.abc import Mapping

from msgspec import Struct

from openie.arguments import collect_arguments
from openie.clauses import VERBLESS_CONSTRUCTIONS, Clause
from openie.phrases import (
    Phrase,
    PhraseLength,
    PhrasePart,
    build_phrase,
    get_clause_tokens,
    get_noun_phrase_tokens,
    remove_subtree,
)
from openie.stance import Stance
from openie.tree import Token


class FullClause(Struct, frozen=True):
    """A whole clause as one tuple, with all its arguments and modifiers."""

    subject: Phrase
    relation: Phrase
    object: Phrase | None
    stance: Stance
    construction: str
    confidence: float = 1.0


def _get_argument_tokens(noun: Token, clause: Clause) -> list[Token]:
    if noun.dep.startswith("csubj"):
        return get_clause_tokens(noun)
    return clause.exclude_own_tokens(noun, get_noun_phrase_tokens(noun, PhraseLength.FULL))


def _should_include_modifier(modifier: Token, clause: Clause) -> bool:
    """Return whether `modifier` belongs in the tuple of `clause`.

    Connectives ("however") are excluded, and so are participles, which yield separate clauses.
    """
    if modifier.dep == "advcl":
        return bool(modifier.get_markers())
    return clause.subject is not None and modifier.i > clause.subject.i


def build_full_clause(clause: Clause, antecedents: Mapping[Token, Token]) -> FullClause | None:
    """Return `clause` as one tuple, or None if its subject is missing or is a wh-word."""
    if clause.subject is None or clause.subject.tag.startswith("W"):
        return None
    subject, head = antecedents.get(clause.subject, clause.subject), clause.head
    arguments = collect_arguments(clause)
    relation = list(arguments.verb)
    object_parts: list[PhrasePart] = [
        word for noun in arguments.objects for word in _get_argument_tokens(noun, clause)
    ]
    modifiers = (
        []
        if clause.construction in VERBLESS_CONSTRUCTIONS
        else head.get_children("advcl", "advmod")
    )
    if clause.construction in VERBLESS_CONSTRUCTIONS and subject.head is head:
        object_parts = [*remove_subtree(get_noun_phrase_tokens(head, PhraseLength.FULL), subject)]
    if arguments.complement:
        object_parts += get_clause_tokens(arguments.complement)
    elif head.pos == "ADJ" and arguments.obliques and arguments.obliques[0].noun.i > head.i:
        relation, object_parts = [*relation, *object_parts], []  # "is allergic to" nuts
    for oblique in arguments.obliques:
        is_fronted = oblique.noun.i < head.i and oblique.noun is not clause.antecedent
        (object_parts if object_parts or is_fronted else relation).extend(oblique.preposition)
        object_parts += _get_argument_tokens(oblique.noun, clause)
    for modifier in modifiers:
        if modifier not in (*relation, *object_parts) and _should_include_modifier(
            modifier, clause
        ):
            if modifier.dep == "advmod" and modifier.i < head.i:
                insert_index = sum(
                    isinstance(word, Token) and word.i < modifier.i for word in relation
                )
                relation[insert_index:insert_index] = get_clause_tokens(modifier)
            else:
                object_parts += get_clause_tokens(modifier)
    return FullClause(
        build_phrase(subject, _get_argument_tokens(subject, clause)),
        build_phrase(head, relation),
        build_phrase(arguments.objects[-1] if arguments.objects else head, object_parts)
        if object_parts
        else None,
        clause.stance,
        clause.construction,
    )
