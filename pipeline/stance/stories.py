"""The stance of free-standing posts towards the rumour of their story."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from pipeline.schema.stance import PostStance, Span
from pipeline.stance.texts import ScoredText, extract_lemmas, get_statement_span

_DENIAL_THRESHOLD = 0.45
# In a story that other posts debunk, a lower score suffices.
_DEBUNKED_DENIAL_THRESHOLD = 0.25
# People who argue call many things false, so a post that resembles a comment needs a higher score.
_MAX_COMMENT, _MAX_ADDRESSED_COMMENT = 0.45, 0.2
_CONVERSATION_DENIAL_THRESHOLD, _DEBUNKED_CONVERSATION_THRESHOLD = 0.75, 0.3
_SEVERAL_DEBUNKS = 2
_CERTAIN_DENIAL = 0.6
_MIN_DEBUNKING_FRACTION = 0.05
# A post with such a denial score is not counted as support. The strict threshold applies if it
# has a cue, or brings new words to a debunked story.
_STRICT_DOUBT_THRESHOLD, _DOUBT_THRESHOLD = 0.03, 0.1
_MIN_SHARED_FRACTION = 0.6
_QUERY_THRESHOLD = 0.4
_SUPPORT_THRESHOLD = 0.2
# A negation denies if this fraction of the story's texts use the word, and this fraction of those
# affirm it.
_MIN_TOPIC_FRACTION, _MIN_AFFIRMING_FRACTION = 0.15, 0.3
# A negated clause restates the story if this fraction of its words are topics, and this many are.
_MIN_RESTATED_FRACTION, _MIN_RESTATED_COUNT = 0.6, 2
_MIN_AFFIRMING_TEXTS, _MIN_REPORT_FRACTION = 3, 0.15
# In a larger story, a negation of words that no other post has is a side remark.
_MAX_SMALL_STORY_TEXTS = 20
_NON_ASSERTION = re.compile(
    r"\?|\b(?:if|why|unless|hope\w*|wish|should\w*|would\w*)\b", re.IGNORECASE
)


class StoryContext:
    """What the distinct texts of a story affirm, negate and debunk."""

    def __init__(self, texts: Iterable[ScoredText]) -> None:
        self._texts = list({text.text: text for text in texts}.values())
        self._denial_count = sum(map(self._is_certain_denial, self._texts))

    def _is_certain_denial(self, text: ScoredText) -> bool:
        return text.get_probability("deny") >= _CERTAIN_DENIAL and bool(
            text.has_verdict or self._find_negated_topics(text)
        )

    @cached_property
    def _lemma_counts(self) -> Counter[str]:
        return Counter(lemma for text in self._texts for lemma in text.lemmas)

    @cached_property
    def _affirmed_counts(self) -> Counter[str]:
        return Counter(
            lemma
            for text in self._texts
            if not (text.has_negation or self._is_certain_denial(text))
            for lemma in text.lemmas
        )

    @cached_property
    def _is_report(self) -> bool:
        """Whether the story spreads a report. In an argument, a negation is only an opinion."""
        report_count = sum(text.get_probability("support") >= 0.5 for text in self._texts)
        return report_count >= _MIN_REPORT_FRACTION * len(self._texts)

    def _is_debunked_by_others(self, text: ScoredText) -> bool:
        count = self._denial_count - self._is_certain_denial(text)
        return count >= max(1, _MIN_DEBUNKING_FRACTION * len(self._texts))

    def _is_topic(self, lemma: str) -> bool:
        min_count = max(_MIN_TOPIC_FRACTION * len(self._texts), min(2, len(self._texts)))
        return self._lemma_counts[lemma] >= min_count

    def _find_negated_topics(self, text: ScoredText) -> dict[str, Span]:
        """Return the negated lemmas of `text` that the story is about, with their phrases."""
        return {lemma: span for lemma, span in text.negated_lemmas.items() if self._is_topic(lemma)}

    def _find_contradiction(self, topics: dict[str, Span]) -> Span | None:
        """Return the phrase among the negated `topics` whose word the story affirms."""
        for lemma, span in topics.items():
            if self._affirmed_counts[lemma] >= _MIN_AFFIRMING_FRACTION * self._lemma_counts[lemma]:
                return span
        return None

    def _find_negated_report(self, text: ScoredText, topics: dict[str, Span]) -> Span | None:
        """Return a clause of `text` that negates the story in the story's own words."""
        if not topics or not self._is_report or _NON_ASSERTION.search(text.text):
            return None
        min_fraction = 1 if text.text.startswith("@") else _MIN_RESTATED_FRACTION
        for lemma, span in topics.items():
            lemmas = extract_lemmas(text.text[slice(*span)])
            affirmed_count = sum(
                self._is_topic(item) and self._affirmed_counts[item] >= _MIN_AFFIRMING_TEXTS
                for item in lemmas
            )
            if (
                self._affirmed_counts[lemma] >= _MIN_AFFIRMING_TEXTS
                and self._find_contradiction({lemma: span})
                and affirmed_count >= max(_MIN_RESTATED_COUNT, min_fraction * len(lemmas))
            ):
                return span
        return None

    def _has_new_words(self, lemmas: set[str]) -> bool:
        shared_count = sum(self._lemma_counts[lemma] > 1 for lemma in lemmas)
        return shared_count < _MIN_SHARED_FRACTION * len(lemmas)

    def _decide_from_readings(self, text: ScoredText) -> PostStance | None:
        """Return the stance of the first claim of `text` that states or asks the story's words."""
        if len(self._texts) == 1:  # All its words are new.
            return None
        for statement, lemmas in text.iter_claims():
            if len(lemmas) < 2 or statement.stance.negated or self._has_new_words(lemmas):
                continue
            if statement.stance.modality == "question":
                return PostStance("query", get_statement_span(statement))
            if (
                statement.stance.modality == "fact"
                or text.get_probability("deny") < _DOUBT_THRESHOLD
            ):
                return PostStance("support")
        return None

    def _select_denial_threshold(
        self, text: ScoredText, has_topic: bool, contradiction: Span | None
    ) -> float:
        is_debunked = self._is_debunked_by_others(text)
        max_comment = _MAX_ADDRESSED_COMMENT if text.text.startswith("@") else _MAX_COMMENT
        if text.get_probability("comment") >= max_comment:
            is_expected = has_topic or (text.has_verdict and self._denial_count >= _SEVERAL_DEBUNKS)
            if is_debunked and is_expected:
                return _DEBUNKED_CONVERSATION_THRESHOLD
            return _CONVERSATION_DENIAL_THRESHOLD
        is_likely = is_debunked and (text.has_verdict or has_topic or not contradiction)
        return _DEBUNKED_DENIAL_THRESHOLD if is_likely else _DENIAL_THRESHOLD

    def decide_stance(self, text: ScoredText) -> PostStance:
        denial, negation = text.get_probability("deny"), text.get_probability("negation")
        support = text.get_probability("support")
        is_debunked, topics = self._is_debunked_by_others(text), self._find_negated_topics(text)
        if span := self._find_negated_report(text, topics):
            return PostStance("deny", span)
        contradiction = self._find_contradiction(topics)
        if not contradiction and (is_debunked or self._is_certain_denial(text)):
            is_any_negation = text.has_verdict or len(self._texts) <= _MAX_SMALL_STORY_TEXTS
            negated_lemmas = topics or (text.negated_lemmas if is_any_negation else {})
            contradiction = next(iter(negated_lemmas.values()), None)
        if contradiction:
            denial += negation
        elif topics or not text.negated_lemmas:  # The story is itself a negative report.
            support, negation = support + negation, 0
            if topics and not text.has_verdict:
                support, denial = support + denial, 0
        # The score alone is not enough: the post must have words that deny.
        has_cue = (
            text.has_verdict or contradiction or (is_debunked and "WELLBEING" in text.cue_classes)
        )
        if has_cue and denial >= self._select_denial_threshold(text, bool(topics), contradiction):
            verdict_span = text.stance.denial_span if text.has_verdict else None
            span = verdict_span or contradiction or text.stance.denial_span
            is_question = span and text.text.startswith("?", span[1])  # "False flag?"
            return PostStance("query" if is_question else "deny", span)
        if text.get_probability("query") >= _QUERY_THRESHOLD:
            return PostStance("query", text.stance.query_span)
        is_plain = not (text.has_verdict or topics) and denial < _DENIAL_THRESHOLD
        if is_plain and (stance := self._decide_from_readings(text)):
            return stance
        max_doubt = (
            _STRICT_DOUBT_THRESHOLD
            if has_cue or (is_debunked and self._has_new_words(text.lemmas))
            else _DOUBT_THRESHOLD
        )
        is_support = support >= _SUPPORT_THRESHOLD and max(denial, negation) < max_doubt
        return PostStance("support" if is_support else "comment")
