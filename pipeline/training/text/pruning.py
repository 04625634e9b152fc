"""Structured pruning of an encoder's attention heads and neurons, with a least-squares refit of the
remaining weights.

The removal order follows Optimal Brain Surgeon (Hassibi and Stork 1993), applied per layer as in
ZipLM (Kurtić, Frantar and Alistarh 2023).
"""

from collections.abc import Sequence

import keras
import numpy as np
from numpy.typing import NDArray

from pipeline.training.text.batching import Batch
from pipeline.training.text.network import HEAD_SIZE, Block, Encoder

Matrix = NDArray[np.float32]
_DAMPING = 1e-3


def select_columns(
    inputs: Matrix, targets: Matrix, *, group_count: int, group_size: int = 1
) -> tuple[NDArray[np.intp], list[Matrix]]:
    """Return the `group_count` groups of `inputs` columns that best predict `targets`, and the
    fitted kernel and bias.
    """
    centered = inputs - inputs.mean(0)
    gram = (centered.T @ centered).astype(np.float64)
    inverse = np.linalg.inv(gram + _DAMPING * gram.diagonal().mean() * np.eye(len(gram)))
    kernel = inverse @ (centered.T @ targets)
    columns = np.arange(len(gram))
    while (excess := len(columns) // group_size - group_count) > 0:
        groups = np.arange(len(columns)).reshape(-1, group_size)
        blocks, weights = inverse[groups[:, :, None], groups[:, None]], kernel[groups]
        saliency = (weights * (np.linalg.inv(blocks) @ weights)).sum((1, 2))
        # Remove several groups per step while many remain, since a step is quadratic in the column
        # count.
        removed = groups[saliency.argsort()[: 1 + excess // 32]].ravel()
        remaining = np.setdiff1d(groups, removed)
        correction = np.linalg.solve(
            inverse[np.ix_(removed, removed)], inverse[np.ix_(removed, remaining)]
        ).T
        kernel = kernel[remaining] - correction @ kernel[removed]
        inverse = (
            inverse[np.ix_(remaining, remaining)] - correction @ inverse[np.ix_(removed, remaining)]
        )
        columns = columns[remaining]
    bias = targets.mean(0) - inputs.mean(0)[columns] @ kernel
    return columns, [kernel.astype(np.float32), bias.astype(np.float32)]


def _copy_output_units(
    source_layer: keras.layers.Dense,
    target_layer: keras.layers.Dense,
    unit_indices: NDArray[np.intp],
) -> None:
    target_layer.set_weights([weights[..., unit_indices] for weights in source_layer.get_weights()])


class _LayerPruner:
    """A layer-by-layer pruner that tracks the teacher's and student's hidden states for the
    calibration batches.
    """

    def __init__(self, encoder: Encoder, batches: Sequence[Batch]) -> None:
        embedded, self._padding_masks = zip(
            *(encoder.embed_wordpieces(b["pieces"]) for b in batches), strict=True
        )
        self._batch_boundaries = np.cumsum([len(rows) for rows in embedded])[:-1]
        self._wordpiece_mask = np.concatenate(
            [batch["pieces"][:, :, 0].ravel() > 0 for batch in batches]
        )
        self._teacher_states = self._student_states = np.concatenate(embedded)

    def _compute_attention_outputs(self, block: Block, hidden_states: Matrix) -> Matrix:
        batches = zip(
            np.split(hidden_states, self._batch_boundaries), self._padding_masks, strict=True
        )
        return np.concatenate([block.compute_attention_outputs(*batch) for batch in batches])

    def _refit_layer(
        self, layer: keras.layers.Dense, inputs: Matrix, teacher_sum: Matrix, group_size: int
    ) -> tuple[NDArray[np.intp], Matrix]:
        # Targeting the teacher's residual sum also compensates for the error of earlier layers.
        targets, group_count = (
            teacher_sum - self._student_states,
            layer.kernel.shape[0] // group_size,
        )
        columns, weights = select_columns(
            inputs[self._wordpiece_mask],
            targets[self._wordpiece_mask],
            group_count=group_count,
            group_size=group_size,
        )
        layer.set_weights(weights)
        return columns, self._student_states + layer(inputs[:, columns]).numpy()

    def prune_heads(self, teacher_block: Block, student_block: Block) -> None:
        teacher_sum = (
            self._teacher_states
            + teacher_block.attended(
                self._compute_attention_outputs(teacher_block, self._teacher_states)
            ).numpy()
        )
        inputs = self._compute_attention_outputs(teacher_block, self._student_states)
        columns, student_sum = self._refit_layer(
            student_block.attended, inputs, teacher_sum, HEAD_SIZE
        )
        attention_size = teacher_block.size.heads * HEAD_SIZE
        qkv_columns = np.concatenate([columns + index * attention_size for index in range(3)])
        _copy_output_units(
            teacher_block.query_key_value, student_block.query_key_value, qkv_columns
        )
        student_block.attended_norm.set_weights(teacher_block.attended_norm.get_weights())
        self._teacher_states, self._student_states = (
            teacher_block.attended_norm(x).numpy() for x in (teacher_sum, student_sum)
        )

    def prune_neurons(self, teacher_block: Block, student_block: Block) -> None:
        teacher_sum = (
            self._teacher_states
            + teacher_block.contract(
                teacher_block.compute_feed_forward_activations(self._teacher_states)
            ).numpy()
        )
        inputs = teacher_block.compute_feed_forward_activations(self._student_states).numpy()
        columns, student_sum = self._refit_layer(student_block.contract, inputs, teacher_sum, 1)
        _copy_output_units(teacher_block.expand, student_block.expand, columns)
        student_block.norm.set_weights(teacher_block.norm.get_weights())
        self._teacher_states, self._student_states = (
            teacher_block.norm(x).numpy() for x in (teacher_sum, student_sum)
        )


def prune_encoder(teacher: Encoder, student: Encoder, batches: Sequence[Batch]) -> None:
    """Set the weights of `student` by pruning `teacher`, which has the same number of layers but
    larger ones.
    """
    student.features.assign(teacher.features)
    student.norm.set_weights(teacher.norm.get_weights())
    pruner = _LayerPruner(teacher, batches)
    for teacher_block, student_block in zip(teacher.blocks, student.blocks, strict=True):
        pruner.prune_heads(teacher_block, student_block)
        pruner.prune_neurons(teacher_block, student_block)
