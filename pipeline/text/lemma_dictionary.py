"""lemminflect's dictionary and suffix rules, without the second that its import of spaCy takes."""

import gzip
import sys
from bisect import bisect_left
from functools import cache
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path
from types import ModuleType
from typing import Any

_PACKAGE_DIRECTORY = Path(str(distribution("lemminflect").locate_file("lemminflect")))
_PACKAGE_ALIAS = "_lemminflect"


@cache
def _load_entries() -> list[str]:
    """Return the sorted lines `word,category,lemma/lemma`, which are searched without parsing."""
    compressed = (_PACKAGE_DIRECTORY / "resources/lemma_lu.csv.gz").read_bytes()
    return sorted(gzip.decompress(compressed).decode().splitlines())


@cache
def _load_overrides() -> dict[str, dict[str, list[str]]]:
    overrides: dict[str, dict[str, list[str]]] = {}
    text = (_PACKAGE_DIRECTORY / "resources/lemma_overrides.csv").read_text(encoding="utf-8")
    for line in text.splitlines():
        if line.strip() and not line.startswith("#"):
            word, category, lemma = line.strip().lower().split(",")
            overrides.setdefault(word, {})[category] = [lemma]
    return overrides


def find_lemmas(word: str) -> dict[str, list[str]]:
    """Return the lemmas of the lower-case `word` for each category, such as "noun" or "verb"."""
    entries = _load_entries()
    # The hyphen is the character after the comma.
    lines = entries[bisect_left(entries, f"{word},") : bisect_left(entries, f"{word}-")]
    rows = (line.lower().split(",") for line in lines if "," not in word)
    lemmas = {category: forms.split("/") for _, category, forms in rows}
    return lemmas | _load_overrides().get(word, {})


@cache
def _load_suffix_rules() -> Any:
    # Under an alias, the submodules load without lemminflect/__init__.py, which imports spaCy.
    sys.modules[_PACKAGE_ALIAS] = package = ModuleType(_PACKAGE_ALIAS)
    package.__path__ = [str(_PACKAGE_DIRECTORY)]
    return import_module(f"{_PACKAGE_ALIAS}.core.LemmatizerRules").LemmatizerRules()


def predict_verb_lemma(word: str) -> str:
    """Return the lemma of a verb that the dictionary lacks, or an empty string."""
    return _load_suffix_rules().lemmatize(word, "VERB") or ""
