"""Weakly supervised training of the attribute extractor.

Item-level labels do not say where, or whether, a value appears in the input.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from pipeline.inference.attributes.catalogue import CatalogItem
from pipeline.inference.attributes.encoding import EncodedItem, Float32Array, ItemEncoder
from pipeline.inference.attributes.model import (
    AttributeExtractor,
    DomainSimilarity,
    LabeledItem,
    build_value_vocabulary,
)
from pipeline.inference.attributes.network import (
    INPUT_SIGNATURE,
    MASKED_LOGIT,
    Tensor,
    build_inputs,
)
from pipeline.inference.attributes.normalization import MAX_VALUE_WORDS
from pipeline.pretrained import image_encoder
from pipeline.utils.errors import ClaimgraphError

_BATCH_SIZE = 32
_EPOCHS = 14
_MIN_STEPS_PER_EPOCH = 15
_MODALITY_DROPOUT_RATE = 0.15
_MAX_REFERENCE_VECTORS = 1000
_MAX_NEGATIVE_POSTS = 300
# Fewer than 1% of the names in health news reach this similarity to the titles of a clothing
# catalogue.
_TEXT_SIMILARITY_THRESHOLD = 0.55


def _augment_with_posts(
    examples: list[LabeledItem], encoder: ItemEncoder, rng: np.random.Generator
) -> list[LabeledItem]:
    """Return off-topic posts as negatives, and as many `examples` inserted into those posts."""
    lines = (files("pipeline") / "demo/invented_posts.jsonl").read_text("utf-8").splitlines()
    count = min(_MAX_NEGATIVE_POSTS, len(lines), len(examples))
    posts = [json.loads(lines[i])["text"] for i in rng.permutation(len(lines))[:count]]
    augmented_examples: list[LabeledItem] = [(encoder(post), {}) for post in posts]
    for post, i in zip(posts, rng.permutation(len(examples)), strict=False):
        (item, values), words = examples[i], post.split()
        insert_index = rng.integers(len(words) + 1)
        text = rng.choice([item.text, item.text.lower()])
        item_in_context = encoder(
            " ".join([*words[:insert_index][-6:], text, *words[insert_index:][:6]])
        )
        augmented_examples.append(
            (replace(item_in_context, image_vector=item.image_vector), values)
        )
    return augmented_examples


def _fit_image_similarity(
    training_vectors: list[Float32Array], validation_vectors: list[Float32Array]
) -> DomainSimilarity:
    """Build the image similarity, with a threshold that accepts 98% of `validation_vectors`."""
    reference_vectors = np.array(training_vectors[:_MAX_REFERENCE_VECTORS], np.float32).reshape(
        -1, image_encoder.IMAGE_EMBEDDING_DIM
    )
    uncalibrated_similarity = DomainSimilarity(reference_vectors, 1.0)
    if not (training_vectors and validation_vectors):
        return uncalibrated_similarity
    return DomainSimilarity(
        reference_vectors,
        float(np.quantile(uncalibrated_similarity(np.stack(validation_vectors)), 0.02)),
    )


def _apply_modality_dropout(item: EncodedItem, rng: np.random.Generator) -> EncodedItem:
    """Randomly drop the text or the image of `item`, so that the network works with either."""
    random_value = rng.random() if item.word_spans and item.image_vector is not None else 1
    if random_value < _MODALITY_DROPOUT_RATE:
        return item.drop_text()
    return replace(item, image_vector=None) if random_value < 2 * _MODALITY_DROPOUT_RATE else item


def _build_batch(
    model: AttributeExtractor, examples: Sequence[LabeledItem]
) -> tuple[list[NDArray[Any]], NDArray[np.bool_]]:
    network_inputs = build_inputs([item for item, _ in examples])
    candidate_count = model.network.span_offset + network_inputs[0].shape[1] * MAX_VALUE_WORDS
    gold_mask = np.zeros((len(examples), len(model.values), candidate_count), bool)
    for row, (item, values) in enumerate(examples):
        for column, attribute in enumerate(model.values):
            gold_mask[
                row,
                column,
                model.find_matching_candidates(item, attribute, values.get(attribute, ())),
            ] = True
    return network_inputs, gold_mask


def _compute_loss(log_probabilities: Tensor, gold_mask: Tensor) -> Tensor:
    gold_log_probabilities = tf.reduce_logsumexp(
        tf.where(gold_mask, log_probabilities, MASKED_LOGIT), -1
    )
    return (
        -tf.reduce_sum(tf.where(tf.reduce_any(gold_mask, -1), gold_log_probabilities, 0.0))
        / _BATCH_SIZE
    )


def _fit_network(
    model: AttributeExtractor,
    examples: list[LabeledItem],
    validation_examples: list[LabeledItem],
    rng: np.random.Generator,
) -> None:
    network = model.network
    passes_per_epoch = math.ceil(_MIN_STEPS_PER_EPOCH * _BATCH_SIZE / len(examples))
    total_steps = _EPOCHS * math.ceil(passes_per_epoch * len(examples) / _BATCH_SIZE)
    learning_rate = keras.optimizers.schedules.CosineDecay(
        0.0, total_steps, warmup_target=3e-3, warmup_steps=30
    )
    optimizer = keras.optimizers.Adam(learning_rate)
    optimizer.build(network.trainable_variables)

    def run_train_step(network_inputs: list[Tensor], gold_mask: Tensor) -> None:
        with tf.GradientTape() as tape:
            loss = _compute_loss(network(network_inputs, training=True), gold_mask)
        gradients = tape.gradient(loss, network.trainable_variables)
        optimizer.apply([tf.convert_to_tensor(gradient) for gradient in gradients])

    signature = [INPUT_SIGNATURE, tf.TensorSpec([None] * 3, tf.bool)]
    traced_train_step = tf.function(run_train_step, input_signature=signature, autograph=False)
    best_loss, best_weights = math.inf, network.get_weights()
    for _ in range(_EPOCHS):
        order = rng.permutation(passes_per_epoch * len(examples)) % len(examples)
        for start in range(0, len(order), _BATCH_SIZE):
            batch = [examples[i] for i in order[start : start + _BATCH_SIZE]]
            traced_train_step(
                *_build_batch(
                    model, [(_apply_modality_dropout(item, rng), values) for item, values in batch]
                )
            )
        validation_batches = (
            _build_batch(model, validation_examples[i : i + _BATCH_SIZE])
            for i in range(0, len(validation_examples), _BATCH_SIZE)
        )
        loss = sum(
            float(_compute_loss(model.compute_log_probabilities(network_inputs), gold_mask))
            for network_inputs, gold_mask in validation_batches
        )
        if loss < best_loss:
            best_loss, best_weights = loss, network.get_weights()
    network.set_weights(best_weights)


def train_attribute_extractor(
    items: Sequence[CatalogItem],
    encoded_items: Sequence[EncodedItem],
    encoder: ItemEncoder,
    *,
    seed: int = 0,
) -> AttributeExtractor:
    """Train on the `train` split of `items`. Keep the weights with the lowest `valid` loss."""
    keras.utils.set_random_seed(seed)
    rng = np.random.default_rng(seed)
    examples, validation_examples = (
        [
            (encoded_items[i], items[i].values)
            for i in rng.permutation(len(items)).tolist()
            if items[i].split == split
            and (encoded_items[i].word_spans or encoded_items[i].image_vector is not None)
        ]
        for split in ("train", "valid")
    )
    values = build_value_vocabulary(examples)
    if not (values and validation_examples):
        raise ClaimgraphError(
            "the catalogue needs items with text or an image, and with values,"
            " for both training and validation"
        )
    training_images, validation_images = (
        [item.image_vector for item, _ in subset if item.image_vector is not None]
        for subset in (examples, validation_examples)
    )
    text_examples = [example for example in examples if example[0].word_spans]
    title_vectors = encoder.sentence_encoder(
        [item.text for item, _ in text_examples[:_MAX_REFERENCE_VECTORS]]
    )
    model = AttributeExtractor(
        values,
        DomainSimilarity(title_vectors, _TEXT_SIMILARITY_THRESHOLD),
        _fit_image_similarity(training_images, validation_images),
    )
    if training_images:
        stddev = np.std(training_images, axis=0)
        normalization = [
            np.mean(training_images, axis=0),
            0.3 / (stddev + stddev.mean() / 4 + 1e-6),
        ]
        model.network.image_normalization.assign(np.stack(normalization))
    _fit_network(
        model, examples + _augment_with_posts(text_examples, encoder, rng), validation_examples, rng
    )
    return model
