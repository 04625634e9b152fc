"""Detection of triples that are false or meaningless when they are read without their sentence."""

import re

from openie.clauses import VERBLESS_CONSTRUCTIONS
from openie.head_words import get_core_head, get_core_tokens
from openie.lexicon import get_word_list
from openie.phrases import Phrase, is_nonrestrictive, is_time_expression
from openie.tree import Token
from openie.triples import Triple
from openie.valency import is_comparative_clause

_CAUSATIVE_VERBS = get_word_list("causative_verbs", "valency")
_GROUP_ADJECTIVES = get_word_list("group_adjectives", "valency")
_TITLE_PREPOSITIONS = get_word_list("title_prepositions", "valency")
_MEASURE_NOUNS = get_word_list("units") | get_word_list("measure_nouns", "quantities")
_ORDINALS = ("first", "second", "third", "last", "only")
# Words that lack a space between them: `power.#storm`, `can!@ana`, `running(ruining)`.
_FUSED_WORDS = re.compile(r'[^\W\d](?:[!(\\"]+,?|\.[#@])[\w@]')


def is_self_contained(triple: Triple) -> bool:
    """Return whether `triple` keeps its meaning as a claim, without the rest of its sentence."""
    arguments = (triple.subject, triple.object) if triple.object else (triple.subject,)
    if any(_FUSED_WORDS.search(phrase.text) for phrase in (*arguments, triple.relation)):
        return False
    if triple.construction in VERBLESS_CONSTRUCTIONS or triple.construction == "event":
        return True
    return not (
        triple.verb.tag == "MD"  # "I would but I can't"
        or is_comparative_clause(triple.verb)
        or _is_defining_clause(triple)
        or _is_title_phrase(triple.verb)
        or _has_stranded_preposition(triple)
        or (triple.object and _is_incomplete_object(triple.object, triple))
    )


def _is_defining_clause(triple: Triple) -> bool:
    """Return whether the clause of `triple` only selects the referent of the noun that it modifies.

    Examples: `the last thing we need`, `laws that are not enforced`.
    """
    verb, noun = triple.verb, triple.verb.head
    if not noun or triple.construction not in ("relative", "reduced"):
        return False
    if verb.dep not in ("acl", "acl:relcl") or noun.is_entity_or_proper_noun():
        return False
    is_ranked = any(word.lemma in _ORDINALS for word in noun.get_children("amod")) and any(
        phrase and phrase.head is noun for phrase in (triple.subject, triple.object)
    )
    is_negated_class = triple.stance.negated and noun.tag == "NNS" and not noun.find_child("det")
    return (is_ranked or is_negated_class) and not is_nonrestrictive(verb)


def _is_title_phrase(predicate: Token) -> bool:
    """Return whether `predicate` is a prepositional phrase of a title: `Art as work`."""
    preposition = predicate.find_child("case")
    return (
        preposition is not None
        and preposition.lemma in _TITLE_PREPOSITIONS
        and not predicate.find_child("cop")
    )


def _has_stranded_preposition(triple: Triple) -> bool:
    """Return whether `triple` omits the complement of its predicate: "What are they afraid of?"."""
    return triple.object_role in ("none", "quality") and any(
        word.pos == "ADP" or (word.tag == "WP" and word.i < triple.verb.i)
        for word in triple.verb.get_children("obl")
    )


def _is_incomplete_object(argument: Phrase, triple: Triple) -> bool:
    if triple.object_role != "thing":
        return False
    head = get_core_head(argument.head, argument.tokens)
    words = get_core_tokens(argument.head, argument.tokens)
    if len(words) == 1 and not head.entity and _is_dependent_word(head):
        return True
    if head.dep != "obj":
        return any(word.lemma == "what" for word in head.get_children("det"))  # "at what point"
    # "orders the shops closed" does not order shops.
    has_result = triple.verb.lemma in _CAUSATIVE_VERBS and any(
        clause.tag == "VBN" and not clause.get_markers() and not is_nonrestrictive(clause)
        for clause in head.get_children("acl")
    )
    return has_result or _lacks_comparison_standard(head, words)


def _is_dependent_word(head: Token) -> bool:
    """Return whether `head` denotes nothing by itself: `took [minutes]`, `on the [loose]`."""
    if head.pos == "ADJ":
        return head.lemma not in _GROUP_ADJECTIVES and head.get_marker_text() not in ("as", "than")
    is_counted = any(word.lemma != "the" for word in head.get_children("nummod", "det"))
    is_unit = head.lemma in _MEASURE_NOUNS or is_time_expression(head)
    return head.pos == "NOUN" and is_counted and is_unit


def _lacks_comparison_standard(noun: Token, words: list[Token]) -> bool:
    """Return whether `words` omit the comparison in `uses as much energy as a car`."""
    return any(
        quantifier not in words and quantifier.find_child("obl", "nmod", "advcl")
        for quantifier in noun.get_children("amod")
        if quantifier.lemma in ("much", "many") and not noun.find_child("nummod")
    )
