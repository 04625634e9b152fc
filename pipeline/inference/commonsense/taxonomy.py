"""The locations, concept types and frame roles defined in taxonomy.toml."""

import tomllib
from pathlib import Path

_TAXONOMY = tomllib.loads(Path(__file__).with_name("taxonomy.toml").read_text(encoding="utf-8"))
_LOCATION_ENTRIES: dict[str, list[str]] = _TAXONOMY["rooms"] | _TAXONOMY["other_places"]

ROOMS: list[str] = list(_TAXONOMY["rooms"])
LOCATIONS = list(_LOCATION_ENTRIES)  # the rooms come first
LOCATION_ENTITIES = {location: entity for location, (entity, *_) in _LOCATION_ENTRIES.items()}
LOCATIONS_BY_ALIAS = {
    alias: location
    for location, (_, *aliases) in _LOCATION_ENTRIES.items()
    for alias in (location, *aliases)
}
OBJECT_TYPES: list[str] = list(_TAXONOMY["objects"])
TYPE_SENSES: dict[str, list[str]] = _TAXONOMY["objects"] | _TAXONOMY["others"]
USE_ROLES = frozenset(_TAXONOMY["roles"]["uses"])
LOCATION_ROLES = frozenset(_TAXONOMY["roles"]["places"])
