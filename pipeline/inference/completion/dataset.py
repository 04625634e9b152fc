"""Triples as id arrays, with data splits and input features for each object type."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.inference.completion.facts import (
    NUMERIC_TYPES,
    ObjectType,
    TypedTriple,
    parse_quantity,
)
from pipeline.pretrained.image_encoder import ImageEncoder, InvalidImageError, read_image
from pipeline.pretrained.sentence_encoder import SentenceEncoder

TRAIN, VALID, TEST = SPLITS = range(3)
_SPLITS_BY_NAME = {"train": TRAIN, "valid": VALID, "test": TEST}
MAX_RELATIONS = 500
QUANTILE_BINS = 100
_MIN_LITERALS = 10
_TARGET_HELD_OUT_SIZE = 2000

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.signedinteger[Any]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GraphDataset:
    """A knowledge graph encoded as arrays. Relation i has id 2i, and its inverse has id 2i + 1."""

    relations: list[tuple[str, ObjectType]]
    # Entity names, texts and image paths. An object's id is its index in its list.
    names: dict[ObjectType, list[str]]
    # Encoder inputs, one row per object. A numeric object's id is its percentile within its
    # relation.
    features: dict[ObjectType, FloatArray]
    triples: IntArray
    splits: IntArray
    values: NDArray[np.float64]  # per triple; NaN unless its object is numeric

    @property
    def entities(self) -> list[str]:
        return self.names[ObjectType.ENTITY]

    def get_triple_mask(self, object_type: ObjectType, *splits: int) -> NDArray[np.bool_]:
        """Return a boolean mask of the triples in `splits` that have `object_type`."""
        relation_mask = np.array(
            [relation_type == object_type for _, relation_type in self.relations], bool
        )
        return np.asarray(relation_mask[self.triples[:, 1] // 2] & np.isin(self.splits, splits))

    def get_links(self, *splits: int) -> IntArray:
        """Return the entity-to-entity triples in `splits`, followed by their inverses."""
        forward_triples = self.triples[self.get_triple_mask(ObjectType.ENTITY, *splits)]
        return np.concatenate(
            [forward_triples, forward_triples[:, ::-1] + np.array([0, 1, 0], np.int32)]
        )

    def get_training_values(self, relation: int) -> NDArray[np.float64]:
        """Return the sorted numeric objects of `relation` in the training split."""
        mask = (self.triples[:, 1] == relation) & (self.splits == TRAIN)
        values: NDArray[np.float64] = self.values[mask]
        return np.sort(values)


def filter_by_degree(
    facts: Iterable[TypedTriple], max_entities: int, *, min_degree: int = 1
) -> list[TypedTriple]:
    """Return the distinct `facts` about the `max_entities` entities of highest degree.

    Entities and link relations that occur fewer than `min_degree` times are dropped, and only the
    `MAX_RELATIONS` most frequent relations are kept.
    """
    distinct_facts = {(fact.subject, fact.relation, fact.object): fact for fact in facts}.values()
    degrees = Counter(
        name
        for fact in distinct_facts
        if fact.object_type == ObjectType.ENTITY
        for name in (fact.subject, fact.object)
    )
    ranked_entities = sorted(degrees, key=lambda name: (-degrees[name], name))
    top_entities = {name for name in ranked_entities[:max_entities] if degrees[name] >= min_degree}
    entity_facts = [
        fact
        for fact in distinct_facts
        if fact.subject in top_entities
        and (fact.object_type != ObjectType.ENTITY or fact.object in top_entities)
    ]
    relation_counts = Counter((fact.relation, fact.object_type) for fact in entity_facts)
    relations = {
        relation
        for relation in sorted(
            relation_counts, key=lambda relation_key: (-relation_counts[relation_key], relation_key)
        )[:MAX_RELATIONS]
        if relation_counts[relation]
        >= (min_degree if relation[1] == ObjectType.ENTITY else _MIN_LITERALS)
    }
    selected_facts = [
        fact for fact in entity_facts if (fact.relation, fact.object_type) in relations
    ]
    if len(selected_facts) < len(distinct_facts):
        dropped_count = len(distinct_facts) - len(selected_facts)
        total_count = len(distinct_facts)
        log.info(f"Dropped {dropped_count:,} of {total_count:,} facts: rare entities or relations.")
    return selected_facts


def _assign_splits(facts: Sequence[TypedTriple]) -> IntArray:
    type_counts = Counter(fact.object_type for fact in facts)

    def assign_split(fact: TypedTriple) -> int:
        if fact.split:
            return _SPLITS_BY_NAME[fact.split]
        # Literals are not hashed: an image's directory may change, and a second value for the same
        # subject and relation, such as a birth date, would leak across splits.
        key = fact.subject, fact.relation, ""
        if fact.object_type == ObjectType.ENTITY:
            # All links between two entities share a split, so a mirrored link cannot leak.
            key = min(fact.subject, fact.object), "", max(fact.subject, fact.object)
        digest = hashlib.sha256(repr(key).encode()).digest()
        held_out_fraction = min(0.1, _TARGET_HELD_OUT_SIZE / type_counts[fact.object_type])
        return {0: VALID, 1: TEST}.get(
            int(int.from_bytes(digest[:4]) / 2**32 / held_out_fraction), TRAIN
        )

    return np.array([assign_split(fact) for fact in facts], np.int32)


def _embed_images(paths: Sequence[str]) -> dict[str, FloatArray]:
    encoder = ImageEncoder()
    vectors: dict[str, FloatArray] = {}
    for path in paths:
        try:
            vectors[path] = encoder(read_image(Path(path)))
        except InvalidImageError as error:
            log.warning(f"skipped image {path!r}: {error}")
    return vectors


def _center_and_normalize(vectors: FloatArray) -> FloatArray:
    centered_vectors = vectors - vectors.mean(axis=0)
    return np.asarray(
        centered_vectors / (np.linalg.norm(centered_vectors, axis=1, keepdims=True) + 1e-9)
    )


def compute_percentiles(
    values: FloatArray | float, reference_values: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the percentile rank (0 to 100) of `values` in the sorted `reference_values`."""
    rank_sums = np.searchsorted(reference_values, values) + np.searchsorted(
        reference_values, values, "right"
    )
    return np.asarray(50 * rank_sums / max(len(reference_values), 1))


