"""Noun phrase construction at three lengths, and the modifiers that each length omits."""

from collections.abc import Sequence
from enum import IntEnum

from msgspec import Struct

from openie.lexicon import get_word_list
from openie.tree import AUXILIARY_DEPS, SUBJECT_DEPS, TITLE_DEP, Token, sort_by_index

_ARTICLES = get_word_list("articles")
_RANKING_MODIFIERS = get_word_list("ranking_modifiers")
_QUANTITY_NOUNS = get_word_list("quantities")
_TIME_WORDS = get_word_list("times")
_PARENTHETICAL_DEPS = ("parataxis", "discourse", "vocative", "list", "reparandum", "dislocated")
_NON_PHRASE_DEPS = (
    "case",
    "mark",
    "cc",
    "cc:preconj",
    "expl",
    "csubj",
    *SUBJECT_DEPS,
    *AUXILIARY_DEPS,
)
_CLAUSE_LEVEL_DEPS = (
    "advcl",
    "advcl:relcl",
    "ccomp",
    "xcomp",
    "obl",
    "obl:unmarked",
    "obl:agent",
    "advmod",
)
_CLAUSE_ADVERBS = (
    get_word_list("idle_adverbs") | get_word_list("essential_adverbs") | {"never", "long"}
)
_RELATIONAL_NOUNS = get_word_list("relational_nouns", "valency")
_BINDING_PREPOSITIONS = ("between", "than", "without", "per")
_FOCUSING_ADVERBS = get_word_list("focusing_adverbs")
_SAINT_TITLES = ("St", "St.", "Saint")
_BRACKETS = {"(": ")", "[": "]"}
_QUOTE_MARKS = {'"', "“", "”", "``", "''", "‘", "’", "'", "`"}

# A token of the post, or an implicit word as a string.
PhrasePart = Token | str


class PhraseLength(IntEnum):
    """The level of detail of a noun phrase, which determines the modifiers that it keeps."""

    SHORT = 0  # only what an affirmative clause entails of its object
    RESTRICTED = 1  # all restrictive modifiers: for subjects, and under negation
    FULL = 2


class Phrase(Struct, frozen=True):
    text: str
    tokens: tuple[Token, ...]
    head: Token

    def get_spans(self) -> list[tuple[int, int]]:
        """Return the character span in the post of each run of consecutive tokens."""
        spans: list[tuple[int, int]] = []
        previous_index = None
        for token in sort_by_index(self.tokens):
            start = spans.pop()[0] if previous_index == token.i - 1 else token.start
            spans.append((start, token.end))
            previous_index = token.i
        return spans


def build_phrase(head: Token, parts: Sequence[PhrasePart]) -> Phrase:
    """Join `parts` into a phrase with the head `head`, keeping the spacing of the post."""
    text, end, tokens = "", -1, []
    for part in parts:
        if isinstance(part, str):
            text, end = f"{text} {part}", -1
        else:
            word = part.text[1:] if part.text[0] in "#@" and len(part.text) > 1 else part.text
            text, end = text + ("" if part.start == end else " ") + word, part.end
            tokens.append(part)
    return Phrase(text.lstrip(), tuple(tokens), head)


def trim_tokens(tokens: Sequence[Token]) -> list[Token]:
    """Return `tokens`, sorted by index, without dangling punctuation and conjunctions."""
    words = sort_by_index(tokens)
    content_indices = [word.i for word in words if word.pos != "PUNCT" and word.dep != "cc"]
    if len(content_indices) == len(words):
        return words
    if not content_indices:
        return words[:1]
    inner_indices = {
        word.i for word in words if content_indices[0] <= word.i <= content_indices[-1]
    }
    trimmed_tokens = [
        word
        for word in words
        if word.i in inner_indices
        and (word.pos != "PUNCT" or {word.i - 1, word.i + 1} <= inner_indices)
    ]
    marks = [word.text for word in trimmed_tokens if word.pos == "PUNCT"]
    unpaired = {left for left, right in _BRACKETS.items() if right not in marks}
    if sum(mark in _QUOTE_MARKS for mark in marks) % 2:
        unpaired |= _QUOTE_MARKS
    return [word for word in trimmed_tokens if word.pos != "PUNCT" or word.text not in unpaired]


