"""The attribute network: query, text and image encoders, fused by concatenation.

An output candidate is "not stated", a value from the catalogue's vocabulary, or a span copied from
the text.
"""

import zlib
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops
from numpy.typing import NDArray

from pipeline.inference.attributes.encoding import EncodedItem
from pipeline.inference.attributes.normalization import MAX_VALUE_WORDS, normalize_value
from pipeline.pretrained import image_encoder, sentence_encoder

Tensor = Any

MASKED_LOGIT = -1e9
_HIDDEN_DIM = 128
_FUSED_DIM = 192
_WORD_BUCKETS = 8192
INPUT_SIGNATURE = [
    tf.TensorSpec([None, None, sentence_encoder.SENTENCE_EMBEDDING_DIM], tf.float32),
    tf.TensorSpec([None, None, 2], tf.int32),
    tf.TensorSpec([None, None, MAX_VALUE_WORDS], tf.bool),
    tf.TensorSpec([None, image_encoder.IMAGE_EMBEDDING_DIM], tf.float32),
]


def _compute_word_features(word: str, follows_space: bool) -> tuple[int, int]:
    """Return the hash bucket and the shape id of `word`.

    The bucket distinguishes words that the pretrained encoder has not seen, such as brand names.
    """
    case_index = (word.islower(), word.isupper(), word.istitle(), word[0].isdigit(), True).index(
        True
    )
    bucket = zlib.crc32(normalize_value(word).encode(errors="replace")) % _WORD_BUCKETS
    return bucket, 1 + 2 * case_index + follows_space


def build_inputs(items: Sequence[EncodedItem]) -> list[NDArray[Any]]:
    """Return the padded word vectors, word features, span mask and image vectors of `items`."""
    shape = len(items), max(1, *(len(item.word_spans) for item in items))
    word_vectors = np.zeros((*shape, sentence_encoder.SENTENCE_EMBEDDING_DIM), np.float32)
    word_features = np.zeros((*shape, 2), np.int32)
    span_mask = np.zeros((*shape, MAX_VALUE_WORDS), bool)
    image_vectors = np.zeros((len(items), image_encoder.IMAGE_EMBEDDING_DIM), np.float32)
    for row, item in enumerate(items):
        word_vectors[row, : len(item.word_spans)] = item.word_vectors
        for i, (start, end) in enumerate(item.word_spans):
            word_features[row, i] = _compute_word_features(
                item.text[start:end], start > 0 and item.text[start - 1].isspace()
            )
        for word_ranges in item.candidate_spans.values():
            for first_index, last_index in word_ranges:
                span_mask[row, first_index, last_index - first_index] = True
        if item.image_vector is not None:
            image_vectors[row] = item.image_vector
    return [word_vectors, word_features, span_mask, image_vectors]


