"""Counts and amounts, which belong to a claim's evidence and not to its nodes or predicate."""

from collections.abc import Sequence

from openie.lexicon import get_word_list
from openie.phrases import build_phrase, get_quantified_noun, is_time_expression
from openie.tree import Token, sort_by_index

PERSON_NOUNS = get_word_list("person_nouns", "quantities")
FRACTION_NOUNS = get_word_list("fraction_nouns", "quantities")
_COUNT_NOUNS = get_word_list("count_nouns", "quantities")
_CURRENCIES = get_word_list("currencies", "quantities")
_CASUALTY_PREDICATES = get_word_list("casualty_predicates", "quantities")
_PAYMENT_VERBS = get_word_list("payment_verbs", "quantities")
CHANGE_VERBS = get_word_list("change_verbs", "quantities")
_UNITS = get_word_list("units")
_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve".split()
_DIGITS_BY_WORD = {word: str(number) for number, word in enumerate(_NUMBER_WORDS, 1)}
_AMOUNT_DEPS = ("nummod", "compound", "advmod", "amod", "nmod", "nmod:unmarked")
_APPROXIMATORS = ("least", "most", "about", "around", "over", "nearly", "almost", "more", "up")


def is_amount(head: Token) -> bool:
    """Return whether `head` is a number, a sum or a measure without a noun that it counts."""
    is_numeric = (
        head.pos == "NUM"
        or head.lemma in _COUNT_NOUNS
        or ((head.lemma in _UNITS or head.pos == "SYM") and head.find_child("nummod") is not None)
    )
    return is_numeric and get_quantified_noun(head) is head and not is_time_expression(head)


def is_casualty_predicate(predicate: Token) -> bool:
    """Return whether `predicate` or its complement is about casualties: `confirmed dead`."""
    return any(
        word.lemma in _CASUALTY_PREDICATES
        for word in (predicate, *predicate.get_children("xcomp"))
        if word is predicate or word.pos == "ADJ"
    )


def is_change_amount(head: Token, verb: Token) -> bool:
    """Return whether `head` measures the change of an intransitive `verb`: `fell 4%`."""
    return (
        verb.lemma in CHANGE_VERBS
        and is_amount(head)
        and head.get_marker_text() in ("", "by", "to", "from")
        and all(map(is_amount, verb.get_children("obj")))
    )


def infer_counted_noun(head: Token, predicate: Token) -> str | None:
    """Return the noun that is implicit in the amount `head`, an argument of `predicate`.

    It is `people` in "Blast kills 22" and `money` in "Kelvo raises $5m".
    """
    if head is predicate or not is_amount(head) or head.get_markers() or head.entity:
        return None
    if any(word.lemma in _CURRENCIES for word in (head, *head.children)):
        return "money" if predicate.lemma in _PAYMENT_VERBS and head.dep == "obj" else None
    is_count = head.pos == "NUM" or head.lemma in _COUNT_NOUNS
    # "missed 3" has another sense than "3 missing", and "the one" is a pronoun.
    is_other_sense = (predicate.lemma == "miss" and predicate.find_child("obj")) or (
        head.lemma in ("one", "1") and head.find_child("det")
    )
    return (
        "people" if is_count and is_casualty_predicate(predicate) and not is_other_sense else None
    )


def find_quantity(head: Token, words: Sequence[Token]) -> str | None:
    """Return the count or amount in the phrase `words` of `head`: `at least 12`, `$5m`."""
    if is_time_expression(head) or (head.lemma == "one" and head.find_child("cop")):
        return None
    is_partitive = get_quantified_noun(head) is not head and (
        head.pos == "NUM" or head.lemma in _COUNT_NOUNS or head.lemma in FRACTION_NOUNS
    )
    if is_partitive or is_amount(head):
        modifiers = [
            child
            for child in head.get_children(*_AMOUNT_DEPS)
            if child.i < head.i or child.pos == "NUM"
        ]
        tokens = [head]
    else:
        modifiers = [
            number
            for number in head.get_children("nummod")
            if number.i < head.i
            and not number.is_in_same_entity(head)
            and not is_time_expression(number)
        ]
        if not modifiers:
            return None
        modifiers += [
            child
            for child in head.get_children("advmod", "nmod")
            if child.i < modifiers[0].i and child.lemma in _APPROXIMATORS
        ]
        tokens = []
    tokens += [word for modifier in modifiers for word in modifier.get_subtree() if word in words]
    text = build_phrase(head, sort_by_index(tokens)).text.lower()
    # "two hundred" stays as it is.
    *qualifiers, number = text.split() or [""]
    is_compound = any(word in _DIGITS_BY_WORD or word.endswith("ty") for word in qualifiers)
    return (
        " ".join([*qualifiers, number if is_compound else _DIGITS_BY_WORD.get(number, number)])
        or None
    )
