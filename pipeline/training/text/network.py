"""MiniLM in Keras, with heads for tags, arcs, arc labels, entities, frames, relations, stance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from pipeline.schema.stance import POST_CLASSES
from pipeline.text.labels import ENTITY_TAGS
from pipeline.text.wordpiece import FEATURE_COUNT
from pipeline.training.text.auxiliary_task import RelationCNN

HIDDEN_SIZE = 384
MASKED_LOGIT = -1e4
HEAD_SIZE = 32
_MAX_ARC_DISTANCE = 20

Weights = Mapping[str, NDArray[np.float32]]


class LayerSize(NamedTuple):
    """The number of attention heads and feed-forward neurons in one transformer layer."""

    heads: int
    neurons: int


PRETRAINED_LAYER_SIZES = [LayerSize(12, 1536)] * 6


@dataclass(frozen=True)
class LabelSets:
    tags: list[str]
    deps: list[str]
    frames: list[str]


def _load_dense_layer(
    weights: Weights, input_size: int, output_size: int, *names: str
) -> keras.layers.Dense:
    kernel = np.concatenate(
        [weights[f"{name}.weight"][:output_size, :input_size] for name in names]
    ).T
    bias = np.concatenate([weights[f"{name}.bias"][:output_size] for name in names])
    layer = keras.layers.Dense(len(bias))
    layer.build((None, input_size))
    layer.set_weights([kernel, bias])
    return layer


class LayerNormalization(keras.layers.LayerNormalization):
    """Layer normalisation, written in the form that ONNX Runtime fuses into one operator."""

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        centered = inputs - tf.reduce_mean(inputs, -1, keepdims=True)
        variance = tf.reduce_mean(tf.pow(centered, 2.0), -1, keepdims=True)
        return centered / tf.sqrt(variance + self.epsilon) * self.gamma + self.beta


def _load_layer_norm(weights: Weights, name: str) -> LayerNormalization:
    layer = LayerNormalization(epsilon=1e-12)
    layer.build((None, HIDDEN_SIZE))
    layer.set_weights([weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]])
    return layer


class Block(keras.layers.Layer):
    """A transformer layer.

    The wordpieces of all texts share one axis, which is fastest to multiply on a CPU.
    """

    def __init__(self, weights: Weights, name: str, size: LayerSize) -> None:
        super().__init__()
        self.size, attention_size = size, size.heads * HEAD_SIZE
        projection_names = (
            f"{name}.attention.self.{projection}" for projection in ("query", "key", "value")
        )
        self.query_key_value = _load_dense_layer(
            weights, HIDDEN_SIZE, attention_size, *projection_names
        )
        self.attended = _load_dense_layer(
            weights, attention_size, HIDDEN_SIZE, f"{name}.attention.output.dense"
        )
        self.attended_norm = _load_layer_norm(weights, f"{name}.attention.output")
        self.expand = _load_dense_layer(
            weights, HIDDEN_SIZE, size.neurons, f"{name}.intermediate.dense"
        )
        self.contract = _load_dense_layer(
            weights, size.neurons, HIDDEN_SIZE, f"{name}.output.dense"
        )
        self.norm = _load_layer_norm(weights, f"{name}.output")
        self.dropout = keras.layers.Dropout(0.1)

    def compute_attention_outputs(
        self, hidden_states: tf.Tensor, padding_mask: tf.Tensor
    ) -> tf.Tensor:
        shape = (-1, tf.shape(padding_mask)[1], 3, self.size.heads, HEAD_SIZE)
        projections = tf.transpose(
            tf.reshape(self.query_key_value(hidden_states), shape), (2, 0, 3, 1, 4)
        )
        query, key, value = tf.unstack(projections, 3)
        scores = (
            tf.matmul(query, key, transpose_b=True) * HEAD_SIZE**-0.5 + padding_mask[:, None, None]
        )
        weighted_values = tf.transpose(tf.matmul(tf.nn.softmax(scores), value), (0, 2, 1, 3))
        return tf.reshape(weighted_values, (-1, self.size.heads * HEAD_SIZE))

    def compute_feed_forward_activations(self, hidden_states: tf.Tensor) -> tf.Tensor:
        expanded = self.expand(hidden_states)
        # GELU in the form that the ONNX export fuses; TensorFlow's implementation uses an operator
        # that ONNX lacks.
        return expanded * (tf.math.erf(expanded / 2**0.5) + 1) * 0.5

    def call(
        self, hidden_states: tf.Tensor, padding_mask: tf.Tensor, training: bool = False
    ) -> tf.Tensor:
        attention_outputs = self.compute_attention_outputs(hidden_states, padding_mask)
        return self.update_states(hidden_states, attention_outputs, training)

    def update_states(
        self, hidden_states: tf.Tensor, attention_outputs: tf.Tensor, training: bool = False
    ) -> tf.Tensor:
        """Apply the part of the layer that follows attention, in which rows are independent."""
        attention_output = self.attended(attention_outputs)
        hidden_states = self.attended_norm(
            hidden_states + self.dropout(attention_output, training=training)
        )
        feed_forward_output = self.contract(self.compute_feed_forward_activations(hidden_states))
        return self.norm(hidden_states + self.dropout(feed_forward_output, training=training))


class Encoder(keras.layers.Layer):
    def __init__(self, weights: Weights, sizes: Sequence[LayerSize]) -> None:
        super().__init__()
        # Frozen, so that embeddings of words absent from the training data stay aligned with the
        # others.
        self.words = weights["embeddings.word_embeddings.weight"]
        self.positions = (
            weights["embeddings.position_embeddings.weight"]
            + weights["embeddings.token_type_embeddings.weight"][0]
        )
        self.features = self.add_weight((FEATURE_COUNT, HIDDEN_SIZE), "zeros")
        self.norm = _load_layer_norm(weights, "embeddings")
        self.blocks = [Block(weights, f"encoder.layer.{i}", size) for i, size in enumerate(sizes)]
        self.dropout = keras.layers.Dropout(0.1)

    def embed_wordpieces(self, wordpieces: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return one embedding per wordpiece, and the additive attention mask for padding."""
        features = tf.reduce_sum(tf.gather(self.features, wordpieces[:, :, 1:]), 2)
        positions = tf.gather(self.positions, tf.range(tf.shape(wordpieces)[1]))
        summed = tf.gather(self.words, wordpieces[:, :, 0]) + features + positions
        padding_mask = tf.cast(tf.equal(wordpieces[:, :, 0], 0), tf.float32) * MASKED_LOGIT
        return self.norm(tf.reshape(summed, (-1, HIDDEN_SIZE))), padding_mask

    def call(
        self, wordpieces: tf.Tensor, word_starts: tf.Tensor, training: bool = False
    ) -> tf.Tensor:
        """Return one vector per word: the hidden state of the wordpiece at its index in
        `word_starts`.
        """
        batch_size, sequence_length = tf.shape(wordpieces)[0], tf.shape(wordpieces)[1]
        embedded, padding_mask = self.embed_wordpieces(wordpieces)
        hidden = self.dropout(embedded, training=training)
        for block in self.blocks:
            hidden = block(hidden, padding_mask, training=training)
        return tf.gather(hidden, word_starts + tf.range(batch_size)[:, None] * sequence_length)


