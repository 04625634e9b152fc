"""Regrouping of idioms in a dependency tree, so that their nouns do not become arguments."""

from collections.abc import Sequence
from itertools import pairwise

from openie.lexicon import get_word_categories
from openie.tree import AUXILIARY_DEPS, SUBJECT_DEPS, Token

_CATEGORY_BY_IDIOM = {
    tuple(idiom.split()): category for idiom, category in get_word_categories("idioms").items()
}
_FIRST_WORD_PAIRS = {idiom[:2] for idiom in _CATEGORY_BY_IDIOM}
_CLAUSE_LEVEL_DEPS = {"nmod": "obl", "obl": "obl", "acl": "advcl"}
_MAX_IDIOM_WORDS = max(map(len, _CATEGORY_BY_IDIOM))


def regroup_idioms(tokens: Sequence[Token]) -> None:
    """Turn each idiom in `tokens` into a parenthetical or a single adjective phrase, in place."""
    words = tuple(["one's" if token.tag == "PRP$" else token.lower_text for token in tokens])
    for start, word_pair in enumerate(pairwise(words)):
        if word_pair not in _FIRST_WORD_PAIRS:
            continue
        for end in range(min(start + _MAX_IDIOM_WORDS, len(words)), start + 1, -1):
            if category := _CATEGORY_BY_IDIOM.get(words[start:end]):
                _regroup_idiom(tokens[start:end], category)
                break


def _regroup_idiom(words: Sequence[Token], category: str) -> None:
    head = min(words, key=lambda word: len([*word.iter_ancestors()]))
    outer_dependents = [child for word in words for child in word.children if child not in words]
    # The words are literal in "on board meetings" and "at the end of the day of the vote".
    is_literal = (
        head.dep in ("case", "det", "mark", "amod", "compound", "nmod:poss", *SUBJECT_DEPS)
        or any(word.entity for word in words)
        or any(word.dep == "case" and word.head not in words for word in words)
        or any(
            child.dep in ("compound", "amod", "nummod") or child.get_marker_text() == "of"
            for child in outer_dependents
        )
    )
    is_predicate = head.find_child(*AUXILIARY_DEPS, *SUBJECT_DEPS) in outer_dependents
    if is_literal or (category == "parenthetical" and (is_predicate or not head.head)):
        return
    for word in words:
        if word is not head:
            word.set_head(head, "fixed")
    if category == "parenthetical":
        head.dep = "discourse"
        return
    head.pos, head.tag = "ADJ", "JJ"
    for child in outer_dependents:
        if dep := _CLAUSE_LEVEL_DEPS.get(child.dep):
            child.set_head(head, dep)
    if head.dep in ("obj", "obl", "obl:unmarked", "advmod"):
        head.set_head(head.head, "xcomp")
