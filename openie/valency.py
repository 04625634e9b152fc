"""The complements without which a predicate is incomplete or has a different sense."""

from openie.clauses import Clause
from openie.lexicon import get_table, get_word_list
from openie.phrases import is_time_expression
from openie.stance import classify_governor
from openie.tree import Token

_INCOMPLETE_VERBS = get_word_list("incomplete_verbs", "valency")
_INCOMPLETE_PARTICIPLES = get_word_list("incomplete_participles", "valency")
_TRANSITIVE_VERBS = get_word_list("transitive_verbs", "valency")
_PREPOSITIONAL_VERBS = get_word_list("prepositional_verbs", "valency")
_CLAUSAL_VERBS = get_word_list("clausal_verbs", "valency")
_UTTERANCES = get_word_list("utterances", "valency")
_VERB_IDIOMS = get_word_list("verb_idioms", "valency")
_VERBS_BY_REQUIRED_PREPOSITION = {
    preposition: get_word_list(preposition, "required_prepositions")
    for preposition in get_table("required_prepositions")
}
_CLAUSE_TAKING_CATEGORIES = ("reporting", "showing", "believing", "planning", "denying")
_CLAUSAL_COMPLEMENT_MARKERS = ("of", "at", "about", "in", "on", "from", "into", "like", "for to")
_ADJECTIVE_COMPLEMENT_MARKERS = ("of", "at", "about", "in", "on", "with", "than", "for", "to")


def requires_preposition(verb: Token, preposition: str) -> bool:
    """Return whether `verb` and its object need the phrase that `preposition` introduces.

    `blames the storm on Kelvo` does not entail `blames the storm`.
    """
    return verb.lemma in _VERBS_BY_REQUIRED_PREPOSITION.get(preposition, ())


def has_required_clause(verb: Token) -> bool:
    """Return whether the object of `verb` needs a following clause: `keeps firms from leaving`."""
    return any(
        clause.i > verb.i
        and clause.tag in ("VBG", "VBN")
        and not clause.is_finite()
        and clause.get_marker_text() != "without"
        and requires_preposition(verb, clause.get_marker_text())
        for clause in verb.get_children("advcl")
    )


def lacks_object(clause: Clause) -> bool:
    """Return whether no oblique can complete the verb of `clause`, given that it has no object.

    The verb is transitive, or its complement is a clause: `insists on leaving`.
    """
    verb = clause.head
    if verb.pos != "VERB" or verb.find_child("compound:prt") or clause.is_passive():
        return False
    if verb.lemma in _TRANSITIVE_VERBS:
        return all(
            f"{verb.lemma} {noun.get_marker_text()}" not in _PREPOSITIONAL_VERBS
            for noun in verb.get_children("obl")
        )
    return any(
        complement.get_marker_text() in _CLAUSAL_COMPLEMENT_MARKERS
        and complement.get_markers()[0].i == verb.i + 1
        and not complement.is_finite()
        for complement in verb.get_children("advcl")
    )


def is_verb_idiom(verb: Token, noun: Token) -> bool:
    """Return whether `noun` is the object of `verb` in an idiom such as `take aim`."""
    return noun.dep == "obj" and f"{verb.lemma} {noun.lemma}" in _VERB_IDIOMS


def is_clause_fragment(verb: Token, objects: tuple[Token, ...]) -> bool:
    """Return whether `objects` are a verbless clause under `verb`: `says 10 staff inside`."""
    return (
        verb.lemma in _CLAUSAL_VERBS
        and len(objects) == 1
        and objects[0].pos in ("NOUN", "PROPN")
        and objects[0].lemma not in _UTTERANCES
    )


def is_comparative_clause(verb: Token) -> bool:
    """Return whether `verb` heads the standard of a comparison: `as bad as they feared`."""
    marker = verb.get_marker_text()
    if marker != "as" or not verb.head:
        return marker == "than"
    return any(word.lemma == "as" for word in verb.head.get_children("advmod"))


def has_clausal_complement(adjective: Token) -> bool:
    """Return whether a clause completes `adjective`: `capable of winning`, `worse than feared`."""
    return adjective.pos == "ADJ" and any(
        clause.i > adjective.i
        and (
            is_comparative_clause(clause)
            or (clause.tag == "VBG" and clause.get_marker_text() in _ADJECTIVE_COMPLEMENT_MARKERS)
        )
        for clause in adjective.get_children("advcl")
    )


def lacks_complement(clause: Clause) -> bool:
    """Return whether the verb of `clause` needs a complement, given that it has no object."""
    verb = clause.head
    if verb.find_child("compound:prt"):
        return False
    if clause.is_passive():
        return verb.lemma in _INCOMPLETE_PARTICIPLES
    return verb.lemma in _INCOMPLETE_VERBS


def is_complete_without_object(clause: Clause) -> bool:
    """Return whether `clause` states a fact without an object, as `the dam collapsed` does.

    `the study finds` does not: its complement is missing from the parse.
    """
    head = clause.head
    if head.lemma in ("be", "have", "do"):
        return head.find_child("expl") is not None
    if (
        head.tag == "VBG"
        and not clause.relation_prefix
        and not head.find_child("aux", "compound:prt")
    ):
        return False  # "name calling"
    # The argument is displaced in "how did it go" and "facts to know".
    has_gap = any(word.lemma in ("how", "what", "where") for word in head.children)
    if has_gap or (head.dep == "acl" and head.tag == "VB") or lacks_complement(clause):
        return False
    if clause.is_passive():
        return True
    has_measure = any(  # "moved a step closer"
        noun.i > head.i and noun.pos == "NOUN" and not is_time_expression(noun)
        for noun in head.get_children("obl:unmarked")
    )
    return not has_measure and classify_governor(head) not in _CLAUSE_TAKING_CATEGORIES
