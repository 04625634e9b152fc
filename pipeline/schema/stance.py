"""A post's stance towards a rumour, and the part of it that depends only on the post's text."""

from typing import NamedTuple

from msgspec import Struct

Span = tuple[int, int]

STANCES = ("support", "deny", "query", "comment")
# A negation reports that something is not so. It is a denial only if its story affirms that thing.
POST_CLASSES = (*STANCES, "negation")


class TextStance(Struct, frozen=True, array_like=True):
    """The classifier's result for one text. Stored as an array: append new fields, with defaults.

    Scores are probabilities in thousandths. Spans are offsets into the cleaned text.
    """

    post_scores: list[int]  # of POST_CLASSES, if the text stands alone
    reply_scores: list[int]  # of STANCES, if it answers a post that spreads a rumour
    # The phrases around the strongest cue for "deny" and for "query".
    denial_span: Span | None = None
    query_span: Span | None = None
    # Each negated word, and the phrase that negates it.
    negations: list[tuple[Span, Span]] = []
    # The opening words, if they agree with the parent post: "Exactly".
    agreement_span: Span | None = None


class PostStance(NamedTuple):
    stance: str
    # The words that show the stance, as offsets into the cleaned text.
    span: Span | None = None
