"""Prediction of the type, typical location and typical use of each keyword."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from pyoxigraph import Triple
from scipy.special import softmax

from pipeline.inference.commonsense.concepts import ConceptResolver, singularize_phrase
from pipeline.inference.commonsense.corpus import CorpusCounts
from pipeline.inference.commonsense.keywords import KeywordLink, KeywordLinker
from pipeline.inference.commonsense.ranker import MODEL_PATH, NO_USE_LABEL, LinearRanker
from pipeline.inference.commonsense.taxonomy import LOCATION_ENTITIES, OBJECT_TYPES
from pipeline.inference.prototypes.patterns import RoleFiller
from pipeline.inference.rdf import build_inferred_triples, expand_curie
from pipeline.kb.name_index import NameIndex
from pipeline.pretrained.sense_embeddings import SenseEmbeddings, Vectors
from pipeline.utils.npz import load_model_file

# Minimum probability for predicting the type of a word that is not in WordNet.
_MIN_TYPE_PROBABILITY = 0.3
_MAX_CORPUS_OBJECTS = 200


@dataclass(frozen=True)
class LabelPrediction:
    label: str
    probability: float
    texts: int = 0  # number of corpus texts that support the label


@dataclass(frozen=True)
class KeywordResult:
    """The link and predictions for one keyword. Field names are the keys of the JSON output."""

    keyword: str
    entity: str | None
    linked_by: str | None
    parts: tuple[str, ...]
    sense: str | None
    kind: str
    type: str | None
    located_at: list[LabelPrediction]
    used_for: list[LabelPrediction]


def _select_type(predictions: Sequence[LabelPrediction]) -> str | None:
    """Return the most probable type in the sorted `predictions`, or None if it is uncertain.

    Object types are pooled first, because a concept can clearly be an object while its exact type
    is uncertain.
    """
    object_predictions = [
        prediction for prediction in predictions if prediction.label in OBJECT_TYPES
    ]
    if sum(prediction.probability for prediction in object_predictions) >= 0.5:
        return object_predictions[0].label
    return predictions[0].label if predictions[0].probability >= _MIN_TYPE_PROBABILITY else None


class CommonsensePredictor:
    def __init__(
        self, embeddings: SenseEmbeddings, index: NameIndex, corpus_counts: CorpusCounts
    ) -> None:
        metadata, arrays = load_model_file(MODEL_PATH, "labels", hint="reinstall claimgraph")
        self._labels: dict[str, list[str]] = metadata["labels"]
        self._rankers = {
            name: LinearRanker(weights.astype(np.float32), bias)
            for name, (weights, bias) in arrays.items()
        }
        self.resolver, self._corpus_counts = ConceptResolver(embeddings), corpus_counts
        self._linker = KeywordLinker(self.resolver, index)

    def _build_predictions(
        self, ranker_name: str, scores: Vectors, text_counts: Counter[str]
    ) -> list[LabelPrediction]:
        """Convert `scores` to predictions, most probable first.

        A label with a count of n in `text_counts` has its odds multiplied by n + 1.
        """
        counts = [text_counts[label] for label in self._labels[ranker_name]]
        probabilities = softmax(scores + np.log1p(counts)).tolist()
        predictions = map(
            LabelPrediction, self._labels[ranker_name], probabilities, counts, strict=True
        )
        return sorted(predictions, key=lambda prediction: -prediction.probability)

    def _rank_labels(
        self, ranker_name: str, features: Vectors, text_counts: Counter[str]
    ) -> list[LabelPrediction]:
        return self._build_predictions(
            ranker_name, self._rankers[ranker_name].score_labels(features)[0], text_counts
        )

    def _predict_keyword(self, keyword: str, link: KeywordLink) -> KeywordResult:
        concept, features = link.concept, self.resolver.compute_features([link.concept])
        if concept.type is None:
            concept = replace(
                concept, type=_select_type(self._rank_labels("types", features[:, :1], Counter()))
            )
        locations, uses = [], []
        if concept.category == "object":
            noun = singularize_phrase(concept.noun)
            locations = self._rank_labels("places", features, self._corpus_counts.locations[noun])
            uses = self._rank_labels("uses", features, self._corpus_counts.uses[noun])
        link_fields = link.entity, link.match_type, link.modifier_entities, concept.synset
        return KeywordResult(keyword, *link_fields, concept.category, concept.type, locations, uses)

    def list_corpus_objects(self) -> list[str]:
        """Return the objects whose location or use is asserted by the most texts."""
        totals: Counter[str] = Counter()
        for ranker_name, counts in (
            ("places", self._corpus_counts.locations),
            ("uses", self._corpus_counts.uses),
        ):
            for noun, text_counts in counts.items():
                totals[noun] += sum(text_counts[label] for label in self._labels[ranker_name])
        nouns = sorted(+totals, key=lambda noun: (-totals[noun], noun))
        concepts = (self.resolver(noun) for noun in nouns)
        objects = (
            concept.phrase
            for concept in concepts
            if concept.category == "object" and concept.noun == concept.phrase
        )
        return list(islice(objects, _MAX_CORPUS_OBJECTS))

    def __call__(self, keywords: Sequence[str], *, share_context: bool) -> list[KeywordResult]:
        """Return a result for each of `keywords`.

        If `share_context` is true, each is disambiguated with the others as context.
        """
        groups = [keywords] if share_context else [[keyword] for keyword in keywords]
        links = [link for group in groups for link in self._linker(group)]
        return list(map(self._predict_keyword, keywords, links, strict=True))


def predict_shared_location(results: Iterable[KeywordResult]) -> list[LabelPrediction]:
    """Rank the locations where all objects in `results` would be found together.

    The objects are strongly correlated, so the summed log probabilities are divided by the square
    root of their number.
    """
    distributions = [
        {
            location_prediction.label: location_prediction.probability
            for location_prediction in result.located_at
        }
        for result in results
        if result.located_at
    ]
    if not distributions:
        return []
    log_probabilities = np.log(
        [
            [distribution[location] for location in distributions[0]]
            for distribution in distributions
        ]
    )
    probabilities = softmax(log_probabilities.sum(0) / np.sqrt(len(distributions))).tolist()
    return sorted(
        map(LabelPrediction, distributions[0], probabilities, strict=True),
        key=lambda prediction: -prediction.probability,
    )


def build_confident_triples(
    results: Iterable[KeywordResult], min_probability: float
) -> Iterator[Triple]:
    """Yield RDF for the locatedAt and usedFor predictions that reach `min_probability`."""
    probabilities: dict[tuple[str, str, str], float] = {}
    for result in results:
        if result.entity or result.sense:
            subject_uri = RoleFiller(result.keyword, result.entity or "", result.sense or "").uri
            for prediction in result.located_at:
                location_uri = RoleFiller(prediction.label, LOCATION_ENTITIES[prediction.label]).uri
                probabilities.setdefault(
                    (subject_uri, "locatedAt", location_uri), prediction.probability
                )
            for prediction in result.used_for:
                if prediction.label != NO_USE_LABEL:
                    frame_uri = expand_curie(f"fb:frame-{prediction.label}").value
                    probabilities.setdefault(
                        (subject_uri, "usedFor", frame_uri), prediction.probability
                    )
    for triple, probability in probabilities.items():
        if probability >= min_probability:
            yield from build_inferred_triples(*triple, round(probability, 3))
