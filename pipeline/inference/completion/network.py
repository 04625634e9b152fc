"""A network that embeds all object types in one space and scores triples, and its training loop."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from pipeline.inference.completion.dataset import TRAIN, FloatArray, GraphDataset, IntArray
from pipeline.inference.completion.facts import NUMERIC_TYPES, ObjectType
from pipeline.inference.completion.ranking import ScoreFunction
from pipeline.inference.completion.scorers import ComplEx, ConvE, DistMult, Tensor

_BATCH_SIZE = 256
_MAX_ANSWERS_PER_QUERY = 16
_MIN_STEPS_PER_EPOCH = 20
_EARLY_STOPPING_EPOCHS = 3
_ID_SPEC = tf.TensorSpec([None], tf.int32)


@dataclass(frozen=True)
class Hyperparameters:
    create_scorer: Callable[[int], Any]
    embedding_dim: int
    create_optimizer: Callable[[], Any]
    init_stddev: float
    penalty_weight: float
    dropout: float
    max_epochs: int


def _create_adagrad() -> Any:
    return keras.optimizers.Adagrad(0.1, initial_accumulator_value=0.0, epsilon=1e-20)


HYPERPARAMETERS = {
    "complex": Hyperparameters(lambda _: ComplEx(), 512, _create_adagrad, 1e-3, 0.01, 0, 25),
    "distmult": Hyperparameters(
        lambda _: DistMult(), 256, lambda: keras.optimizers.Adam(5e-3), 0.05, 0.003, 0.2, 35
    ),
    "conve": Hyperparameters(ConvE, 128, lambda: keras.optimizers.Adam(5e-3), 0.05, 0, 0, 35),
}


def _build_encoder(object_type: ObjectType, features: FloatArray, embedding_dim: int) -> Any:
    """Build the encoder for literals of `object_type`.

    Texts and images have pretrained embeddings, so they need only a linear projection.
    """
    hidden_layers = (
        [keras.layers.Dense(32, "tanh", bias_initializer=keras.initializers.RandomUniform(-1, 1))]
        if object_type in NUMERIC_TYPES
        else []
    )
    return keras.Sequential(
        [keras.Input(features.shape[1:]), *hidden_layers, keras.layers.Dense(embedding_dim)]
    )


def _generate_batches(
    triples: IntArray, rng: np.random.Generator
) -> Iterator[tuple[IntArray, IntArray, IntArray, IntArray]]:
    """Yield shuffled batches of `triples` as (subjects, relations, answer rows, answer objects).

    Triples with the same query share one row of scores, which avoids most of the computation.
    """
    triples = rng.permutation(triples)
    keys = triples[:, 0].astype(np.int64) << 32 | triples[:, 1]
    order = np.argsort(keys, kind="stable")
    triples, keys = triples[order], keys[order]
    is_query_start = (
        np.arange(len(keys)) - np.searchsorted(keys, keys)
    ) % _MAX_ANSWERS_PER_QUERY == 0
    query_permutation = rng.permutation(int(is_query_start.sum())).astype(np.int32)
    queries = triples[is_query_start][np.argsort(query_permutation)]
    query_indices = query_permutation[is_query_start.cumsum() - 1]
    order = np.argsort(query_indices)
    query_indices, objects = query_indices[order], triples[order, 2]
    for batch_start in range(0, len(queries), _BATCH_SIZE):
        start, end = np.searchsorted(query_indices, [batch_start, batch_start + _BATCH_SIZE])
        batch = queries[batch_start : batch_start + _BATCH_SIZE]
        yield batch[:, 0], batch[:, 1], query_indices[start:end] - batch_start, objects[start:end]


class EmbeddingNetwork(keras.Model):
    """Entity and relation embeddings, literal encoders and one scoring function."""

    def __init__(self, graph: GraphDataset, scorer_name: str) -> None:
        super().__init__(name=scorer_name)
        self._graph, self._hyperparameters = graph, HYPERPARAMETERS[scorer_name]
        embedding_dim = self._hyperparameters.embedding_dim
        self.entity_embeddings, self.relation_embeddings = (
            self.add_weight(
                shape=(row_count, embedding_dim),
                initializer=keras.initializers.RandomNormal(0, self._hyperparameters.init_stddev),
            )
            for row_count in (len(graph.entities), 2 * len(graph.relations))
        )
        self.scorer = self._hyperparameters.create_scorer(embedding_dim)
        self.scorer(self.entity_embeddings[:1], self.relation_embeddings[:1])
        self.encoders = {
            object_type.value: _build_encoder(
                object_type, graph.features[object_type], embedding_dim
            )
            for object_type in ObjectType
            if object_type in graph.features
        }
        self._embed_queries_traced = tf.function(
            self._embed_queries, input_signature=[_ID_SPEC] * 2, autograph=False
        )
        self.built = True

    def _embed_queries(self, subjects: Tensor, relations: Tensor) -> Tensor:
        return self.scorer(
            tf.gather(self.entity_embeddings, subjects),
            tf.gather(self.relation_embeddings, relations),
        )

    def _embed_objects(self, object_type: ObjectType) -> Tensor:
        if object_type == ObjectType.ENTITY:
            return self.entity_embeddings
        return self.encoders[object_type](self._graph.features[object_type])

    def score_objects(self, subjects: IntArray, relation: int) -> FloatArray:
        """Return scores of shape (subjects, objects of the type of `relation`)."""
        queries = self._embed_queries_traced(
            subjects.astype(np.int32), np.full(len(subjects), relation, np.int32)
        )
        objects = self._embed_objects(self._graph.relations[relation // 2][1])
        return np.array(tf.matmul(queries, objects, transpose_b=True))

    def _compute_batch_loss(
        self,
        object_type: ObjectType,
        subjects: Tensor,
        relations: Tensor,
        rows: Tensor,
        answers: Tensor,
    ) -> Tensor:
        compute_penalty, hyperparameters = self.scorer.compute_penalty, self._hyperparameters
        query = (
            tf.gather(self.entity_embeddings, subjects),
            tf.gather(self.relation_embeddings, relations),
        )
        if object_type in (ObjectType.TEXT, ObjectType.IMAGE):
            # A text or image usually has one subject, so in-batch negatives are sufficient.
            candidate_ids, answers = tf.unique(answers)
            objects = self.encoders[object_type](
                tf.gather(self._graph.features[object_type], candidate_ids)
            )
        else:
            objects = self._embed_objects(object_type)
        query_vectors = self.scorer(
            *(tf.nn.dropout(x, hyperparameters.dropout) for x in query), training=True
        )
        scores = tf.matmul(query_vectors, objects, transpose_b=True)
        is_answer = tf.scatter_nd(
            tf.stack([rows, answers], axis=1), tf.ones_like(rows, tf.float32), tf.shape(scores)
        )
        answer_counts = ops.sum(is_answer, axis=1)
        cross_entropy = tf.nn.softmax_cross_entropy_with_logits(
            is_answer / answer_counts[:, None], scores
        )
        # Each link also occurs as its inverse, so the subject's penalty is doubled to cover the
        # object's.
        penalty = ops.sum(
            answer_counts * (2 * compute_penalty(query[0]) + compute_penalty(query[1]))
        )
        if object_type != ObjectType.ENTITY:
            penalty += ops.sum(ops.sum(is_answer, axis=0) * compute_penalty(objects))
        return (
            ops.sum(answer_counts * cross_entropy) + hyperparameters.penalty_weight * penalty
        ) / 1000

    def _build_train_step(
        self, object_type: ObjectType, optimizer: Any, shared_variables: list[Any]
    ) -> Any:
        encoder_variables = (
            []
            if object_type == ObjectType.ENTITY
            else self.encoders[object_type].trainable_variables
        )
        encoder_optimizer = keras.optimizers.Adam(3e-3)
        encoder_optimizer.build(encoder_variables)

        def run_train_step(
            subjects: Tensor, relations: Tensor, rows: Tensor, objects: Tensor
        ) -> None:
            with tf.GradientTape() as tape:
                loss = self._compute_batch_loss(object_type, subjects, relations, rows, objects)
            gradients = [
                tf.convert_to_tensor(gradient)
                for gradient in tape.gradient(loss, shared_variables + encoder_variables)
            ]
            optimizer.apply(gradients[: len(shared_variables)], shared_variables)
            encoder_optimizer.apply(gradients[len(shared_variables) :], encoder_variables)

        signature = [_ID_SPEC] * 4
        return tf.function(
            run_train_step, input_signature=signature, autograph=False
        ).get_concrete_function()

    def fit_embeddings(
        self, rng: np.random.Generator, compute_validation_score: Callable[[ScoreFunction], float]
    ) -> None:
        """Train with early stopping on `compute_validation_score`; restore the best weights."""
        graph, optimizer = self._graph, self._hyperparameters.create_optimizer()
        shared_variables = [
            self.entity_embeddings,
            self.relation_embeddings,
            *self.scorer.trainable_variables,
        ]
        optimizer.build(shared_variables)
        triples = {
            object_type: graph.triples[graph.get_triple_mask(object_type, TRAIN)]
            for object_type in graph.features
        }
        triples[ObjectType.ENTITY] = graph.get_links(TRAIN)
        train_steps = {
            object_type: self._build_train_step(object_type, optimizer, shared_variables)
            for object_type in triples
        }
        best_score, best_weights, epochs_without_improvement = -1.0, self.get_weights(), 0
        for _ in range(self._hyperparameters.max_epochs):
            batches: list[tuple[ObjectType, Any]] = []
            while len(batches) < _MIN_STEPS_PER_EPOCH:
                batches += [
                    (batch_type, batch)
                    for batch_type in triples
                    for batch in _generate_batches(triples[batch_type], rng)
                ]
            for i in rng.permutation(len(batches)):
                train_steps[batches[i][0]](*map(tf.constant, batches[i][1]))
            if (score := compute_validation_score(self.score_objects)) > best_score:
                best_score, best_weights, epochs_without_improvement = score, self.get_weights(), 0
            elif (
                epochs_without_improvement := epochs_without_improvement + 1
            ) > _EARLY_STOPPING_EPOCHS:
                break
            elif epochs_without_improvement == _EARLY_STOPPING_EPOCHS - 1:
                optimizer.learning_rate.assign(optimizer.learning_rate / 2)
        self.set_weights(best_weights)
