"""The relation classification network, and the bag pooling layers that are used to train it."""

import keras
import tensorflow as tf

from nre.cnn import CNN, PiecewiseCNN
from nre.rnn import AttentiveGRU
from nre.scoring import ATTENTION_SCALE
from nre.sentences import (
    FEATURE_OFFSETS,
    HEAD,
    PAIR_EMBEDDING_COUNT,
    PAIR_FEATURE_COUNT,
    TAIL,
    WORD_EMBEDDING_COUNT,
    WORD_FEATURE_COUNT,
)
from nre.settings import ExtractorSettings

_ENCODERS: dict[str, type[keras.layers.Layer]] = {
    "cnn": CNN,
    "pcnn": PiecewiseCNN,
    "rnn": AttentiveGRU,
}
_MASKED_LOGIT = -1e4


class PairNetwork(keras.Model):
    """A network that maps the arrays of `stack_windows` to one row of logits per entity pair."""

    def __init__(self, settings: ExtractorSettings, vector_size: int, class_count: int) -> None:
        super().__init__()
        self.word_projection = keras.layers.Dense(128)
        # Holds the two position embeddings and the embeddings of each word's dependency features.
        self.word_embeddings = self.add_weight(
            (WORD_EMBEDDING_COUNT, 48), keras.initializers.RandomNormal(0, 0.01)
        )
        self.pair_embeddings = self.add_weight(
            (PAIR_EMBEDDING_COUNT, 32), keras.initializers.RandomNormal(0, 0.01)
        )
        self.encoder = _ENCODERS[settings.encoder]()
        self.entity_projection = keras.layers.Dense(160, activation="tanh")
        self.hidden_layer = keras.layers.Dense(320, activation="relu")
        self.classifier = keras.layers.Dense(class_count)
        self.dropout = keras.layers.Dropout(settings.dropout, seed=settings.seed)
        self.word_dropout = keras.layers.Dropout(
            settings.dropout / 3, (None, None, 1), seed=settings.seed + 1
        )
        self.signature = [
            tf.TensorSpec((None, settings.window, vector_size), tf.float32, "vectors"),
            tf.TensorSpec((None, settings.window, WORD_FEATURE_COUNT), tf.int32, "words"),
            tf.TensorSpec((None, PAIR_FEATURE_COUNT), tf.int32, "pair"),
        ]
        self.call(*(tf.ones((1, *spec.shape[1:]), spec.dtype) for spec in self.signature))
        self.built = True

    def call(
        self, vectors: tf.Tensor, words: tf.Tensor, pair: tf.Tensor, training: bool = False
    ) -> tf.Tensor:
        def apply_dropout(values: tf.Tensor) -> tf.Tensor:
            return self.dropout(values, training=training)

        projected = self.word_dropout(self.word_projection(vectors), training=training)
        embedded = _sum_embeddings(self.word_embeddings, words + tf.constant(FEATURE_OFFSETS))
        sentence_vector = self.encoder(
            apply_dropout(tf.concat([projected, embedded], -1)), words[:, :, 0]
        )
        entity_mask = tf.cast(tf.equal(words[:, None, :, 1], [[HEAD], [TAIL]]), tf.float32)
        entity_means = tf.matmul(
            entity_mask / tf.maximum(tf.reduce_sum(entity_mask, 2, True), 1), vectors
        )
        entity_vectors = self.word_dropout(
            self.entity_projection(apply_dropout(entity_means)), training=training
        )
        head, tail = tf.unstack(entity_vectors, axis=1)
        features = tf.concat(
            [sentence_vector, head, tail, head * tail, _sum_embeddings(self.pair_embeddings, pair)],
            -1,
        )
        return self.classifier(apply_dropout(self.hidden_layer(apply_dropout(features))))


def _sum_embeddings(table: keras.Variable, indices: tf.Tensor) -> tf.Tensor:
    # Scaled up, since Adam would otherwise train these rows too slowly relative to the word
    # vectors.
    return tf.reduce_sum(tf.gather(table, indices), -2) * 4


def pool_bag_logits(
    bag_layer: str, logits: tf.Tensor, membership: tf.Tensor, labels: tf.Tensor
) -> tf.Tensor:
    """Pool the sentence `logits` of each bag, as `scoring.pool_bag` does for the bag's label.

    `membership` is a 0/1 matrix of shape (bags, sentences). In selective attention (Lin et al.
    2016) the query is the label's class weights, so a sentence's score is its own logit for that
    label.
    """
    label_scores = (
        tf.gather(tf.transpose(tf.nn.log_softmax(logits)), labels)
        + (1 - membership) * _MASKED_LOGIT
    )
    if bag_layer == "attention":
        weights = tf.nn.softmax(ATTENTION_SCALE * label_scores)
    elif bag_layer == "max":
        weights = tf.one_hot(tf.argmax(label_scores, 1), tf.shape(label_scores)[1])
    else:
        weights = membership / tf.reduce_sum(membership, 1, True)
    return tf.matmul(weights, logits)
