"""Header detection for CSV files and workbooks, and conversion of their rows into records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pipeline.sources.field_paths import normalize_name
from pipeline.sources.files import csv_parser
from pipeline.sources.mapping import NO_TEXT_FIELD, is_field_name
from pipeline.sources.options import ReadingOptions
from pipeline.sources.platforms.detection import TABLE_TEXT_NAMES
from pipeline.sources.platforms.generic import KNOWN_NAMES, TEXT_NAMES
from pipeline.sources.privacy import is_private_row
from pipeline.sources.reader import NoPostsError, RawRecord, RecordOrRejection
from pipeline.sources.records import build_rejection
from pipeline.utils.errors import ClaimgraphError


@dataclass(frozen=True)
class Header:
    line: int
    names: list[str]
    separator: str = ","

    @property
    def width(self) -> int:
        """The number of columns, excluding trailing empty cells."""
        return max((position for position, name in enumerate(self.names, 1) if name), default=0)

    @cached_property
    def _lowercase_names(self) -> frozenset[str]:
        return frozenset(name.lower() for name in self.names if name)

    def build_record(self, location: str, cells: Sequence[str]) -> RawRecord | None:
        """Return the record for `cells`, or None for an empty row or a repeated header."""
        if not "".join(cells).strip() or self._is_repeated_header(cells):
            return None
        if len(self.names) == 1 and self.separator:
            cells = [self.separator.join(cells).rstrip(self.separator)]
        if self.separator and "".join(cells[len(self.names) :]).strip():
            raise ValueError(
                f"it has {len(cells)} cells and the header has {len(self.names)};"
                f" put quotes around a text that contains {self.separator!r}"
            )
        padded_cells = [*cells, *[""] * (len(self.names) - len(cells))]
        return RawRecord(location, dict(zip(self.names, padded_cells, strict=False)), is_row=True)

    def find_next_header(self, cells: Sequence[str]) -> Header | None:
        """Return the header of a concatenated table if `cells` are other column names, or None."""
        names = [cell.strip(' \t\ufeff"') for cell in cells]
        if len(names) < 2 or self._lowercase_names.isdisjoint(map(str.lower, names)):
            return None
        normalized_names = set(map(normalize_name, filter(None, names)))
        own_names = set(map(normalize_name, filter(None, self.names)))
        is_header = normalized_names == own_names or (
            len(normalized_names & own_names) > 1
            and not TABLE_TEXT_NAMES.isdisjoint(normalized_names)
        )
        return replace(self, names=names) if is_header else None

    def _is_repeated_header(self, cells: Sequence[str]) -> bool:
        pairs = zip(cells, self.names, strict=False)
        return len(cells) > 1 and all(cell.strip(' \ufeff"') == name for cell, name in pairs)


def find_header(rows: list[Header], options: ReadingOptions) -> Header | None:
    """Return the first of the widest `rows` that name a text column, or None."""
    text_names = {normalize_name(options.text_field)} if options.text_field else TABLE_TEXT_NAMES
    known_names = KNOWN_NAMES | {
        *map(normalize_name, [*options.get_explicit_paths().values(), *options.keep_field])
    }

    def is_data_row(row: Header) -> bool:
        """Return whether `row` is data with a value such as "comment", below an unknown header."""
        preceding_rows = (
            other_row
            for other_row in rows
            if other_row.line < row.line and other_row.separator == row.separator
        )
        is_coincidence = (
            len(known_names.intersection(map(normalize_name, row.names))) == 1
            and not options.text_field
        )
        return is_coincidence and any(
            other_row.width == row.width > 1 for other_row in preceding_rows
        )

    text_rows = (row for row in rows if not text_names.isdisjoint(map(normalize_name, row.names)))
    headers = [row for row in text_rows if not is_data_row(row)]
    if not (widest := max(headers, key=lambda row: (row.width, -row.line), default=None)):
        return None
    # In concatenated tables, a later header may be wider than the first.
    first_headers = (
        row
        for row in headers
        if row.separator == widest.separator and row.find_next_header(widest.names)
    )
    return next(first_headers, widest)


def _describe_header(header: Header) -> str:
    """List the column names. A row that may be a post is not quoted: errors are stored."""
    names = [name for name in header.names if name]
    if all(map(is_field_name, names)):
        return f"Its header has {', '.join(map(repr, names[:20]))}"
    return f"Line {header.line} has {header.width} cells; if it is a post, add a header above it"


def require_header(rows: list[Header], options: ReadingOptions, name: str) -> Header:
    header = find_header(rows, options)
    if not header:
        widest_row = max(rows, key=lambda row: (row.width > 1, -row.line, row.width))
        hint = "check --text-field" if options.text_field else "name one with --text-field"
        raise NoPostsError(f"{name}: {NO_TEXT_FIELD}; {hint}. {_describe_header(widest_row)}")
    text_columns = [cell for cell in header.names if normalize_name(cell) in TEXT_NAMES]
    if len(set(text_columns)) < len(text_columns):
        duplicate_name = max(text_columns, key=text_columns.count)
        raise ClaimgraphError(f"{name} has two columns named {duplicate_name!r}; rename one")
    return header


def list_header_candidates(head: Sequence[str]) -> list[Header]:
    """Return each non-blank line of `head` split by each separator."""
    return [
        Header(line_number, csv_parser.split_line(line, separator), separator)
        for line_number, line in enumerate(head, 1)
        if line.strip()
        for separator in csv_parser.SEPARATORS
    ]


def parse_table(
    head: Sequence[str],
    numbered_lines: Iterator[tuple[int, str]],
    name: str,
    options: ReadingOptions,
) -> Iterator[RecordOrRejection]:
    """Yield the records of `numbered_lines`, whose header is among the lines of `head`."""
    candidates = list_header_candidates(head)
    try:
        header = require_header(candidates, options, name)
    except NoPostsError as error:
        widest_row = max(candidates, key=lambda row: row.width)
        rows = csv_parser.parse_rows(numbered_lines, widest_row.separator, len(widest_row.names))
        error.unmapped_records = (row.cells for row in rows)
        raise
    first_header = header
    data_lines = (line for line in numbered_lines if line[0] > first_header.line)
    for row in csv_parser.parse_rows(data_lines, header.separator, len(header.names)):
        location = f"{name} line {row.line_number}"
        try:
            cells = row.require_cells()
            if next_header := header.find_next_header(cells):
                header = next_header
            elif record := header.build_record(location, cells):
                if header.names != first_header.names:
                    record.legacy_values = [dict(zip(first_header.names, cells, strict=False))]
                yield record
        except ValueError as error:
            rejection = build_rejection(location, error, row.text.rstrip("\r\n"))
            yield replace(rejection, is_private=is_private_row(header.names, row.text))
