"""The relation schema, and the relations of the default models, directed from head to tail."""

import csv
from pathlib import Path

from msgspec import Struct


class Relation(Struct, frozen=True):
    """A relation class with its entity type constraints and its decision threshold."""

    property: str
    wikidata: str | None
    head_types: tuple[str, ...]
    tail_types: tuple[str, ...]
    # The minimum bag probability that creates an edge.
    threshold: float = 0.5

    def accepts_types(self, head_type: str, tail_type: str) -> bool:
        return head_type in self.head_types and tail_type in self.tail_types


def _read_table(filename: str) -> list[dict[str, str]]:
    with Path(__file__).with_name(filename).open(encoding="utf-8") as table:
        return list(csv.DictReader(table, delimiter="\t"))


_RELATION_ROWS = _read_table("relations.tsv")
RELATIONS = tuple(
    Relation(
        row["property"],
        row["wikidata"],
        tuple(row["head_types"].split()),
        tuple(row["tail_types"].split()),
    )
    for row in _RELATION_ROWS
)
# For each relation, the equivalent labels in the training sets. A leading ~ swaps head and tail.
SOURCE_LABELS = tuple(
    (row["wikidata"], *row["also_learned_from"].split()) for row in _RELATION_ROWS
)
# A network's classes are its relations in order, and then "no relation".
NO_RELATION = len(RELATIONS)
CLASS_COUNT = NO_RELATION + 1

# A nationality adjective denotes its country in the relations that accept this entity type.
DEMONYM = "demonym"
COUNTRY_BY_DEMONYM = {row["adjective"]: row["country"] for row in _read_table("demonyms.tsv")}
