"""Export of a text network checkpoint to the bundled ONNX and tokenizer files."""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from nre.onnx_export import export_onnx
from nre.onnx_model import OnnxModel
from nre.static_quantization import ModelInputs
from pipeline.text.tokenizer import SurfaceToken
from pipeline.text.wordpiece import WordpieceEncoder, stack_encodings
from pipeline.training.text.checkpoints import download_tokenizer, load_checkpoint
from pipeline.training.text.network import HIDDEN_SIZE, MASKED_LOGIT, Encoder
from pipeline.utils import model_files

_CALIBRATION_BATCH_SIZE = 16


def _build_calibration_batches(texts: Iterable[Sequence[SurfaceToken]]) -> list[ModelInputs]:
    encoded_by_length = defaultdict(list)
    for encoded in map(WordpieceEncoder(download_tokenizer()).encode_words, texts):
        encoded_by_length[len(encoded[0])].append(encoded)
    return [
        stack_encodings(group[:_CALIBRATION_BATCH_SIZE]) for group in encoded_by_length.values()
    ]


def _encode_words(encoder: Encoder, wordpieces: tf.Tensor, word_starts: tf.Tensor) -> tf.Tensor:
    """Return the vectors that `encoder` gives words, with arbitrary vectors for padding.

    A quarter of the wordpieces start no word, so most of the last layer can skip them.
    """
    hidden_states, padding_mask = encoder.embed_wordpieces(wordpieces)
    *blocks, last_block = encoder.blocks
    for block in blocks:
        hidden_states = block(hidden_states, padding_mask)
    attention_outputs = last_block.compute_attention_outputs(hidden_states, padding_mask)
    text_offsets = tf.range(tf.shape(wordpieces)[0])[:, None] * tf.shape(wordpieces)[1]
    is_word = tf.reshape(word_starts, [-1]) > 0
    rows = tf.gather(tf.reshape(word_starts + text_offsets, [-1]), tf.where(is_word)[:, 0])
    vectors = last_block.update_states(
        tf.gather(hidden_states, rows), tf.gather(attention_outputs, rows)
    )
    vector_indices = tf.cumsum(tf.cast(is_word, tf.int32)) - 1
    return tf.gather(vectors, tf.reshape(vector_indices, tf.shape(word_starts)))


def export_text_model(
    checkpoint_directory: Path, calibration_texts: Iterable[Sequence[SurfaceToken]]
) -> None:
    """Export the checkpoint to ONNX. `calibration_texts` determine the activation ranges for
    quantisation.
    """
    network, label_sets = load_checkpoint(checkpoint_directory)
    weights_hash = hashlib.sha256()
    for variable in network.encoder.weights:
        weights_hash.update(variable.numpy().tobytes())
    metadata: dict[str, Any] = {"encoder": weights_hash.hexdigest()[:16]}

    def run_encoder(wordpieces: tf.Tensor, word_starts: tf.Tensor) -> list[tf.Tensor]:
        vectors = _encode_words(network.encoder, wordpieces, word_starts)
        padding_mask = tf.cast(tf.equal(word_starts, 0), tf.float32)[:, None] * MASKED_LOGIT
        arcs = tf.nn.softmax(network.parser.score_arcs(vectors) + padding_mask)
        return [vectors, tf.nn.softmax(network.tags(vectors)), network.entities(vectors), arcs]

    calibration_batches = _build_calibration_batches(calibration_texts)
    wordpieces = tf.TensorSpec((None, None, 3), tf.int32, "pieces")
    vectors = tf.TensorSpec((None, None, HIDDEN_SIZE), tf.float32, "vectors")
    indices_spec = tf.TensorSpec((None, None), tf.int32, "indices")
    export_onnx(
        run_encoder,
        [wordpieces, indices_spec],
        model_files.ENCODER_PATH,
        metadata | {"tags": label_sets.tags},
        calibration_batches,
    )
    outputs = starmap(OnnxModel(model_files.ENCODER_PATH), calibration_batches)
    label_calibration_batches = [
        (output[0], output[-1].argmax(2).astype(np.int32)) for output in outputs
    ]
    metadata["deps"] = label_sets.deps
    export_onnx(
        network.parser.score_labels,
        [vectors, indices_spec],
        model_files.ARC_LABELS_PATH,
        metadata,
        label_calibration_batches,
    )
    shutil.copyfile(download_tokenizer(), model_files.TOKENIZER_PATH)