def remove_subtree(words: Sequence[Token], subtree_root: Token) -> list[Token]:
    removed_tokens = set(subtree_root.get_subtree())
    return trim_tokens([word for word in words if word not in removed_tokens])


def is_nonrestrictive(modifier: Token) -> bool:
    """Return whether commas or brackets delimit `modifier`, which makes it non-restrictive."""
    first_token = modifier.get_subtree()[0]
    if first_token.pos == "PUNCT" and first_token.text not in _QUOTE_MARKS:
        return True
    siblings = modifier.head.children if modifier.head else []
    return any(word.i == first_token.i - 1 and word.text in (",", "(") for word in siblings)


def has_ranking_modifier(noun: Token) -> bool:
    """Return whether `noun` has a superlative or ranking modifier.

    Examples: `the largest city`, `the most popular drug`, `the only ferry`.
    """
    if not (modifiers := noun.get_children("amod", "advmod")):
        return False
    modifiers += [degree for word in modifiers for degree in word.get_children("advmod")]
    return any(word.tag in ("JJS", "RBS") or word.lemma in _RANKING_MODIFIERS for word in modifiers)


def is_time_expression(noun: Token) -> bool:
    if noun.pos == "NUM":
        is_year = len(noun.text) == 4 and noun.text[:2] in ("18", "19", "20")
        if is_year or any(child.lemma in _TIME_WORDS for child in noun.children):
            return True
    return noun.lemma in _TIME_WORDS and (
        noun.entity is None or noun.entity.first_index == noun.entity.last_index
    )


def get_quantified_noun(noun: Token) -> Token:
    """Return the noun that `noun` quantifies (`homes` in `dozens of homes`), or else `noun`."""
    if (noun.lemma in _QUANTITY_NOUNS or noun.pos == "NUM") and not has_ranking_modifier(noun):
        for modifier in noun.get_children("nmod"):
            if modifier.get_marker_text() == "of":
                return get_quantified_noun(modifier)
    return noun


def is_detachable(modifier: Token) -> bool:
    """Return whether `modifier` is a prepositional phrase that an affirmative object can omit.

    Such a phrase yields a separate triple.
    """
    noun, marker = modifier.head, modifier.dep == "nmod" and modifier.get_marker_text()
    if not noun or not marker or modifier.i < noun.i:
        return False
    if (
        modifier.is_in_same_entity(noun)
        or has_ranking_modifier(noun)
        or marker in _BINDING_PREPOSITIONS
    ):
        return False
    # "risk of cancer" is one concept, whereas "founder of Kelvo" refers to a second entity.
    return marker != "of" or (
        modifier.is_entity_or_proper_noun()
        and not noun.is_entity_or_proper_noun()
        and noun.lemma not in _RELATIONAL_NOUNS
        and get_quantified_noun(noun) is noun
    )


def _modifies_preposition(word: Token, noun: Token) -> bool:
    """Return whether `word` modifies the preposition of `noun`.

    Examples: `two days` in "two days before the vote", `shortly` in "shortly after the vote".
    """
    preposition = noun.find_child("case")
    is_before = preposition is not None and preposition.tag != "POS" and word.i < preposition.i
    return is_before and (word.dep.endswith(":unmarked") or word.lemma in _FOCUSING_ADVERBS)


def _should_keep_modifier(child: Token, head: Token, length: PhraseLength) -> bool:
    if child.is_in_same_entity(head) and child.dep != TITLE_DEP:
        return True
    if child.dep in _PARENTHETICAL_DEPS:
        return False
    if child.dep == "appos" or (child.dep == "amod" and child.i > head.i):
        return not is_nonrestrictive(child)
    if child.dep in ("acl", "acl:relcl"):
        if is_nonrestrictive(child):
            return False
        is_content = child.dep == "acl" and bool(child.get_markers())
        return (
            length > PhraseLength.SHORT
            or is_content
            or has_ranking_modifier(head)
            or head.pos == "PRON"
        )
    if child.dep == TITLE_DEP:
        return length == PhraseLength.FULL or child.i > head.i or child.text in _SAINT_TITLES
    if length == PhraseLength.SHORT and _modifies_preposition(child, head):
        return False
    return length > PhraseLength.SHORT or not is_detachable(child)


