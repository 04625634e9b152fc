"""The text model: tags, dependency trees, entities and word vectors from one encoder pass."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, batched, pairwise
from sys import intern
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from nre.onnx_model import OnnxModel
from nre.scoring import softmax
from openie.tree import EntitySpan, Token, link_heads
from pipeline.text.decoding import decode_entity_spans, decode_projective_trees
from pipeline.text.lemmatizer import find_verb_lemma, lemmatize_word
from pipeline.text.tokenizer import PrecedingWhitespace, SurfaceToken
from pipeline.text.wordpiece import WordpieceEncoder, stack_encodings
from pipeline.utils import model_files

# Longer posts are split into windows at sentence boundaries. 100 words always fit the encoder's
# limit of 512 wordpieces.
_TARGET_WINDOW_SIZE, _MAX_WINDOW_SIZE = 60, 100
_SENTENCE_END = re.compile(r"[.!?]+")
# A larger batch would not fit in the CPU cache.
_WORDPIECES_PER_BATCH, _WINDOWS_PER_LABEL_BATCH = 256, 24


class _EncoderOutput(NamedTuple):
    """The encoder's output for one window. Each array has one row per word."""

    vectors: NDArray[np.float32]
    tag_probabilities: NDArray[np.float32]
    entity_logits: NDArray[np.float32]
    arc_probabilities: NDArray[np.float32]


class Annotation(Struct, frozen=True):
    """The text model's predictions for one text."""

    vectors: NDArray[np.float32]
    tags: list[tuple[str, str]]  # universal and Penn
    heads: list[int]
    deps: list[str]
    confidences: list[float]
    entities: list[tuple[int, int, str]]

    def build_tokens(self, words: Mapping[int, SurfaceToken]) -> list[Token]:
        """Return linked tokens for `words`, the surface tokens keyed by character offset."""
        rows = zip(words.items(), self.tags, self.deps, self.confidences, strict=True)
        tokens = [
            Token(
                i,
                word.text,
                start,
                lemmatize_word(word.text, pos, tag),
                pos,
                tag,
                dep,
                None,
                confidence,
            )
            for i, ((start, word), (pos, tag), dep, confidence) in enumerate(rows)
        ]
        link_heads(tokens, self.heads)
        for token in tokens:
            if token.tag == "NN" and token.text.endswith("ed"):
                _repair_participle_tag(token)
        self.assign_entities(tokens)
        return tokens

    def assign_entities(self, tokens: Sequence[Token]) -> None:
        for start, end, entity_type in self.entities:
            for token in tokens[start:end]:
                token.entity = EntitySpan(entity_type, start, end - 1)


def _repair_participle_tag(word: Token) -> None:
    """Retag the noun `word` as a past participle if it has a copula and no determiner.

    Examples: "is married", "was accused".
    """
    is_bare_predicate = word.find_child("cop") and not word.find_child("det", "case", "nmod:poss")
    if is_bare_predicate and (verb_lemma := find_verb_lemma(word.lemma)):
        word.pos, word.tag, word.lemma = "VERB", "VBN", verb_lemma


def _split_windows(words: Sequence[SurfaceToken]) -> Iterator[Sequence[SurfaceToken]]:
    start = 0
    while len(words) - start > _TARGET_WINDOW_SIZE:
        limit = min(start + _MAX_WINDOW_SIZE, len(words))
        boundaries = [
            i
            for i in range(start + 1, limit)
            if words[i].whitespace == PrecedingWhitespace.NEWLINE
            or (_SENTENCE_END.fullmatch(words[i - 1].text) and words[i].whitespace)
        ]
        boundaries_within_target = [i for i in boundaries if i <= start + _TARGET_WINDOW_SIZE]
        end = max(boundaries_within_target, default=min(boundaries, default=limit))
        yield words[start:end]
        start = end
    if start < len(words):
        yield words[start:]


def concatenate_annotations(annotations: Sequence[Annotation]) -> Annotation:
    if len(annotations) == 1:
        return annotations[0]
    annotations_with_offsets = list(
        zip(
            accumulate((len(preceding.tags) for preceding in annotations), initial=0),
            annotations,
            strict=False,
        )
    )
    return Annotation(
        np.concatenate([annotation.vectors for annotation in annotations]),
        [tag for annotation in annotations for tag in annotation.tags],
        [
            offset + head
            for offset, annotation in annotations_with_offsets
            for head in annotation.heads
        ],
        [dep for annotation in annotations for dep in annotation.deps],
        [value for annotation in annotations for value in annotation.confidences],
        [
            (offset + i, offset + j, entity_type)
            for offset, annotation in annotations_with_offsets
            for i, j, entity_type in annotation.entities
        ],
    )


def _parse_tag(tag: str) -> tuple[str, str]:
    """Split `tag`. Interned labels are identical to the rules' constants, so they compare fast."""
    universal_tag, penn_tag = tag.split()
    return intern(universal_tag), intern(penn_tag)


