"""A bidirectional GRU encoder with word attention (Zhou et al. 2016; Jat et al. 2018)."""

import keras
import tensorflow as tf

_ATTENTION_HEADS = 2
_MASKED_LOGIT = -1e4


class GRU(keras.layers.Layer):
    """A GRU that is unrolled over the window, so that it exports to ONNX as matrix products."""

    def __init__(self, units: int, backwards: bool) -> None:
        super().__init__()
        self.units, self.direction = units, -1 if backwards else 1
        self.input_projection = keras.layers.Dense(3 * units)
        self.recurrent_projection = keras.layers.Dense(
            3 * units, use_bias=False, kernel_initializer="orthogonal"
        )

    def call(self, words: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        projected_words = tf.unstack(self.input_projection(words), axis=1)
        steps = list(zip(projected_words, tf.unstack(mask, axis=1)))  # noqa: B905
        state, states = tf.zeros((tf.shape(words)[0], self.units)), []
        for word, is_word in steps[:: self.direction]:
            reset, update, input_candidate = tf.split(word, 3, -1)
            recurrent_reset, recurrent_update, recurrent_candidate = tf.split(
                self.recurrent_projection(state), 3, -1
            )
            candidate = tf.tanh(
                input_candidate + tf.sigmoid(reset + recurrent_reset) * recurrent_candidate
            )
            state += is_word * tf.sigmoid(update + recurrent_update) * (candidate - state)
            states.append(state)
        return tf.stack(states[:: self.direction], 1)


class AttentiveGRU(keras.layers.Layer):
    def __init__(self, units: int = 80) -> None:
        super().__init__()
        self.forward_gru, self.backward_gru = GRU(units, False), GRU(units, True)
        self.attention_scorer = keras.layers.Dense(_ATTENTION_HEADS)

    def call(self, words: tf.Tensor, segment_ids: tf.Tensor) -> tf.Tensor:
        mask = tf.cast(segment_ids > 0, tf.float32)[:, :, None]
        states = tf.concat([self.forward_gru(words, mask), self.backward_gru(words, mask)], -1)
        scores = tf.transpose(self.attention_scorer(states) + (1 - mask) * _MASKED_LOGIT, (0, 2, 1))
        attended = tf.matmul(tf.nn.softmax(scores), states)
        return tf.reshape(attended, (-1, _ATTENTION_HEADS * states.shape[-1]))
