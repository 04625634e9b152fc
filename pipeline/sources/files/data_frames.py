"""Conversion of a data frame's JSON, as pandas writes it, into one record per row."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

from pipeline.sources.field_paths import Record, normalize_name
from pipeline.sources.files.json_reader import JsonDocumentParser
from pipeline.sources.platforms.detection import TABLE_TEXT_NAMES
from pipeline.sources.platforms.generic import KNOWN_NAMES
from pipeline.sources.reader import RawRecord, RecordOrRejection
from pipeline.utils.errors import ClaimgraphError

# A row needs a value from every column, so such a document cannot be streamed.
MAX_DOCUMENT_LENGTH = 500_000_000
# An object whose first member is indexed by row, is a list of scalars, or is a numbered row.
DOCUMENT_START = re.compile(
    r'\s*\{\s*"(?:[^"]*"\s*:\s*(?:\{\s*"-?\d+"\s*:|\[\s*["\dntf-])|\d+"\s*:\s*\{)'
)


def _has_text_column(names: Iterable[str], text_field: str | None) -> bool:
    normalized_names = set(map(normalize_name, names))
    if not TABLE_TEXT_NAMES.isdisjoint(normalized_names):
        return True
    # Without a known column, such as the id, the lists may be one post's tokens and their tags.
    has_known_column = not KNOWN_NAMES.isdisjoint(normalized_names)
    return has_known_column and normalize_name(text_field or "") in normalized_names


def _zip_rows(names: Iterable[Any], rows: Iterable[Iterable[Any]]) -> Iterator[Record]:
    column_names = list(map(str, names))
    return (dict(zip(column_names, row, strict=False)) for row in rows)


def _find_rows(frame: Record, text_field: str | None) -> Iterable[Record] | None:
    """Return the rows of `frame`, or None if it is not a data frame."""
    columns = list(frame.values())
    if all(isinstance(column, list) for column in columns):
        if {"columns", "data"} <= frame.keys() <= {"columns", "index", "data"}:
            is_split = all(isinstance(row, list) for row in frame["data"])
            return _zip_rows(frame["columns"], frame["data"]) if is_split else None
        is_table = len(set(map(len, columns))) == 1 and len(columns[0]) > 1
        if is_table and _has_text_column(frame, text_field):
            has_strings = any(isinstance(value, str) for column in columns for value in column)
            return _zip_rows(frame, zip(*columns, strict=True)) if has_strings else None
    elif all(isinstance(column, dict) for column in columns):
        if all(name.isdecimal() for name in frame):
            return columns
        index = columns[0].keys()
        is_numbered = all(label.lstrip("-").isdecimal() for label in index)
        # Otherwise a wrapper such as {"tweet": {"text": ...}} would be a column.
        is_labelled = (
            len(columns) > 1
            and _has_text_column(frame, text_field)
            and KNOWN_NAMES.isdisjoint(map(normalize_name, index))
        )
        if (
            index
            and (is_numbered or is_labelled)
            and all(column.keys() == index for column in columns)
        ):
            return _zip_rows(frame, ([column[label] for column in columns] for label in index))
    return None


def split_data_frames(
    records: Iterable[RecordOrRejection], text_field: str | None
) -> Iterator[RecordOrRejection]:
    """Yield `records`, with each data frame replaced by its rows."""
    for record in records:
        if (
            isinstance(record, RawRecord)
            and isinstance(frame := record.value, dict)
            and isinstance(next(iter(frame.values()), None), dict | list)
            and (rows := _find_rows(frame, text_field)) is not None
        ):
            for row_number, row in enumerate(rows, 1):
                yield RawRecord(f"{record.location} row {row_number}", row)
        else:
            yield record


def parse_document(
    head: str, stream: IO[str], name: str, text_field: str | None
) -> Iterator[RecordOrRejection]:
    """Parse a document that matches DOCUMENT_START in memory, if it is one data frame."""
    text = head + stream.read(MAX_DOCUMENT_LENGTH)
    try:
        frame = json.loads(text)
    except ValueError, RecursionError:
        frame = None
    if frame and _find_rows(frame, text_field) is not None:
        return split_data_frames([RawRecord(name, frame)], text_field)
    if len(text) > MAX_DOCUMENT_LENGTH:
        raise ClaimgraphError(
            f"{name} is a data frame of over {MAX_DOCUMENT_LENGTH:,} characters;"
            " write it as Parquet, or with to_json(orient='records', lines=True)"
        )
    return split_data_frames(JsonDocumentParser(text, stream, name).parse_records(), text_field)
