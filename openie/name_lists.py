"""Regrouping of long lists of names, which can exceed the parser's window."""

from collections.abc import Iterator, Sequence

from openie.tree import SUBJECT_DEPS, Token

_MIN_NAME_COUNT = 8
_ARGUMENT_DEPS = (*SUBJECT_DEPS, "obj", "obl", "obl:agent", "nmod")


def regroup_name_lists(tokens: Sequence[Token]) -> None:
    """Make each long list of names in `tokens` one coordination, in place."""
    if len(tokens) < 2 * _MIN_NAME_COUNT - 1:  # the names and their separators
        return
    for names in _iter_name_lists(tokens):
        _regroup_names(names, tokens[names[0][0].i : names[-1][-1].i + 1])


def _iter_name_lists(tokens: Sequence[Token]) -> Iterator[list[list[Token]]]:
    names: list[list[Token]] = []
    for token in tokens:
        if token.is_entity_or_proper_noun() and token.text not in (",", "and"):
            if not names or names[-1][-1].i != token.i - 1:
                names.append([])
            names[-1].append(token)
        elif token.text not in (",", "and"):
            if len(names) >= _MIN_NAME_COUNT:
                yield names
            names = []
    if len(names) >= _MIN_NAME_COUNT:
        yield names


def _regroup_names(names: Sequence[Sequence[Token]], span: Sequence[Token]) -> None:
    words = set(span)
    arguments = [word for word in span if word.dep in _ARGUMENT_DEPS and word.head not in words]
    governor = arguments[0].head if arguments else None
    if not governor or any(word in words for word in governor.iter_ancestors()):
        return
    dep, first = arguments[0].dep, names[0][-1]
    for word in span:
        word.set_head(None, "root")
    first.set_head(governor, dep)
    for word in span:
        for child in list(word.children):
            if child not in words and word is not first:
                child.set_head(first, child.dep)
    next_index = span[0].i
    for *modifiers, head in names:
        for word in span[next_index - span[0].i : head.i - span[0].i]:
            separator_dep = "punct" if word.text == "," else "cc"
            word.set_head(head, "compound" if word in modifiers else separator_dep)
        if head is not first:
            head.set_head(first, "conj")
        next_index = head.i + 1
