"""Training of a relation network on bags of sentences, with frozen word vectors."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from random import Random
from typing import Any

import keras
import msgspec
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tqdm import tqdm

from nre.extractor import ExtractorMetadata, build_model_inputs
from nre.network import PairNetwork, pool_bag_logits
from nre.onnx_export import export_onnx, write_metadata
from nre.schema import Relation
from nre.sentences import Window, stack_windows
from nre.settings import ExtractorSettings

_MAX_BAG_SIZE = 8  # sentences sampled from a bag per step
_MIN_BATCH_SIZE, _MAX_BATCH_SIZE, _STEPS_PER_EPOCH = 32, 128, 150
_LEARNING_RATE, _WARMUP_FRACTION, _WEIGHT_DECAY = 2e-3, 0.05, 0.1
# A negative pair whose loss exceeds this value is included in the next epoch.
_HARD_NEGATIVE_LOSS = 0.1
_CALIBRATION_WINDOW_COUNT = 2048

log = logging.getLogger(__name__)
_Arrays = tuple[NDArray[Any], ...]


@dataclass(frozen=True, slots=True)
class Bag:
    """Sentences that mention one entity pair. At least one of them states the label."""

    windows: Sequence[Window]
    label: int


def _iter_batches(
    bags: Sequence[Bag],
    selected_indices: NDArray[np.int64],
    window_size: int,
    rng: np.random.Generator,
) -> Iterator[tuple[NDArray[np.int64], _Arrays]]:
    """Yield each batch's bag indices, with its network inputs, membership matrix and labels."""
    cumulative_sizes = np.cumsum(
        [min(len(bags[bag_index].windows), _MAX_BAG_SIZE) for bag_index in selected_indices]
    )
    batch_size = np.clip(cumulative_sizes[-1] // _STEPS_PER_EPOCH, _MIN_BATCH_SIZE, _MAX_BATCH_SIZE)
    for bag_indices in np.split(
        selected_indices, np.flatnonzero(np.diff(cumulative_sizes // batch_size)) + 1
    ):
        bag_rows, windows = [], []
        for row, bag_index in enumerate(bag_indices):
            sampled_windows = bags[bag_index].windows
            if len(sampled_windows) > _MAX_BAG_SIZE:
                sampled_windows = [
                    sampled_windows[i]
                    for i in rng.choice(len(sampled_windows), _MAX_BAG_SIZE, replace=False)
                ]
            bag_rows += [row] * len(sampled_windows)
            windows += sampled_windows
        membership = np.equal.outer(np.arange(len(bag_indices)), bag_rows).astype(np.float32)
        labels = np.array([bags[bag_index].label for bag_index in bag_indices], np.int32)
        yield bag_indices, (*stack_windows(windows, window_size), membership, labels)


def _build_train_step(
    network: PairNetwork, optimizer: keras.Optimizer, bag_layer: str
) -> Callable[[_Arrays, float], NDArray[np.float32]]:
    """Return a function that trains on one batch at a learning rate and returns each bag's loss."""

    def compute_gradients(*batch: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
        vectors, words, pair, membership, labels = batch
        with tf.GradientTape() as tape:
            logits = network(tf.cast(vectors, tf.float32), words, pair, training=True)
            pooled = pool_bag_logits(bag_layer, logits, membership, labels)
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, pooled)
            loss = tf.reduce_mean(losses)
        gradients = tape.gradient(loss, network.trainable_variables)
        return losses, [tf.convert_to_tensor(gradient) for gradient in gradients]

    def apply_gradients(gradients: list[tf.Tensor], learning_rate: tf.Tensor) -> None:
        optimizer.learning_rate.assign(learning_rate)
        optimizer.apply(gradients)

    vectors, *features = network.signature
    bag_specs = tf.TensorSpec((None, None), tf.float32), tf.TensorSpec((None,), tf.int32)
    float16_spec = tf.TensorSpec(vectors.shape, tf.float16)
    backward = tf.function(compute_gradients, input_signature=[float16_spec, *features, *bag_specs])
    fused_update = tf.function(apply_gradients, jit_compile=True)

    def train_step(batch: _Arrays, learning_rate: float) -> NDArray[np.float32]:
        losses, gradients = backward(*batch)
        fused_update(gradients, tf.constant(learning_rate, tf.float32))
        return np.asarray(losses)

    return train_step


def _compute_run_hash(bags: Sequence[Bag], class_count: int, settings: ExtractorSettings) -> str:
    digest = hashlib.sha256(msgspec.json.encode((class_count, settings)))
    for bag in bags:
        digest.update(
            b"%d" % bag.label + b"".join(window.word_features.tobytes() for window in bag.windows)
        )
    return digest.hexdigest()[:16]


def train_network(
    bags: Sequence[Bag], class_count: int, settings: ExtractorSettings, checkpoint_directory: Path
) -> PairNetwork:
    """Train a network on `bags`, saving a checkpoint in `checkpoint_directory` after each epoch.

    Resume from an existing checkpoint that has the same `bags`, `class_count` and `settings`.
    """
    # Split negative bags into single sentences: all are negatives, and attention would skip the
    # hard ones.
    bags = [bag for bag in bags if bag.label < class_count - 1] + [
        Bag([window], bag.label)
        for bag in bags
        if bag.label == class_count - 1
        for window in bag.windows
    ]
    keras.utils.set_random_seed(settings.seed)
    network = PairNetwork(settings, bags[0].windows[0].vectors.shape[1], class_count)
    optimizer = keras.optimizers.AdamW(_LEARNING_RATE, _WEIGHT_DECAY, beta_2=0.99)
    optimizer.build(network.trainable_variables)
    variables = [*network.variables, *optimizer.variables]
    checkpoint = (
        checkpoint_directory / f"checkpoint-{_compute_run_hash(bags, class_count, settings)}.npz"
    )
    completed_epochs, losses = 0, np.zeros(len(bags), np.float32)
    if checkpoint.exists():
        with np.load(checkpoint) as saved:
            completed_epochs, losses = int(saved["done"]), saved["losses"]
            for index, variable in enumerate(variables):
                variable.assign(saved[f"arr_{index}"])
        log.info("resuming after epoch %d", completed_epochs)
    log.info("training on the %s", "GPU" if tf.config.list_physical_devices("GPU") else "CPU")
    train_step = _build_train_step(network, optimizer, settings.bag_layer)
    is_positive = np.array([bag.label != class_count - 1 for bag in bags])
    # Most negatives have almost no loss, so an epoch uses a sample of them plus the hard negatives.
    negative_sample_rate = is_positive.sum() / max(int((~is_positive).sum()), 1)
    for epoch in range(completed_epochs, settings.epochs):
        rng = np.random.default_rng([settings.seed, epoch])
        is_selected = (
            is_positive
            | (losses > _HARD_NEGATIVE_LOSS)
            | (rng.random(len(bags)) < negative_sample_rate)
        )
        selected_indices = rng.permutation(np.flatnonzero(is_selected))
        title, processed_count = f"epoch {epoch + 1}/{settings.epochs}", 0
        with tqdm(
            desc=title, total=len(selected_indices), unit=" bags", delay=2, mininterval=5
        ) as progress_bar:
            for bag_indices, batch in _iter_batches(bags, selected_indices, settings.window, rng):
                progress = (
                    epoch + (processed_count + len(bag_indices) / 2) / len(selected_indices)
                ) / settings.epochs
                learning_rate = _LEARNING_RATE * min(
                    progress / _WARMUP_FRACTION, (1 - progress) / (1 - _WARMUP_FRACTION)
                )
                losses[bag_indices] = train_step(batch, learning_rate)
                processed_count += len(bag_indices)
                progress_bar.update(len(bag_indices))
        log.info("%s: loss %.3f", title, losses[selected_indices].mean())
        checkpoint_directory.mkdir(parents=True, exist_ok=True)
        values = (variable.numpy() for variable in variables)
        np.savez(checkpoint_directory / "next.npz", *values, done=epoch + 1, losses=losses)
        (checkpoint_directory / "next.npz").replace(checkpoint)
    return network


def save_model(
    network: PairNetwork,
    settings: ExtractorSettings,
    relations: Sequence[Relation],
    encoder_fingerprint: str,
    path: Path,
    *,
    calibration_bags: Sequence[Bag],
) -> None:
    """Export `network`, with quantisation scales fixed on a sample of `calibration_bags`.

    An RNN's scales stay dynamic, because short samples would leave its late steps uncalibrated.
    """
    bags = calibration_bags if settings.encoder != "rnn" else []
    windows = [bag.windows[0] for bag in bags if bag.windows]
    sampled_windows = Random(0).sample(windows, min(len(windows), _CALIBRATION_WINDOW_COUNT))
    samples = [
        build_model_inputs(batch, settings)
        for batch in batched(sampled_windows, _MAX_BATCH_SIZE, strict=False)
    ]
    weights_hash = hashlib.sha256(b"".join(weight.numpy().tobytes() for weight in network.weights))
    metadata = ExtractorMetadata(
        encoder_fingerprint,
        weights_hash.hexdigest()[:16],
        settings,
        tuple(relations),
        bool(samples),
    )
    export_onnx(network.call, network.signature, path, msgspec.to_builtins(metadata), samples)


def save_thresholds(path: Path, metadata: ExtractorMetadata, relations: Sequence[Relation]) -> None:
    write_metadata(
        path, msgspec.to_builtins(msgspec.structs.replace(metadata, relations=tuple(relations)))
    )
