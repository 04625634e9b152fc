"""Conversion of each fact in a clause to a short triple."""

from collections.abc import Mapping
from itertools import islice, product

from msgspec import Struct

from openie.arguments import DIRECTIONS
from openie.clauses import VERBLESS_CONSTRUCTIONS, Clause
from openie.facts import ArgumentChain, ArgumentSlot, FactEnumerator
from openie.head_words import get_core_tokens
from openie.phrases import Phrase, PhrasePart, build_phrase, is_time_expression
from openie.quantities import find_quantity, infer_counted_noun, is_amount, is_change_amount
from openie.stance import Stance, find_negators, is_negative_phrase
from openie.tree import Token
from openie.valency import is_verb_idiom, lacks_complement

# Coordinated subjects and objects multiply, so their triples are limited to keep the cost linear.
MAX_TRIPLES_PER_CLAUSE = 200
_NON_NEGATIVE_PRONOUNS = {"nothing": "anything", "nobody": "anybody"}
# A negative phrase after these does not negate its clause: "closed due to no water".
_CAUSAL_PREPOSITIONS = ("due to", "because of", "despite", "after", "amid", "with")


class Triple(Struct, frozen=True):
    """One fact as subject, relation and optional object, with its stance."""

    subject: Phrase
    relation: Phrase
    object: Phrase | None
    # The content verb's lemma with its particle, inner object and preposition: `cut jobs in`.
    predicate: str
    stance: Stance
    # The object's semantic role: thing, quality, time, agent (of a passive), clause or none.
    object_role: str
    # The predicate without the object, if the clause is complete without it: `collapse`.
    intransitive_predicate: str | None
    # Whether all restrictive modifiers are kept, because dropping one would change the scope of the
    # negation.
    is_restricted: bool
    construction: str
    # The count or amount of the object, or else of the subject: `at least 12`, `$5m`.
    quantity: str | None = None

    @property
    def verb(self) -> Token:
        return self.relation.head

    @property
    def content_word(self) -> Token:
        """The word that carries the predicate's meaning: its verb, or the noun of `make sense`."""
        noun = self.verb.find_child("obj")
        return noun if noun and is_verb_idiom(self.verb, noun) else self.verb


def _to_lowercase_text(part: PhrasePart) -> str:
    return part if isinstance(part, str) else part.lower_text


def _build_predicate_verb(clause: Clause, enumerator: FactEnumerator) -> str:
    head = clause.head
    if clause.construction == "possessive":
        return "have"
    if clause.is_copular():
        return "be"
    if head.lemma == "be" and head.find_child("expl"):
        return "be" if enumerator.arguments.obliques else "exist"
    particles = [
        word.lemma
        for word in head.get_children("compound:prt", "advmod")
        if word in enumerator.arguments.verb and (word.dep != "advmod" or word.lemma in DIRECTIONS)
    ]
    is_passive = clause.is_passive()
    form = head.lower_text.lstrip("#") if is_passive else head.lemma
    verb = "".join(
        [form if word is head else word.lower_text for word in head.get_hyphenated_tokens()]
    )
    return " ".join([*["be"] * is_passive, verb, *particles])


def _classify_object_role(clause: Clause, chain: ArgumentChain) -> str:
    if not chain:
        return "none"
    object_slot = chain[-1]
    if object_slot.is_clause:
        return "clause"
    if is_time_expression(object_slot.head) and (
        object_slot.preposition or object_slot.head.dep.startswith(("obl", "advmod"))
    ):
        return "time"
    if is_verb_idiom(clause.head, object_slot.head) or (
        object_slot.head.pos in ("ADJ", "ADV")
        and not object_slot.head.entity
        and not object_slot.preposition
    ):
        return "quality"
    is_by_phrase = len(chain) == 1 and [*map(_to_lowercase_text, object_slot.preposition)] == ["by"]
    return (
        "agent"
        if is_by_phrase and clause.is_passive() and object_slot.head.pos not in ("NUM", "SYM")
        else "thing"
    )


def _format_inner_object(clause: Clause, slot: ArgumentSlot, chain: ArgumentChain) -> str:
    """Return the text of `slot` in the predicate: `jobs` in `cut jobs in`."""
    is_compared = [*map(_to_lowercase_text, chain[-1].preposition)] == ["than"]
    is_whole = is_compared or slot.is_clause or is_amount(slot.head)
    words = slot.words if is_whole else get_core_tokens(slot.head, slot.words)
    text = infer_counted_noun(slot.head, clause.head) or build_phrase(slot.head, words).text.lower()
    # The stance has the negation: "did nothing in May" denies `do anything in`.
    return _NON_NEGATIVE_PRONOUNS.get(text, text) if slot.is_negative else text


