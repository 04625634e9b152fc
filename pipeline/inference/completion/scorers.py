"""Scoring functions.

Each maps (subject, relation) to a query vector whose dot product with an object embedding is the
score.
"""

from typing import Any

import keras
from keras import ops

Tensor = Any


class DistMult(keras.layers.Layer):
    """The DistMult scoring function of Yang et al. (2015)."""

    def call(self, subjects: Tensor, relations: Tensor) -> Tensor:
        return subjects * relations

    def compute_penalty(self, vectors: Tensor) -> Tensor:
        """Return the N3 regularisation penalty of each row of `vectors` (Lacroix et al., 2018)."""
        return ops.sum(ops.square(vectors) * ops.abs(vectors), axis=1)


class ComplEx(keras.layers.Layer):
    """The ComplEx scoring function of Trouillon et al. (2016).

    A vector stores its real parts, then its imaginary parts.
    """

    def call(self, subjects: Tensor, relations: Tensor) -> Tensor:
        (a, b), (c, d) = ops.split(subjects, 2, axis=1), ops.split(relations, 2, axis=1)
        return ops.concatenate([a * c - b * d, a * d + b * c], axis=1)

    def compute_penalty(self, vectors: Tensor) -> Tensor:
        real, imaginary = ops.split(ops.square(vectors), 2, axis=1)
        return ops.sum((real + imaginary) * ops.sqrt(real + imaginary + 1e-12), axis=1)


class ConvE(keras.layers.Layer):
    """The ConvE scoring function of Dettmers et al. (2018).

    Subject and relation rows are interleaved, so that every convolution window covers both.
    """

    def __init__(self, embedding_dim: int) -> None:
        super().__init__()
        self.network = keras.Sequential(
            [
                keras.Input((embedding_dim // 8, 16, 1)),
                keras.layers.BatchNormalization(momentum=0.9),
                keras.layers.Dropout(0.2),
                keras.layers.Conv2D(16, 3, activation="relu"),
                keras.layers.Flatten(),
                keras.layers.Dense(embedding_dim),
                keras.layers.Dropout(0.3),
                keras.layers.BatchNormalization(momentum=0.9),
                keras.layers.ReLU(),
            ]
        )

    def call(self, subjects: Tensor, relations: Tensor, training: bool = False) -> Tensor:
        rows = [ops.reshape(vectors, (-1, 16)) for vectors in (subjects, relations)]
        image = ops.reshape(ops.stack(rows, axis=1), (-1, *self.network.input_shape[1:]))
        return self.network(image, training=training)

    def compute_penalty(self, vectors: Tensor) -> Tensor:
        return ops.sum(ops.square(vectors), axis=1)
