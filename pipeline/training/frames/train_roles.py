"""Training of the role classifier, which predicts an argument's frame element from the encoder's
word vectors.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from nre.onnx_export import export_onnx
from pipeline.frames.role_classifier import (
    MAX_ROLES_PER_FRAME,
    ROLE_MODEL_PATH,
    assign_role_ids,
    build_role_inputs,
    extract_role_features,
)
from pipeline.training.frames.examples import EncodedFrameExample
from pipeline.training.frames.framenet import FrameDefinition, FrameRelation
from pipeline.training.text.network import HIDDEN_SIZE, MASKED_LOGIT

_EPOCHS, _BATCH_SIZE, _HIDDEN_UNITS, _ROLE_EMBEDDING_SIZE = 7, 512, 256, 64
_MIN_FEATURE_COUNT = 4
_DROPOUT = 0.2


def _build_role_attribute_ids(
    frames: Mapping[str, FrameDefinition], relations: Sequence[FrameRelation]
) -> NDArray[np.int32]:
    """Return the ids of the attributes that each frame element shares with others: name, ancestors
    and core status.

    Most elements have few examples; shared embeddings let Buyer generalise from Recipient and
    Agent.
    """
    parents: dict[tuple[str, str], tuple[str, str]] = {}
    for relation_type in ("Inheritance", "Perspective_on", "Using"):
        for relation in relations:
            if relation.type == relation_type:
                for role, parent_role in relation.parent_roles.items():
                    parents.setdefault((relation.child, role), (relation.parent, parent_role))

    def get_ancestry(element: tuple[str, str]) -> list[tuple[str, str]]:
        ancestry = [element]
        while ancestry[-1] in parents and parents[ancestry[-1]] not in ancestry:
            ancestry.append(parents[ancestry[-1]])
        return ancestry

    def iter_role_attributes() -> Iterator[list[Any]]:
        yield [None] * 5
        for name, frame in frames.items():
            for role in (*frame.core_roles, *frame.non_core_roles):
                ancestry, is_core = get_ancestry((name, role)), role in frame.core_roles
                yield [ancestry[0], ancestry[:2][-1], (role, is_core), ancestry[-1][1], is_core]

    ids: dict[Any, int] = {}
    return np.array(
        [
            [ids.setdefault(attribute, len(ids)) for attribute in row]
            for row in iter_role_attributes()
        ],
        np.int32,
    )


class RoleNetwork:
    def __init__(self, feature_count: int, role_attribute_ids: NDArray[np.int32]) -> None:
        layers = keras.layers
        self._role_attribute_ids = role_attribute_ids
        self._target_projection, self._argument_projection = (
            layers.Dense(_HIDDEN_UNITS),
            layers.Dense(_HIDDEN_UNITS),
        )
        self._feature_embedding = layers.Embedding(feature_count, _HIDDEN_UNITS)
        self._query_projection = layers.Dense(_ROLE_EMBEDDING_SIZE)
        self._attribute_embedding = layers.Embedding(
            int(role_attribute_ids.max()) + 1, _ROLE_EMBEDDING_SIZE
        )

    @property
    def variables(self) -> list[Any]:
        layers = (
            self._target_projection,
            self._argument_projection,
            self._feature_embedding,
            self._query_projection,
            self._attribute_embedding,
        )
        return [variable for layer in layers for variable in layer.trainable_variables]

    def compute_role_embeddings(self) -> tf.Tensor:
        """Return one embedding per frame element: the sum of its attribute embeddings."""
        return tf.reduce_sum(self._attribute_embedding(self._role_attribute_ids), 1)

    def __call__(
        self, role_embeddings: tf.Tensor, inputs: Sequence[tf.Tensor], dropout: float
    ) -> tf.Tensor:
        def apply_dropout(tensor: tf.Tensor) -> tf.Tensor:
            return tf.nn.dropout(tensor, dropout) if dropout else tensor

        target, argument, feature_ids, role_ids = inputs
        # Scale up the sparse features, which would otherwise train much more slowly than the dense
        # vectors.
        feature_vector = 3 * tf.reduce_sum(
            tf.gather(self._feature_embedding.embeddings, feature_ids), 1
        )
        hidden = tf.nn.relu(
            self._target_projection(apply_dropout(target))
            + self._argument_projection(apply_dropout(argument))
            + feature_vector
        )
        query = self._query_projection(apply_dropout(hidden))
        logits = tf.reduce_sum(tf.gather(role_embeddings, role_ids) * query[:, None], 2)
        return logits + MASKED_LOGIT * tf.cast(role_ids == 0, tf.float32)

    def build_layers(self) -> None:
        for layer, input_size in (
            (self._target_projection, HIDDEN_SIZE),
            (self._argument_projection, HIDDEN_SIZE),
            (self._query_projection, _HIDDEN_UNITS),
        ):
            layer.build((None, input_size))
        self._feature_embedding.build()
        self._attribute_embedding.build()


def train_role_model(
    sentences: Sequence[EncodedFrameExample],
    frames: Mapping[str, FrameDefinition],
    relations: Sequence[FrameRelation],
    fingerprint: str,
) -> None:
    roles = {name: [*frame.core_roles, *frame.non_core_roles] for name, frame in frames.items()}
    labeled_queries = [
        [(query, role) for query, role in example.iter_arguments() if role in roles[query[0]]]
        for example in sentences
    ]
    feature_counts = Counter(
        feature
        for rows in labeled_queries
        for query, _ in rows
        for feature in extract_role_features(*query)
    )
    vocabulary = [
        "",
        *sorted(
            feature for feature, count in feature_counts.items() if count >= _MIN_FEATURE_COUNT
        ),
    ]
    feature_ids, role_ids = (
        {feature: index for index, feature in enumerate(vocabulary)},
        assign_role_ids(roles),
    )
    encoded_queries = [
        (query, sentence.vectors)
        for rows, sentence in zip(labeled_queries, sentences, strict=True)
        for query, _ in rows
    ]
    input_arrays = build_role_inputs(encoded_queries, feature_ids, role_ids)
    labels = np.array(
        [roles[query[0]].index(role) for rows in labeled_queries for query, role in rows]
    )

    network = RoleNetwork(len(vocabulary), _build_role_attribute_ids(frames, relations))
    network.build_layers()
    _fit_role_network(network, input_arrays, labels)
    role_embeddings = (
        network.compute_role_embeddings().numpy()
    )  # a tensor would be exported as an extra input
    specs = [
        tf.TensorSpec((None, HIDDEN_SIZE), tf.float32, "targets"),
        tf.TensorSpec((None, HIDDEN_SIZE), tf.float32, "arguments"),
        tf.TensorSpec((None, input_arrays[2].shape[1]), tf.int32, "cues"),
        tf.TensorSpec((None, MAX_ROLES_PER_FRAME), tf.int32, "roles"),
    ]
    calibration_batch = [
        input_array[:: len(labels) // _BATCH_SIZE + 1] for input_array in input_arrays
    ]
    metadata = {"encoder": fingerprint, "roles": roles, "cues": vocabulary}
    export_onnx(
        lambda a, b, c, d: network(role_embeddings, (a, b, c, d), 0),
        specs,
        ROLE_MODEL_PATH,
        metadata,
        [calibration_batch],
    )


def _fit_role_network(
    network: RoleNetwork, input_arrays: Sequence[NDArray[Any]], labels: NDArray[np.int64]
) -> None:
    batch_count = -(-len(labels) // _BATCH_SIZE)
    learning_rate = keras.optimizers.schedules.CosineDecay(3e-3, _EPOCHS * batch_count)
    optimizer = keras.optimizers.AdamW(learning_rate, weight_decay=0.05)

    def run_train_step(inputs: list[tf.Tensor], batch_labels: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            logits = network(network.compute_role_embeddings(), inputs, _DROPOUT)
            loss = tf.reduce_mean(
                tf.nn.sparse_softmax_cross_entropy_with_logits(batch_labels, logits)
            )
        gradients = map(tf.convert_to_tensor, tape.gradient(loss, network.variables))
        optimizer.apply(list(gradients), network.variables)

    compiled_step = tf.function(run_train_step, reduce_retracing=True)
    for _ in range(_EPOCHS):
        for indices in np.array_split(np.random.permutation(len(labels)), batch_count):
            compiled_step([input_array[indices] for input_array in input_arrays], labels[indices])
