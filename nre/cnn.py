"""The CNN (Zeng et al. 2014) and piecewise CNN (Zeng et al. 2015) sentence encoders.

A sentence encoder is a layer that maps `words` (pairs, window, width) and `segment_ids` (pairs,
window; zero for padding) to one vector per entity pair.
"""

import keras
import tensorflow as tf

from nre.sentences import AFTER, BEFORE, BETWEEN


def _apply_mask(values: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    return values * tf.cast(mask, tf.float32)[:, :, None]


class CNN(keras.layers.Layer):
    def __init__(self, filters: int = 192) -> None:
        super().__init__()
        self.convolution = keras.layers.Dense(filters, activation="relu")

    def call(self, words: tf.Tensor, segment_ids: tf.Tensor) -> tf.Tensor:
        padded = tf.pad(_apply_mask(words, segment_ids > 0), [[0, 0], [1, 1], [0, 0]])
        # A width-3 convolution as one matrix product, which int8 inference runs far faster.
        trigrams = tf.concat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], -1)
        return self.pool_features(self.convolution(trigrams), segment_ids)

    def pool_features(self, features: tf.Tensor, segment_ids: tf.Tensor) -> tf.Tensor:
        return tf.reduce_max(_apply_mask(features, segment_ids > 0), 1)


class PiecewiseCNN(CNN):
    """A CNN that max-pools the segments before, between and after the two entities separately."""

    def pool_features(self, features: tf.Tensor, segment_ids: tf.Tensor) -> tf.Tensor:
        segments = (
            _apply_mask(features, tf.equal(segment_ids, segment_id))
            for segment_id in (BEFORE, BETWEEN, AFTER)
        )
        return tf.concat([tf.reduce_max(segment, 1) for segment in segments], -1)
