"""Parsing of each visible sheet with a text column in an Excel workbook."""

import warnings
from collections.abc import Callable, Iterator
from datetime import date, time
from itertools import chain, islice
from typing import IO, Any

from pipeline.sources.field_paths import normalize_name, to_string
from pipeline.sources.files.csv_parser import HEAD_LINES
from pipeline.sources.files.csv_reader import Header, require_header
from pipeline.sources.options import ReadingOptions
from pipeline.sources.reader import NoPostsError, RecordOrRejection
from pipeline.utils.errors import ClaimgraphError

WORKBOOK_MEMBER = "xl/workbook.xml"
_MAX_ROWS, _MAX_COLUMNS = 1_048_576, 1000


def _read_sheets(stream: IO[bytes], name: str) -> Iterator[tuple[str, bool, Iterator[list[str]]]]:
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    def format_cell(cell: Any) -> str:
        if isinstance(cell, date | time):
            return cell.isoformat()
        return unescape(cell) if isinstance(cell, str) else "" if cell is None else to_string(cell)

    def read_rows(sheet: Any) -> Iterator[list[str]]:
        sheet.reset_dimensions()  # Some programs declare too few rows.
        try:
            for row_index, cells in enumerate(sheet.iter_rows(values_only=True)):
                if row_index == _MAX_ROWS:
                    raise ValueError(f"it has more than Excel's {_MAX_ROWS:,} rows")
                yield [format_cell(cell) for cell in cells[:_MAX_COLUMNS]]
        except Exception as error:
            raise ClaimgraphError(f"cannot read {name}, sheet {sheet.title}: {error}") from error

    warnings.filterwarnings("ignore", module="openpyxl")  # They concern unsupported styles.
    try:
        excel_workbook = load_workbook(stream, read_only=True, data_only=True)
    except Exception as error:  # openpyxl propagates the exceptions of its parsers.
        raise ClaimgraphError(f"cannot read {name} as a workbook: {error}") from error
    return (
        (worksheet.title, worksheet.sheet_state == "visible", read_rows(worksheet))
        for worksheet in excel_workbook.worksheets
    )


def _resembles_posts(rows: list[Header], post_headers: list[Header]) -> bool:
    """Return whether `rows` mostly have a sentence, and the columns of a sheet that has posts."""
    sentence_count = sum(any(cell.count(" ") > 1 for cell in row.names) for row in rows)
    names = {normalize_name(name) for name in rows[0].names if name}
    return sentence_count >= len(rows) / 2 and any(
        header.width == rows[0].width > 2 or not names.isdisjoint(map(normalize_name, header.names))
        for header in post_headers
    )


def parse_workbook(
    stream: IO[bytes],
    name: str,
    options: ReadingOptions,
    on_skipped_sheet: Callable[[NoPostsError], None],
) -> Iterator[RecordOrRejection]:
    """Yield the records of each visible sheet that has a text column.

    Raise NoPostsError if there is none, and ClaimgraphError if another sheet seems to have posts.
    """
    headers: list[Header] = []
    skipped_sheets: list[tuple[NoPostsError, list[Header]]] = []
    refusals = []
    for title, is_visible, rows in _read_sheets(stream, name):
        head, sheet_name = list(islice(rows, HEAD_LINES)), f"{name} sheet {title}"
        candidates = [
            Header(row_number, [cell.strip() for cell in cells], "")
            for row_number, cells in enumerate(head, 1)
            if any(cells)
        ]
        if not candidates:
            continue
        try:
            header = require_header(candidates, options, sheet_name)
        except NoPostsError as error:
            error.unmapped_records = chain(head, rows)
            skipped_sheets.append((error, candidates))
            continue
        if not is_visible:
            refusals.append(f"{sheet_name} is hidden and has a text column; unhide or delete it")
            continue
        headers.append(header)
        for row_number, cells in enumerate(chain(head[header.line :], rows), header.line + 1):
            if next_header := header.find_next_header(cells):
                header = next_header
            elif record := header.build_record(f"{sheet_name} row {row_number}", cells):
                yield record
    refusals += (
        f"{error}. It resembles another sheet's posts; give it that sheet's header, or delete it"
        for error, first_rows in skipped_sheets
        if _resembles_posts(first_rows, headers)
    )
    if refusals:
        raise ClaimgraphError("; ".join(refusals))
    errors = [error for error, _ in skipped_sheets]
    if errors and not headers:
        errors[0].unmapped_records = chain(*(error.unmapped_records for error in errors))
        raise errors[0]
    for header_error in errors:
        on_skipped_sheet(header_error)
