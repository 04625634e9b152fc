"""Tokens and Universal Dependencies trees, the input of the extraction rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from msgspec import Struct

SUBJECT_DEPS = ("nsubj", "nsubj:pass", "nsubj:outer")
TITLE_DEP = "nmod:desc"
AUXILIARY_DEPS = ("aux", "aux:pass", "cop")
_PREDICATE_DEPS = ("cop", *SUBJECT_DEPS)
_TOKEN_INDEX = attrgetter("i")


class EntitySpan(Struct, frozen=True):
    """A named entity that covers the tokens from `first_index` to `last_index`, inclusive."""

    type: str
    first_index: int
    last_index: int


@dataclass(eq=False, slots=True)
class Token:
    """A node of a dependency tree. `i` is its index among the tokens of the post."""

    i: int
    text: str
    start: int  # character offset in the post
    lemma: str  # lower case
    pos: str
    tag: str
    dep: str
    entity: EntitySpan | None = None
    confidence: float = 1.0  # the parser's probability for the tag and the labelled arc
    head: Token | None = field(default=None, repr=False)
    children: list[Token] = field(default_factory=list, repr=False)
    end: int = field(init=False, repr=False)
    lower_text: str = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.end, self.lower_text = self.start + len(self.text), self.text.lower()

    def get_children(self, *deps: str) -> list[Token]:
        """Return the children whose dependency label is in `deps`."""
        matches = []
        for child in self.children:  # hot path: twice as fast as a comprehension
            if child.dep in deps:
                matches.append(child)
        return matches

    def find_child(self, *deps: str) -> Token | None:
        """Return the first child whose dependency label is in `deps`, or None."""
        for child in self.children:
            if child.dep in deps:
                return child
        return None

    def get_subtree(self) -> list[Token]:
        """Return this token and its descendants, sorted by index."""
        if not self.children:
            return [self]
        tokens = self._list_subtree()
        tokens.sort(key=_TOKEN_INDEX)
        return tokens

    def _list_subtree(self) -> list[Token]:
        tokens = [self]
        for token in tokens:
            tokens += token.children
        return tokens

    def iter_ancestors(self) -> Iterator[Token]:
        token = self.head
        while token:
            yield token
            token = token.head

    def set_head(self, head: Token | None, dep: str) -> None:
        """Reattach this token to `head` with the label `dep`. `head=None` makes it a root.

        Do nothing if `head` is in this token's subtree, since traversals need an acyclic tree.
        """
        if head and (head is self or self in head.iter_ancestors()):
            return
        if self.head:
            self.head.children.remove(self)
        # The parser's confidence applied to the replaced arc, so reset it.
        self.head, self.dep, self.confidence = head, dep, 1.0
        if head:
            head.children = sort_by_index([*head.children, self])

    def is_in_same_entity(self, token: Token) -> bool:
        return self.entity is not None and self.entity == token.entity

    def get_hyphenated_tokens(self) -> list[Token]:
        """Return this token, preceded by its prefix and hyphen if it has them: `re-elected`."""
        words = self._list_subtree()
        for hyphen in words:
            if hyphen.end == self.start and hyphen.text == "-" and hyphen.i == self.i - 1:
                prefixes = [word for word in words if word.i == self.i - 2]
                return [*prefixes, hyphen, self] if prefixes else [self]
        return [self]

    def is_entity_or_proper_noun(self) -> bool:
        return self.entity is not None or self.pos == "PROPN"

    def is_predicate(self) -> bool:
        if self.pos in ("VERB", "AUX"):
            return True
        return bool(self.children) and self.find_child(*_PREDICATE_DEPS) is not None

    def is_finite(self) -> bool:
        return any(
            word.tag in ("VBZ", "VBP", "VBD", "MD")
            for word in (self, *self.get_children(*AUXILIARY_DEPS))
        )

    def get_markers(self) -> list[Token]:
        """Return the preposition or conjunction that introduces this phrase: `because of`."""
        words: list[Token] = []
        for marker in self.children:
            if marker.dep in ("case", "mark") and marker.tag != "POS":
                words.append(marker)
                if marker.children:
                    words += marker.get_children("fixed", "conj", "cc")
        return sort_by_index(words) if len(words) > 1 else words

    def get_infinitive_marker(self) -> tuple[Token, ...]:
        return tuple(word for word in self.get_markers() if word.lemma == "to")

    def get_marker_text(self) -> str:
        """Return the lower-case text of `get_markers()`, or an empty string if there are none."""
        words = self.get_markers()
        return " ".join([word.lower_text for word in words]) if words else ""


def sort_by_index(tokens: Sequence[Token]) -> list[Token]:
    return sorted(tokens, key=_TOKEN_INDEX) if len(tokens) > 1 else [*tokens]


def link_heads(tokens: Sequence[Token], heads: Sequence[int]) -> None:
    """Set each token's `head` and `children` from the indices in `heads`. A root heads itself."""
    for token, head in zip(tokens, heads, strict=True):
        if head != token.i:
            token.head = tokens[head]
            tokens[head].children.append(token)


def unlink_heads(tokens: Sequence[Token]) -> None:
    """Break the reference cycles of `tokens`, so that they need no garbage collection."""
    for token in tokens:
        token.head = None
