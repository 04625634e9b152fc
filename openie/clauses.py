"""The clause type and the verb group of a predicate."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from openie.lexicon import get_word_list
from openie.phrases import remove_subtree
from openie.stance import MODALS, Stance, find_negators
from openie.tree import AUXILIARY_DEPS, Token, sort_by_index

RELATIVE_PRONOUNS = get_word_list("relative_pronouns")
# Constructions with an implicit verb, "is" or "has".
VERBLESS_CONSTRUCTIONS = ("apposition", "title", "possessive")
INTRANSITIVE_VERBS = get_word_list("intransitive_verbs", "valency")
_DITRANSITIVE_VERBS = get_word_list("ditransitive_verbs", "valency")
_ESSENTIAL_ADVERBS = get_word_list("essential_adverbs")


class Clause(Struct, frozen=True):
    """One predicate with its subject, its stance and the construction that produced it."""

    head: Token
    subject: Token | None
    stance: Stance
    construction: str
    # Relation tokens that come from a governing verb: `failed to` before `pass`.
    relation_prefix: tuple[Token, ...] = ()
    # Arguments attached to another verb: the object of `designed and built the stadium`.
    shared_arguments: tuple[Token, ...] = ()
    # The noun that a relative clause modifies.
    antecedent: Token | None = None

    def exclude_own_tokens(self, noun: Token, words: Sequence[Token]) -> list[Token]:
        """Return `words`, the phrase of `noun`, without this clause if it modifies `noun`."""
        for word in (self.head, *self.head.iter_ancestors()):
            if word.head is noun:
                return remove_subtree(words, word)
        return list(words)

    def is_copular(self) -> bool:
        return self.head.find_child("cop") is not None or self.head.pos not in ("VERB", "AUX")

    def is_passive(self) -> bool:
        head = self.head
        if head.pos != "VERB" or head.tag not in ("VBN", "VBD"):
            return False
        if head.find_child("aux:pass", "obl:agent"):
            return True
        if head.lemma in INTRANSITIVE_VERBS:
            return False
        has_active_object = head.find_child("obj") and not (
            head.lemma in _DITRANSITIVE_VERBS
            and (head.dep == "acl" or head.find_child("nsubj:pass"))
        )
        if subject := head.find_child("nsubj:pass"):
            # Only headlines omit "was", and they omit "the" too: "the dam collapsed" is active.
            is_headline = all(word.lemma != "the" for word in subject.get_children("det"))
            return (is_headline and not has_active_object) or head.find_child("aux") is not None
        auxiliaries = [
            word.lemma
            for word in (*self.relation_prefix, *head.get_children("aux"))
            if word.pos == "AUX"
        ]
        return (
            head.tag == "VBN"
            and not (has_active_object or head.find_child("nsubj"))
            and auxiliaries[-1:] != ["have"]
        )


ClauseIterator = Iterator[Clause]


def get_verb_group(predicate: Token) -> list[Token]:
    """Return the verb, auxiliaries, negators and truth-conditional adverbs of `predicate`."""
    negators = find_negators(predicate)
    words = [*predicate.get_children(*AUXILIARY_DEPS, "compound:prt"), *negators]
    for adverb in predicate.get_children("advmod"):
        if adverb.lower_text in MODALS or adverb.lower_text in _ESSENTIAL_ADVERBS:
            nearby_tokens = (*predicate.children, *adverb.children)
            is_additive = any(
                word.lemma == "not" and word not in negators for word in nearby_tokens
            )
            words += [] if is_additive else [adverb]
    if predicate.pos in ("VERB", "AUX") and not predicate.find_child("cop"):
        words += predicate.get_hyphenated_tokens()
    return sort_by_index([*{*words}])
