"""Grouping of stories into events, by the names that they share at the same time."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pipeline.stories.terms import extract_story_terms, find_surface_words, is_name
from pipeline.stories.vectors import Matrix, Weights, build_term_matrix, get_term_weight
from pipeline.utils.durations import DAY, HOUR

_COMMON_WORD_WEIGHT = 0.3
_MIN_SIMILARITY = 0.25
_MAX_GAP_SECONDS = 7 * DAY
# Stories that begin during a short event need less in common with it.
_MAX_SHORT_EVENT_SECONDS, _MARGIN_SECONDS = 7 * DAY, 3 * HOUR
_MIN_CONCURRENT_SIMILARITY = 0.06
_MAX_LABEL_NAMES, _MAX_LABEL_STORIES = 2, 30
_MIN_SECOND_NAME_FRACTION = 0.5
_CAPITALIZED_PHRASE = re.compile(r"[A-Z]\w*(?:[ -][A-Z]\w*)*")
_MAX_PHRASE_WORDS = 3


class EventPart(NamedTuple):
    """A story, as far as events depend on it."""

    terms: Weights  # with the fraction of its texts that has each
    support: int
    label: str
    first_timestamp: float | None
    last_timestamp: float | None


@lru_cache(maxsize=200_000)
def _get_event_weight(term: str) -> float:
    return get_term_weight(term) * (1 if is_name(term) else _COMMON_WORD_WEIGHT)


def _merge_similar(products: Matrix, stories: Sequence[EventPart]) -> list[list[int]]:
    """Merge the two events with the highest cosine, until none reaches _MIN_SIMILARITY."""
    starts, ends = np.array([story[-2:] for story in stories], float).T
    norms = np.maximum(np.sqrt(products.diagonal()), 1e-6)
    members = {row: [row] for row in range(len(stories))}

    def find_partner(row: int) -> tuple[int, float]:
        similarities = products[row] / (norms * norms[row])
        similarities[row] = 0
        other = int(similarities.argmax())
        # The gaps are computed only if they matter, which they never do within one week.
        if max(starts[other] - ends[row], starts[row] - ends[other]) > _MAX_GAP_SECONDS:
            similarities[np.maximum(starts - ends[row], starts[row] - ends) > _MAX_GAP_SECONDS] = 0
            other = int(similarities.argmax())
        return other, similarities.item(other)

    best = np.array([find_partner(row)[1] for row in members])
    while best[row := int(best.argmax())] >= _MIN_SIMILARITY:
        other, similarity = find_partner(row)
        if similarity >= best[row]:
            squared_norm = norms[row] ** 2 + norms[other] ** 2 + 2 * products[row, other]
            products[row] += products[other]
            products[:, row] = products[row]
            norms[row], norms[other], best[other] = squared_norm**0.5, np.inf, 0
            starts[row] = np.fmin(starts[row], starts[other])
            ends[row] = np.fmax(ends[row], ends[other])
            members[row] += members.pop(other)
            similarity = find_partner(row)[1]
        best[row] = similarity
    return list(members.values())


def _compute_quantiles(
    values: NDArray[np.float64], offsets: NDArray[np.intp], fractions: Sequence[float]
) -> NDArray[np.float64]:
    """Return a row for each of `fractions`, with the quantile of each slice between `offsets`.

    It is NaN for a slice with a NaN (an undated story), which fails every comparison.
    """
    sizes = np.diff(offsets)
    values = values[np.lexsort((values, np.repeat(np.arange(len(sizes)), sizes)))]
    positions = offsets[:-1] + np.outer(fractions, sizes - 1)
    quantiles = np.interp(positions, np.arange(len(values)), np.nan_to_num(values))
    return np.where(np.isnan(values[offsets[1:] - 1]), np.nan, quantiles)


def _merge_concurrent(
    events: list[list[int]], name_matrix: sparse.csr_array, start_times: NDArray[np.float64]
) -> list[list[int]]:
    """Add each of `events` to a larger, short one during which it began and with a name of it."""
    events = sorted(events, key=len, reverse=True)
    rows, offsets = np.concatenate(events), np.cumsum([0, *map(len, events)])
    vectors = sparse.csr_array((np.ones(len(rows), np.float32), rows, offsets)) @ name_matrix
    products = (vectors @ vectors.T).tocoo()
    norms = np.maximum(np.sqrt(products.diagonal()), 1e-6)
    guests, hosts = products.coords
    similarities = products.data / (norms[guests] * norms[hosts])
    starts, medians, ends = _compute_quantiles(start_times[rows], offsets, (0, 0.5, 0.95))
    pairs = np.flatnonzero(
        (hosts < guests)
        & (similarities >= _MIN_CONCURRENT_SIMILARITY)
        & (ends - starts <= _MAX_SHORT_EVENT_SECONDS)[hosts]
        & (starts[hosts] - _MARGIN_SECONDS <= medians[guests])
        & (medians[guests] <= ends[hosts] + _MARGIN_SECONDS)
    )
    pairs = pairs[np.lexsort((hosts[pairs], -similarities[pairs], guests[pairs]))]
    merged = dict(enumerate(events))
    for guest, host in zip(guests[pairs].tolist(), hosts[pairs].tolist(), strict=True):
        if guest in merged and host in merged:
            merged[host] += merged.pop(guest)
    return list(merged.values())


def group_events(stories: Sequence[EventPart]) -> list[list[int]]:
    """Return the indexes of the stories of each event. Both keep the order of `stories`."""
    if not stories:
        return []
    matrix, terms = build_term_matrix([story.terms for story in stories])
    matrix.data *= np.array([*map(_get_event_weight, terms)], np.float32)[matrix.indices]
    lengths = np.maximum(np.sqrt(matrix.power(2).sum(axis=1)), 1e-6)
    sizes = np.sqrt([story.support for story in stories], dtype=np.float32)
    matrix = sparse.csr_array(matrix * (sizes / lengths)[:, None])
    events = _merge_similar((matrix @ matrix.T).toarray(), stories)
    name_matrix = matrix[:, np.array([*map(is_name, terms)], np.bool_)]
    start_times = np.array([story.first_timestamp for story in stories], float)
    return sorted(map(sorted, _merge_concurrent(events, name_matrix, start_times)))


def _count_spellings(stories: Sequence[EventPart]) -> dict[str, Counter[str]]:
    """Count for each term the words, or for a name the whole names, with which labels write it."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for story in stories[:_MAX_LABEL_STORIES]:
        for term, word in find_surface_words(story.label).items():
            spellings[term][word if is_name(term) else word.lower()] += 1
        for phrase in _CAPITALIZED_PHRASE.findall(story.label):
            terms = extract_story_terms(phrase)
            is_frequent = all(story.terms.get(term, 0) >= 0.5 for term in terms)
            if 1 < len(terms) == len(phrase.split()) <= _MAX_PHRASE_WORDS and is_frequent:
                for term in filter(is_name, terms):
                    spellings[term][phrase] += 1
    return spellings


