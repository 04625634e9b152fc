"""Inference with a trained relation extractor, whose ONNX file holds its relations and settings."""

from collections.abc import Sequence
from functools import cache
from itertools import batched
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from nre.onnx_model import OnnxModel
from nre.schema import Relation
from nre.scoring import Scores, softmax
from nre.sentences import Window, stack_windows
from nre.settings import ExtractorSettings

_MASKED_LOG_PROBABILITY = -30.0
# A larger batch would not fit in the CPU cache.
_BATCH_SIZE = 32


class ExtractorMetadata(msgspec.Struct, frozen=True, omit_defaults=True):
    """The metadata in a model file. A store keeps a copy, to pool bags without the model."""

    encoder: str  # fingerprint of the text model that supplies the word vectors
    weights: str  # hash of the weights
    settings: ExtractorSettings
    relations: tuple[Relation, ...]
    # Whether the quantisation scales are fixed. Otherwise they depend on the whole batch.
    is_calibrated: bool = False


def build_model_inputs(
    windows: Sequence[Window], settings: ExtractorSettings
) -> list[NDArray[Any]]:
    vectors, *features = stack_windows(windows, settings.window)
    return [vectors.astype(np.float32, copy=False), *features]


class RelationClassifier:
    """An ONNX model that scores entity pairs, subject to its relations' type constraints."""

    def __init__(self, model: OnnxModel) -> None:
        self._model = model
        self.metadata = msgspec.convert(model.metadata, ExtractorMetadata)
        self._get_class_mask = cache(self._compute_class_mask)

    def _compute_class_mask(self, entity_types: tuple[str, str]) -> NDArray[np.bool_]:
        return np.array(
            [*(relation.accepts_types(*entity_types) for relation in self.metadata.relations), True]
        )

    def has_relation_for_types(self, head_type: str, tail_type: str) -> bool:
        return bool(self._get_class_mask((head_type, tail_type))[:-1].any())

    def __call__(self, windows: Sequence[Window]) -> Scores:
        """Return one row of log probabilities for each of `windows`.

        The probability of relations that the entity types exclude is moved to the "no relation"
        class.
        """
        return self.score_groups([windows])

    def score_groups(self, groups: Sequence[Sequence[Window]]) -> Scores:
        """Return the concatenated scores of `groups`, which do not affect each other's scores."""
        windows = [window for group in groups for window in group]
        batch_logits = []
        for group in [windows] if self.metadata.is_calibrated else groups:
            for batch in batched(group, _BATCH_SIZE, strict=False):
                batch_logits += self._model(*build_model_inputs(batch, self.metadata.settings))
        probabilities = softmax(np.concatenate(batch_logits))
        class_mask = np.array([self._get_class_mask(window.entity_types) for window in windows])
        probabilities[:, -1] += (probabilities * ~class_mask).sum(1)
        return np.where(class_mask, np.log(probabilities + 1e-12), _MASKED_LOG_PROBABILITY).astype(
            np.float32
        )
