"""Reduction of a noun phrase to its identifying tokens, without quantifiers or determiners."""

from collections.abc import Sequence
from itertools import pairwise, takewhile

from openie.lexicon import get_word_list
from openie.phrases import get_quantified_noun
from openie.stance import find_negators
from openie.tree import TITLE_DEP, Token, sort_by_index

_NON_IDENTIFYING_MODIFIERS = (
    get_word_list("empty_modifiers") | get_word_list("negative_determiners") | {"not"}
)
_ESSENTIAL_MODIFIERS = get_word_list("essential_modifiers") | {"too"}
_UNIVERSAL_QUANTIFIERS = ("all", "every", "whole", "entire")
_SCOPE_PREFIXES = {"all": "not", "every": "not", "other": "no", "many": "too", "much": "too"}


def get_core_head(head: Token, words: Sequence[Token]) -> Token:
    """Return the noun that `head` quantifies if it is in `words`, and otherwise `head`."""
    quantified_noun = get_quantified_noun(head)
    return quantified_noun if quantified_noun in words else head


def get_core_tokens(head: Token, words: Sequence[Token]) -> list[Token]:
    """Return the tokens in `words` that identify the referent of `head`.

    `400 new factory jobs` gives `factory jobs`, and `dozens of homes` gives `homes`.
    """
    if len(words) == 1 and words[0] is head:
        return [head]
    phrase_tokens = set(words)
    head = get_core_head(head, words)
    core_tokens = [head]
    for token in core_tokens:
        core_tokens += [
            child
            for child in token.children
            if child in phrase_tokens and _is_identifying(child, head)
        ]
    if len(core_tokens) < len(words):
        core_tokens += _find_joining_tokens(core_tokens, words)
    return sort_by_index([*{*core_tokens}])


def _find_joining_tokens(core_tokens: Sequence[Token], words: Sequence[Token]) -> list[Token]:
    """Return the hyphens and list marks in `words` that join `core_tokens`, with the first part of
    a hyphenated word: `no-bake`, `all-time`.
    """
    core_indices = {word.i for word in core_tokens}
    joining_tokens = []
    for previous, mark in pairwise(words):
        if mark.text not in ("-", "/", ",") or mark.i + 1 not in core_indices:
            continue
        if previous.i in core_indices:
            is_list = any(word.dep == "conj" and word.i > mark.i for word in core_tokens)
            joining_tokens += [mark] if mark.text != "," or is_list else []
        elif (
            mark.text == "-"
            and previous.end == mark.start
            and previous.lemma in _NON_IDENTIFYING_MODIFIERS
        ):
            joining_tokens += [previous, mark]
    return joining_tokens


def _is_identifying(word: Token, phrase_head: Token) -> bool:
    head = word.head
    assert head
    if is_cashtag(word):  # It is redundant in "$WMT Walmart", but not in "$WMT revenue".
        names = (head, *head.get_children("compound", "nmod:poss"))
        is_owner = word.dep == "nmod:poss" or (word.i == head.i - 1 and head.pos == "NOUN")
        return is_owner and not any(
            name.is_entity_or_proper_noun() for name in names if name is not word
        )
    if word.dep == "fixed" or _is_scope_word(word, phrase_head):
        return True
    if word.pos == "ADP" and word.dep == "nmod" and not word.children:  # "the site at <URL>"
        return False
    if word.dep == "case" and head is phrase_head and word.i < phrase_head.i:
        return False
    if word.dep == TITLE_DEP:
        return word.i > head.i
    if word.is_in_same_entity(head):
        return not (word.dep == "case" and head is phrase_head and word.i > phrase_head.i)
    if word.lemma == "how" and head.pos != "VERB" and head.lemma not in ("much", "many"):
        return False
    if _is_degree_word(word, phrase_head) or (word.lemma == "new" and _is_part_of_name(word)):
        return True
    if word.lemma in _ESSENTIAL_MODIFIERS:
        # "almost every" and "at least 12" modify the quantifier.
        modifies_quantifier = word.dep != "amod" and any(
            quantifier.i > word.i for quantifier in head.get_children("det", "nummod")
        )
        return not (
            modifies_quantifier
            or (word.lemma == "only" and not _is_unique_predicate(word, head))
            or (word.lemma == "few" and _has_indefinite_article(word))
        )
    if word.dep == "advmod" and head is phrase_head and head.pos in ("NOUN", "PROPN"):
        return False
    if word.dep == "punct" or (
        word.lemma in _NON_IDENTIFYING_MODIFIERS and word.dep in ("amod", "advmod", "det")
    ):
        return False
    if head.entity and head is phrase_head:
        # The entity may cover only the first word of "Tomb of the Unknown Soldier".
        return word.is_entity_or_proper_noun() and (
            word.dep in ("conj", "flat", "compound")
            or (head.entity.type != "person" and word.i > head.i and word.get_marker_text() == "of")
        )
    if word.dep == "nummod":
        # The number identifies in "type 2 diabetes" and "Apollo 11", but only quantifies in "400
        # jobs".
        is_identifier = word.i > head.i or (word.end == head.start and head.text.isupper())  # "4GB"
        return is_identifier or head is not phrase_head or head.pos == "SYM" or _is_rate(head)
    if word.dep == "nmod:poss":
        return word.pos != "PRON"
    return word.dep not in ("det", "det:predet", "cc:preconj")


