"""Training of the location, use and type rankers, on data whose licence allows commercial use."""

import random
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from pipeline.inference.commonsense.concepts import (
    Concept,
    ConceptResolver,
    normalize_keyword,
    singularize_phrase,
)
from pipeline.inference.commonsense.ranker import (
    MODEL_PATH,
    LinearRanker,
    RegressionTargets,
    fit_ranker,
)
from pipeline.inference.commonsense.taxonomy import LOCATIONS, LOCATIONS_BY_ALIAS
from pipeline.inference.prototypes.similarity import embed_frame
from pipeline.inference.table_reader import read_records
from pipeline.pretrained.downloads import SENTENCE_MODEL
from pipeline.pretrained.sense_embeddings import SenseEmbeddings, Vectors, l2_normalize
from pipeline.utils.npz import ArrayGroups, save_model_file

TRAIN_SPLIT = "train"
_FOODS = "bread carrot beef coffee cookie juice orange pasta pear potato rice soup".split()
_WORDS_PER_TYPE = 120
_PROMPTS = ("{} items", "{} equipment", "things found in a {}", "{} furniture", "{} supplies")


def read_dataset(data_directory: Path, name: str) -> list[dict[str, str]]:
    return read_records(data_directory / "commonsense" / f"{name}.tsv.gz")


def compute_object_key(name: str) -> str:
    """Return a key that is equal for spelling variants of `name`, such as `Coffee_cups` and
    `coffeecup`, so that they fall in the same split.
    """
    return singularize_phrase(normalize_keyword(name)).replace(" ", "").replace("-", "")


def _build_targets(
    labels: Sequence[str], gold_labels: Sequence[Collection[str]]
) -> RegressionTargets:
    targets = np.array(
        [[label in example_labels for label in labels] for example_labels in gold_labels],
        np.float32,
    )
    rows = np.flatnonzero(targets.any(1))
    return RegressionTargets(rows, l2_normalize(targets[rows]))


class LocationDataset:
    """Training data for the location ranker: the AtLocation edges of ConceptNet."""

    def __init__(self, data_directory: Path, resolver: ConceptResolver) -> None:
        locations_by_object: dict[str, set[str]] = defaultdict(set)
        for row in read_dataset(data_directory, "conceptnet56_household"):
            if row["relation"] == "AtLocation":
                locations_by_object[normalize_keyword(row["subject"])].add(
                    normalize_keyword(row["object"])
                )
        self._names = sorted(locations_by_object)
        self._keys = [compute_object_key(name) for name in self._names]
        self._features = resolver.compute_features([resolver(name) for name in self._names])
        self.label_vectors = resolver.embeddings.embed_texts(LOCATIONS)
        prompt_vectors = [
            resolver.embeddings.embed_texts(map(template.format, LOCATIONS))
            for template in _PROMPTS
        ]
        gloss_vectors = resolver.compute_features([resolver(location) for location in LOCATIONS])[
            :, 1
        ]
        aliases = [
            [name for name in LOCATIONS_BY_ALIAS if LOCATIONS_BY_ALIAS[name] == location_name]
            for location_name in LOCATIONS
        ]
        alias_vectors = np.array(
            [resolver.embeddings.embed_texts(alias_group).sum(0) for alias_group in aliases]
        )
        self._label_embeddings = [
            self.label_vectors,
            gloss_vectors,
            l2_normalize(np.sum(prompt_vectors, 0)),
            l2_normalize(alias_vectors),
        ]
        gold_locations = [
            {
                LOCATIONS_BY_ALIAS.get(location_name, "")
                for location_name in locations_by_object[name]
            }
            for name in self._names
        ]
        self._gold_targets = _build_targets(LOCATIONS, gold_locations)
        # Most edges point to a location such as a drawer, desk or oven, whose embedding still
        # indicates the room.
        tail_vectors = [
            l2_normalize(resolver.embeddings.embed_texts(sorted(locations_by_object[name])).sum(0))
            for name in self._names
        ]
        self._similarity_targets = RegressionTargets(
            np.arange(len(tail_vectors)), np.array(tail_vectors) @ self.label_vectors.T
        )

    def _exclude_objects(
        self, supervision: RegressionTargets, held_out_keys: Collection[str]
    ) -> RegressionTargets:
        mask = [self._keys[row] not in held_out_keys for row in supervision.rows]
        return RegressionTargets(supervision.rows[mask], supervision.targets[mask])

    def count_locations(self, held_out_keys: Collection[str]) -> Vectors:
        return np.asarray(
            (self._exclude_objects(self._gold_targets, held_out_keys).targets > 0).sum(0)
        )

    def train_ranker(self, held_out_keys: Collection[str] = ()) -> LinearRanker:
        """Train the location ranker without the targets of the objects in `held_out_keys`."""
        gold_targets, similarity_targets = (
            self._exclude_objects(self._gold_targets, held_out_keys),
            self._exclude_objects(self._similarity_targets, held_out_keys),
        )
        return fit_ranker(
            self._features,
            self._label_embeddings,
            gold_targets,
            [similarity_targets],
            prior_weight=0.3,
        )


