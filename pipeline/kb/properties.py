"""Mapping of claim predicates to dbo: properties, defined in properties.tsv.

The first property of a row is the primary one, and the others are DBpedia's equivalents. `^` marks
an inverse property, directed from the claim's object to its subject.
"""

import csv
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple


class PropertyMapping(NamedTuple):
    """The dbo: properties that express a predicate, and the entity types that they accept."""

    properties: tuple[str, ...]
    subject_types: frozenset[str] = frozenset()
    object_types: frozenset[str] = frozenset()
    # Whether the primary property has a single value, so that a different value is a conflict.
    is_functional: bool = False
    # Whether a fact about a location also holds for the regions that contain it.
    is_locative: bool = False


@cache
def _load_mappings() -> dict[str, list[PropertyMapping]]:
    mappings_by_predicate = defaultdict(list)
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            property_names = (
                f"^dbo:{name[1:]}" if name[0] == "^" else f"dbo:{name}"
                for name in row["properties"].split()
            )
            type_sets = (
                frozenset((*row[column].split(), "unknown")) for column in ("subjects", "objects")
            )
            flags = row["values"].startswith("one"), row["values"].endswith(("place", "places"))
            mapping = PropertyMapping(
                tuple(property_names), next(type_sets), next(type_sets), *flags
            )
            for predicate in (mapping.properties[0], *row["predicates"].split(", ")):
                mappings_by_predicate[predicate].append(mapping)
    return dict(mappings_by_predicate)


def find_property_mapping(
    predicate: str, subject_type: str, object_type: str
) -> PropertyMapping | None:
    """Return the mapping of `predicate` that accepts `subject_type` and `object_type`, or None.

    A `predicate` that is already a dbo: property is mapped regardless of the types.
    """
    mappings = _load_mappings().get(predicate.lower() if " " in predicate else predicate, [])
    if predicate.startswith("dbo:"):
        return mappings[0] if mappings else PropertyMapping((predicate,))
    compatible_mappings = (
        mapping
        for mapping in mappings
        if subject_type in mapping.subject_types and object_type in mapping.object_types
    )
    return next(compatible_mappings, None)
