"""The weights with which texts are clustered, which depend on the texts around them."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np

from pipeline.merging.lexicon import WordClass, load_lexicon
from pipeline.stories.terms import Terms, is_name
from pipeline.stories.vectors import embed_weights, get_term_weight

_RARITY_EXPONENT = 0.5
_PLACE_FACTOR, _NAME_FACTOR, _VERB_FACTOR, _NUMBER_FACTOR = 1.0, 0.85, 1.15, 0.9
# A small collection counts as having this many further texts, so that its frequencies matter less.
_PRIOR_TEXT_COUNT = 30
_MIN_LOCAL_FREQUENCY = 0.002
_LOCAL_NAME_EXPONENT = 0.85
# A term that no other text has mostly dilutes those that could match.
_UNSHARED_FACTOR = 0.5
# Adjacent terms are a phrase if they have these fractions of the rarer and of the commoner term.
_MIN_PHRASE_FRACTIONS = (0.8, 0.3)
_MIN_PHRASE_COUNT = 3
_PHRASE_EXPONENT = 0.5
# It is added to a text's squared length, so that a text of few words matches others less.
_LENGTH_PRIOR = 0.1


@lru_cache(maxsize=200_000)
def _get_static_weight(term: str) -> float:
    classes = load_lexicon().get_classes(term)
    factor = _VERB_FACTOR if classes & WordClass.VERB else 1.0
    if is_name(term):
        factor = _PLACE_FACTOR if classes & WordClass.PLACE else _NAME_FACTOR
    elif term[0].isdigit():
        factor = _NUMBER_FACTOR
    return factor * math.pow(get_term_weight(term), _RARITY_EXPONENT)


@lru_cache(maxsize=10_000)
def _compute_local_rarity(count: int, text_count: int, exponent: float) -> float:
    rarity, max_rarity = (
        -math.log(value / (text_count + _PRIOR_TEXT_COUNT) + _MIN_LOCAL_FREQUENCY)
        for value in (count, 1)
    )
    return math.pow(max(rarity / max_rarity, 0.05), exponent)


def _compute_local_weight(term: str, count: int, text_count: int) -> float:
    """Return the weight of `term`, which `count` of `text_count` texts have."""
    exponent = _LOCAL_NAME_EXPONENT if is_name(term) else 1
    weight = _get_static_weight(term) * _compute_local_rarity(count, text_count, exponent)
    return weight if count > 1 else weight * _UNSHARED_FACTOR


def _find_phrase_links(texts: Sequence[Terms], counts: Mapping[str, int]) -> set[tuple[str, str]]:
    rarer_fraction, commoner_fraction = _MIN_PHRASE_FRACTIONS
    return {
        (first, second)
        for (first, second), count in Counter(chain.from_iterable(map(pairwise, texts))).items()
        if count >= _MIN_PHRASE_COUNT
        and count >= rarer_fraction * min(counts[first], counts[second])
        and count >= commoner_fraction * max(counts[first], counts[second])
    }


def _weigh_text(
    terms: Terms, weights: Mapping[str, float], links: set[tuple[str, str]]
) -> dict[str, float]:
    """Return the weighted `terms`. A phrase such as a full name weighs about as much as a word."""
    if links.isdisjoint(pairwise(terms)):
        return {term: factor * weights[term] for term, factor in terms.items()}
    phrases: list[list[str]] = []
    for term in terms:
        if phrases and (phrases[-1][-1], term) in links:
            phrases[-1].append(term)
        else:
            phrases.append([term])
    return {
        term: terms[term] * weights[term] / len(phrase) ** _PHRASE_EXPONENT
        for phrase in phrases
        for term in phrase
    }


def compute_unit_weights(
    texts: Sequence[Terms], context: Iterable[Terms] = ()
) -> list[dict[str, float]]:
    """Return the weights of the terms of `texts`, scaled so that no text is longer than 1.

    A term weighs less the more of `texts` and `context` have it, as the name of a whole event does.
    """
    all_texts = [*texts, *context]
    counts = Counter(chain.from_iterable(all_texts))
    weights = {
        term: _compute_local_weight(term, count, len(all_texts)) for term, count in counts.items()
    }
    links = _find_phrase_links(all_texts, counts)
    rows = [_weigh_text(terms, weights, links) for terms in texts]
    squared_lengths = sum(part.compute_squared_norms() for part in embed_weights(rows))
    return [
        {term: weight / length for term, weight in row.items()}
        for row, length in zip(rows, np.sqrt(squared_lengths + _LENGTH_PRIOR).tolist(), strict=True)
    ]
