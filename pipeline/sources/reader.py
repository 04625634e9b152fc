"""Mapping of a source's record stream, including decisions that need the whole stream."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from pipeline.sources.archive import Archive
from pipeline.sources.base import Checkpoint, Item, Skipped
from pipeline.sources.envelopes import UnwrappedRecord, unwrap_records
from pipeline.sources.field_paths import Record
from pipeline.sources.mapping import NO_TEXT_FIELD, RecordMapper
from pipeline.sources.options import FIELD_OPTIONS, ReadingOptions
from pipeline.sources.platforms.base import NO_POST, SkipError
from pipeline.sources.privacy import NOT_PUBLIC, find_privacy_flags, is_private_record
from pipeline.sources.records import PostRecord, Rejection, build_rejection
from pipeline.sources.spooling import spool_values
from pipeline.sources.timestamps import AmbiguousDateError, TimestampParser
from pipeline.utils.errors import ClaimgraphError

# Reading stops if this many leading records or characters are rejected.
_MAX_LEADING_REJECTIONS, _MAX_LEADING_REJECTED_CHARACTERS = 10_000, 50_000_000
_FIELD_LABELS = {
    "layout": "layout",
    **{field: option.removesuffix("_field") for field, option in FIELD_OPTIONS.items()},
}


class NoPostsError(ClaimgraphError):
    """A valid file that contains no posts."""

    # Its rows or JSON values. They can be iterated only while the file is open.
    unmapped_records: Iterable[object] = ()


@dataclass(slots=True)
class RawRecord:
    location: str
    value: Any
    is_row: bool = False
    document: str | None = None
    # The generic records that release 0.1.0 read from the same lines, if they differ.
    legacy_values: Sequence[Record] = ()


# The output of a file parser or a search server, before mapping.
RecordOrRejection = RawRecord | Rejection | Checkpoint


class RecordReader:
    def __init__(
        self,
        options: ReadingOptions,
        archive: Archive | None = None,
        is_collection_member: bool = False,
    ) -> None:
        self._timestamp_parser = TimestampParser(options.date_order, options.time_zone)
        self._archive = archive or Archive()
        self.mapper = RecordMapper(
            options, self._archive, self._timestamp_parser, is_collection_member
        )
        self._text_field, self._include_private = options.text_field, options.include_private

    def read_items(self, records: Iterable[RecordOrRejection]) -> Iterator[Item]:
        stream = iter(records)
        for record in stream:
            try:
                yield from self._read_record(record)
            except AmbiguousDateError:
                yield from self._read_after_date_scan(chain([record], stream))

    def _read_record(self, raw_record: RecordOrRejection) -> list[Item]:
        if not isinstance(raw_record, RawRecord):
            return [
                self._redact_private(raw_record)
                if isinstance(raw_record, Rejection)
                else raw_record
            ]
        items: list[Item] = []
        ambiguous_date_error = None
        for unwrapped_record in unwrap_records(raw_record.value, self._text_field):
            try:
                items.append(self._map_record(unwrapped_record, raw_record))
            except SkipError as reason:
                items.append(Skipped(str(reason), raw_record.document))
            except ValueError as error:
                ambiguous_date_error = (
                    error if isinstance(error, AmbiguousDateError) else ambiguous_date_error
                )
                record = json.dumps(unwrapped_record.record, ensure_ascii=False)
                rejection = build_rejection(raw_record.location, error, record, raw_record.document)
                items.append(self._redact_private(rejection))
        if ambiguous_date_error and not self._timestamp_parser.has_seen_all:
            raise ambiguous_date_error
        if raw_record.document and len(items) > 1:
            multiple_posts_error = ValueError(
                f"it contains {len(items)} posts; index one post per document"
            )
            rejection = build_rejection(
                raw_record.location,
                multiple_posts_error,
                json.dumps(raw_record.value),
                raw_record.document,
            )
            return [self._redact_private(rejection)]
        return items or ([Skipped(NO_POST, raw_record.document)] if raw_record.document else [])

    def _map_record(
        self, unwrapped_record: UnwrappedRecord, raw: RawRecord
    ) -> PostRecord | Skipped:
        record = unwrapped_record.record
        is_private = (
            not self._include_private and isinstance(record, dict) and is_private_record(record)
        )
        try:
            post = self.mapper.map_record(
                unwrapped_record, raw.is_row, raw.document, raw.legacy_values
            )
        except ValueError:
            if is_private:
                raise SkipError(NOT_PUBLIC) from None
            raise
        if is_private:
            return Skipped(NOT_PUBLIC, raw.document or post.key, post.content_key)
        return post

    def _redact_private(self, rejection: Rejection) -> Rejection | Skipped:
        """Skip a private record. One that also has public posts is rejected without its text."""
        if self._include_private:
            return rejection
        flags = find_privacy_flags(rejection.record)
        if rejection.is_private or self._archive.is_private or flags == {True}:
            return Skipped(NOT_PUBLIC, rejection.document)
        return replace(rejection, record="") if True in flags else rejection

    def _read_after_date_scan(
        self, remaining_records: Iterator[RecordOrRejection]
    ) -> Iterator[Item]:
        """Spool `remaining_records` to disk to infer their date order, then map them."""

        def scan_dates() -> Iterator[RecordOrRejection]:
            for record in remaining_records:
                yield record
                with suppress(AmbiguousDateError):
                    self._read_record(record)

        for record in spool_values(scan_dates()):
            self._timestamp_parser.has_seen_all = True
            yield from self._read_record(record)


def require_readable_items(items: Iterator[Item]) -> Iterator[Item]:
    """Yield `items`. Raise one error if all leading records have a source-wide rejection."""
    buffered_items: list[Item] = []
    character_count = 0
    for item in items:
        if isinstance(item, PostRecord | Skipped):
            yield from chain(buffered_items, [item], items)
            return
        if not buffered_items and not (isinstance(item, Rejection) and item.is_source_wide):
            yield item
            continue
        buffered_items.append(item)
        character_count += len(item.record) if isinstance(item, Rejection) else 0
        if (
            len(buffered_items) == _MAX_LEADING_REJECTIONS
            or character_count > _MAX_LEADING_REJECTED_CHARACTERS
        ):
            break
    if buffered_items and isinstance(first_item := buffered_items[0], Rejection):
        message = f"no post could be read: {first_item.location}: {first_item.reason}"
        if not first_item.reason.startswith(NO_TEXT_FIELD):
            raise ClaimgraphError(message)
        error = NoPostsError(message)
        error.unmapped_records = _decode_rejected_records(chain(buffered_items, items))
        raise error


def _decode_rejected_records(items: Iterable[Item]) -> Iterator[object]:
    for item in items:
        if isinstance(item, Rejection):
            with suppress(ValueError, RecursionError):
                yield json.loads(item.record)


def describe_mapping(origins: Iterable[tuple[str, str]], options: ReadingOptions) -> dict[str, str]:
    sorted_origins = sorted(origins)
    descriptions = {
        label: " or ".join(path for name, path in sorted_origins if name == field) or "(none)"
        for field, label in _FIELD_LABELS.items()
    }
    return descriptions | ({"kept": ", ".join(options.keep_field)} if options.keep_field else {})


def require_named_fields(
    present_paths: Iterable[str], options: ReadingOptions, source: str
) -> None:
    """Raise ClaimgraphError if a field option names a path that is not in `present_paths`."""
    options_by_path = {
        path: FIELD_OPTIONS[field] for field, path in options.get_explicit_paths().items()
    }
    options_by_path |= dict.fromkeys(options.keep_field, "keep_field")
    for path in sorted(options_by_path.keys() - {"", *present_paths}):
        option = options_by_path[path].replace("_", "-")
        raise ClaimgraphError(f'no record of {source} has the field "{path}"; check --{option}')
