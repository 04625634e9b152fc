"""Classification of claims against DBpedia as known, new, conflicting or unchecked."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from pipeline.kb.candidates import CandidateGenerator
from pipeline.kb.facts import DBpediaFact, has_dump_facts, load_facts
from pipeline.kb.name_index import hash_entity
from pipeline.kb.paths import find_custom_index
from pipeline.kb.properties import PropertyMapping, find_property_mapping
from pipeline.kb.sparql_cache import MAX_REDIRECTS, REDIRECT_PROPERTY
from pipeline.text.normalization import normalize_name

Novelty = Literal["known", "new", "conflict", "unchecked"]

_CONTAINMENT_PROPERTIES = frozenset(
    f"dbo:{name}"
    for name in "isPartOf subdivision country state region province county district department"
    " city location locatedInArea continent".split()
)
_MAX_CONTAINMENT_DEPTH = 4


class NoveltyResult(NamedTuple):
    novelty: Novelty
    property: str | None


class NoveltyClassifier:
    """Classifier that uses locally stored facts.

    `missing_entities` collects resources without any.
    """

    def __init__(self, data_directory: Path, prefetch_entities: Iterable[str] = ()) -> None:
        """Load the facts of `prefetch_entities` in one batch, which is faster than on demand."""
        self._data_directory, self._has_dump = data_directory, has_dump_facts(data_directory)
        self._index = CandidateGenerator(find_custom_index(data_directory))
        self._get_entity_type = cache(self._index.get_entity_type)
        self._facts: dict[str, list[DBpediaFact] | None] = {}
        self._load_facts(set(prefetch_entities))
        self.missing_entities: set[str] = set()
        self._lacks_facts = False

    def _load_facts(self, entities: set[str]) -> None:
        self._facts |= dict.fromkeys(entities) | load_facts(entities, self._data_directory)

    def _get_facts(self, entity: str) -> list[DBpediaFact]:
        if entity not in self._facts:
            self._load_facts({entity})
        if (facts := self._facts[entity]) is None:
            self.missing_entities.add(entity)
            # With a dump, a resource without facts counts as having none, not as unknown.
            self._lacks_facts |= not self._has_dump
        return facts or []

    def _resolve_redirects(self, entity: str) -> str:
        """Return the current title of `entity`. The linker's titles may predate the facts."""
        if self._index.custom_index:
            entity = self._index.custom_index.resolve_redirect(entity)
        for _ in range(MAX_REDIRECTS):
            entity = min(self._get_property_values(entity, REDIRECT_PROPERTY), default=entity)
        return entity

    def _is_covered(self, entity: str) -> bool:
        """Return whether the local data would include the facts of `entity`.

        A partial dump omits most.
        """
        index_candidates = (
            self._index.custom_index.find_candidates(normalize_name(entity))
            if self._index.custom_index
            else []
        )
        return self._facts[entity] is not None or any(
            candidate.entity == entity for candidate in index_candidates
        )

    def _get_property_values(self, entity: str, relation: str) -> set[str]:
        return {fact.object for fact in self._get_facts(entity) if fact.property == relation}

    def _expand_containing_regions(self, locations: set[str]) -> set[str]:
        """Return `locations` together with the regions and countries that contain them."""
        regions, frontier = set(locations), locations
        for _ in range(_MAX_CONTAINMENT_DEPTH):
            facts = (fact for location in frontier for fact in self._get_facts(location))
            frontier = {
                fact.object for fact in facts if fact.property in _CONTAINMENT_PROPERTIES
            } - regions
            regions |= frontier
        return regions

    def __call__(self, subject: str, predicate: str, object_entity: str) -> NoveltyResult:
        self._lacks_facts = False
        mapping = find_property_mapping(
            predicate, self._get_entity_type(subject), self._get_entity_type(object_entity)
        )
        endpoints = self._resolve_redirects(subject), self._resolve_redirects(object_entity)
        result = (
            self._classify_by_property(mapping, *endpoints)
            if mapping
            else self._classify_by_endpoints(*endpoints)
        )
        if self._lacks_facts and result.novelty != "known":
            return NoveltyResult("unchecked", result.property)
        return result

    def _classify_by_endpoints(self, subject: str, object_entity: str) -> NoveltyResult:
        """Classify a claim whose predicate maps to no property.

        The result is "unchecked" if any fact connects the two entities, since the claim may express
        it.
        """
        facts = self._get_facts(subject) + self._get_facts(object_entity)
        is_connected = any(
            {fact.subject, fact.object} == {subject, object_entity} for fact in facts
        )
        is_new = (
            facts
            and not is_connected
            and self._is_covered(subject)
            and self._is_covered(object_entity)
        )
        return NoveltyResult("new" if is_new else "unchecked", None)

    def _classify_by_property(
        self, mapping: PropertyMapping, subject: str, object_entity: str
    ) -> NoveltyResult:
        primary_property = mapping.properties[0]
        oriented_triples = {
            name: (object_entity, name[1:], subject)
            if name[0] == "^"
            else (subject, name, object_entity)
            for name in mapping.properties
        }
        values = {
            name: self._get_property_values(fact_subject, relation)
            for name, (fact_subject, relation, _) in oriented_triples.items()
        }
        for name, (_, _, claimed_value) in oriented_triples.items():
            if claimed_value in values[name]:
                return NoveltyResult("known", name)
        fact_subject, _, claimed_value = oriented_triples[primary_property]
        if mapping.is_locative:
            for name, known_values in values.items():  # born in Honolulu implies born in Hawaii
                if claimed_value in self._expand_containing_regions(known_values):
                    return NoveltyResult("known", name)
        if mapping.is_functional and values[primary_property]:
            return NoveltyResult(
                self._classify_differing_value(claimed_value, values[primary_property]),
                primary_property,
            )
        return NoveltyResult(
            "new" if self._get_facts(fact_subject) else "unchecked", primary_property
        )

    def _classify_differing_value(self, claimed_value: str, known_values: set[str]) -> Novelty:
        # For "Honolulu, Hawaii", use only Honolulu; otherwise Hilo would also be consistent.
        containing_regions = {
            region
            for value in known_values
            for region in self._expand_containing_regions({value}) - {value}
        }
        if (known_values - containing_regions) & self._expand_containing_regions({claimed_value}):
            return "new"  # more specific than DBpedia's value
        # A partial dump may lack containment facts, but the index context may relate the two
        # locations.
        is_related = any(
            not self._get_facts(inner) and hash_entity(outer) in self._index.get_context(inner)
            for value in known_values
            for inner, outer in ((value, claimed_value), (claimed_value, value))
        )
        return "unchecked" if is_related else "conflict"
