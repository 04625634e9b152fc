"""The gradient descent step shared by teacher and student training."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import keras
import tensorflow as tf

from pipeline.training.text.batching import Batch

TensorBatch = dict[str, tf.Tensor]

_WARMUP_FRACTION = 0.04
_FIXED_WIDTH_ARRAYS = (
    "pieces",
    "entity_tags",
    "pairs",
    "targets",
    "candidates",
    "stances",
    "vectors",
)


class VariableGroup(NamedTuple):
    variables: Sequence[keras.Variable]
    learning_rate: float


def build_train_step(
    compute_loss: Callable[[TensorBatch], tf.Tensor],
    groups: Sequence[VariableGroup],
    example_batch: Batch,
) -> Callable[[Batch, float], float]:
    """Return a function that trains on one batch, given the training progress from 0 to 1, and
    returns the loss.
    """
    optimizers = [keras.optimizers.Adam(group.learning_rate, beta_2=0.98) for group in groups]
    for optimizer, group in zip(optimizers, groups, strict=True):
        optimizer.build(group.variables)

    def compute_gradients(batch: TensorBatch) -> tuple[tf.Tensor, list[list[tf.Tensor]]]:
        with tf.GradientTape() as tape:
            loss = compute_loss(batch)
        gradients = tape.gradient(loss, [group.variables for group in groups])
        return loss, tf.nest.map_structure(tf.convert_to_tensor, gradients)

    def apply_gradients(gradients: list[list[tf.Tensor]], rate_multiplier: tf.Tensor) -> None:
        norm = tf.linalg.global_norm(tf.nest.flatten(gradients))
        for optimizer, group, group_gradients in zip(optimizers, groups, gradients, strict=True):
            optimizer.learning_rate.assign(group.learning_rate * rate_multiplier)
            optimizer.apply(tf.clip_by_global_norm(group_gradients, 2.0, norm)[0])

    signature = {
        name: tf.TensorSpec(
            [*[None] * (array.ndim - 1), array.shape[-1] if name in _FIXED_WIDTH_ARRAYS else None],
            array.dtype,
        )
        for name, array in example_batch.items()
    }
    compiled_gradients = tf.function(compute_gradients, input_signature=[signature])
    # The update's shapes never change, so XLA compiles it once and fuses Adam's many passes.
    fused_update = tf.function(apply_gradients, jit_compile=True)

    def run_train_step(batch: Batch, progress: float) -> float:
        loss, gradients = compiled_gradients(batch)
        rate_multiplier = min(progress / _WARMUP_FRACTION, (1 - progress) / (1 - _WARMUP_FRACTION))
        fused_update(gradients, tf.constant(rate_multiplier, tf.float32))
        return float(loss)

    return run_train_step