def get_noun_phrase_tokens(
    head: Token, length: PhraseLength, *, exclude_conjuncts: bool = False
) -> list[Token]:
    """Return the tokens of the noun phrase of `head` at `length`, without its preposition.

    With `exclude_conjuncts`, the other conjuncts of `head` are omitted.
    """
    if not head.children:
        return [head]
    if has_ranking_modifier(head):
        length = max(length, PhraseLength.RESTRICTED)
    words = [head]
    for child in head.children:
        if _is_in_phrase(
            child, head, exclude_conjuncts=exclude_conjuncts
        ) and _should_keep_modifier(child, head, length):
            words += _get_modifier_tokens(child, length)
    words = trim_tokens([*{*words, *head.get_hyphenated_tokens()}])
    first_token = words[0]
    is_article = (
        first_token.lemma in _ARTICLES and first_token is not head and not first_token.entity
    )
    if is_article and len(words) == 1:  # the head was trimmed as punctuation
        return [head]
    # Keep the article of "a few", which differs in meaning from "few".
    if is_article and length < PhraseLength.FULL and words[1].lemma not in ("few", "little"):
        return trim_tokens(words[1:])
    return words


def _is_in_phrase(child: Token, head: Token, *, exclude_conjuncts: bool) -> bool:
    """Return whether `child` belongs to the noun phrase of `head` rather than to its clause."""
    if child.is_in_same_entity(head) and (child.i > head.i or child.dep not in _NON_PHRASE_DEPS):
        return True
    if child.dep == "obl" and head.dep == "advmod":  # a separate argument: "faster than Kelvo"
        return False
    if child.dep == "conj":
        return not exclude_conjuncts and not child.is_predicate()
    if child.lemma == "too" and child.i < head.i:
        return True
    if child.dep in _CLAUSE_LEVEL_DEPS and head.find_child("cop", *SUBJECT_DEPS):
        is_degree = head.pos in ("ADJ", "ADV") and child.i == head.i - 1 and child.pos != "PART"
        return is_degree and child.lemma not in _CLAUSE_ADVERBS
    return child.dep not in _NON_PHRASE_DEPS


def _get_modifier_tokens(token: Token, length: PhraseLength) -> list[Token]:
    if token.dep in ("acl", "acl:relcl"):
        return token.get_subtree()
    words = [token]
    for child in token.children:
        # An "of" phrase yields a separate triple only if it modifies the head of the whole phrase.
        if _should_keep_modifier(child, token, length) or child.get_marker_text() == "of":
            words += _get_modifier_tokens(child, length)
    return words


def build_noun_phrase(
    head: Token, length: PhraseLength, *, exclude_conjuncts: bool = False
) -> Phrase:
    return build_phrase(
        head, get_noun_phrase_tokens(head, length, exclude_conjuncts=exclude_conjuncts)
    )


def get_clause_tokens(head: Token) -> list[Token]:
    parenthetical_tokens = {
        word for child in head.get_children(*_PARENTHETICAL_DEPS) for word in child.get_subtree()
    }
    return trim_tokens([word for word in head.get_subtree() if word not in parenthetical_tokens])


def split_conjuncts(head: Token, *, negated: bool) -> list[Token] | None:
    """Return the conjuncts of `head` (`copper and zinc`), or None if the clause does not
    distribute.
    """
    later_conjuncts = [
        conjunct
        for conjunct in head.get_children("conj")
        if not conjunct.is_predicate() and not conjunct.is_in_same_entity(head)
    ]
    if not later_conjuncts:
        return None
    conjunctions = {
        word.lemma for conjunct in later_conjuncts for word in conjunct.get_children("cc")
    }
    may_be_single_entity = (
        "&" in conjunctions and head.is_entity_or_proper_noun() and not head.entity
    )
    if may_be_single_entity or head.get_marker_text() in ("between", "among"):
        return None
    if negated:
        # "Not A or B" negates each conjunct; "not A and B" negates only their conjunction.
        return [head, *later_conjuncts] if conjunctions & {"or", "nor"} else None
    return None if "or" in conjunctions or "/" in conjunctions else [head, *later_conjuncts]
