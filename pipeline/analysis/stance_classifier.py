"""The stance classifier: linear models of a text as a free-standing post and as a reply."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from openie.extraction import Extraction
from openie.tree import Token
from pipeline.analysis.stance_features import StanceInput, build_stance_input
from pipeline.parsers.document import ParsedDocument
from pipeline.schema.stance import POST_CLASSES, STANCES, Span, TextStance
from pipeline.utils.model_files import check_encoder_fingerprint

_REPLY_OFFSET = len(POST_CLASSES)
# The features whose token marks the words behind a stance, in descending priority.
_SPAN_CUES = {
    "deny": ("HOAX", "DEBUNKING", "NEGATION", "WELLBEING"),
    "query": ("w ?", "QUESTION", "TRUTH", "EVIDENCE"),
}
# Below this score, in thousandths, no context can give the stance, so its span is not stored.
_MIN_SPAN_SCORE = 100
_MAX_PHRASE_RADIUS = 6
_MAX_NEGATIONS = 4
_NEGATORS = frozenset("not n't n’t nt no never".split())
_LIGHT_VERBS = frozenset("be have do get make take".split())
# These describe a change of state or an addition: "no longer closed", "not only".
_NON_NEGATING_WORDS = frozenset("longer more yet only just anymore".split())
_AGREEMENT = re.compile(
    r"(?:@\w+\W*)*((?:i |totally |so |very |that'?s )*"
    r"(?:agreed?|exactly|true|correct|indeed|yep|yup|thought so|knew it|you(?:'re| are) right))"
    r"\s*(?:[.,!]|$)(?!.*(?:\?|\bbut\b))",
    re.IGNORECASE | re.DOTALL,
)


def _get_phrase_span(tokens: Sequence[Token], index: int) -> Span:
    """Return the span of the words around `tokens[index]`, up to the nearest punctuation."""
    first = last = index
    while first > max(index - _MAX_PHRASE_RADIUS, 0) and not _is_boundary(tokens[first - 1]):
        first -= 1
    limit = min(index + _MAX_PHRASE_RADIUS, len(tokens) - 1)
    while last < limit and not _is_boundary(tokens[last]) and not _is_boundary(tokens[last + 1]):
        last += 1
    return tokens[first].start, tokens[last].end


def _to_scores(odds: Sequence[float]) -> list[int]:
    scale = 1000 / sum(odds)
    return [round(scale * value) for value in odds]


def _is_boundary(token: Token) -> bool:
    return token.text[0] in "@.,:;!?|()"


def _iter_negations(tokens: Sequence[Token]) -> Iterator[tuple[Span, Span]]:
    for token in tokens:
        if token.lower_text not in _NEGATORS or not (word := token.head):
            continue
        modifiers = (word, *word.get_children("advmod"))
        if token.dep != "discourse" and not any(
            modifier.lemma in _NON_NEGATING_WORDS for modifier in modifiers
        ):
            if word.lemma in _LIGHT_VERBS:
                word = word.find_child("obj", "xcomp") or word
            yield (word.start, word.end), _get_phrase_span(tokens, token.i)


@dataclass(frozen=True)
class StanceClassifier:
    """The columns of each array are POST_CLASSES, then the STANCES of a reply."""

    encoder: str
    feature_names: list[str]
    feature_weights: NDArray[np.float32]
    vector_weights: NDArray[np.float32]
    biases: NDArray[np.float32]

    @classmethod
    def load(cls, path: Path, encoder_fingerprint: str) -> Self:
        """Raise ClaimgraphError unless the file was fitted for `encoder_fingerprint`."""
        with np.load(path) as arrays:
            encoder, names, *weights = (arrays[item.name] for item in fields(cls))
        check_encoder_fingerprint(path, encoder.item(), encoder_fingerprint)
        return cls(encoder.item(), names.tolist(), *weights)

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **{item.name: getattr(self, item.name) for item in fields(self)})

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.feature_names)}

    def classify_input(self, item: StanceInput, document: ParsedDocument) -> TextStance:
        rows = [row for row in map(self._rows.get, item.features) if row is not None]
        logits = self.feature_weights.take(rows, 0).sum(0) + item.vector @ self.vector_weights
        odds = np.exp(logits + self.biases, dtype=np.float64).tolist()
        post_scores, reply_scores = map(_to_scores, (odds[:_REPLY_OFFSET], odds[_REPLY_OFFSET:]))

        def find_span(stance: str) -> Span | None:
            column = STANCES.index(stance)
            if max(post_scores[column], reply_scores[column]) < _MIN_SPAN_SCORE:
                return None
            indices = (item.features[name] for name in _SPAN_CUES[stance] if name in item.features)
            return _get_phrase_span(document.tokens, next(indices, 0))

        agreement = _AGREEMENT.match(document.text, endpos=1000)
        return TextStance(
            post_scores,
            reply_scores,
            find_span("deny"),
            find_span("query"),
            list(_iter_negations(document.tokens))[:_MAX_NEGATIONS],
            agreement.span(1) if agreement else None,
        )

    def classify_documents(
        self, documents: Sequence[ParsedDocument], extractions: Sequence[Extraction]
    ) -> list[TextStance]:
        inputs = list(map(build_stance_input, documents, extractions, strict=True))
        return list(map(self.classify_input, inputs, documents, strict=True))
