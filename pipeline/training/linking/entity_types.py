"""Entity type inference for DBpedia resources, half of which have no ontology class."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from pipeline.kb.index_writer import strip_title_qualifier
from pipeline.training.linking.dbpedia_tables import DBpediaTables

_TYPE_BY_CLASS = {
    **dict.fromkeys(("Person", "FictionalCharacter"), "person"),
    **dict.fromkeys(("Place", "ArchitecturalStructure"), "place"),
    **dict.fromkeys(("Organisation", "Band", "PeriodicalLiterature"), "organisation"),
    **dict.fromkeys(("Work", "Event", "MeanOfTransportation", "Device", "Award"), "other"),
    **dict.fromkeys(("SportsSeason", "Holiday", "Language", "EthnicGroup"), "other"),
    **dict.fromkeys(("Disease", "Drug", "ChemicalSubstance"), "concept"),
    **dict.fromkeys(("Species", "Genre", "AnatomicalStructure", "Biomolecule", "Food"), "topic"),
}
_TYPE_BY_NER_LABEL = {"PER": "person", "GPE": "place", "ORG": "organisation"}
_TYPE_BY_TOPIC_PATTERN = {
    r"Artists|Entertainers|personnel|Philosophers|Politicians|figures|Scientists|Writers": "person",
    r"Cities|Countries|Physical geography": "place",
}
# Captures the head noun before the preposition: "band" in "is an American rock band from".
_DEFINITION = re.compile(
    r" (?:is|was|are|were) (?:an?|the) (?:[\w'-]+,? ){0,6}?([a-z]+)"
    r"(?=[,.]| (?:in|of|from|for|by|that|which|who|on|with|and|at|\w+ed) |$)"
)
_MIN_EXAMPLES, _MIN_PURITY = 4, 0.8


def build_class_type_map(tables: DBpediaTables) -> dict[str, str]:
    """Return the entity type of each dbo: class that has or inherits one."""
    parents = {row[0]: row[2].split() for row in tables("ontology-classes")}

    def resolve_class_type(class_name: str) -> str | None:
        parent_types = (resolve_class_type(parent) for parent in parents.get(class_name, ()))
        return _TYPE_BY_CLASS.get(class_name) or next(filter(None, parent_types), None)

    return {
        class_name: entity_type
        for class_name in sorted(parents)
        if (entity_type := resolve_class_type(class_name))
    }


def _is_common_noun(entity: str, tables: DBpediaTables) -> bool:
    words = strip_title_qualifier(entity).split("_")
    if len(words) > 1:
        return all(word.islower() for word in words[1:]) and not entity[0].isdigit()
    lowercase_count, capitalized_count = (
        tables.word_counts[entity.lower()],
        tables.word_counts[entity],
    )
    return lowercase_count >= 2 and lowercase_count >= capitalized_count


def _collect_declared_types(tables: DBpediaTables) -> dict[str, str]:
    """Return the entity types that the source tables declare.

    Later sources are more reliable and take precedence.
    """
    type_by_class = build_class_type_map(tables)
    entity_types = {row[1]: "organisation" for row in tables("handles.brands")}
    entity_types |= {row[1]: "person" for row in tables("handles.congress")}
    entity_types |= {
        row[0].replace(" ", "_"): "person" for row in tables("popularity.pantheon") if " " in row[0]
    }
    for source in ("types.dbpedia2014", "types.db111k"):
        for entity, classes in tables(source):
            if entity_type := next(
                filter(None, map(type_by_class.get, re.findall(r"\w+", classes))), None
            ):
                entity_types[entity] = entity_type
    for entity, _, topic in tables("popularity.vital"):
        is_common = _is_common_noun(entity, tables)
        if topic.startswith("Health") and (is_common or "_" not in entity):
            entity_types.setdefault(entity, "concept")
        for pattern, entity_type in _TYPE_BY_TOPIC_PATTERN.items():
            if re.search(pattern, topic) and not (is_common and "_" in entity):
                entity_types.setdefault(entity, entity_type)
    return {
        tables.current_titles.get(entity, entity): entity_type
        for entity, entity_type in entity_types.items()
    }


def _extract_type_features(entity: str, tables: DBpediaTables) -> Iterator[str]:
    base_title = strip_title_qualifier(entity)
    if base_title != entity:
        yield f"qualifier {entity.rpartition('_')[2]}"
    words = base_title.split("_")
    if len(words) > 1:
        yield f"first {words[0]} of {min(len(words), 3)}"
        yield f"last {words[-1]}"
    if "of" in words:
        yield f"head {words[words.index('of') - 1]}"
    if match := _DEFINITION.search(tables.abstracts.get(entity, "")[:300]):
        yield f"is {match[1]}"
    yield from {relation for relation, _ in tables.facts.get(entity, ())}


def infer_entity_types(tables: DBpediaTables, entities: Iterable[str]) -> dict[str, str]:
    """Return the types of `entities`.

    For an undeclared type, use the purest feature in a decision list (Yarowsky, 1994).
    """
    entity_types = _collect_declared_types(tables)
    type_counts_by_feature: dict[str, Counter[str]] = defaultdict(Counter)
    for entity, entity_type in entity_types.items():
        for feature in _extract_type_features(entity, tables):
            type_counts_by_feature[feature][entity_type] += 1
    decision_list = {}
    for feature, counts in type_counts_by_feature.items():
        entity_type, count = counts.most_common(1)[0]
        purity = count / (counts.total() + 0.5)
        if count >= _MIN_EXAMPLES and purity >= _MIN_PURITY:
            # Title words are the weakest features: a film can be named after a person.
            decision_list[feature] = (
                purity - 0.2 * feature.startswith(("first", "last")),
                entity_type,
            )
    coarse_types = {row[0]: _TYPE_BY_NER_LABEL.get(row[4]) for row in tables("popularity.inlinks")}
    for entity in entities:
        if entity not in entity_types:
            matching_rules = [
                decision_list[feature]
                for feature in _extract_type_features(entity, tables)
                if feature in decision_list
            ]
            predicted_type = max(matching_rules)[1] if matching_rules else coarse_types.get(entity)
            if predicted_type != "concept" and _is_common_noun(entity, tables):
                predicted_type = "topic"
            entity_types[entity] = predicted_type or "unknown"
    return entity_types
