"""Training of the entity linker's weights, and its evaluation on gold links."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.linking.features import Features
from pipeline.linking.linker import LINK_WEIGHTS_PATH, Linker, build_link_query
from pipeline.linking.mention_detection import PostMentions
from pipeline.parsers.factory import DependencyParser
from pipeline.schema.mentions import MentionSpan
from pipeline.text.cleaning import CleanedText, clean
from pipeline.text.normalization import normalize_name
from pipeline.training.corpora import read_json_lines
from pipeline.training.linking.dbpedia_tables import DBpediaTables
from pipeline.utils.atomic_write import open_atomic_writer

GoldRecord = dict[str, Any]
_L2_PENALTY = 0.5
# The gold data omits many entities, so an unannotated mention is weaker evidence than an annotated
# one.
_UNANNOTATED_WEIGHT = 0.3


class LinkingExample(NamedTuple):
    name: str
    candidate_features: list[Features]
    gold_index: int | None  # None if no candidate is correct
    is_annotated: bool


def _build_linking_examples(
    linker: Linker,
    gold: GoldRecord,
    cleaned: CleanedText,
    mentions: list[MentionSpan],
    redirects: dict[str, str],
) -> Iterator[LinkingExample]:
    for mention, candidates in zip(
        mentions, linker.compute_context_features(cleaned.text, mentions), strict=True
    ):
        link_query = build_link_query(mention)
        if not (link_query and candidates) or linker.link_concept(mention.surface_form):
            continue
        start, end = cleaned.offsets.to_original_span(mention.start, mention.end)
        gold_mentions = [
            gold_mention
            for gold_mention in gold["mentions"]
            if gold_mention["start"] < end and start < gold_mention["end"]
        ]
        gold_entities = {
            redirects.get(gold_mention["entity"], gold_mention["entity"])
            for gold_mention in gold_mentions
        }
        gold_index = next(
            (
                i
                for i, (scored, _) in enumerate(candidates)
                if scored.candidate.entity in gold_entities
            ),
            None,
        )
        mention_features = dict(linker.compute_candidate_features(*link_query))
        feature_rows = [
            mention_features[scored_candidate.candidate] | context_features
            for scored_candidate, context_features in candidates
        ]
        yield LinkingExample(
            normalize_name(mention.surface_form), feature_rows, gold_index, bool(gold_mentions)
        )


def _fit_conditional_logit(examples: list[LinkingExample]) -> Features:
    """Return the feature weights that maximise the likelihood of each gold candidate, or of "no
    link".
    """
    from scipy.optimize import minimize
    from sklearn.feature_extraction import DictVectorizer

    vectorizer = DictVectorizer()
    feature_matrix = vectorizer.fit_transform(
        row for example in examples for row in example.candidate_features
    )
    example_indices = np.repeat(
        range(len(examples)), [len(example.candidate_features) for example in examples]
    )
    is_gold = np.array(
        [
            i == example.gold_index
            for example in examples
            for i in range(len(example.candidate_features))
        ]
    )
    # Down-weight repeated names, so that a few trending ones do not dominate the fit.
    name_counts = Counter(example.name for example in examples)
    sample_weights = np.array(
        [
            name_counts[c.name] ** -0.5 * (1 if c.is_annotated else _UNANNOTATED_WEIGHT)
            for c in examples
        ]
    )

    def compute_loss_and_gradient(
        weights: NDArray[np.float64],
    ) -> tuple[float, NDArray[np.float64]]:
        scores = feature_matrix @ weights
        normalizers = 1 + np.bincount(example_indices, np.exp(scores))
        log_loss = sample_weights @ np.log(normalizers) - sample_weights[example_indices] @ (
            scores * is_gold
        )
        gradient = feature_matrix.T @ (
            sample_weights[example_indices]
            * (np.exp(scores) / normalizers[example_indices] - is_gold)
        )
        return log_loss + _L2_PENALTY * weights @ weights, gradient + 2 * _L2_PENALTY * weights

    fitted_weights = minimize(
        compute_loss_and_gradient, np.zeros(feature_matrix.shape[1]), jac=True, method="L-BFGS-B"
    ).x
    return {
        name: round(float(weight), 3)
        for name, weight in zip(vectorizer.feature_names_, fitted_weights, strict=True)
    }


def fit_weights(
    posts: list[tuple[GoldRecord, CleanedText, list[MentionSpan]]], redirects: dict[str, str]
) -> None:
    weights: Features = {}
    # Coherence features depend on the top candidates of other mentions, so the first pass finds
    # those.
    for _ in range(2):
        linker = Linker()
        linker.weights = weights
        examples = (_build_linking_examples(linker, *post, redirects) for post in posts)
        weights = _fit_conditional_logit(list(chain.from_iterable(examples)))
    with open_atomic_writer(LINK_WEIGHTS_PATH) as file:
        file.write(json.dumps(weights, indent=1) + "\n")


def fit_linker(data_directory: Path) -> None:
    """Fit the linker on predicted mentions instead of gold ones, so that it adapts to the tagger's
    errors.
    """
    parser, posts = DependencyParser("default"), []
    for gold in read_json_lines(data_directory / "linking/neel2016/train.jsonl.gz"):
        if (cleaned := clean(gold["text"])).text.strip():
            posts.append(
                (gold, cleaned, PostMentions(parser([cleaned.text])[0].tokens, cleaned.text).spans)
            )
    fit_weights(posts, DBpediaTables(data_directory / "dbpedia").redirects)
