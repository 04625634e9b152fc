"""A CSV parser for any separator, in which invalid quoting affects only its own line."""

import csv
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pipeline.sources.files import lines

SEPARATORS = ",\t;|"
# The header must be among this many first lines.
HEAD_LINES = 50
_MAX_HEADER_LENGTH = 100_000
# Tried for a line with invalid quoting: backslash escapes, no quoting, then non-strict parsing.
_FALLBACK_DIALECTS: tuple[dict[str, Any], ...] = (
    {"escapechar": "\\", "strict": True},
    {"quoting": csv.QUOTE_NONE},
    {},
)

csv.field_size_limit(lines.MAX_LINE_LENGTH)


class Row(NamedTuple):
    line_number: int
    text: str
    # None if no dialect parses `text`.
    cells: list[str] | None

    def require_cells(self) -> list[str]:
        lines.validate_line(self.text)
        if self.cells is None:
            raise ValueError('a quote is not closed, or one inside a text is not doubled as ""')
        return self.cells


class _RewindableLines:
    """A line iterator that can push back the lines consumed after an unbalanced quote."""

    def __init__(self, numbered_lines: Iterator[tuple[int, str]]) -> None:
        self._numbered_lines, self._pushed_back = numbered_lines, deque[tuple[int, str]]()
        self.consumed: list[tuple[int, str]] = []
        self._length = 0

    def __iter__(self) -> _RewindableLines:
        return self

    def __next__(self) -> str:
        line = self._pushed_back.popleft() if self._pushed_back else next(self._numbered_lines)
        self._length = len(line[1]) + (self._length if self.consumed else 0)
        self.consumed.append(line)
        if self._length > lines.MAX_LINE_LENGTH:
            raise csv.Error("too long")
        return line[1]

    def rewind_to_second_line(self) -> None:
        self._pushed_back.extendleft(reversed(self.consumed[1:]))
        del self.consumed[1:]


def split_line(line: str, separator: str) -> list[str]:
    """Return the stripped cells of a possible header `line`, tolerating invalid quoting."""
    text = line[:_MAX_HEADER_LENGTH].strip("\r\n")
    cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return [cell.strip(" \t\ufeff") for cell in cells]


def _parse_single_line(line: str, separator: str, column_count: int) -> list[str] | None:
    for dialect in _FALLBACK_DIALECTS:
        with suppress(csv.Error):
            [cells] = csv.reader([line], delimiter=separator, **dialect)
            if len(cells) == column_count:
                return cells
    return None


def _are_unquoted_tsv_rows(row_lines: Sequence[str], column_count: int) -> bool:
    """Return whether each of `row_lines` is a complete row, so that its quotes are literal.

    Many programs write TSV without quoting. A column that starts with a digit in the first line,
    such as an id, must do so in all lines.
    """
    rows = [line.split("\t") for line in row_lines if line.strip()]
    return (
        column_count > 1
        and all(len(row) == column_count for row in rows)
        and all(
            cell[:1].isdecimal()
            for column in zip(*rows, strict=True)
            if column[0][:1].isdecimal()
            for cell in column
        )
    )


def parse_rows(
    numbered_lines: Iterator[tuple[int, str]], separator: str, column_count: int
) -> Iterator[Row]:
    """Yield the rows of `numbered_lines`. `column_count` resolves ambiguous quoting."""
    source = _RewindableLines(numbered_lines)
    # In a single column, the space after a comma is part of the text.
    reader = csv.reader(source, delimiter=separator, strict=True, skipinitialspace=column_count > 1)
    while True:
        source.consumed.clear()
        cells: list[str] | None
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        row_lines = [line for _, line in source.consumed]
        if cells is None or (
            separator == "\t"
            and (len(row_lines) > 1 or 0 < len(cells) < column_count)
            and _are_unquoted_tsv_rows(row_lines, column_count)
        ):
            source.rewind_to_second_line()
            del row_lines[1:]
            cells = _parse_single_line(row_lines[0], separator, column_count)
        yield Row(source.consumed[0][0], "".join(row_lines), cells)
