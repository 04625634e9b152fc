"""Enumeration of the combinations of a clause's arguments that each state one fact."""

from collections.abc import Iterator, Mapping
from itertools import product

from msgspec import Struct
from msgspec.structs import replace

from openie.arguments import Oblique, collect_arguments
from openie.clauses import VERBLESS_CONSTRUCTIONS, Clause
from openie.lexicon import get_word_list
from openie.phrases import (
    PhraseLength,
    PhrasePart,
    get_clause_tokens,
    get_noun_phrase_tokens,
    get_quantified_noun,
    is_detachable,
    is_time_expression,
    remove_subtree,
    split_conjuncts,
)
from openie.stance import get_phrasal_lemma, is_negative_phrase
from openie.tree import SUBJECT_DEPS, Token
from openie.valency import (
    has_clausal_complement,
    has_required_clause,
    is_clause_fragment,
    is_complete_without_object,
    is_verb_idiom,
    lacks_complement,
    lacks_object,
    requires_preposition,
)

_COLLECTIVE_PREDICATES = get_word_list("collective_predicates")
_RESTRICTING_VERBS = get_word_list("restricting_verbs")
_NON_RESTRICTIVE_ADVERBS = get_word_list("idle_adverbs")
_LINKING_VERBS = get_word_list("linking_verbs")
_LINKING_MARKERS = get_word_list("linking_markers")


class ArgumentSlot(Struct, frozen=True):
    """One argument of a triple: its head, its tokens and its preposition."""

    head: Token
    words: tuple[Token, ...]
    preposition: tuple[PhrasePart, ...] = ()
    is_negative: bool = False
    is_clause: bool = False


# The postverbal arguments of a fact. The last is the triple's object; the others are appended to
# its relation.
ArgumentChain = tuple[ArgumentSlot, ...]


def _build_clause_slot(head: Token, *, include_marker: bool = False) -> ArgumentSlot:
    preposition = tuple(head.get_markers()) if include_marker else ()
    words = tuple(word for word in get_clause_tokens(head) if word not in preposition)
    return ArgumentSlot(head, words, preposition, is_clause=True)


def _build_complement_slots(head: Token) -> list[ArgumentSlot]:
    """Return one slot for each coordinated complement clause: `said that A left and B stayed`."""
    conjuncts = [
        conjunct for conjunct in head.get_children("conj") if conjunct.find_child(*SUBJECT_DEPS)
    ]
    if any(word.lemma == "or" for conjunct in conjuncts for word in conjunct.get_children("cc")):
        conjuncts = []
    first_slot = _build_clause_slot(head)
    for conjunct in conjuncts:
        first_slot = replace(first_slot, words=tuple(remove_subtree(first_slot.words, conjunct)))
    return [first_slot, *map(_build_clause_slot, conjuncts)]


def _is_required_by(verb: Token, noun: Token) -> bool:
    return requires_preposition(verb, noun.get_marker_text()) and not is_time_expression(noun)


