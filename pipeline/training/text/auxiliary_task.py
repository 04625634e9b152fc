"""An auxiliary relation classification task that makes the text model's word vectors useful to the
relation extractor.
"""

import keras
import tensorflow as tf

from nre.schema import CLASS_COUNT

_MAX_DISTANCE = 30


class RelationCNN(keras.Model):
    """A CNN that scores each relation class for entity pairs, from the word vectors of their
    sentences.
    """

    def __init__(self, width: int = 128, filters: int = 192) -> None:
        super().__init__()
        self.project = keras.layers.Dense(width)
        self.head_position = keras.layers.Embedding(2 * _MAX_DISTANCE + 1, 16)
        self.tail_position = keras.layers.Embedding(2 * _MAX_DISTANCE + 1, 16)
        self.convolve = keras.layers.Dense(filters, activation="relu")
        self.combine = keras.layers.Dense(256, activation="relu")
        self.dropout = keras.layers.Dropout(0.2)
        self.classify = keras.layers.Dense(CLASS_COUNT)

    def call(
        self, vectors: tf.Tensor, mask: tf.Tensor, pairs: tf.Tensor, training: bool = False
    ) -> tf.Tensor:
        """Return class logits for `pairs`, whose rows are (sentence, head start, head end, tail
        start, tail end) word indices.
        """
        word_mask = tf.gather(mask, pairs[:, 0])[:, :, None]
        words = tf.gather(self.project(self.dropout(vectors, training=training)), pairs[:, 0])
        index = tf.range(tf.shape(vectors)[1])[None]
        head_distances = _compute_span_distance(index, pairs[:, 1:2], pairs[:, 2:3])
        tail_distances = _compute_span_distance(index, pairs[:, 3:4], pairs[:, 4:5])
        positions = [
            self.head_position(head_distances + _MAX_DISTANCE),
            self.tail_position(tail_distances + _MAX_DISTANCE),
        ]
        padded = tf.pad(tf.concat([words, *positions], -1) * word_mask, [[0, 0], [1, 1], [0, 0]])
        # A width-3 convolution as one matrix product, which int8 inference runs far faster.
        windows = tf.concat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], -1)
        pooled = tf.reduce_max(self.convolve(windows) * word_mask, 1)
        head, tail = _mean_pool_span(words, head_distances), _mean_pool_span(words, tail_distances)
        sentence = self.combine(tf.concat([pooled, head, tail, head * tail], -1))
        return self.classify(self.dropout(sentence, training=training))


def _compute_span_distance(index: tf.Tensor, start: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
    distance = tf.minimum(index - start, 0) + tf.maximum(index - end + 1, 0)
    return tf.maximum(tf.minimum(distance, _MAX_DISTANCE), -_MAX_DISTANCE)


def _mean_pool_span(words: tf.Tensor, distance: tf.Tensor) -> tf.Tensor:
    span_mask = tf.cast(tf.equal(distance, 0), tf.float32)[:, :, None]
    return tf.reduce_sum(words * span_mask, 1) / tf.reduce_sum(span_mask, 1)