class AttributeNetwork(keras.Model):
    def __init__(self, value_counts: Sequence[int]) -> None:
        """Create the layers. `value_counts` is the vocabulary size of each attribute."""
        super().__init__()
        attribute_count, self.span_offset = len(value_counts), 1 + max(value_counts)
        self._value_mask = np.arange(self.span_offset) <= np.array(value_counts)[:, None]

        def create_weight(*shape: int, stddev: float = 0.05) -> Any:
            return self.add_weight(shape, keras.initializers.RandomNormal(0, stddev))

        # Four query vectors per attribute: attention, span start, span interior and span end.
        self.query_embeddings = create_weight(attribute_count, 4, _HIDDEN_DIM)
        self.length_bias = create_weight(attribute_count, 1, MAX_VALUE_WORDS)
        self.value_embeddings = create_weight(attribute_count, self.span_offset, _FUSED_DIM)
        self.value_bias = create_weight(attribute_count, self.span_offset)
        self.bucket_embeddings = create_weight(_WORD_BUCKETS, _HIDDEN_DIM, stddev=0.01)
        self.shape_embeddings = create_weight(11, _HIDDEN_DIM)
        self.word_projection = layers.Dense(_HIDDEN_DIM)
        self.convolutions = [layers.Dense(_HIDDEN_DIM, "relu") for _ in range(2)]
        self.image_projection = layers.Dense(2 * _HIDDEN_DIM, "relu")
        self.image_normalization = self.add_weight(
            (2, image_encoder.IMAGE_EMBEDDING_DIM), "ones", trainable=False
        )
        self.query_fusion = layers.Dense(_FUSED_DIM)
        self.item_fusion = layers.Dense(_FUSED_DIM, use_bias=False)
        self.copy_gate = layers.Dense(1)
        self(
            build_inputs(
                [
                    EncodedItem(
                        "",
                        [],
                        np.zeros((0, sentence_encoder.SENTENCE_EMBEDDING_DIM), np.float16),
                        None,
                    )
                ]
            )
        )

    def _encode_words(
        self, word_vectors: Tensor, word_features: Tensor, word_mask: Tensor, apply_dropout: Any
    ) -> Tensor:
        hidden_states = self.word_projection(apply_dropout(word_vectors)) + tf.gather(
            self.shape_embeddings, word_features[..., 1]
        )
        hidden_states = (
            hidden_states + apply_dropout(tf.gather(self.bucket_embeddings, word_features[..., 0]))
        ) * word_mask
        for convolution in self.convolutions:
            padded = tf.pad(hidden_states, [[0, 0], [1, 1], [0, 0]])
            window = tf.concat([padded[:, :-2], hidden_states, padded[:, 2:]], axis=-1)
            hidden_states = (hidden_states + apply_dropout(convolution(window))) * word_mask
        return hidden_states

    def call(self, network_inputs: Sequence[Tensor], training: bool = False) -> Tensor:
        """Return log probabilities of shape (item, attribute, candidate)."""
        word_vectors, word_features, span_mask, image_vectors = network_inputs

        def apply_dropout(values: Tensor) -> Tensor:
            return tf.nn.dropout(values, 0.25) if training else values

        word_mask = tf.cast(word_features[..., 1:] > 0, tf.float32)
        hidden_states = self._encode_words(word_vectors, word_features, word_mask, apply_dropout)
        attention_logits, start_logits, inside_logits, end_logits = tf.unstack(
            tf.einsum("bwh,aqh->qbaw", hidden_states, self.query_embeddings), 4
        )
        padding_bias = MASKED_LOGIT * (1 - tf.transpose(word_mask, [0, 2, 1]))
        attended = tf.nn.softmax(attention_logits + padding_bias) @ hidden_states
        mean_state = tf.reduce_sum(hidden_states, 1) / tf.maximum(tf.reduce_sum(word_mask, 1), 1)

        has_image = tf.cast(tf.reduce_any(image_vectors != 0, 1, keepdims=True), tf.float32)
        standardized_images = (
            image_vectors - self.image_normalization[0]
        ) * self.image_normalization[1]
        image_features = (
            apply_dropout(self.image_projection(apply_dropout(standardized_images))) * has_image
        )

        # One dense layer over the concatenation, split so that the item's part is computed once.
        queries = tf.broadcast_to(self.query_embeddings[:, 0], tf.shape(attended))
        fused = self.query_fusion(tf.concat([queries, attended], -1))
        fused += self.item_fusion(tf.concat([mean_state, image_features, has_image], -1))[:, None]
        fused = apply_dropout(ops.relu(fused))

        value_logits = tf.einsum("bah,avh->bav", fused, self.value_embeddings) + self.value_bias
        span_logits = (
            start_logits[..., None]
            + _stack_windows(end_logits)
            + tf.cumsum(_stack_windows(inside_logits), -1)
        )
        span_logits += self.length_bias + self.copy_gate(fused)[..., None] - 3
        span_logits = tf.where(span_mask[:, None], span_logits, MASKED_LOGIT)
        span_logits = tf.reshape(
            span_logits, [tf.shape(value_logits)[0], len(self._value_mask), -1]
        )
        return tf.nn.log_softmax(
            tf.concat([tf.where(self._value_mask, value_logits, MASKED_LOGIT), span_logits], -1)
        )

    def get_span_candidate_id(self, first_index: int, last_index: int) -> int:
        return self.span_offset + first_index * MAX_VALUE_WORDS + last_index - first_index


def _stack_windows(scores: Tensor) -> Tensor:
    """Return a zero-padded tensor whose [..., word, offset] is `scores[..., word + offset]`."""
    padded = tf.pad(scores, [[0, 0], [0, 0], [0, MAX_VALUE_WORDS]])
    word_count = tf.shape(scores)[-1]
    return tf.stack(
        [padded[..., offset : offset + word_count] for offset in range(MAX_VALUE_WORDS)], -1
    )
