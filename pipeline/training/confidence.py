"""Training of the logistic regression model that scores the confidence of full clauses."""

import json
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from openie import confidence
from openie.extraction import extract_triples
from pipeline.parsers.factory import DependencyParser
from pipeline.text.cleaning import clean
from pipeline.training.corpora import read_json_lines
from pipeline.training.gold_tuples import compute_best_overlaps

WeightedSample = tuple[dict[str, float], bool, float]  # features, label, weight


def _fit_logistic_regression(samples: list[WeightedSample]) -> dict[str, float]:
    features, labels, sample_weights = zip(*samples, strict=True)
    vectorizer = DictVectorizer(sparse=False)
    model = LogisticRegression(fit_intercept=False, max_iter=1000)
    model.fit(vectorizer.fit_transform(features), labels, sample_weights)
    return {
        name: round(float(weight), 3)
        for name, weight in zip(vectorizer.feature_names_, model.coef_[0], strict=True)
    }


def fit_confidence_models(data_directory: Path) -> None:
    parser = DependencyParser("default")
    samples: list[WeightedSample] = []
    for gold in read_json_lines(data_directory / "openie/carb-dev.jsonl.gz"):
        text = clean(gold["text"]).text
        clauses = extract_triples(parser([text])[0].tokens, text).build_full_clauses()
        overlaps = compute_best_overlaps(clauses, gold["tuples"])
        for clause, overlap in zip(clauses, overlaps, strict=True):
            features = confidence.compute_features(clause)
            samples += [(features, True, overlap), (features, False, 1 - overlap)]
    weights = _fit_logistic_regression(samples)
    confidence.WEIGHTS_FILE.write_text(json.dumps(weights, indent=1) + "\n", encoding="utf-8")
