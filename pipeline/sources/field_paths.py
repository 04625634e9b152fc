"""Lookup of values by dotted path, ignoring the case and separators of field names."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

Record = dict[str, Any]

# How spreadsheets and statistics packages write an empty cell.
NULL_MARKERS = frozenset(
    ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "NULL", "null", "None", "-")
)
_SPACING = re.compile(r"(?<=[^_])_+|[\s\ufeff-]+")
# MongoDB's exports wrap scalars in objects with these keys.
_TYPE_WRAPPERS = {"$date", "$oid", "$numberLong", "$numberInt"}


@lru_cache(4096)
def normalize_name(name: str) -> str:
    """Return `name` without case or separators.

    "Created At", "createdAt" and "created_at" are equal, but "id" and "_id" are not.
    """
    return _SPACING.sub("", name).casefold()


@lru_cache(512)
def index_names(names: tuple[str, ...]) -> dict[str, str]:
    return {normalize_name(name): name for name in reversed(names)}


@lru_cache(4096)
def split_path(path: str) -> tuple[tuple[str, str], ...]:
    """Return each (key, remainder) split of `path`.

    A key may contain dots, so "a.b" is that key or "b" inside "a".
    """
    parts = path.split(".")
    return tuple(
        (".".join(parts[:length]), ".".join(parts[length:])) for length in range(len(parts), 0, -1)
    )


def find_values(value: Any, path: str) -> Iterator[Any]:
    """Yield every value at `path`, including blank ones. A list is searched item by item."""
    if isinstance(value, list):
        head, _, remainder = path.partition(".")
        if head.isdecimal():
            value, path = value[int(head) : int(head) + 1], remainder
        for item in value:
            yield from find_values(item, path)
    elif not isinstance(value, dict):
        if not path:
            yield value
    elif not path:
        is_wrapped = len(value) == 1 and value.keys() <= _TYPE_WRAPPERS
        yield from find_values(list(value.values()), "") if is_wrapped else [value]
    else:
        for head, remainder in split_path(path):
            name = head if head in value else index_names(tuple(value)).get(normalize_name(head))
            if name is not None:
                yield from find_values(value[name], remainder)


def is_blank(value: object) -> bool:
    """Return whether `value` is None, whitespace, or NaN, which is pandas' missing value."""
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or (isinstance(value, float) and math.isnan(value))


def find_scalars(record: Any, path: str) -> list[Any]:
    return [
        value
        for value in find_values(record, path)
        if not (is_blank(value) or isinstance(value, dict))
    ]


def find_first_scalar(record: Any, *paths: str) -> Any:
    """Return the first string, number or boolean at any of `paths`, or None."""
    return next((value for path in paths for value in find_scalars(record, path)), None)


def find_objects(record: Any, path: str) -> list[Record]:
    return [value for value in find_values(record, path) if isinstance(value, dict)]


def to_string(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    # A larger float has lost digits, so it keeps its exponent notation.
    is_integer = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return f"{value:.0f}" if is_integer else str(value).strip()
