"""A text with the classifier's scores, as the thread and story rules read it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from pipeline.merging.lexicon import load_lexicon
from pipeline.schema.stance import POST_CLASSES, Span, TextStance
from pipeline.schema.stored_analysis import StoredAnalysis, StoredStatement
from pipeline.text.stance_cues import CUE_CLASSES, DEBUNKING_CLASSES

_WORD = re.compile(r"(?<![@\w])\w+")
_CUE_WORD = re.compile(r"n't\b|(?<![@\w])\w+")
# With a negation, these debunk: "not true", "no evidence", "don't believe the rumours".
_NEGATABLE_CLASSES = frozenset(("TRUTH", "EVIDENCE", "RUMOUR"))
# "No, it did not"; "the story was made up".
_DEBUNKING_OPENING = re.compile(
    r"(?:no|nope|sorry)\b[,!.].*(?:\bnot|n['’]t|\bnever)\b", re.IGNORECASE
)
_MADE_UP = re.compile(r"\bmade (?:\w+ ){0,3}up\b", re.IGNORECASE)
_PROHIBITION = re.compile(r"(?:please |so )?(?:do not|don['’]?t)\b", re.IGNORECASE)
_MAX_CHARACTERS, _MAX_STATEMENTS = 1000, 10
_FUNCTION_WORDS = frozenset(
    """a an the and or but of to in on at by for with from as is are was were be been it its this
    that i you he she we they s t not no has have had do does did will""".split()
)


@lru_cache(maxsize=100_000)
def _get_lemma(word: str) -> str:
    lexicon = load_lexicon()
    lemma = lexicon.get_verb_lemma(word)
    return lexicon.get_noun_lemma(word) if lemma == word else lemma


def extract_lemmas(text: str) -> set[str]:
    """Return the lemmas of the content words at the start of `text`, without handles."""
    return set(map(_get_lemma, {*_WORD.findall(text[:_MAX_CHARACTERS].lower())} - _FUNCTION_WORDS))


def get_statement_span(statement: StoredStatement) -> Span:
    spans = [span for part in statement.spans.values() for span in part]
    return min(spans)[0], max(end for _, end in spans)


def _estimate_stance(analysis: StoredAnalysis) -> TextStance:
    """Return scores from the readings of `analysis`, which predates the classifier."""
    negations = []
    post_class, query_span = "comment", None
    for statement in analysis.statements:
        phrase_span = get_statement_span(statement)
        if statement.stance.reading == "denied" and (relation := statement.spans.get("relation")):
            negations.append((statement.predicate_span or relation[-1], phrase_span))
        elif statement.stance.modality == "question":
            post_class, query_span = "query", phrase_span
        elif post_class == "comment":
            post_class = "support"
    post_class = "negation" if negations else post_class
    post_scores = [1000 * (name == post_class) for name in POST_CLASSES]
    return TextStance(post_scores, [0, 0, 0, 1000], query_span=query_span, negations=negations)


@dataclass
class ScoredText:
    text: str  # cleaned
    stance: TextStance
    # False if the scores are estimated from readings, and say nothing of the text as a reply.
    is_classified: bool = True
    statements: Sequence[StoredStatement] = ()

    @classmethod
    def from_analysis(cls, text: str, analysis: StoredAnalysis) -> ScoredText:
        stance = analysis.stance or _estimate_stance(analysis)
        return cls(text, stance, bool(analysis.stance), analysis.statements)

    def iter_claims(self) -> Iterator[tuple[StoredStatement, set[str]]]:
        """Yield each of the first statements with its lemmas."""
        for statement in self.statements[:_MAX_STATEMENTS]:
            spans = (span for part in statement.spans.values() for span in part)
            yield statement, extract_lemmas(" ".join(self.text[slice(*span)] for span in spans))

    def get_probability(self, post_class: str) -> float:
        return self.stance.post_scores[POST_CLASSES.index(post_class)] / 1000

    @cached_property
    def cue_classes(self) -> set[str]:
        words = _CUE_WORD.findall(self.text[:_MAX_CHARACTERS].lower().replace("’", "'"))
        return {CUE_CLASSES[word] for word in CUE_CLASSES.keys() & words}

    @cached_property
    def has_verdict(self) -> bool:
        """Whether the text has words that can call a report false, beyond a plain negation."""
        start = self.text[:_MAX_CHARACTERS]
        return (
            not DEBUNKING_CLASSES.isdisjoint(self.cue_classes)
            or (self.has_negation and not _NEGATABLE_CLASSES.isdisjoint(self.cue_classes))
            or bool(_DEBUNKING_OPENING.match(start))
            or ("made " in start.lower() and bool(_MADE_UP.search(start)))
        )

    @property
    def has_negation(self) -> bool:
        return "NEGATION" in self.cue_classes or bool(self.stance.negations)

    @cached_property
    def lemmas(self) -> set[str]:
        return extract_lemmas(self.text)

    @cached_property
    def negated_lemmas(self) -> dict[str, Span]:
        """The span of the negating phrase for each negated lemma, except in a prohibition."""
        return {
            lemma: phrase_span
            for (start, end), phrase_span in self.stance.negations
            if not _PROHIBITION.match(self.text, phrase_span[0])
            for lemma in self._find_negated_words(start, end, phrase_span[1])
        }

    def _find_negated_words(self, start: int, end: int, phrase_end: int) -> set[str]:
        """Return the lemmas from `start` to `end`. For `no one was hurt`, return `hurt`."""
        if self.text[start:end].lower() not in ("one", "1"):
            return extract_lemmas(self.text[start:end])
        later_lemmas = map(extract_lemmas, self.text[end:phrase_end].split())
        return next(filter(None, later_lemmas), {"one"})
