"""Classification of statements and claims as news, background or sentiment."""

import re
from collections.abc import Mapping
from enum import IntEnum

from pipeline.schema.mentions import MentionSpan
from pipeline.schema.stored_analysis import StoredAnalysis, StoredStatement


class Category(IntEnum):
    """The values are stored, and claims are ranked in this order."""

    NEWS = 0
    BACKGROUND = 1
    SENTIMENT = 2


CATEGORY_NAMES = tuple(category.name.lower() for category in Category)

# The predicates of an apposition, a title or a possessive: `be`, `be mayor of`, `have`.
_DESCRIBING_PREDICATE = re.compile(r"be|be .+ of|have")
_EXPLICIT_VERB = re.compile(
    r"\b(?:am|is|are|was|were|be|been|being|ha(?:s|ve|d|ving)|(?:is|are|was|were|has|have)n.?t)\b"
    r"|['’](?:s|re|m|ve|d)\b",
    re.IGNORECASE,
)
_SYMPATHY_NOUNS = frozenset("prayer thought heart condolence sympathy love wish hug vibe".split())
_SYMPATHY_PREDICATE = re.compile(
    r"(?:go|be|remain|break|ache|bleed)(?: (?:out|to|with|w|for|in|sent|broken)\b.*)?"
)
_OFFERING_VERBS = frozenset("send offer extend express say".split())
_DEITIES = frozenset("god lord allah jesus".split())
_DEVOTIONAL_VERBS = frozenset("pray bless".split())
_FEELING_VERBS = frozenset("love hate like hope wish feel miss thank appreciate cry".split())


def _get_head_word(mention: MentionSpan) -> str:
    return mention.label.casefold().split(" of ")[0].rpartition(" ")[2].removesuffix("s")


def _is_sentiment(statement: StoredStatement, mentions: list[MentionSpan]) -> bool:
    subject, (verb, *other_words) = mentions[statement.subject], statement.predicate.split()
    if verb in _DEVOTIONAL_VERBS or statement.predicate.startswith("rest in peace"):
        return True
    if subject.form == "author" and verb in _FEELING_VERBS:
        return True
    if subject.label.casefold() in _DEITIES:
        return True
    if _get_head_word(subject) in _SYMPATHY_NOUNS:
        return bool(_SYMPATHY_PREDICATE.fullmatch(statement.predicate))
    # The predicate can contain the noun: `send condolences to`.
    nouns = {word.removesuffix("s") for word in other_words}
    if statement.object is not None:
        nouns.add(_get_head_word(mentions[statement.object]))
    return verb in _OFFERING_VERBS and not nouns.isdisjoint(_SYMPATHY_NOUNS)


def _is_description(statement: StoredStatement, subject: MentionSpan, text: str) -> bool:
    """Return whether `statement` describes a name without a verb: `Mayor Holm`, `Kelvo's mill`."""
    if not (
        subject.form in ("name", "proper") and _DESCRIBING_PREDICATE.fullmatch(statement.predicate)
    ):
        return False
    relation = " ".join(text[start:end] for start, end in statement.spans["relation"])
    return not _EXPLICIT_VERB.search(relation)


def classify_statement(statement: StoredStatement, analysis: StoredAnalysis, text: str) -> Category:
    """Return the category of `statement`, which is in `analysis` of the cleaned `text`."""
    if statement.extractor == "nre":
        return Category.BACKGROUND
    if _is_sentiment(statement, analysis.mentions):
        return Category.SENTIMENT
    is_description = _is_description(statement, analysis.mentions[statement.subject], text)
    return Category.BACKGROUND if is_description else Category.NEWS


def aggregate_categories(counts: Mapping[int, int], reading: str) -> int:
    """Return the category with the highest count, breaking ties by rank. A dispute is news."""
    if reading == "contested":
        return Category.NEWS.value
    if len(counts) == 1:
        return next(iter(counts))
    return min(counts, key=lambda category: (-counts[category], category))
