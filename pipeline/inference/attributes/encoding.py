"""Encoding of an item's text and images with the pretrained encoders."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pipeline.inference.attributes.normalization import Span, find_candidate_spans, find_word_spans
from pipeline.pretrained.image_encoder import ImageEncoder, InvalidImageError, read_image
from pipeline.pretrained.sentence_encoder import SentenceEncoder

Float32Array = NDArray[np.float32]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EncodedItem:
    text: str
    word_spans: list[Span]
    word_vectors: NDArray[np.float16]
    image_vector: Float32Array | None  # mean embedding of the item's images

    @cached_property
    def candidate_spans(self) -> dict[str, list[tuple[int, int]]]:
        return find_candidate_spans(self.text, self.word_spans)

    def get_character_span(self, first_index: int, last_index: int) -> Span:
        return self.word_spans[first_index][0], self.word_spans[last_index][1]

    def drop_text(self) -> EncodedItem:
        """Return a copy of this item that has only its image embedding."""
        return EncodedItem("", [], self.word_vectors[:0], self.image_vector)


class ItemEncoder:
    """The sentence and image encoders.

    Each is loaded on first use, so text-only input needs no image model.
    """

    @cached_property
    def sentence_encoder(self) -> SentenceEncoder:
        return SentenceEncoder()

    @cached_property
    def image_encoder(self) -> ImageEncoder:
        return ImageEncoder()

    def embed_image_files(self, paths: Iterable[Path]) -> list[Float32Array]:
        """Return the embeddings of the images at `paths`. Invalid images are logged and skipped."""
        vectors = []
        for path in paths:
            try:
                pixels = read_image(path)
            except InvalidImageError as error:
                log.warning(f"skipped image {str(path)!r}: {error}")
            else:
                vectors.append(self.image_encoder(pixels))
        return vectors

    def __call__(self, text: str, image_vectors: Sequence[Float32Array] = ()) -> EncodedItem:
        spans = find_word_spans(text)
        word_vectors = self.sentence_encoder.embed_words([text[start:end] for start, end in spans])
        image_vector = np.mean(image_vectors, axis=0) if image_vectors else None
        return EncodedItem(text, spans, word_vectors.astype(np.float16), image_vector)