def _is_rate(noun: Token) -> bool:
    """Return whether `noun` is counted per unit: `5 meals per day`, `5 meals a day`."""
    return any(
        unit.i > noun.i and unit.get_subtree()[0].lemma in ("per", "a")
        for unit in noun.get_children("nmod", "nmod:unmarked")
    )


def _is_degree_word(word: Token, phrase_head: Token) -> bool:
    """Return whether `word` makes a comparison.

    Examples: `most accurate`, `more common`, `more bikes than cars`, `firms with more debt`,
    `never this green`.
    """
    head = word.head
    assert head
    if head.pos in ("ADJ", "ADV"):
        if word.lemma in ("this", "that", "so"):
            return word.i == head.i - 1 and bool(find_negators(head))
        if word.lemma in ("more", "most") and word.i < head.i and head.lemma != "many":
            return True
    return word.lemma == "more" and (
        (head.dep == "nmod" and head is not phrase_head)
        or any(standard.get_marker_text() == "than" for standard in head.get_children("nmod"))
    )


def _is_part_of_name(adjective: Token) -> bool:
    """Return whether `adjective` changes a name's referent: `New Yorkers`, `is the new Orvik`."""
    noun = adjective.head
    assert noun
    is_metaphor = noun.entity is not None and noun.find_child("cop") is not None
    return is_metaphor or (adjective.pos == noun.pos == "PROPN" and adjective.i == noun.i - 1)


def _is_scope_word(word: Token, phrase_head: Token) -> bool:
    """Return whether `word` is a quantifier or negator whose removal would change the statement.

    Examples: `not all clinics`, `no other firm`, `too much salt`, `people who are not insured`,
    `towns with no water`, `does not accept all cards`.
    """
    head = word.head
    assert head
    if word.lemma in ("not", "no"):
        clause_heads = takewhile(lambda token: token is not phrase_head, word.iter_ancestors())
        return any(token.dep in ("acl", "acl:relcl", "nmod") for token in clause_heads)
    if word.lemma in _UNIVERSAL_QUANTIFIERS and head.dep == "obj" and head.head:
        return bool(find_negators(head.head))
    if word.lemma == "a":  # "two meals a day"
        return head.dep == "nmod:unmarked" and head.i > phrase_head.i
    preceding_lemma = _SCOPE_PREFIXES.get(word.lemma)
    return preceding_lemma is not None and any(
        token.i == word.i - 1 and token.lemma == preceding_lemma
        for token in (*head.children, *word.children)
    )


def _is_unique_predicate(only: Token, noun: Token) -> bool:
    """Return whether `only` is the point of the predicative `noun`: `is the only bank to fail`."""
    is_specific = noun.pos == "NOUN" and noun.lemma not in ("one", "person", "thing")
    return only.dep == "amod" and is_specific and noun.find_child("cop") is not None


def is_cashtag(word: Token) -> bool:
    return word.text[0] == "$" and word.text[1:].isalpha()


def _has_indefinite_article(word: Token) -> bool:
    siblings = word.head.children if word.head else []
    return any(neighbor.lemma == "a" for neighbor in (*siblings, *word.children))
