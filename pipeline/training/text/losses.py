"""The losses of the text network: on labels, and on a teacher's predictions."""

import tensorflow as tf

from pipeline.training.text.batching import WORDPIECES_PER_BATCH
from pipeline.training.text.network import MASKED_LOGIT, TextNetwork, compute_frame_loss
from pipeline.training.train_step import TensorBatch

_VECTOR_LOSS_WEIGHT, _TEMPERATURE = 20, 2
_STUDENT_LABEL_WEIGHT = 0.7

cross_entropy = tf.nn.sparse_softmax_cross_entropy_with_logits


def _score_arcs(network: TextNetwork, vectors: tf.Tensor, batch: TensorBatch) -> tf.Tensor:
    return network.parser.score_arcs(vectors) + (1 - batch["present"][:, None]) * MASKED_LOGIT


def _compute_word_logits(
    network: TextNetwork, vectors: tf.Tensor, arc_logits: tf.Tensor, heads: tf.Tensor
) -> dict[str, tf.Tensor]:
    return {
        "heads": arc_logits,
        "deps": network.parser.score_labels(vectors, heads),
        "tags": network.tags(vectors),
        "entities": network.entities(vectors),
    }


def _sum_label_losses(
    network: TextNetwork, vectors: tf.Tensor, logits: dict[str, tf.Tensor], batch: TensorBatch
) -> tf.Tensor:
    syntax_losses = sum(cross_entropy(batch[key], logits[key]) for key in ("heads", "deps", "tags"))
    entity_losses = -tf.reduce_logsumexp(
        tf.nn.log_softmax(logits["entities"]) + (1 - batch["entity_tags"]) * MASKED_LOGIT, -1
    )
    pairs, targets, word_mask = batch["pairs"], batch["targets"], batch["present"]
    relation_logits = network.relations(vectors, word_mask, pairs[:, :5], training=True)
    relation_losses = cross_entropy(pairs[:, 5], relation_logits)
    frame_logits = network.frames(tf.gather_nd(vectors, targets[:, :2]))
    frame_losses = compute_frame_loss(frame_logits, targets[:, 2], batch["candidates"])
    mean_vectors = tf.math.divide_no_nan(
        tf.reduce_sum(vectors * word_mask[:, :, None], 1), tf.reduce_sum(word_mask, 1)[:, None]
    )
    stance_losses = -batch["stances"] * tf.nn.log_softmax(network.stances(mean_vectors))
    return tf.reduce_sum(syntax_losses * batch["parsed"]) + 2 * (
        tf.reduce_sum(entity_losses)
        + tf.reduce_sum(relation_losses * tf.cast(pairs[:, 6], tf.float32))
        + tf.reduce_sum(frame_losses * tf.cast(targets[:, 3], tf.float32))
        + tf.reduce_sum(stance_losses)
    )


def compute_teacher_loss(network: TextNetwork, batch: TensorBatch) -> tf.Tensor:
    """Return the loss of `network`, with dropout, on the labels of `batch`."""
    encoded = network.encoder(batch["pieces"], batch["firsts"], training=True)
    vectors = network.dropout(encoded, training=True)
    arc_logits = _score_arcs(network, vectors, batch)
    logits = _compute_word_logits(network, vectors, arc_logits, batch["heads"])
    return _sum_label_losses(network, vectors, logits, batch) / WORDPIECES_PER_BATCH


def _compute_kl_divergence(teacher_logits: tf.Tensor, student_logits: tf.Tensor) -> tf.Tensor:
    teacher_log_probs, student_log_probs = (
        tf.nn.log_softmax(logits / _TEMPERATURE) for logits in (teacher_logits, student_logits)
    )
    return _TEMPERATURE * tf.reduce_sum(
        tf.exp(teacher_log_probs) * (teacher_log_probs - student_log_probs), -1
    )


def compute_student_loss(student: TextNetwork, batch: TensorBatch) -> tf.Tensor:
    """Return the loss on the labels of `batch`, plus the distance to the teacher's `vectors`.

    The distance is the MSE plus the KL divergence of the heads' outputs. The heads are the
    teacher's and are frozen, so they weight the vector differences that affect predictions.
    """
    teacher_vectors, vectors = batch["vectors"], student.encoder(batch["pieces"], batch["firsts"])
    teacher_arcs = _score_arcs(student, teacher_vectors, batch)
    heads = tf.where(batch["parsed"] > 0, batch["heads"], tf.argmax(teacher_arcs, -1, tf.int32))
    teacher_logits = _compute_word_logits(student, teacher_vectors, teacher_arcs, heads)
    logits = _compute_word_logits(student, vectors, _score_arcs(student, vectors, batch), heads)
    distances = _VECTOR_LOSS_WEIGHT * tf.reduce_mean(tf.square(vectors - teacher_vectors), -1)
    for key, weight in (("heads", 1), ("deps", 1), ("tags", 1), ("entities", 3)):
        distances += weight * _compute_kl_divergence(teacher_logits[key], logits[key])
    label_loss = _STUDENT_LABEL_WEIGHT * _sum_label_losses(student, vectors, logits, batch)
    return (tf.reduce_sum(distances * batch["present"]) + label_loss) / WORDPIECES_PER_BATCH
