"""The inputs of the stance classifier: lexical and syntactic cues, and pooled encoder vectors."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, pairwise

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from openie.extraction import Extraction
from openie.tree import Token
from pipeline.parsers.document import ParsedDocument
from pipeline.text.stance_cues import CUE_CLASSES, DEBUNKING_CLASSES

# A post states its stance early, and the training posts are short.
_MAX_TOKENS = 100
_MAX_PAIR_DISTANCE = 6
_REPORT_CLASSES = frozenset(("RUMOUR", "REPORT", "IMAGE"))
_OPEN_CLASSES = frozenset(("NOUN", "PROPN", "VERB", "ADJ", "NUM"))
# The index of a feature that belongs to no token.
_NO_TOKEN = -1


class StanceInput(Struct, frozen=True):
    # Each feature's name, with the index of the token that it describes.
    features: dict[str, int]
    vector: NDArray[np.float32]


@lru_cache(maxsize=100_000)
def _get_cue_class(word: str, lemma: str) -> str | None:
    return CUE_CLASSES.get(word.lstrip("#").replace("’", "'")) or CUE_CLASSES.get(lemma)


def _get_word(token: Token, cue_class: str | None) -> str:
    """Return `token` in lower case, or a placeholder if it is a name, which is no cue."""
    if token.text[0] == "@":
        return "@"
    return "NAME" if token.entity and not cue_class else token.lower_text


def _iter_cue_features(
    tokens: Sequence[Token], cues: dict[int, str], shapes: Sequence[str]
) -> Iterator[tuple[str, int]]:
    for index, cue in cues.items():
        token = tokens[index]
        yield cue, index
        if cue in DEBUNKING_CLASSES:
            yield "DEBUNKING", index
            if not _REPORT_CLASSES.isdisjoint(cues.values()):
                yield "DEBUNKING of a report", index
                yield f"{cue} of a report", index
            if any(cues.get(child.i) == "NEGATION" for child in token.children):
                yield "DEBUNKING negated", index
        yield f"{cue} as {token.dep}", index
        yield f"{cue} tag {token.tag}", index
        yield f"{shapes[index - 1] if index else '^'} + {cue}", index
        yield f"{cue} + {shapes[index + 1]}", index
        if head := token.head:
            yield f"{cue} under {cues.get(head.i) or head.pos} {head.dep}", index
        for child in token.children:
            yield f"{cue} over {child.dep} {cues.get(child.i, '')}", index
    for (first, first_cue), (second, second_cue) in combinations(cues.items(), 2):
        if second - first <= _MAX_PAIR_DISTANCE:
            yield f"{first_cue} .. {second_cue}", second


def build_stance_input(document: ParsedDocument, extraction: Extraction) -> StanceInput:
    tokens = document.tokens[:_MAX_TOKENS]
    cue_classes = [_get_cue_class(token.lower_text, token.lemma) for token in tokens]
    cues = {index: cue for index, cue in enumerate(cue_classes) if cue}
    words = list(map(_get_word, tokens, cue_classes, strict=True))
    shapes = [
        cue or (token.pos if token.pos in _OPEN_CLASSES else word)
        for token, word, cue in zip(tokens, words, cue_classes, strict=True)
    ] + ["$"]
    features = {f"w {word}": index for index, word in enumerate(words)}
    for index, (previous_word, word) in enumerate(pairwise(["^", *words])):
        features[f"b {previous_word} {word}"] = index
    features.update(_iter_cue_features(tokens, cues, shapes))
    first = next((index for index, word in enumerate(words) if word != "@"), 0)
    features[f"first {shapes[first]}"] = first
    features[f"first {shapes[first]} {shapes[first + 1]}"] = first
    features[f"last {shapes[-2]}"] = len(tokens) - 1
    features[f"length {(len(tokens) - first).bit_length()}"] = _NO_TOKEN
    features[f"handles {min(first, 3)}"] = _NO_TOKEN
    for triple in extraction.triples:
        stance, verb = triple.stance, triple.verb
        if verb.i < len(tokens):
            name = f"triple {stance.negated} {stance.modality}"
            features[name] = features[f"{name} {bool(stance.speaker)} {not verb.head}"] = verb.i
    vectors = document.vectors[first : len(tokens)]
    cue_mean = document.vectors.take(list(cues), 0).sum(0) / max(len(cues), 1)
    return StanceInput(features, np.concatenate([vectors.sum(0) / len(vectors), cue_mean]))
