"""FrameNet's annotated sentences, parsed and encoded by the bundled text model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from openie.punctuation import analyze_punctuation
from openie.tree import Token
from openie.tree_normalization import normalize_trees
from pipeline.frames.role_classifier import RoleQuery
from pipeline.text.model import Annotation, TextModel
from pipeline.training.examples import WHITESPACE_TEXTS, Example, FrameTarget
from pipeline.training.frames.framenet import RoleSpan, get_role_spans


@dataclass(frozen=True)
class EncodedFrameExample:
    tokens: list[Token]
    vectors: NDArray[np.float32]
    targets: list[FrameTarget]

    def iter_arguments(self) -> Iterator[tuple[RoleQuery, str]]:
        """Yield each annotated argument with its gold role, except arguments whose span contains
        the target word.
        """
        for target in self.targets:
            for role_span in get_role_spans(target):
                if not role_span.start <= target.word_index < role_span.end:
                    yield (
                        (
                            target.frame,
                            self.tokens[target.word_index],
                            self._find_span_head(role_span),
                        ),
                        role_span.role,
                    )

    def _find_span_head(self, role_span: RoleSpan) -> Token:
        words = self.tokens[role_span.start : role_span.end]
        local_roots = [word for word in words if word.head not in words] or words
        return max(local_roots, key=lambda root: sum(word in words for word in root.get_subtree()))


def _build_encoded_example(example: Example, annotation: Annotation) -> EncodedFrameExample:
    words, text = {}, ""
    for word in example.to_surface_tokens():
        text += WHITESPACE_TEXTS[word.whitespace] if text else ""
        words[len(text)] = word
        text += word.text
    tokens = annotation.build_tokens(words)
    # Match inference, where the OpenIE rules have modified the tree first.
    normalize_trees(tokens)
    analyze_punctuation(tokens, text)
    return EncodedFrameExample(tokens, annotation.vectors, example.targets)


def encode_frame_examples(
    examples: Iterable[Example], model: TextModel
) -> list[EncodedFrameExample]:
    encoded: list[EncodedFrameExample] = []
    for batch in batched(
        tqdm(examples, "encoding", unit=" sentences", mininterval=5, delay=5), 1000, strict=False
    ):
        encoded += map(
            _build_encoded_example,
            batch,
            model.annotate([example.to_surface_tokens() for example in batch]),
            strict=True,
        )
    return encoded
