"""Access to the word lists and word categories in the package's TOML files."""

import tomllib
from pathlib import Path
from typing import Any

_TABLES: dict[str, dict[str, Any]] = {
    table_name: table
    for path in Path(__file__).parent.glob("*.toml")
    for table_name, table in tomllib.loads(path.read_text(encoding="utf-8")).items()
}


def _parse_entries(words: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for word in words.split())


def get_table(table_name: str) -> dict[str, Any]:
    return _TABLES[table_name]


def get_word_list(name: str, table_name: str = "lists") -> frozenset[str]:
    return _parse_entries(_TABLES[table_name][name])


def get_word_categories(table_name: str) -> dict[str, str]:
    """Return a mapping from each word in the TOML table `table_name` to its category."""
    return {
        word: category
        for category, words in _TABLES[table_name].items()
        for word in _parse_entries(words)
    }