class Parser(keras.layers.Layer):
    """A bilinear arc scorer (Dozat and Manning 2017). A root is its own head."""

    def __init__(self, dep_count: int) -> None:
        super().__init__()
        self.as_dependent = keras.layers.Dense(256, activation="leaky_relu")
        self.as_head = keras.layers.Dense(256, activation="leaky_relu")
        self.bilinear = keras.layers.Dense(256, kernel_initializer="zeros")
        self.distance = self.add_weight((2 * _MAX_ARC_DISTANCE + 1,), "zeros")
        self.as_root = keras.layers.Dense(1)
        self.label_distance = keras.layers.Embedding(2 * _MAX_ARC_DISTANCE + 1, 32)
        self.label_hidden = keras.layers.Dense(256, activation="relu")
        self.label = keras.layers.Dense(dep_count)

    def score_arcs(self, vectors: tf.Tensor) -> tf.Tensor:
        dependents = self.as_dependent(vectors)
        scores = tf.matmul(self.bilinear(dependents), self.as_head(vectors), transpose_b=True)
        index = tf.range(tf.shape(vectors)[1])
        offset = index[None] - index[:, None]
        root_scores = tf.cast(tf.equal(offset, 0), tf.float32) * self.as_root(dependents)
        return (
            scores * 0.25 + root_scores + tf.gather(self.distance, _bucketize_offset(offset)) * 10
        )

    def score_labels(self, vectors: tf.Tensor, heads: tf.Tensor) -> tf.Tensor:
        batch_size, sequence_length = tf.shape(heads)[0], tf.shape(heads)[1]
        rows = heads + tf.range(batch_size)[:, None] * sequence_length
        head_vectors = tf.gather(tf.reshape(vectors, (-1, HIDDEN_SIZE)), rows)
        distance = self.label_distance(_bucketize_offset(heads - tf.range(sequence_length)[None]))
        return self.label(self.label_hidden(tf.concat([vectors, head_vectors, distance], -1)))


def _bucketize_offset(offset: tf.Tensor) -> tf.Tensor:
    return tf.maximum(tf.minimum(offset, _MAX_ARC_DISTANCE), -_MAX_ARC_DISTANCE) + _MAX_ARC_DISTANCE


def compute_frame_loss(
    logits: tf.Tensor, gold_frames: tf.Tensor, candidate_mask: tf.Tensor
) -> tf.Tensor:
    """Return the cross-entropy over each word's candidate frames, plus 0.3 times that over all
    frames.

    The second term makes the vectors of words that evoke the same frame similar.
    """
    cross_entropy = tf.nn.sparse_softmax_cross_entropy_with_logits
    candidate_loss = cross_entropy(gold_frames, logits + (1 - candidate_mask) * MASKED_LOGIT)
    return candidate_loss + 0.3 * cross_entropy(gold_frames, logits)


class TextNetwork(keras.Model):
    def __init__(self, weights: Weights, label_sets: LabelSets, sizes: Sequence[LayerSize]) -> None:
        super().__init__()
        self.encoder = Encoder(weights, sizes)
        self.tags = keras.layers.Dense(len(label_sets.tags))
        self.entities = keras.layers.Dense(len(ENTITY_TAGS))
        self.parser = Parser(len(label_sets.deps))
        self.frames = keras.layers.Dense(len(label_sets.frames), kernel_initializer="zeros")
        self.relations = RelationCNN()
        self.stances = keras.layers.Dense(len(POST_CLASSES), kernel_initializer="zeros")
        self.dropout = keras.layers.Dropout(0.15)
        self._create_weights()

    def _create_weights(self) -> None:
        index = tf.zeros((1, 2), tf.int32)
        vectors = self.encoder(tf.ones((1, 2, 3), tf.int32), index)
        for head in (self.tags, self.entities, self.frames, self.stances, self.parser.score_arcs):
            head(vectors)
        self.parser.score_labels(vectors, index)
        self.relations(vectors, tf.ones((1, 2)), tf.constant([[0, 0, 1, 1, 2]]))
        self.built = self.parser.built = True
