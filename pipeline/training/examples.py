"""The training example type shared by all tasks.

Each corpus sets only the annotations that it has.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from random import Random

from nre.schema import NO_RELATION
from pipeline.text.cleaning import clean
from pipeline.text.labels import ENTITY_TAGS, ENTITY_TYPES
from pipeline.text.tokenizer import PrecedingWhitespace, SurfaceToken, WordTokenizer

ALL_ENTITY_TAGS = frozenset(ENTITY_TAGS)
OUTSIDE_TAGS = frozenset({"O"})
WHITESPACE_TEXTS = ("", " ", "\n")  # by PrecedingWhitespace


@dataclass(eq=False)
class AnnotatedWord:
    text: str
    whitespace: PrecedingWhitespace = PrecedingWhitespace.SPACE
    lemma: str = ""
    tag: str = ""  # "UPOS XPOS"
    head: AnnotatedWord | None = None
    dep: str = ""
    # The entity tags consistent with the annotation, since most corpora label only some entity
    # types.
    entity_tags: frozenset[str] = ALL_ENTITY_TAGS


@dataclass(frozen=True)
class RelationPair:
    head: tuple[int, int]
    tail: tuple[int, int]
    label: int


@dataclass(frozen=True)
class FrameTarget:
    """A word that evokes a frame."""

    word_index: int
    lexical_unit: str  # "buy.v"
    frame: str


@dataclass
class Example:
    words: list[AnnotatedWord]
    pairs: list[RelationPair] = field(default_factory=list)
    targets: list[FrameTarget] = field(default_factory=list)
    stance: str = ""  # one of `POST_CLASSES`

    def sample_pairs(self, max_negatives: int, rng: Random) -> list[RelationPair]:
        """Return all positive pairs and a random sample of at most `max_negatives` negatives."""
        positives = [pair for pair in self.pairs if pair.label != NO_RELATION]
        negatives = [pair for pair in self.pairs if pair.label == NO_RELATION]
        return positives + rng.sample(negatives, min(len(negatives), max_negatives))

    def to_surface_tokens(self) -> list[SurfaceToken]:
        return [SurfaceToken(word.text, word.whitespace) for word in self.words]


class TokenizedText:
    """The words of a text and their character spans."""

    def __init__(self, surface_tokens: Mapping[int, SurfaceToken]) -> None:
        self.words = [AnnotatedWord(word.text, word.whitespace) for word in surface_tokens.values()]
        self.spans = [(start, start + len(word.text)) for start, word in surface_tokens.items()]

    @classmethod
    def from_post(cls, text: str, tokenizer: WordTokenizer) -> TokenizedText:
        """Clean and tokenise the post `text`. The spans refer to `text` before cleaning."""
        cleaned = clean(text)
        tokenized = cls(tokenizer(cleaned.text))
        tokenized.spans = [cleaned.offsets.to_original_span(*span) for span in tokenized.spans]
        return tokenized

    def find_word_span(self, start: int, end: int) -> tuple[int, int] | None:
        """Return the half-open range of the words that overlap the characters `start` to `end`, or
        None.
        """
        overlapping_indices = [
            i
            for i, (word_start, word_end) in enumerate(self.spans)
            if word_start < end and start < word_end
        ]
        return (
            (overlapping_indices[0], overlapping_indices[-1] + 1) if overlapping_indices else None
        )


def tag_entity(words: list[AnnotatedWord], entity_types: Iterable[str] = ENTITY_TYPES) -> None:
    """Set the BIO tags of `words` to one entity of any type in `entity_types`."""
    entity_types = tuple(entity_types)
    for index, word in enumerate(words):
        word.entity_tags = frozenset(
            f"{'I' if index else 'B'}-{entity_type}" for entity_type in entity_types
        )


def tag_non_entity_words(words: list[AnnotatedWord]) -> None:
    """Tag the lower-case `words` of edited text as non-entities, except short words between
    capitalised ones.
    """
    is_capitalized = [word.text != word.text.lower() for word in words]
    for i, word in enumerate(words):
        is_between_capitalized = any(is_capitalized[max(i - 2, 0) : i]) and any(
            is_capitalized[i + 1 : i + 3]
        )
        if (
            not is_capitalized[i]
            and not (is_between_capitalized and len(word.text) <= 3)
            and word.text.isalpha()
        ):
            word.entity_tags = OUTSIDE_TAGS
