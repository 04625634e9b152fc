"""Detection of non-public posts in any record format, and in records that cannot be parsed."""

import re
from collections.abc import Sequence
from functools import lru_cache

from pipeline.sources.field_paths import (
    Record,
    find_scalars,
    index_names,
    normalize_name,
    split_path,
    to_string,
)

NOT_PUBLIC = "not public"
_TRUE_VALUES = frozenset(("true", "1", "yes", "t", "y"))
_FLAG_PATHS = """protected user.protected author.protected user_protected author_protected
    privateItem"""
_PRIVATE_VALUES = {
    "visibility": frozenset(("private", "direct", "limited")),
    "subreddit_type": frozenset(("private",)),
    **dict.fromkeys(_FLAG_PATHS.split(), _TRUE_VALUES),
}
_PRIVATE_VALUES_BY_NAME = {normalize_name(path): values for path, values in _PRIVATE_VALUES.items()}
_JSON_PRIVACY_FIELD = re.compile(
    rf'(?<!\\)"({"|".join(map(re.escape, _PRIVATE_VALUES))})"\s*:\s*"?(\w+)'
)
_ACTIVITY_AUDIENCE = re.compile(r'"to"\s*:\s*\[\s*"https?://')
_PUBLIC_AUDIENCE = re.compile(r'[#:"]Public"')


@lru_cache(512)
def _find_privacy_paths(field_names: tuple[str, ...]) -> list[str]:
    names = index_names(field_names)
    return [
        path
        for path in _PRIVATE_VALUES
        if any(normalize_name(head) in names for head, _ in split_path(path))
    ]


def is_private_record(record: Record) -> bool:
    """Return whether a platform's privacy field, nested or flattened, marks `record` private."""
    return any(
        to_string(value).lower() in _PRIVATE_VALUES[path]
        for path in _find_privacy_paths(tuple(record))
        for value in find_scalars(record, path)
    )


def is_private_row(column_names: Sequence[str], row_text: str) -> bool:
    """Return whether an unparsed table row has a cell that is private in one of `column_names`.

    The cell's position is ignored, because a malformed row's cells may be shifted.
    """
    cells = {cell.strip('" \r\n').lower() for cell in re.split(r"[,;|\t]", row_text)}
    # "1" and "t" are too common in other columns.
    cells = {cell for cell in cells if len(cell) > 1}
    return any(
        cells.intersection(_PRIVATE_VALUES_BY_NAME.get(normalize_name(name), ()))
        for name in column_names
    )


def find_privacy_flags(json_text: str) -> set[bool]:
    """Return True for the private posts and False for the public posts in malformed JSON."""
    flags = {
        value.lower() in _PRIVATE_VALUES[name]
        for name, value in _JSON_PRIVACY_FIELD.findall(json_text)
    }
    if '"actor"' in json_text and _ACTIVITY_AUDIENCE.search(json_text):
        flags.add(not _PUBLIC_AUDIENCE.search(json_text))
    return flags
