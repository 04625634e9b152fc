"""Training of the claim pair classifier on model-labelled pairs of statements in real posts."""

import csv
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics import precision_score, recall_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from pipeline.analysis.analyzer import Analyzer
from pipeline.merging.classifier import FOREST_PATH, SCALE, scale_features
from pipeline.merging.clustering import MIN_PROBABILITY
from pipeline.merging.features import compare_propositions
from pipeline.merging.propositions import (
    Endpoint,
    Proposition,
    compute_blocking_keys,
    parse_proposition,
)
from pipeline.pretrained.wordnet import WordNet
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.schema.stored_analysis import StoredAnalysis, build_stored_analysis
from pipeline.text.cleaning import OffsetMap, clean
from pipeline.training.corpora import read_json_lines
from pipeline.training.merging.lexicon import compile_lexicon
from pipeline.utils.hashing import compute_node_id

LABELS_PATH = Path(__file__).with_name("pair_labels.tsv")
_PARTS = ("subject", "relation", "object")
_BATCH_SIZE = 64
_log = logging.getLogger(__name__)


class LabeledPair(NamedTuple):
    first: Proposition
    second: Proposition
    is_same: bool


def format_offsets(spans: dict[str, list[list[int]]]) -> str:
    """Return the extent of a statement's subject, relation and object: `0-5 6-9 10-16`."""
    return " ".join(
        f"{min(spans[part])[0]}-{max(spans[part])[1]}" for part in _PARTS if spans.get(part)
    )


def _iter_propositions(
    analysis: StoredAnalysis, offset_map: OffsetMap
) -> Iterator[tuple[str, Proposition]]:
    nodes = [
        Endpoint(compute_node_id(node.key), node.label, node.type, node.entity)
        for node in analysis.node_references
    ]
    for statement in analysis.statements:
        object_ = None if statement.object is None else nodes[statement.object]
        yield (
            format_offsets(offset_map.to_original_spans(statement.spans)),
            parse_proposition(nodes[statement.subject], statement.predicate, object_),
        )


def _analyze_posts(
    data_directory: Path, post_keys: Iterable[tuple[str, str]]
) -> dict[tuple[str, str, str], Proposition]:
    """Return the propositions of the (corpus, post id) keys, by corpus, post id and offsets."""
    ids_by_corpus = defaultdict(set)
    for corpus, post_id in post_keys:
        ids_by_corpus[corpus].add(post_id)
    posts = (
        (corpus, post["id"], clean(post["text"]))
        for corpus, post_ids in ids_by_corpus.items()
        for post in read_json_lines(data_directory / "posts" / f"{corpus}.jsonl.gz")
        if post["id"] in post_ids
    )
    analyzer, propositions = Analyzer(AnalysisConfig(nre="off")), {}
    for batch in batched(posts, _BATCH_SIZE, strict=False):
        analyses = map(build_stored_analysis, analyzer([cleaned.text for *_, cleaned in batch]))
        for (corpus, post_id, cleaned), analysis in zip(batch, analyses, strict=True):
            for offsets, proposition in _iter_propositions(analysis, cleaned.offsets):
                propositions[corpus, post_id, offsets] = proposition
    return propositions


def read_labeled_pairs(data_directory: Path) -> list[LabeledPair]:
    """Return the labelled pairs whose two statements the current analysis still finds."""
    lines = LABELS_PATH.read_text(encoding="utf-8").splitlines()
    _, *rows = csv.reader((line for line in lines if line[0] != "#"), delimiter="\t")
    keys = [((row[1], row[2], row[3]), (row[4], row[5], row[6])) for row in rows]
    propositions = _analyze_posts(data_directory, (key[:2] for pair in keys for key in pair))
    pairs = [
        LabeledPair(propositions[first], propositions[second], row[0] == "1")
        for row, (first, second) in zip(rows, keys, strict=True)
        if first in propositions and second in propositions
    ]
    _log.info("found %d of %d labelled pairs", len(pairs), len(rows))
    return pairs


def _save_forest(model: RandomForestClassifier, feature_names: list[str]) -> None:
    trees = [estimator.tree_ for estimator in model.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    features = np.concatenate([tree.feature for tree in trees]).clip(-1)
    thresholds = np.concatenate([np.floor(tree.threshold) for tree in trees])
    probabilities = np.concatenate([np.round(tree.value[:, 0, 1] * SCALE) for tree in trees])
    right_children = [tree.children_right + root for tree, root in zip(trees, roots, strict=True)]
    np.savez_compressed(
        FOREST_PATH,
        feature_names=feature_names,
        roots=roots,
        feature=features.astype(np.int8),
        right_child=np.concatenate(right_children).astype(np.int32),
        value=np.where(features < 0, probabilities, thresholds).astype(np.int32),
    )


def fit_pair_classifier(pairs: Sequence[LabeledPair]) -> None:
    """Write the forest to FOREST_PATH, and log figures cross-validated by block."""
    samples = [
        (scale_features(features), pair.is_same, compute_blocking_keys(pair.first)[0])
        for pair in pairs
        if (features := compare_propositions(pair.first, pair.second))
    ]
    features_list, labels, blocks = zip(*samples, strict=True)
    vectorizer, model = (
        DictVectorizer(sparse=False),
        RandomForestClassifier(60, min_samples_leaf=3, random_state=0),
    )
    matrix = vectorizer.fit_transform(features_list)
    probabilities = cross_val_predict(
        model, matrix, labels, groups=blocks, cv=GroupKFold(5), method="predict_proba"
    )
    predictions = probabilities[:, 1] >= MIN_PROBABILITY
    _log.info(
        "%d pairs to classify: precision %.3f, recall %.3f",
        *(len(samples), precision_score(labels, predictions), recall_score(labels, predictions)),
    )
    _save_forest(model.fit(matrix, labels), vectorizer.feature_names_)


def train_merging_model(data_directory: Path, wordnet_directory: Path | None = None) -> None:
    """Compile the lexicon, and then fit the classifier, whose features depend on it."""
    compile_lexicon(WordNet(wordnet_directory))
    fit_pair_classifier(read_labeled_pairs(data_directory))
