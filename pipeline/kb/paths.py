"""Paths of the local DBpedia index and fact databases in the data directory."""

from pathlib import Path

INDEX_DIRECTORY = "kb"
FACTS_FILE = "facts.sqlite3"
CONTENTS_FILE = "contents.json"
SPARQL_CACHE_FILE = "sparql.sqlite3"


def find_custom_index(data_directory: Path) -> Path | None:
    """Return the directory of the index that `kb build` created in `data_directory`, or None."""
    return (
        data_directory / INDEX_DIRECTORY
        if (data_directory / INDEX_DIRECTORY / CONTENTS_FILE).is_file()
        else None
    )


def find_fact_files(data_directory: Path) -> list[Path]:
    files = data_directory / INDEX_DIRECTORY / FACTS_FILE, data_directory / SPARQL_CACHE_FILE
    return [path for path in files if path.is_file()]
