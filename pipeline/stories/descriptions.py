"""A story's terms, label, keywords and salience, from a sample of its texts."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from pipeline.stories.terms import (
    LEADING_HANDLES,
    NEGATION,
    Terms,
    extract_story_terms,
    find_surface_words,
    is_name,
)
from pipeline.stories.vectors import Weights, apply_term_weights, get_term_weight
from pipeline.text.stance_cues import CUE_CLASSES, DEBUNKING_CLASSES

MAX_LABEL_LENGTH = 140
DENIAL_SUFFIX = " (denied)"
_MAX_STORY_TERMS = 24
_MAX_KEYWORDS = 5
_MAX_LABEL_CANDIDATES = 20
_MAX_SENTENCES = 8
_SALIENT_TERM_COUNT = 5
_MIN_AGREEMENT = 0.05
_SENTENCE_BOUNDARY = re.compile(r"\n| (?:(?<=[a-z\d\"”)]{3}[.!?] ) *|[|–—-] |(?<=[!?] ) *)")
# A heading such as `BREAKING:` or `Update - `, or a manual repost's author.
_HEADING = re.compile(
    r"[\W_]*(?:@\w+:|(?i:breaking(?: news)?|just in|update[ds]?|urgent|developing|more|video"
    r"|watch|photos?|live|latest|alert|exclusive)\s*[:|–—-]|#?(?:BREAKING(?: NEWS)?|UPDATED?)\b)\s*"
)
_WORD = re.compile(r"\w+")
_WORD_BOUNDARY = re.compile(r"\b")
_QUOTE = re.compile('["“”]')
_HASH_SIGN = re.compile(r"#(?<!\w#)(?=[^\W\d])")
# Signs that a sentence is no plain report.
_INFORMAL_PATTERN = re.compile(
    r"\b(?:I|[Mm]y|[Ww]e|[Yy]our?|lol|omg)\b|[?!@=]|…|\.\.|^[a-z]|[A-Z]{4} [A-Z]{4}|\w: "
)
_HEDGE = re.compile(r"\b(?:may|might|could|unconfirmed|reportedly|rumou?r\w*)\b", re.IGNORECASE)
_HEDGE_FACTOR, _NEGATION_FACTOR = 0.8, 0.6
_INFORMAL_FACTOR = 0.8
_MIN_LABEL_TERMS = 4
_FACTORS_BY_STANCE = {"support": 1.0, "comment": 0.85, "query": 0.6, "deny": 0.3}


class SampleText(NamedTuple):
    post_id: int
    text: str  # cleaned
    terms: Terms
    stance: str


def compute_story_terms(texts: Sequence[Terms]) -> dict[str, float]:
    """Return the most frequent terms of `texts`, each with the fraction of them that has it."""
    counts = Counter(chain.from_iterable(texts))
    fractions = {count: round(count / len(texts), 2) for count in set(counts.values())}
    ranking = sorted([(-count * get_term_weight(term), term) for term, count in counts.items()])
    return {term: fractions[counts[term]] for _, term in ranking[:_MAX_STORY_TERMS]}


def compute_cosine(first: Weights, second: Weights) -> float:
    product = sum([weight * second[term] for term, weight in first.items() if term in second])
    return product and product / (math.hypot(*first.values()) * math.hypot(*second.values()))


def compute_typicality(terms: Terms, story_weights: Weights) -> float:
    return compute_cosine(apply_term_weights(terms), story_weights)


def _iter_sentences(text: str) -> Iterator[str]:
    text = text[len(handles[0]) :] if (handles := LEADING_HANDLES.match(text)) else text
    for sentence in _SENTENCE_BOUNDARY.split(text[: 10 * MAX_LABEL_LENGTH])[:_MAX_SENTENCES]:
        while heading := _HEADING.match(sentence):
            sentence = sentence[heading.end() :]
        if len(_QUOTE.findall(sentence)) % 2:
            sentence = _QUOTE.sub("", sentence)
        if sentence := _HASH_SIGN.sub("", sentence).strip(" :;,|–—-"):
            yield sentence


def shorten_label(text: str) -> str:
    if len(text) <= MAX_LABEL_LENGTH:
        return text
    return (text[:MAX_LABEL_LENGTH].rpartition(" ")[0] or text[: MAX_LABEL_LENGTH - 1]) + "…"


def mark_denial(description: str, post_stance: str, *, is_negated: bool = False) -> str:
    """Return `description`, with DENIAL_SUFFIX if its words omit a denial.

    That is the denial by a post with `post_stance`, or of a statement that `is_negated`.
    """
    if not (is_negated or post_stance == "deny"):
        return description
    cue_classes = map(CUE_CLASSES.get, _WORD.findall(description.lower()))
    is_denial = is_negated or DEBUNKING_CLASSES.isdisjoint(cue_classes)
    is_marked = description and is_denial and not NEGATION.search(description)
    return description + DENIAL_SUFFIX if is_marked else description


def select_label(texts: Sequence[SampleText], story_weights: Weights) -> tuple[str, SampleText]:
    """Return the sentence of `texts` that best reports the story, and the text that has it."""

    def score_text(text: SampleText) -> float:
        return compute_typicality(text.terms, story_weights) * _FACTORS_BY_STANCE[text.stance]

    def score_sentence(candidate: tuple[str, SampleText]) -> float:
        sentence, text = candidate
        terms = extract_story_terms(sentence)
        factor = math.pow(_INFORMAL_FACTOR, len(_INFORMAL_PATTERN.findall(sentence)[:3]))
        factor *= _HEDGE_FACTOR if _HEDGE.search(sentence) else 1
        # The label is what `support` supports, and a denial is seldom that.
        factor *= _NEGATION_FACTOR if has_denial and NEGATION.search(sentence) else 1
        factor *= min(len(terms) / _MIN_LABEL_TERMS, 1)
        return factor * score_text(text._replace(terms=terms))

    has_denial = any(text.stance == "deny" for text in texts)
    if len(texts) > _MAX_LABEL_CANDIDATES:
        texts = heapq.nlargest(_MAX_LABEL_CANDIDATES, texts, key=score_text)
    candidates = [
        (sentence, text)
        for text in texts
        for sentence in [*_iter_sentences(text.text)] or [text.text]
    ]
    sentence, text = max(candidates, key=score_sentence) if candidates[1:] else candidates[0]
    label = shorten_label(" ".join(sentence.split()))
    # The words that deny may be in another sentence, as in "The dam collapsed - FALSE".
    return mark_denial(label, text.stance), text


def _find_whole_word(text: str, word: str) -> int:
    """Return the first offset of `word` between word boundaries in `text`, or else anywhere."""
    offset = first_offset = text.find(word)
    while offset >= 0:
        if _WORD_BOUNDARY.match(text, offset) and _WORD_BOUNDARY.match(text, offset + len(word)):
            return offset
        offset = text.find(word, offset + 1)
    return first_offset


def format_keywords(text: str, story_weights: Weights, label: str) -> str:
    """Return the story's heaviest terms as `text` spells them, and the negations in `label`."""
    words = find_surface_words(text)
    terms = sorted(words, key=lambda term: -story_weights.get(term, 0))[:_MAX_KEYWORDS]
    keywords = {words[term] for term in terms}
    keywords.update(NEGATION.findall(label.removesuffix(DENIAL_SUFFIX)))
    return ", ".join(sorted(keywords, key=lambda word: (_find_whole_word(text, word), word)))


def compute_salience(
    story_terms: Weights, news_fraction: float, own_fraction: float = 0.0
) -> float:
    """Return how much texts with `story_terms` resemble one report, from 0 to 1.

    The texts of a report share several terms, a name among them, and a `news_fraction` of them
    states a news claim. Chat shares one or two terms. `own_fraction` is the part of a term's
    fraction that one text contributes, and does not count as agreement.
    """
    fractions = sorted(story_terms.values(), reverse=True)[:_SALIENT_TERM_COUNT]
    shared_sum = sum(fraction - own_fraction for fraction in fractions)
    agreement = max(shared_sum / _SALIENT_TERM_COUNT, _MIN_AGREEMENT)
    name_fraction = max(map(story_terms.__getitem__, filter(is_name, story_terms)), default=0)
    return round(agreement**2 * (1 + name_fraction) / 2 * (1 + 3 * news_fraction) / 4, 5)
