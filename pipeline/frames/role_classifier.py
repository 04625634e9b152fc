"""Role classification: predicts the frame element that an argument fills, such as Buyer, Goods,
Place or Time.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from nre.scoring import softmax
from openie.phrases import is_time_expression
from openie.tree import SUBJECT_DEPS, Token
from pipeline.utils import model_files

ROLE_MODEL_PATH = model_files.MODEL_DIRECTORY / "roles.onnx"
# Frames with fewer elements are padded with element 0.
MAX_ROLES_PER_FRAME = 32

# A frame, the word that evokes it, and the head of an argument.
RoleQuery = tuple[str, Token, Token]
# A role query and the word vectors of its text.
EncodedRoleQuery = tuple[RoleQuery, NDArray[np.float32]]


def find_first_conjunct(word: Token) -> Token:
    while word.dep == "conj" and word.head and not word.get_markers():
        word = word.head
    return word


def _describe_dependency_path(target: Token, word: Token) -> str:
    if word.head is target:
        return word.dep
    if target.head is word:
        return f"head of {target.dep}"
    return "far subject" if word.dep in SUBJECT_DEPS else f"far {word.dep}"


def _classify_voice(target: Token) -> str:
    if target.pos != "VERB":
        return target.pos
    has_passive_marker = target.find_child("aux:pass", "nsubj:pass", "obl:agent")
    if has_passive_marker or (target.tag == "VBN" and not target.find_child("aux", "nsubj", "obj")):
        return "passive"
    return "transitive" if target.find_child("obj") else "intransitive"


def extract_role_features(frame: str, target: Token, argument: Token) -> list[str]:
    """Return the syntactic features of `argument` relative to `target`, which supplement the word
    vectors.
    """
    word = (
        argument
        if argument.head is target and argument.dep != "conj"
        else find_first_conjunct(argument)
    )
    path, voice, marker = (
        _describe_dependency_path(target, word),
        _classify_voice(target),
        word.get_marker_text(),
    )
    side = "before" if word.i < target.i else "after"
    argument_type = (
        "time"
        if is_time_expression(argument)
        else argument.entity.type
        if argument.entity
        else argument.pos
    )
    return [
        f"frame {frame}",
        f"path {path}",
        f"{voice} {side}",
        f"{voice} {path}",
        f"marker {marker}",
        f"{voice} marker {marker}",
        f"kind {argument_type}",
    ]


def build_role_inputs(
    queries: Sequence[EncodedRoleQuery],
    feature_ids: Mapping[str, int],
    role_ids: Mapping[str, NDArray[np.int32]],
) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.int32], NDArray[np.int32]]:
    return (
        np.array([vectors[target.i] for (_, target, _), vectors in queries]),
        np.array([vectors[argument.i] for (_, _, argument), vectors in queries]),
        np.array(
            [
                [feature_ids.get(feature, 0) for feature in extract_role_features(*query)]
                for query, _ in queries
            ],
            np.int32,
        ),
        np.array([role_ids[frame] for (frame, _, _), _ in queries]),
    )


def assign_role_ids(roles: Mapping[str, Sequence[str]]) -> dict[str, NDArray[np.int32]]:
    """Return each frame's padded row indices in the role embedding table, which lists `roles` frame
    by frame.
    """
    ids, next_id = {}, 1
    for frame, role_names in roles.items():
        ids[frame] = np.zeros(MAX_ROLES_PER_FRAME, np.int32)
        ids[frame][: len(role_names)] = range(next_id, next_id + len(role_names))
        next_id += len(role_names)
    return ids


class RoleClassifier:
    def __init__(self, fingerprint: str) -> None:
        self._model = model_files.load_head_model(ROLE_MODEL_PATH, fingerprint)
        self._roles: dict[str, list[str]] = self._model.metadata["roles"]
        self._role_ids = assign_role_ids(self._roles)
        self._feature_ids = {
            feature: index for index, feature in enumerate(self._model.metadata["cues"])
        }

    def has_role(self, frame: str, role: str) -> bool:
        return role in self._roles[frame]

    def __call__(self, queries: Sequence[EncodedRoleQuery]) -> list[tuple[str, float]]:
        """Return the most probable frame element for each of `queries`, with its probability."""
        if not queries:
            return []
        (logits,) = self._model(*build_role_inputs(queries, self._feature_ids, self._role_ids))
        probabilities = softmax(logits)
        predictions = zip(
            queries, probabilities.argmax(1).tolist(), probabilities.max(1).tolist(), strict=True
        )
        return [
            (self._roles[frame][index], probability)
            for ((frame, _, _), _), index, probability in predictions
        ]
