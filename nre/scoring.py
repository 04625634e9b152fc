"""Selection of a sentence's relation, and pooling of sentence scores over a bag."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nre.schema import Relation

Scores = NDArray[np.float32]

# A sentence is evidence for its top relation if its probability reaches this fraction of the
# relation's threshold.
_EVIDENCE_THRESHOLD_FRACTION = 0.75
# Scales attention scores. At 1, twenty posts that only name a pair outweigh one that states it.
ATTENTION_SCALE = 2


def softmax(scores: Scores) -> Scores:
    exponentials = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(exponentials / exponentials.sum(-1, keepdims=True), np.float32)


def predict_top_relations(
    logits: Scores, relations: Sequence[Relation]
) -> list[tuple[int, float] | None]:
    """Return the index and probability of each row's top relation, or None if it is too low."""
    indices = logits[:, :-1].argmax(1)
    probabilities = softmax(logits)[np.arange(len(logits)), indices]
    return [
        (index, probability)
        if probability >= _EVIDENCE_THRESHOLD_FRACTION * relations[index].threshold
        else None
        for index, probability in zip(indices.tolist(), probabilities.tolist(), strict=True)
    ]


def pool_bag(logits: Scores, bag_layer: str) -> tuple[Scores, Scores]:
    """Return, for each relation, the bag's probability and the weight of each sentence.

    `logits` has one row of log probabilities per sentence. The classifier is linear, so weighting
    the rows equals weighting the sentence vectors, and a bag can be scored without encoding its
    posts again.
    """
    relation_scores = logits.T[:-1]
    if bag_layer == "attention":
        weights = softmax(ATTENTION_SCALE * relation_scores)
    elif bag_layer == "max":
        weights = (np.arange(len(logits)) == relation_scores.argmax(1)[:, None]).astype(np.float32)
    else:
        weights = np.full_like(relation_scores, 1 / len(logits))
    return softmax(weights @ logits).diagonal(), weights
