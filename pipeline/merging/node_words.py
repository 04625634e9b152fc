"""The word lists of node resolution."""

import tomllib
from pathlib import Path

_LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def _load_groups(name: str) -> dict[str, str]:
    """Map each word of the groups in list `name` to the first word of its group."""
    groups = [group.split(", ") for group in _LISTS[name]]
    return {word: group[0] for group in groups for word in group}


SYNONYMS = _load_groups("synonyms")
SPELLINGS = _load_groups("spellings")
GIVEN_NAMES = _load_groups("given_names")
PHRASE_BOUNDARIES = frozenset(_LISTS["phrase_boundaries"].split())
GENERATION_SUFFIXES = frozenset(_LISTS["generation_suffixes"].split())
STORM_TITLES: list[str] = [title.replace("_", " ") for title in _LISTS["storm_titles"].split()]
REGION_CODES: dict[str, str] = _LISTS["region_codes"]
DESCRIPTIVE_MODIFIERS = {
    head: frozenset(group["modifiers"].split())
    for group in _LISTS["descriptions"]
    for head in group["heads"].split()
}