class FactEnumerator:
    """Generator of the subjects and argument chains that one clause entails."""

    def __init__(self, clause: Clause, antecedents: Mapping[Token, Token]) -> None:
        self._clause, self._antecedents = clause, antecedents
        self.arguments = clause_arguments = collect_arguments(clause)
        nouns = [
            *clause_arguments.objects,
            *(
                oblique.noun
                for oblique in clause_arguments.obliques
                if oblique.noun.get_marker_text() != "with"
            ),
        ]
        # Under negation or in a condition, dropping a modifier gives a statement that is not
        # entailed.
        self.is_restricted = (
            clause.stance.negated
            or clause.construction == "condition"
            or get_phrasal_lemma(clause.head) in _RESTRICTING_VERBS
            or any(is_negative_phrase(noun) and not noun.find_child("conj") for noun in nouns)
        )

    def _build_slot(
        self,
        noun: Token,
        length: PhraseLength,
        *,
        exclude_conjuncts: bool,
        is_negated: bool = False,
    ) -> ArgumentSlot:
        words = get_noun_phrase_tokens(
            noun,
            max(length, PhraseLength.RESTRICTED) if is_negated else length,
            exclude_conjuncts=exclude_conjuncts,
        )
        return ArgumentSlot(
            noun, tuple(self._clause.exclude_own_tokens(noun, words)), is_negative=is_negated
        )

    def _build_conjunct_slots(
        self, noun: Token, length: PhraseLength, *, keep_coordination: bool = False
    ) -> list[ArgumentSlot]:
        """Return one slot per conjunct of `noun` if the clause distributes over them, else one
        slot.
        """
        is_noun_negated = is_negative_phrase(noun)
        conjuncts = (
            None
            if keep_coordination
            else split_conjuncts(noun, negated=self._clause.stance.negated or is_noun_negated)
        )
        if not conjuncts:
            return [
                self._build_slot(noun, length, exclude_conjuncts=False, is_negated=is_noun_negated)
            ]
        slots = []
        for conjunct in conjuncts:
            # "no bread or milk" negates both conjuncts; "no bread but some milk" only the first.
            is_outside_negation = conjunct.find_child("det") or any(
                word.lemma == "but" for word in conjunct.get_children("cc")
            )
            is_conjunct_negated = is_negative_phrase(conjunct) or (
                is_noun_negated and not is_outside_negation
            )
            slots.append(
                self._build_slot(
                    conjunct, length, exclude_conjuncts=True, is_negated=is_conjunct_negated
                )
            )
        return slots

    def _build_object_slots(
        self, noun: Token, preposition: tuple[PhrasePart, ...] = ()
    ) -> list[ArgumentSlot]:
        length = PhraseLength.RESTRICTED if self.is_restricted else PhraseLength.SHORT
        is_collective = (
            self._clause.head.lemma in _COLLECTIVE_PREDICATES and not self.arguments.obliques
        )
        slots = self._build_conjunct_slots(
            self._antecedents.get(noun, noun),
            length,
            keep_coordination=is_collective and not preposition,
        )
        # A conjunct may have its own preposition: "in Lyon and near Paris", "safe and in Lyon".
        allows_preposition = bool(preposition) or noun is self._clause.head
        return [
            replace(slot, preposition=tuple(slot.head.get_markers()))
            if allows_preposition and slot.head.dep == "conj" and slot.head.get_markers()
            else replace(slot, preposition=preposition)
            for slot in slots
        ]

    def build_subject_slots(self, subject: Token) -> list[ArgumentSlot]:
        clause, noun = self._clause, self._antecedents.get(subject, subject)
        if noun.dep.startswith("csubj"):
            return [_build_clause_slot(noun)]
        if clause.construction in VERBLESS_CONSTRUCTIONS:
            return [self._build_slot(noun, PhraseLength.SHORT, exclude_conjuncts=True)]
        later_conjuncts = [
            conjunct for conjunct in noun.get_children("conj") if conjunct.i > clause.head.i
        ]
        if later_conjuncts and noun in clause.head.iter_ancestors():  # "a dog that barks and a cat"
            return [self._build_slot(noun, PhraseLength.RESTRICTED, exclude_conjuncts=True)]
        slots = self._build_conjunct_slots(
            noun, PhraseLength.RESTRICTED, keep_coordination=self._has_collective_subject()
        )
        # The clause's stance already includes the negation of an uncoordinated subject.
        return (
            slots
            if noun.find_child("conj")
            else [replace(slot, is_negative=False) for slot in slots]
        )

    def _has_collective_subject(self) -> bool:
        """Return whether the predicate is collective: `Ana and Bo met`, `Ana and Bo are rivals`."""
        head, arguments = self._clause.head, self.arguments
        if self._clause.is_copular():
            return head.tag == "NNS" and not head.get_markers() and not head.find_child("nmod")
        has_partner = any(
            oblique.noun.get_marker_text() in ("to", "with") for oblique in arguments.obliques
        )
        return head.lemma in _COLLECTIVE_PREDICATES and not arguments.objects and not has_partner

    def iter_chains(self) -> Iterator[ArgumentChain]:
        """Yield one chain of postverbal arguments for each fact that the clause states."""
        arguments, head = self.arguments, self._clause.head
        objects = [self._build_object_slots(noun) for noun in arguments.objects]
        obliques = [
            self._build_object_slots(oblique.noun, oblique.preposition)
            for oblique in arguments.obliques
        ]
        if self._clause.construction in VERBLESS_CONSTRUCTIONS:
            yield from self._iter_verbless_chains()
        elif arguments.complement and not (head.lemma == "help" and objects):
            yield from product(*objects, _build_complement_slots(arguments.complement))
        elif (
            is_clause_fragment(head, arguments.objects)
            or has_clausal_complement(head)
            or (has_required_clause(head) if objects else lacks_object(self._clause))
        ):
            return
        elif self.is_restricted:
            slots = [*objects, *obliques, *self._build_manner_slots()]
            if slots or not lacks_complement(self._clause):
                yield from product(*slots)
        else:
            for base in product(*objects):
                yield from self._iter_affirmative_chains(base, obliques)

    def _build_manner_slots(self) -> list[list[ArgumentSlot]]:
        """Return the slots of the manner adverbs and `by` or `until` clauses in the scope of
        negation.

        `did not recover quickly` and `did not win by cheating` deny neither the recovery nor the
        win.
        """
        head, used_tokens = self._clause.head, {*self.arguments.verb, *self.arguments.objects}
        adverbs = [
            modifier
            for modifier in head.get_children("advmod")
            if modifier.i > head.i
            and modifier.pos == "ADV"
            and modifier not in used_tokens
            and modifier.lemma not in _NON_RESTRICTIVE_ADVERBS
            and not is_negative_phrase(modifier)  # "no more"
            and all(oblique.noun is not modifier for oblique in self.arguments.obliques)
        ]
        means_clauses = [
            clause
            for clause in head.get_children("advcl")
            if clause.get_marker_text() in ("by", "until")
        ]
        return [
            *([ArgumentSlot(adverb, tuple(get_clause_tokens(adverb)))] for adverb in adverbs),
            *([_build_clause_slot(clause, include_marker=True)] for clause in means_clauses),
        ]

    def _iter_affirmative_chains(
        self, base: ArgumentChain, obliques: list[list[ArgumentSlot]]
    ) -> Iterator[ArgumentChain]:
        prepositional_slots = [slots for slots in obliques if slots[0].preposition]
        # "is allergic" and "relies" are incomplete without their prepositional complement.
        verb = self._clause.head
        needs_complement = (
            not base or base[-1].head.pos in ("ADJ", "ADV") or is_verb_idiom(verb, base[-1].head)
        )
        complement_slots = (
            prepositional_slots[0] if needs_complement and prepositional_slots else []
        )
        if complement_slots and is_time_expression(complement_slots[0].head) and base:
            complement_slots = []
        required_slots = [
            slots
            for slots in prepositional_slots
            if base and _is_required_by(verb, slots[0].head) and slots[0].head.i > verb.i
        ]
        complement_slots = required_slots[0] if required_slots else complement_slots
        has_goal = any(
            slots[0].head.get_marker_text() == "to" for slots in prepositional_slots[1:2]
        )
        is_linking = self._clause.head.lemma in _LINKING_VERBS
        is_uninformative = bool(base and prepositional_slots) and (
            is_linking or base[-1].head.tag == "PRP"
        )
        # The parser may attach the complement to the object: "sends [hikers to hospital]".
        is_uninformative |= bool(base) and any(
            is_detachable(modifier)
            and (_is_required_by(verb, modifier) or is_verb_idiom(verb, base[-1].head))
            for modifier in get_quantified_noun(base[-1].head).children
        )
        if (
            not complement_slots
            and not is_uninformative
            and (base or is_complete_without_object(self._clause))
        ):
            yield base
        if base and not required_slots:
            yield from self._iter_extended_chains(base)
        for slots in obliques:
            if (
                complement_slots
                and slots is not complement_slots
                and (required_slots or self._is_required_complement(complement_slots[0]))
            ):
                prefixes = [(*base, complement_slot) for complement_slot in complement_slots]
            else:
                prefixes = [base]
            for prefix, slot in product(prefixes, slots):
                # "rose from 3% to 5%" is one fact.
                if slot.head.get_marker_text() == "from" and slots is complement_slots and has_goal:
                    continue
                if slot.preposition or is_time_expression(slot.head):
                    yield (*prefix, slot)
                    yield from self._iter_extended_chains((*prefix, slot))
        for adverbial_clause in self._clause.head.get_children("advcl"):
            if (
                adverbial_clause.get_marker_text() in _LINKING_MARKERS
                and adverbial_clause.i > self._clause.head.i
                and not complement_slots
            ):
                yield (*base, _build_clause_slot(adverbial_clause, include_marker=True))

    def _is_required_complement(self, slot: ArgumentSlot) -> bool:
        """Return whether chains for the other obliques must also include `slot`.

        `died in Lyon in 2010` entails `died in 2010`, but `relied on aid in 2010` requires `on
        aid`.
        """
        head = self._clause.head
        is_adjunct = slot.head.get_marker_text() in ("in", "at", "near", "after", "during")
        return self._clause.is_copular() or (
            slot.head.i > head.i and not is_adjunct and not is_time_expression(slot.head)
        )

    def _iter_extended_chains(self, chain: ArgumentChain) -> Iterator[ArgumentChain]:
        """Yield `chain` extended, recursively, by each detachable modifier of its last slot.

        `cut jobs at the plant` gives `cut jobs at` with the object `plant`.
        """
        last_slot = chain[-1]
        if last_slot.is_negative or last_slot.head in self._antecedents.values():
            return
        for modifier in filter(is_detachable, get_quantified_noun(last_slot.head).children):
            # This usually belongs to an earlier noun: "9 died in the fire, including Bo".
            if last_slot.preposition and modifier.get_marker_text() == "including":
                continue
            oblique = Oblique(tuple(modifier.get_markers()), modifier)
            for slot in self._build_object_slots(oblique.noun, oblique.preposition):
                yield (*chain, slot)
                yield from self._iter_extended_chains((*chain, slot))

    def _iter_verbless_chains(self) -> Iterator[ArgumentChain]:
        """Yield the argument chains of an apposition, a title or a possessive.

        `Kelvo founder`, `Kelvo's founder` and `founder of Kelvo` all give `founder of` Kelvo.
        """
        role, subject, construction = (
            self._clause.head,
            self._clause.subject,
            self._clause.construction,
        )
        assert subject
        slots = (
            self._build_object_slots(role)
            if role.i > subject.i
            else [self._build_slot(role, PhraseLength.SHORT, exclude_conjuncts=True)]
        )
        for slot in slots:
            if subject.head is role:
                slot = replace(slot, words=tuple(remove_subtree(slot.words, subject)))
            possessors = [
                modifier
                for modifier in slot.head.get_children("nmod:poss", "compound")
                if modifier.entity and not modifier.is_in_same_entity(slot.head)
            ]
            if construction == "possessive":
                yield from [(slot,)] if role.is_entity_or_proper_noun() else []
            elif possessors and not any(
                word.dep == "case" and word.pos == "ADP" for word in slot.words
            ):
                role_slot = replace(slot, words=tuple(remove_subtree(slot.words, possessors[0])))
                yield (
                    role_slot,
                    replace(
                        self._build_slot(
                            possessors[0], PhraseLength.SHORT, exclude_conjuncts=False
                        ),
                        preposition=("of",),
                    ),
                )
            elif extended_chains := list(self._iter_extended_chains((slot,))):
                yield from extended_chains
            elif construction == "apposition" or slot.head.pos == "NOUN" or len(slot.words) > 1:
                yield (slot,)