def _find_triple_quantity(
    clause: Clause, subject: ArgumentSlot, chain: ArgumentChain
) -> str | None:
    """Return the quantity of the direct object, or else of the subject or of another argument."""
    slots = [slot for slot in chain if not slot.is_clause]
    for slot in reversed(slots):  # "rose from 3% to 5%"
        if is_change_amount(slot.head, clause.head):
            amount = find_quantity(slot.head, slot.words)
            return f"to {amount}" if slot.head.get_marker_text() == "to" else amount
    direct_objects = [slot for slot in slots if not slot.preposition]
    quantities = (
        find_quantity(slot.head, slot.words) for slot in (*direct_objects, subject, *slots[-1:])
    )
    return next(filter(None, quantities), None)


def _build_triple(
    clause: Clause,
    enumerator: FactEnumerator,
    verb: str,
    subject: ArgumentSlot,
    chain: ArgumentChain,
) -> Triple:
    arguments = enumerator.arguments
    relation, predicate = list(arguments.verb), [verb]
    if verb == "exist":
        relation[:0] = clause.head.get_children("expl")
    for slot in chain:
        relation += slot.preposition
        if slot is not chain[-1]:
            relation += slot.words
        if not is_change_amount(slot.head, clause.head):
            predicate += map(_to_lowercase_text, slot.preposition)
            predicate += [] if slot is chain[-1] else [_format_inner_object(clause, slot, chain)]
    # Negative concord: "doesn't have no oxygen" and "nobody saw nothing" each negate once.
    is_negated = any(slot.is_negative for slot in (subject, *chain)) and not (
        find_negators(clause.head) or (is_negative_phrase(subject.head) and not subject.is_negative)
    )
    needs_no_object = (
        verb != "be"
        and not arguments.objects
        and all(is_time_expression(oblique.noun) for oblique in arguments.obliques)
        and not lacks_complement(clause)
    )
    return Triple(
        build_phrase(subject.head, subject.words),
        build_phrase(clause.head, relation),
        build_phrase(chain[-1].head, chain[-1].words) if chain else None,
        " ".join(predicate),
        clause.stance.flip_polarity() if is_negated else clause.stance,
        _classify_object_role(clause, chain),
        verb if needs_no_object and not enumerator.is_restricted else None,
        enumerator.is_restricted,
        clause.construction,
        quantity=_find_triple_quantity(clause, subject, chain),
    )


def _is_noun_juxtaposition(clause: Clause) -> bool:
    """Return whether `clause` is only two adjacent nouns and states nothing, as `$MSFT lessons` is.

    In contrast, `Ebola a threat` is a statement.
    """
    head = clause.head
    if clause.construction in VERBLESS_CONSTRUCTIONS or head.pos not in (
        "NOUN",
        "PROPN",
        "NUM",
        "X",
        "SYM",
    ):
        return False
    return not (
        clause.relation_prefix or head.find_child("cop", "det", "case", "nmod", "advmod")
    ) or (
        not head.find_child("cop") and clause.subject is not None and clause.subject.text[0] in "$#"
    )


def _is_valid_argument(slot: ArgumentSlot) -> bool:
    is_function_word = slot.head.tag.startswith("W") or slot.head.lemma in ("a", "an", "the")
    is_narrow_negation = slot.is_negative and (
        slot.head.get_marker_text() in _CAUSAL_PREPOSITIONS
        or slot.head.lemma in ("reason", "nowhere")
    )
    if is_narrow_negation and slot.preposition:
        return False
    return bool(slot.words) and (slot.is_clause or not is_function_word)


def segment_clause(clause: Clause, antecedents: Mapping[Token, Token]) -> list[Triple]:
    """Return one triple for each fact in `clause`, at most `MAX_TRIPLES_PER_CLAUSE`."""
    if clause.subject is None or clause.subject.tag.startswith("W"):
        return []
    if _is_noun_juxtaposition(clause):
        return []
    enumerator = FactEnumerator(clause, antecedents)
    chains = [
        chain
        for chain in islice(enumerator.iter_chains(), MAX_TRIPLES_PER_CLAUSE)
        if all(map(_is_valid_argument, chain))
    ]
    if not chains:
        return []
    verb = _build_predicate_verb(clause, enumerator)
    pairs = islice(
        product(enumerator.build_subject_slots(clause.subject), chains), MAX_TRIPLES_PER_CLAUSE
    )
    return [
        _build_triple(clause, enumerator, verb, subject, chain)
        for subject, chain in pairs
        if subject.words
    ]
