"""Reader for user-supplied tables whose column names are not known in advance."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from pipeline.sources.files import csv_parser, lines
from pipeline.sources.files.decoding import decode_stream
from pipeline.utils import decompression
from pipeline.utils.errors import ClaimgraphError

MAX_TABLE_BYTES = 200_000_000


def _estimate_shape(head: Sequence[str], separator: str) -> tuple[int, int]:
    """Return (row count, column count) for the most common width of `head` at `separator`."""
    widths = Counter(len(csv_parser.split_line(line, separator)) for line in head)
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))


def _iterate_rows(path: Path) -> Iterator[list[str]]:
    """Yield the non-empty rows of `path`, starting after any title rows."""
    with decompression.open_decompressed(path) as binary:
        stream = decode_stream(binary, str(path), None)
        numbered_lines = lines.enumerate_lines((), stream)
        head = list(islice(numbered_lines, csv_parser.HEAD_LINES))
        shapes = {
            separator: _estimate_shape([line for _, line in head], separator)
            for separator in "\t" + csv_parser.SEPARATORS  # A tab wins a tie.
        }
        separator = max(shapes, key=lambda candidate: shapes[candidate][0])
        column_count, has_started = shapes[separator][1], False
        for row in csv_parser.parse_rows(chain(head, numbered_lines), separator, column_count):
            if binary.raw.byte_count > MAX_TABLE_BYTES:
                raise ClaimgraphError(f"{path} exceeds {MAX_TABLE_BYTES // 10**6} MB")
            try:
                cells = [cell.strip() for cell in row.require_cells()]
            except ValueError as error:
                raise ClaimgraphError(f"{path} line {row.line_number}: {error}") from error
            has_started = has_started or (len(cells) >= column_count and sum(map(bool, cells)) > 1)
            if has_started and any(cells):
                yield cells


def read_table(path: Path) -> list[list[str]]:
    """Return the rows of the table at `path`, padded to equal length, without title rows."""
    try:
        rows = list(_iterate_rows(path))
    except (*decompression.ERRORS, UnicodeError) as error:
        cause = decompression.describe_error(error)
        raise ClaimgraphError(f"cannot read {path}: {cause}") from error
    if not rows:
        raise ClaimgraphError(f"{path} has no columns separated by tabs, commas or semicolons")
    column_count = len(rows[0])
    for row in rows:
        if any(row[column_count:]):
            raise ClaimgraphError(
                f"{path}: the row that starts {row[0][:40]!r} has {len(row)} cells,"
                f" not {column_count}"
            )
    return [(row + [""] * column_count)[:column_count] for row in rows]


def read_records(path: Path) -> list[dict[str, str]]:
    header, *rows = read_table(path)
    return [dict(zip(header, row, strict=True)) for row in rows]
