"""Frame classification: selects one of a word's candidate FrameNet 1.7 frames, or none if all are
improbable.
"""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from nre.scoring import softmax
from openie.stance import get_phrasal_lemma
from openie.tree import Token
from pipeline.utils import model_files

_FRAMENET_POS = {"VERB": "v", "NOUN": "n", "ADJ": "a"}
# Logistic regression weights for whether the top candidate frame is correct, fitted on 300
# model-labelled verbs from posts. The inputs are its log probability over all frames, its log
# probability over the word's candidates, and the word's sense entropy.
_GLOBAL_LOG_PROB_WEIGHT, _CANDIDATE_LOG_PROB_WEIGHT, _AMBIGUITY_WEIGHT, _BIAS = 0.3, 1.7, -1.4, 4.9
MIN_LOG_ODDS = 0.25


class FramePrediction(Struct, frozen=True):
    frame: str
    # The log odds that the word has this sense and not one that FrameNet lacks.
    log_odds: float


def get_lexical_unit(word: Token) -> str:
    # Do not fall back from "give up" to "give": a phrasal verb has a different meaning.
    return f"{get_phrasal_lemma(word)}.{_FRAMENET_POS.get(word.pos)}"


class FrameClassifier:
    def __init__(self, fingerprint: str) -> None:
        self._model = model_files.load_head_model(model_files.FRAMES_PATH, fingerprint)
        self._frames: list[str] = self._model.metadata["frames"]
        self._frame_ids_by_unit: dict[str, list[int]] = self._model.metadata["units"]
        self._sense_entropies: dict[str, float] = self._model.metadata["ambiguity"]
        self._event_frames_by_unit: dict[str, list[str]] = self._model.metadata["events"]

    def predict_frames(
        self, targets: Sequence[tuple[str, NDArray[np.float32]]]
    ) -> list[FramePrediction | None]:
        """Predict a frame for each (lexical unit, word vector) in `targets`, or None for a unit not
        in FrameNet.
        """
        lexicon_indices = [
            index for index, (unit, _) in enumerate(targets) if unit in self._frame_ids_by_unit
        ]
        predictions: list[FramePrediction | None] = [None] * len(targets)
        if lexicon_indices:
            (logits,) = self._model(np.array([targets[index][1] for index in lexicon_indices]))
            for index, probabilities in zip(lexicon_indices, softmax(logits), strict=True):
                predictions[index] = self._select_frame(targets[index][0], probabilities)
        return predictions

    def _select_frame(
        self, lexical_unit: str, all_probabilities: NDArray[np.float32]
    ) -> FramePrediction:
        probabilities = {
            frame_id: all_probabilities.item(frame_id) + 1e-12
            for frame_id in self._frame_ids_by_unit[lexical_unit]
        }
        top_frame_id = max(probabilities, key=probabilities.__getitem__)
        log_odds = (
            _GLOBAL_LOG_PROB_WEIGHT * math.log(probabilities[top_frame_id])
            + _CANDIDATE_LOG_PROB_WEIGHT
            * math.log(probabilities[top_frame_id] / sum(probabilities.values()))
            + _AMBIGUITY_WEIGHT * self._sense_entropies.get(lexical_unit, 0)
            + _BIAS
        )
        return FramePrediction(self._frames[top_frame_id], log_odds)

    def may_be_event(self, noun: Token) -> bool:
        return get_lexical_unit(noun) in self._event_frames_by_unit

    def is_event(self, noun: Token, frame: str | None) -> bool:
        return frame in self._event_frames_by_unit.get(get_lexical_unit(noun), ())

    def predict_confident_frames(
        self, targets: Sequence[tuple[Token, NDArray[np.float32]]]
    ) -> list[str | None]:
        predictions = self.predict_frames(
            [(get_lexical_unit(word), vector) for word, vector in targets]
        )
        return [
            prediction.frame if prediction and prediction.log_odds >= MIN_LOG_ODDS else None
            for prediction in predictions
        ]


def resolve_predicate_frame(word: Token, predicted_frame: str | None) -> str | None:
    if word.lemma == "be":
        return "Existence" if word.find_child("expl") else None
    return (
        None if word.find_child("case") else predicted_frame
    )  # "is in the network" is not about networks
