"""Fitting of the stance classifier, and of the thread model on its held-out scores."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from pipeline.analysis.stance_classifier import StanceClassifier
from pipeline.analysis.stance_features import StanceInput
from pipeline.parsers.document import ParsedDocument
from pipeline.schema.stance import POST_CLASSES, STANCES
from pipeline.stance.texts import ScoredText
from pipeline.stance.threads import ReplyContext, build_reply_features
from pipeline.training.stance import dataset
from pipeline.training.stance.dataset import Example
from pipeline.utils.model_files import STANCE_PATH, THREAD_STANCE_PATH, read_encoder_fingerprint

_MIN_FEATURE_COUNT = 3
# A smaller scale regularises more. The vectors, a text's mean and then its cues', are standardised.
_WORD_SCALE, _CUE_CLASS_SCALE, _VECTOR_SCALES = 0.6, 3, (0.03, 0.06)
_POST_PENALTY, _REPLY_PENALTY = 6, 15
_FOLD_COUNT = 4


def _get_feature_scale(name: str) -> float:
    if name.startswith(("w ", "b ")):
        return _WORD_SCALE
    return _CUE_CLASS_SCALE if name.isalpha() or name.startswith("DEBUNKING") else 1


def _fit_softmax(
    matrix: Any, labels: Sequence[str], classes: Sequence[str], weights: Any, penalty: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the coefficients and intercepts, with one column for each of `classes`."""
    rows = np.flatnonzero(weights).tolist()
    targets = [classes.index(labels[row]) for row in rows]
    model = LogisticRegression(alpha=penalty, tol=3e-4, max_iter=500)
    model.fit(matrix[rows], targets, sample_weight=np.asarray(weights)[rows])
    return model.coef_.T, model.intercept_


def fit_classifier(examples: Sequence[Example], inputs: Sequence[StanceInput]) -> StanceClassifier:
    counts = Counter(name for item in inputs for name in item.features)
    names = sorted(name for name, count in counts.items() if count >= _MIN_FEATURE_COUNT)
    columns = {name: column for column, name in enumerate(names)}
    scales = np.array(list(map(_get_feature_scale, names)), np.float32)
    cells = np.array(
        [
            (row, columns[name])
            for row, item in enumerate(inputs)
            for name in item.features
            if name in columns
        ]
    ).T
    features = sparse.csr_array((scales[cells[1]], cells), shape=(len(inputs), len(names)))
    vectors = np.array([item.vector for item in inputs])
    means = vectors.mean(0)
    vector_scales = np.repeat(np.array(_VECTOR_SCALES, np.float32), len(means) // 2) / vectors.std(
        0
    )
    matrix = sparse.hstack([features, (vectors - means) * vector_scales], format="csr")
    _, labels, post_weights, reply_weights = zip(*examples, strict=True)
    models = (
        _fit_softmax(matrix, labels, POST_CLASSES, post_weights, _POST_PENALTY),
        _fit_softmax(matrix, labels, STANCES, reply_weights, _REPLY_PENALTY),
    )
    coefficients, intercepts = (np.hstack(parts) for parts in zip(*models, strict=True))
    vector_weights = coefficients[len(names) :] * vector_scales[:, None]
    return StanceClassifier(
        read_encoder_fingerprint(),
        names,
        (coefficients[: len(names)] * scales[:, None]).round(3).astype(np.float32),
        vector_weights.astype(np.float32),
        (intercepts - means @ vector_weights).astype(np.float32),
    )


def build_reply_contexts(
    rows: Sequence[Mapping[str, Any]], texts: Mapping[str, ScoredText]
) -> dict[str, ReplyContext]:
    """Return the context of each reply among the RumourEval `rows`. `texts` is keyed by post id."""
    return {
        row["id"]: ReplyContext(
            texts[row["id"]],
            texts.get(row["reply_to"]),
            texts.get(row["thread"]),
            row["reply_to"] == row["thread"],
        )
        for row in rows
        if row["reply_to"]
    }


def score_held_out_threads(
    rows: Sequence[Mapping[str, Any]],
    examples: Sequence[Example],
    encoded: Sequence[tuple[StanceInput, ParsedDocument]],
) -> dict[str, ScoredText]:
    """Score each of `rows`, which are the first `examples`, with a model that lacks its thread."""
    texts = {}
    folds = GroupKFold(_FOLD_COUNT).split(rows, groups=[row["thread"] for row in rows])
    for training_indices, held_out_indices in folds:
        indices = [*training_indices, *range(len(rows), len(examples))]
        classifier = fit_classifier(
            [examples[index] for index in indices], [encoded[index][0] for index in indices]
        )
        for index in held_out_indices:
            item, document = encoded[index]
            stance = classifier.classify_input(item, document)
            texts[rows[index]["id"]] = ScoredText(document.text, stance)
    return texts


def fit_thread_weights(
    rows: Sequence[Mapping[str, Any]], texts: Mapping[str, ScoredText]
) -> NDArray[np.float64]:
    contexts = build_reply_contexts(rows, texts)
    matrix = np.array(list(map(build_reply_features, contexts.values())))
    labels = [row["label"] for row in rows if row["id"] in contexts]
    weights, intercepts = _fit_softmax(matrix, labels, STANCES, np.ones(len(labels)), 1)
    weights[-1] += intercepts
    return weights


def train_stance_models(data_directory: Path) -> None:
    rows = dataset.read_threads(data_directory, "train")
    examples = [
        *map(dataset.build_thread_example, rows),
        *dataset.read_labelled_examples(data_directory),
        *dataset.read_invented_examples(),
        *dataset.read_covid_examples(data_directory),
    ]
    encoded = dataset.encode_texts([example.text for example in examples])
    weights = fit_thread_weights(rows, score_held_out_threads(rows, examples, encoded))
    fit_classifier(examples, [item for item, _ in encoded]).save(STANCE_PATH)
    np.savez(THREAD_STANCE_PATH, weights=weights)
