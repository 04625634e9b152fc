"""An ensemble that ranks links with calibrated probabilities and predicts literals."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np
from numpy.typing import NDArray
from scipy import special

from pipeline.inference.completion import ranking
from pipeline.inference.completion.dataset import (
    QUANTILE_BINS,
    SPLITS,
    TRAIN,
    VALID,
    FloatArray,
    GraphDataset,
    IntArray,
)
from pipeline.inference.completion.facts import ObjectType
from pipeline.inference.completion.graph_features import GRAPH_FEATURES, LinkIndex
from pipeline.inference.completion.network import EmbeddingNetwork
from pipeline.inference.completion.ranking import Float64Array
from pipeline.utils import npz

_SHORTLIST_SIZE = 100
_CALIBRATION_TOP_K = 10

log = logging.getLogger(__name__)


def build_link_index(graph: GraphDataset, *splits: int) -> LinkIndex:
    return LinkIndex(graph.get_links(*splits), len(graph.entities))


@dataclass
class CompletionModel:
    """A linear ensemble of embedding networks and graph features, with logistic calibration."""

    graph: GraphDataset
    networks: list[EmbeddingNetwork]
    # The source of the graph features: the training links during evaluation, and all links
    # afterwards.
    links: LinkIndex
    ensemble_weights: Float64Array  # one per network, then one per graph feature
    calibration_weights: Float64Array

    @classmethod
    def train_ensemble(
        cls, graph: GraphDataset, scorer_names: Sequence[str], *, seed: int = 0
    ) -> Self:
        """Train a network per scorer, then fit the ensemble and calibration weights on VALID."""
        keras.utils.set_random_seed(seed)
        validation_links = graph.get_links(VALID)
        known_links = build_link_index(graph, TRAIN, VALID)
        networks = [EmbeddingNetwork(graph, scorer) for scorer in scorer_names]
        for network in networks:
            log.info(f"Training {network.name}.")
            network.fit_embeddings(
                np.random.default_rng(seed),
                lambda scorer: float(
                    np.mean(
                        1 / ranking.compute_filtered_ranks(scorer, validation_links, known_links)
                    )
                ),
            )
        initial_weights = np.r_[
            np.full(len(networks), 1 / len(networks)), np.zeros(len(GRAPH_FEATURES))
        ]
        model = cls(
            graph, networks, build_link_index(graph, TRAIN), initial_weights, np.array([1.0, 0, 0])
        )
        model._fit_ensemble_weights(validation_links, known_links)
        features, labels = model.build_calibration_set(
            validation_links, model.links, _CALIBRATION_TOP_K
        )
        model.calibration_weights = ranking.fit_logistic_regression(
            features, labels, model.calibration_weights
        )
        return model

    def _compute_features(self, subjects: IntArray, relation: int) -> FloatArray:
        scores = [network.score_objects(subjects, relation) for network in self.networks]
        return np.stack([*scores, *self.links.compute_features(subjects, relation)], axis=-1)

    def score_links(self, subjects: IntArray, relation: int) -> FloatArray:
        """Return the ensemble scores for `relation`, of shape (subjects, entities)."""
        return np.asarray(
            self._compute_features(subjects, relation) @ self.ensemble_weights.astype(np.float32)
        )

    def _fit_ensemble_weights(self, validation_links: IntArray, known_links: LinkIndex) -> None:
        batches = []
        for relation, subjects, objects in ranking.batch_by_relation(validation_links):
            features = self._compute_features(subjects, relation)
            scores = ranking.mask_other_answers(
                features @ self.ensemble_weights, known_links, relation, subjects, objects
            )
            shortlist = ranking.find_top_k(scores, _SHORTLIST_SIZE)
            rows, target_indices = np.nonzero(shortlist == objects[:, None])
            indices = rows[:, None], shortlist[rows]
            batches.append(
                (features[indices], np.where(np.isinf(scores[indices]), -np.inf, 0), target_indices)
            )
        features, offsets, target_indices = map(np.concatenate, zip(*batches, strict=True))
        self.ensemble_weights = ranking.fit_softmax(
            features, offsets, target_indices, self.ensemble_weights
        )

    def _find_candidates(
        self, subjects: IntArray, relation: int, known_links: LinkIndex, top_k: int
    ) -> tuple[IntArray, IntArray, FloatArray]:
        """Find the `top_k` objects of each subject that are not in `known_links`.

        Return their row indices into `subjects`, their ids and their calibration features.
        """
        is_known = known_links.get_adjacency_matrix(relation)[subjects].toarray() > 0
        scores = np.where(is_known, -1e9, self.score_links(subjects, relation))
        top_objects = ranking.find_top_k(scores, top_k)
        rows, columns = np.nonzero(~np.take_along_axis(is_known, top_objects, axis=1))
        objects = top_objects[rows, columns]
        probabilities = special.softmax(scores, axis=1)[rows, objects].clip(1e-6, 1 - 1e-6)
        # A query with many known answers tends to have more than one missing answer.
        features = (
            special.logit(probabilities),
            np.log1p(is_known.sum(axis=1))[rows],
            np.ones(len(rows)),
        )
        return rows.astype(np.int32), objects, np.stack(features, axis=1)

    def build_calibration_set(
        self, held_out_links: IntArray, known_links: LinkIndex, top_k: int
    ) -> tuple[FloatArray, NDArray[np.bool_]]:
        """Return the features and correctness of the `top_k` answers to each held-out query."""
        gold_links, batches = LinkIndex(held_out_links, len(self.graph.entities)), []
        for relation, subjects, _ in ranking.batch_by_relation(
            np.unique(held_out_links * [1, 1, 0], axis=0)
        ):
            rows, objects, features = self._find_candidates(subjects, relation, known_links, top_k)
            batches.append(
                (
                    features,
                    gold_links.get_adjacency_matrix(relation)[subjects].toarray()[rows, objects]
                    > 0,
                )
            )
        features, labels = map(np.concatenate, zip(*batches, strict=True))
        return features, labels

    def predict_probabilities(self, features: FloatArray) -> Float64Array:
        return np.asarray(special.expit(features @ self.calibration_weights))

    def predict_links(
        self, subjects: IntArray, relation: int, top_k: int
    ) -> list[tuple[int, int, float]]:
        """Return (subject, object, probability) for the `top_k` new objects of each subject."""
        rows, objects, features = self._find_candidates(subjects, relation, self.links, top_k)
        columns = subjects[rows], objects, self.predict_probabilities(features)
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def score_literals(self, subjects: IntArray, relation: int) -> FloatArray:
        scores = [network.score_objects(subjects, relation) for network in self.networks]
        return np.asarray(np.mean(scores, axis=0))

    def predict_quantities(self, subjects: IntArray, relation: int) -> Float64Array:
        """Predict the numeric object of `relation` for each of `subjects`.

        It is the predicted distribution's mean for dates, and its median for numbers (skewed).
        """
        probabilities = special.softmax(self.score_literals(subjects, relation), axis=1)
        training_values = self.graph.get_training_values(relation)
        bin_values = np.quantile(
            training_values, (np.arange(QUANTILE_BINS) + 0.5) / QUANTILE_BINS, method="nearest"
        )
        if self.graph.relations[relation // 2][1] == ObjectType.DATE:
            return np.asarray(probabilities @ bin_values)
        return np.asarray(bin_values[(probabilities.cumsum(axis=1) >= 0.5).argmax(axis=1)])

    def save_to_file(self, path: Path, metadata: dict[str, Any]) -> None:
        graph = self.graph
        network_weights = {network.name: network.get_weights() for network in self.networks}
        arrays: dict[str, list[NDArray[Any]]] = {
            "graph": [graph.triples, graph.splits, graph.values],
            "features": list(graph.features.values()),
            "fitted": [self.ensemble_weights, self.calibration_weights],
        }
        graph_metadata = {
            "relations": graph.relations,
            "names": graph.names,
            "kinds": list(graph.features),
            "scorers": list(network_weights),
        }
        npz.save_model_file(path, metadata | graph_metadata, arrays | network_weights)

    @classmethod
    def from_file(cls, path: Path) -> tuple[Self, dict[str, Any]]:
        """Return the model saved at `path` and its metadata."""
        metadata, arrays = npz.load_model_file(
            path, "scorers", hint="train one with `claimgraph complete`"
        )
        graph = GraphDataset(
            [(name, ObjectType(object_type)) for name, object_type in metadata["relations"]],
            {ObjectType(object_type): names for object_type, names in metadata["names"].items()},
            dict(zip(map(ObjectType, metadata["kinds"]), arrays["features"], strict=True)),
            *arrays["graph"],
        )
        networks = [EmbeddingNetwork(graph, scorer_name) for scorer_name in metadata["scorers"]]
        for network in networks:
            network.set_weights(arrays[network.name])
        return cls(graph, networks, build_link_index(graph, *SPLITS), *arrays["fitted"]), metadata