class UseDataset:
    """Training data for the use ranker: Jiang and Riloff's prototypical functions of artifacts,
    labelled with FrameNet frames.
    """

    def __init__(self, data_directory: Path, resolver: ConceptResolver) -> None:
        rows = read_dataset(data_directory, "artifact_functions")
        # The data set has only artifacts, so foods are added as examples of Ingestion.
        foods = [resolver(word) for word in _FOODS]
        self.splits = np.array([*(row["split"] for row in rows), *[TRAIN_SPLIT] * len(foods)])
        self.gold_uses = np.array([*(row["frame"] for row in rows), *["Ingestion"] * len(foods)])
        self.uses = sorted({row["frame"] for row in rows})
        self.label_vectors = np.array([embed_frame(use, resolver.embeddings) for use in self.uses])
        self.features = resolver.compute_features(
            [*(_resolve_by_definition(row, resolver) for row in rows), *foods]
        )

    def train_ranker(self, held_out_split: str = "") -> LinearRanker:
        training_mask = self.splits != held_out_split
        gold_targets = _build_targets(self.uses, [[use] for use in self.gold_uses[training_mask]])
        return fit_ranker(self.features[training_mask], [self.label_vectors], gold_targets)


def _resolve_by_definition(row: Mapping[str, str], resolver: ConceptResolver) -> Concept:
    """Return the concept for the artifact in `row`, with the WordNet sense whose gloss matches the
    row's definition. Fall back to `resolver`.
    """
    phrase, wordnet = normalize_keyword(row["artifact"]), resolver.embeddings.wordnet
    for sense in wordnet.get_senses(phrase):
        if wordnet.get_synset(sense.synset).definition[:30] == row["definition"][:30]:
            return Concept(phrase, phrase, sense.synset, resolver.get_type(sense.synset))
    return resolver(phrase)


def _sample_words_by_type(resolver: ConceptResolver, sample_size: int) -> dict[str, list[str]]:
    """Return up to `sample_size` monosemous WordNet nouns for each concept type."""
    wordnet, words_by_type = resolver.embeddings.wordnet, defaultdict(list)
    for word in wordnet.list_lemmas("n"):
        if len(wordnet.get_senses(word)) == 1:
            words_by_type[resolver.get_type(wordnet.get_senses(word)[0].synset)].append(word)
    sample = random.Random(0).sample
    return {
        concept_type: sample(
            words_by_type[concept_type], min(len(words_by_type[concept_type]), sample_size)
        )
        for concept_type in sorted(words_by_type)
    }


def _train_type_ranker(resolver: ConceptResolver) -> tuple[list[str], LinearRanker]:
    """Train the ranker that predicts the type of a word that is not in WordNet.

    Return the type labels and the ranker.
    """
    samples = _sample_words_by_type(resolver, _WORDS_PER_TYPE)
    types, examples = (
        list(samples),
        [(word, concept_type) for concept_type in samples for word in samples[concept_type]],
    )
    features = resolver.embeddings.embed_texts(word for word, _ in examples)[:, None]
    gold_targets = _build_targets(types, [[concept_type] for _, concept_type in examples])
    return types, fit_ranker(features, [resolver.embeddings.embed_texts(types)], gold_targets)


def train_commonsense_model(data_directory: Path, wordnet_directory: Path | None = None) -> None:
    """Train the three rankers on `data_directory` and save them to `MODEL_PATH`."""
    resolver = ConceptResolver(SenseEmbeddings(wordnet_directory))
    use_dataset, (types, type_ranker) = (
        UseDataset(data_directory, resolver),
        _train_type_ranker(resolver),
    )
    rankers = {
        "places": LocationDataset(data_directory, resolver).train_ranker(),
        "uses": use_dataset.train_ranker(),
        "types": type_ranker,
    }
    labels = {"places": LOCATIONS, "uses": use_dataset.uses, "types": types}
    arrays: ArrayGroups = {
        name: [ranker.weights.astype(np.float16), ranker.bias] for name, ranker in rankers.items()
    }
    save_model_file(MODEL_PATH, {"encoder": SENTENCE_MODEL.revision, "labels": labels}, arrays)
