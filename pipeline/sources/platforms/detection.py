"""Detection of a record's format from its field names."""

from dataclasses import dataclass
from functools import lru_cache

from pipeline.sources.field_paths import index_names, normalize_name, split_path
from pipeline.sources.platforms import (
    bluesky,
    chats,
    generic,
    mastodon,
    meta,
    reddit,
    telegram,
    tiktok,
    twitter,
    youtube,
)
from pipeline.sources.platforms.base import RecordFormat

_PLATFORM_MODULES = (
    twitter,
    mastodon,
    bluesky,
    reddit,
    telegram,
    tiktok,
    youtube,
    meta,
    chats,
    generic,
)
_RECORD_FORMATS: list[RecordFormat] = [
    record_format for module in _PLATFORM_MODULES for record_format in module.RECORD_FORMATS
]
# The normalised names of the columns that a table's text may be in.
TABLE_TEXT_NAMES = generic.TEXT_NAMES | {
    normalize_name(path)
    for record_format in _RECORD_FORMATS
    if record_format.supports_tables
    for path in record_format.paths["text"].split()
}


@dataclass(frozen=True)
class MappingPlan:
    record_format: RecordFormat
    # Each field's paths that the record can have, in the record's spelling.
    paths: dict[str, list[str]]


def _resolve_paths(paths: str, names: dict[str, str]) -> list[str]:
    return [
        f"{names[normalize_name(head)]}.{remainder}" if remainder else names[normalize_name(head)]
        for path in paths.split()
        for head, remainder in split_path(path)
        if normalize_name(head) in names
    ]


def _matches_name(name: str, names: dict[str, str]) -> bool:
    return (normalize_name(name.removeprefix("!")) in names) != name.startswith("!")


@lru_cache(512)
def build_mapping_plan(field_names: tuple[str, ...], is_row: bool) -> MappingPlan:
    names = index_names(field_names)
    matching_formats = (
        record_format
        for record_format in _RECORD_FORMATS
        if record_format.supports_tables or not is_row
        if any(
            all(_matches_name(name, names) for name in signature.split())
            for signature in record_format.signatures
        )
    )
    return _build_plan(next(matching_formats, generic.GENERIC_FORMAT), names)


@lru_cache(512)
def build_generic_plan(field_names: tuple[str, ...]) -> MappingPlan:
    return _build_plan(generic.GENERIC_FORMAT, index_names(field_names))


def _build_plan(record_format: RecordFormat, names: dict[str, str]) -> MappingPlan:
    paths = {
        field: _resolve_paths(path_list, names) for field, path_list in record_format.paths.items()
    }
    for field in (
        record_format.fallback_fields if record_format is not generic.GENERIC_FORMAT else ()
    ):
        paths[field] = paths.get(field, []) + _resolve_paths(generic.PATHS[field], names)
    return MappingPlan(
        record_format,
        {field: resolved_paths for field, resolved_paths in paths.items() if resolved_paths},
    )
