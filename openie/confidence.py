"""Logistic model of the probability that a full clause is correct.

`claimgraph train confidence` fits its weights.
"""

import json
import math
from functools import cache
from pathlib import Path

from openie.full_clauses import FullClause

WEIGHTS_FILE = Path(__file__).with_name("confidence.json")


def compute_features(item: FullClause) -> dict[str, float]:
    phrases = [phrase for phrase in (item.subject, item.relation, item.object) if phrase]
    words = [word for phrase in phrases for word in phrase.tokens if word.pos != "PUNCT"]
    clause_tokens = item.relation.head.get_subtree()
    return {
        "bias": 1.0,
        f"construction {item.construction}": 1.0,
        "least certain head": min(phrase.head.confidence for phrase in phrases),
        "least certain word": min((word.confidence for word in words), default=1.0),
        "certainty of the parse": math.exp(
            sum(math.log(token.confidence + 1e-6) for token in clause_tokens) / len(clause_tokens)
        ),
        "subject length": math.log1p(len(item.subject.tokens)),
        "relation length": math.log1p(len(item.relation.tokens)),
        "object length": math.log1p(len(item.object.tokens)) if item.object else 0.0,
        "no object": float(item.object is None),
        "subject is no noun": float(item.subject.head.pos not in ("NOUN", "PROPN", "PRON")),
        "subject distance": math.log1p(abs(item.subject.head.i - item.relation.head.i)),
    }


@cache
def _load_weights() -> dict[str, float]:
    weights: dict[str, float] = json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))
    return weights


def predict_confidence(item: FullClause) -> float:
    """Return the probability that `item` is a correct extraction, rounded to three decimals."""
    weights = _load_weights()
    score = sum(weights.get(name, 0.0) * value for name, value in compute_features(item).items())
    return round(1 / (1 + math.exp(-score)), 3)