def build_graph(input_facts: Iterable[TypedTriple]) -> GraphDataset:
    """Assign ids and splits to `input_facts` and embed their literals.

    Facts with unreadable images are dropped.
    """
    facts = sorted(input_facts, key=lambda fact: (fact.relation, fact.subject, fact.object))
    objects = {
        object_type: sorted({f.object for f in facts if f.object_type == object_type})
        for object_type in ObjectType
    }
    names = {
        ObjectType.ENTITY: sorted({*objects[ObjectType.ENTITY], *(fact.subject for fact in facts)})
    }
    bin_features = np.linspace(-2, 2, QUANTILE_BINS, dtype=np.float32)[:, None]
    features: dict[ObjectType, FloatArray] = {
        object_type: bin_features for object_type in NUMERIC_TYPES if objects[object_type]
    }
    if texts := objects[ObjectType.TEXT]:
        names[ObjectType.TEXT] = texts
        features[ObjectType.TEXT] = _center_and_normalize(SentenceEncoder()(texts))
    image_vectors = _embed_images(objects[ObjectType.IMAGE]) if objects[ObjectType.IMAGE] else {}
    facts = [
        fact
        for fact in facts
        if fact.object_type != ObjectType.IMAGE or fact.object in image_vectors
    ]
    if image_vectors:
        names[ObjectType.IMAGE] = list(image_vectors)
        features[ObjectType.IMAGE] = _center_and_normalize(np.stack(list(image_vectors.values())))

    relations = sorted({(fact.relation, fact.object_type) for fact in facts})
    relation_ids = {relation: 2 * i for i, relation in enumerate(relations)}
    object_ids = {
        (object_type, name): i for object_type in names for i, name in enumerate(names[object_type])
    }
    triples = [
        (
            object_ids[ObjectType.ENTITY, f.subject],
            relation_ids[f.relation, f.object_type],
            object_ids.get((f.object_type, f.object), 0),
        )
        for f in facts
    ]
    values = [
        parse_quantity(f.object, f.object_type) if f.object_type in NUMERIC_TYPES else None
        for f in facts
    ]
    graph = GraphDataset(
        relations,
        names,
        features,
        np.array(triples, np.int32).reshape(-1, 3),
        _assign_splits(facts),
        np.array(values, np.float64),
    )
    for (_, object_type), relation in relation_ids.items():
        if object_type in NUMERIC_TYPES:
            mask = graph.triples[:, 1] == relation
            percentiles = compute_percentiles(
                graph.values[mask], graph.get_training_values(relation)
            )
            graph.triples[mask, 2] = np.minimum(
                percentiles * QUANTILE_BINS / 100, QUANTILE_BINS - 1
            )
    return graph
