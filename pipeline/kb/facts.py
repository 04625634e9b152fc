"""Locally stored DBpedia facts: those imported by `kb build` and those cached from a SPARQL
endpoint.
"""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from pipeline.kb.paths import FACTS_FILE, find_fact_files

# A resource has a row only if all its facts are known. Each line is "property object".
CREATE_FACTS_TABLE_SQL = (
    "CREATE TABLE IF NOT EXISTS facts (subject TEXT PRIMARY KEY, lines TEXT) WITHOUT ROWID"
)


class DBpediaFact(NamedTuple):
    """A DBpedia triple, such as `DBpediaFact("Sierra_Leone", "dbo:capital", "Freetown")`."""

    subject: str
    property: str
    object: str


def load_facts(resources: Iterable[str], data_directory: Path) -> dict[str, list[DBpediaFact]]:
    """Return the locally stored facts whose subject is in `resources`, without network access.

    A resource missing from the result has no local facts, but may still have facts in DBpedia.
    """
    subjects, facts_by_subject = set(resources), dict[str, list[DBpediaFact]]()
    for path in find_fact_files(data_directory):
        with closing(sqlite3.connect(path, timeout=600)) as connection:
            for subject in subjects:
                cursor = connection.execute("SELECT lines FROM facts WHERE subject = ?", [subject])
                for (lines,) in cursor:
                    new_facts = (
                        DBpediaFact(subject, *line.split(" ", 1)) for line in lines.splitlines()
                    )
                    facts_by_subject[subject] = sorted(
                        {*facts_by_subject.get(subject, ()), *new_facts}
                    )
    return facts_by_subject


def has_dump_facts(data_directory: Path) -> bool:
    for path in find_fact_files(data_directory):
        if path.name == FACTS_FILE:
            with closing(sqlite3.connect(path)) as connection:
                return bool(connection.execute("SELECT 1 FROM facts LIMIT 1").fetchall())
    return False