def format_event_label(stories: Sequence[EventPart], hidden_terms: Collection[str] = ()) -> str:
    """Return the main names and the main word of `stories`, or the label of a lone story."""
    if len(stories) == 1:
        return stories[0].label
    weights: dict[str, float] = defaultdict(float)
    spellings = _count_spellings(stories)
    for story in stories:
        for term in filter(spellings.__contains__, story.terms):
            weights[term] += story.terms[term] * story.support * _get_event_weight(term)
    parts: dict[bool, list[str]] = {True: [], False: []}  # by `is_name`
    used_terms: set[str] = set()
    min_weight = 0.0
    for term, weight in sorted(weights.items(), key=lambda pair: -pair[1]):
        if term not in used_terms and not term[0].isdigit():
            counts = spellings[term]
            # A whole name is preferred if it is at least half of its word's uses.
            text = max(counts, key=lambda text: counts[text] * (2.01 if " " in text else 1))
            used_terms.update(text_terms := extract_story_terms(text))
            if any(map(hidden_terms.__contains__, [term, *text_terms])):
                continue
            if not is_name(term) or weight >= min_weight:
                parts[is_name(term)].append(text)
            if is_name(term) and not min_weight:
                min_weight = weight * _MIN_SECOND_NAME_FRACTION
    names = ", ".join(parts[True][:_MAX_LABEL_NAMES])
    words = ", ".join(parts[False][: 1 if names else 2])
    return ": ".join(filter(None, (names, words))) or stories[0].label
