"""Estimation of how rare each term is in posts of any topic."""

import math
from collections import Counter
from pathlib import Path

import numpy as np

from pipeline.stories.terms import extract_story_terms
from pipeline.stories.vectors import TERM_WEIGHTS_PATH
from pipeline.text.cleaning import clean
from pipeline.training.corpora import read_json_lines

CORPORA = (
    *("crisislex_t6", "hacker_news_titles", "health_news", "reddit_titles", "stocknet"),
    *("trump_2015_2017", "us_governors_covid"),
)
_MAX_POSTS_PER_CORPUS = 16_000
_MIN_FREQUENCY = 2e-5
# A rarer term gets the weight of an unknown one, so the table has no private names or handles.
_MAX_WEIGHT = 0.95


def train_term_weights(data_directory: Path) -> None:
    """Write to TERM_WEIGHTS_PATH the inverse document frequencies of the terms in CORPORA."""
    root_sums: Counter[str] = Counter()
    corpus_counts: Counter[str] = Counter()
    for corpus in CORPORA:
        posts = list(read_json_lines(data_directory / "posts" / f"{corpus}.jsonl.gz"))
        posts = posts[:: math.ceil(len(posts) / _MAX_POSTS_PER_CORPUS)]
        texts = {clean(post["text"]).text for post in posts}
        counts = Counter(term for text in texts for term in extract_story_terms(text))
        corpus_counts.update(counts.keys())
        # The mean of square roots discounts a term that only one corpus is about.
        root_sums.update({term: math.sqrt(count / len(texts)) for term, count in counts.items()})
    all_weights = {
        term: math.log((root_sum / len(CORPORA)) ** 2 + _MIN_FREQUENCY) / math.log(_MIN_FREQUENCY)
        for term, root_sum in sorted(root_sums.items())
        if corpus_counts[term] > 1 and not term[0].isdigit()
    }
    weights = {term: weight for term, weight in all_weights.items() if weight <= _MAX_WEIGHT}
    np.savez_compressed(
        TERM_WEIGHTS_PATH,
        allow_pickle=False,
        terms=np.frombuffer("\n".join(weights).encode(), np.uint8),
        weights=np.round(np.array([*weights.values()]) * 255).astype(np.uint8),
    )