class TextModel:
    """The bundled encoder and arc labeller, run with ONNX Runtime."""

    def __init__(self) -> None:
        self._encoder = OnnxModel(model_files.ENCODER_PATH)
        self.fingerprint: str = self._encoder.metadata["encoder"]
        self._arc_labeler = model_files.load_head_model(
            model_files.ARC_LABELS_PATH, self.fingerprint
        )
        self._wordpiece_encoder = WordpieceEncoder(model_files.TOKENIZER_PATH)
        self._tags = [_parse_tag(tag) for tag in self._encoder.metadata["tags"]]
        self._deps = [intern(dep) for dep in self._arc_labeler.metadata["deps"]]
        # Confidence is summed over equivalent labels. obl and obl:agent are equivalent because the
        # rules check for "by" themselves; obl and nmod differ only in the part of speech of the
        # head.
        equivalence_classes = np.array(
            ["obl" if dep in ("obl:agent", "nmod") else dep for dep in self._deps]
        )
        self._equivalent_deps = equivalence_classes[:, None] == equivalence_classes
        # All noun tags are equivalent too.
        equivalence_classes = np.array(
            ["" if tag[0] in ("NOUN", "PROPN") else str(tag) for tag in self._tags]
        )
        self._equivalent_tags = equivalence_classes[:, None] == equivalence_classes

    def annotate(self, texts: Sequence[Sequence[SurfaceToken]]) -> list[Annotation]:
        """Annotate `texts`, none of which may be empty. A result is independent of its batch."""
        windows_by_text = [list(_split_windows(words)) for words in texts]
        windows = [window for windows in windows_by_text for window in windows]
        outputs = self._encode_windows(windows)
        forests = decode_projective_trees([output.arc_probabilities for output in outputs])
        annotations = [
            annotation
            for batch in batched(
                zip(windows, outputs, forests, strict=True), _WINDOWS_PER_LABEL_BATCH, strict=False
            )
            for annotation in self._label_windows(*zip(*batch, strict=True))
        ]
        window_ranges = pairwise(accumulate(map(len, windows_by_text), initial=0))
        return [concatenate_annotations(annotations[start:end]) for start, end in window_ranges]

    def _encode_windows(self, windows: Sequence[Sequence[SurfaceToken]]) -> list[_EncoderOutput]:
        encoded = [self._wordpiece_encoder.encode_words(window) for window in windows]
        # Batch only windows of equal length, since padding would change the floating-point
        # rounding.
        indices_by_length = defaultdict(list)
        for index, (wordpieces, _) in enumerate(encoded):
            indices_by_length[len(wordpieces)].append(index)
        batches: list[list[int]] = []
        for length, indices in indices_by_length.items():
            batch_count = min(-(-len(indices) * length // _WORDPIECES_PER_BATCH), len(indices))
            batches += (indices[start::batch_count] for start in range(batch_count))
        outputs = {}
        for batch in batches:
            arrays = self._encoder(*stack_encodings([encoded[index] for index in batch]))
            for index, vectors, tags, entities, arcs in zip(batch, *arrays, strict=True):
                words = slice(len(windows[index]))
                outputs[index] = _EncoderOutput(
                    vectors[words], tags[words], entities[words], arcs[words, words]
                )
        return [outputs[index] for index in range(len(windows))]

    def _label_windows(
        self,
        windows: Sequence[Sequence[SurfaceToken]],
        outputs: Sequence[_EncoderOutput],
        forests: Sequence[list[int]],
    ) -> Iterator[Annotation]:
        """Label the words of all `windows` as one sequence, which needs no padding."""
        *word_arrays, arc_matrices = zip(*outputs, strict=True)
        vectors, tags, entities = map(np.concatenate, word_arrays)
        word_counts = [len(window) for window in windows]
        starts = [*accumulate(word_counts, initial=0)]
        heads = np.array([head for forest in forests for head in forest])
        heads += np.repeat(starts[:-1], word_counts)
        deps = self._arc_labeler(vectors[None], heads[None].astype(np.int32))[0][0]
        root_dep_id, is_root = self._deps.index("root"), heads == np.arange(len(heads))
        deps[:, root_dep_id] = -np.inf
        predicted_tags, predicted_deps = tags.argmax(1), deps.argmax(1)
        label_probabilities = np.where(
            is_root, 1, (softmax(deps) * self._equivalent_deps[predicted_deps]).sum(1)
        )
        arc_probabilities = [
            matrix.item(arc)
            for matrix, forest in zip(arc_matrices, forests, strict=True)
            for arc in enumerate(forest)
        ]
        confidences = (
            np.array(arc_probabilities, np.float32)
            * label_probabilities
            * (tags * self._equivalent_tags[predicted_tags]).sum(1)
        ).tolist()
        tag_names = [self._tags[tag] for tag in predicted_tags.tolist()]
        dep_ids = np.where(is_root, root_dep_id, predicted_deps)
        dep_names = [self._deps[dep] for dep in dep_ids.tolist()]
        entity_ids = entities.argmax(1).tolist()
        for window, forest, span in zip(windows, forests, pairwise(starts), strict=True):
            words = slice(*span)
            yield Annotation(
                vectors[words],
                tag_names[words],
                forest,
                dep_names[words],
                confidences[words],
                decode_entity_spans(entity_ids[words], window),
            )
