"""Triples whose objects are entities, numbers, dates, texts or images, and their file reader."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from pipeline.inference.table_reader import read_table
from pipeline.pretrained.image_encoder import IMAGE_SUFFIXES
from pipeline.utils.errors import ClaimgraphError

_DATE_PATTERN = re.compile(r"([+-]?\d{1,4})(?:-([01]\d)(?:-([0-3]\d)(?:[T ].*)?)?)?")
_MAX_ENTITY_NAME_WORDS = 7
_COLUMN_ALIASES = {
    "subject": ("subject", "head", "source"),
    "relation": ("relation", "predicate", "property"),
    "object": ("object", "tail", "target", "value"),
    "kind": ("kind",),
    "split": ("split",),
}
_SPLIT_ALIASES = {"": "", "train": "train", "valid": "valid", "dev": "valid", "test": "test"}


class ObjectType(StrEnum):
    """The data type of a triple's object."""

    ENTITY = "entity"
    NUMBER = "number"
    DATE = "date"
    TEXT = "text"
    IMAGE = "picture"


NUMERIC_TYPES = (ObjectType.NUMBER, ObjectType.DATE)


@dataclass(frozen=True, slots=True)
class TypedTriple:
    """A triple with the type of its object and, optionally, its data split."""

    subject: str
    relation: str
    object: str  # for an image, its path
    object_type: ObjectType = ObjectType.ENTITY
    split: str = ""  # train, valid or test; if empty, assigned by hash


def parse_quantity(text: str, object_type: ObjectType) -> float | None:
    """Parse `text` as a finite number, or as a date in fractional years.

    Return None if it is invalid.
    """
    if object_type == ObjectType.DATE:
        if not (date_match := _DATE_PATTERN.fullmatch(text)):
            return None
        year, month, day = (int(part or 1) for part in date_match.groups())
        return year + max(month - 1, 0) / 12 + max(day - 1, 0) / 366
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def infer_object_types(triples: Iterable[tuple[str, str, str]]) -> dict[str, ObjectType]:
    """Return for each relation the first type that matches most of its objects, or ENTITY."""
    subjects, objects_by_relation = set(), defaultdict(list)
    for subject, relation, value in triples:
        subjects.add(subject)
        objects_by_relation[relation].append(value)
    type_checks = {
        ObjectType.ENTITY: lambda value: value in subjects,
        ObjectType.NUMBER: lambda value: parse_quantity(value, ObjectType.NUMBER) is not None,
        ObjectType.DATE: lambda value: parse_quantity(value, ObjectType.DATE) is not None,
        ObjectType.IMAGE: lambda value: value.lower().endswith(IMAGE_SUFFIXES),
        ObjectType.TEXT: lambda value: len(value.split()) > _MAX_ENTITY_NAME_WORDS,
    }
    return {
        relation: next(
            (
                object_type
                for object_type, matches_type in type_checks.items()
                if 2 * sum(map(matches_type, values)) > len(values)
            ),
            ObjectType.ENTITY,
        )
        for relation, values in objects_by_relation.items()
    }


def _read_triple_records(path: Path) -> list[dict[str, str]]:
    rows = read_table(path)
    header = [cell.lower() for cell in rows[0]]
    column_indices = {
        column: header.index(alias)
        for column, aliases in _COLUMN_ALIASES.items()
        for alias in reversed(aliases)
        if alias in header
    }
    if {"subject", "relation", "object"} <= column_indices.keys():
        rows = rows[1:]
    elif len(header) == 3:
        column_indices = {"subject": 0, "relation": 1, "object": 2}
    else:
        raise ClaimgraphError(
            f"{path} needs the columns subject, relation and object; it has {', '.join(rows[0])}"
        )
    return [{column: row[index] for column, index in column_indices.items()} for row in rows]


def read_facts(path: Path) -> list[TypedTriple]:
    """Read and validate the triples in the table at `path`.

    Image paths are relative to its directory.
    """
    records = _read_triple_records(path)
    inferred_types = infer_object_types(
        (row["subject"], row["relation"], row["object"]) for row in records
    )
    facts = []
    for row in records:
        subject, relation, value = row["subject"], row["relation"], row["object"]
        object_type = row.get("kind", "").lower() or inferred_types[relation]
        split = row.get("split", "").lower()
        location = f"{path}: the row ({subject}, {relation}, {value[:40]})"
        if object_type not in tuple(ObjectType):
            raise ClaimgraphError(
                f"{location} has the kind {object_type!r}, not one of {', '.join(ObjectType)}"
            )
        if split not in _SPLIT_ALIASES:
            raise ClaimgraphError(f"{location} has the split {split!r}, not train, valid or test")
        if not (subject and relation and value):
            raise ClaimgraphError(f"{location} has an empty cell")
        if object_type in NUMERIC_TYPES and parse_quantity(value, ObjectType(object_type)) is None:
            raise ClaimgraphError(
                f"{location} is not a valid {object_type}; set its type in a `kind` column"
            )
        value = str(path.parent / value) if object_type == ObjectType.IMAGE else value
        facts.append(
            TypedTriple(subject, relation, value, ObjectType(object_type), _SPLIT_ALIASES[split])
        )
    return facts
