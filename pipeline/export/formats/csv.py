"""CSV writer: one table, escaped against spreadsheet formula injection."""

import csv
import json
import re
from typing import IO

from pipeline.export.records import CellValue, Table
from pipeline.export.snapshot import GraphSnapshot
from pipeline.export.tables import build_claims_table

# Without it, Excel does not read the file as UTF-8.
_BYTE_ORDER_MARK = "\ufeff"
_MAX_CELL_LENGTH = 32_767
# A spreadsheet that splits on semicolons or tabs starts a cell after those too.
_FORMULA_START = re.compile(r'(^|[;\t\r\n])(?=[ "]*[=+\-@＝＋－＠])')
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def sanitize_cell(value: CellValue) -> CellValue:
    """Remove control characters from a string `value`, escape formula prefixes and truncate it."""
    if not isinstance(value, str):
        return value
    if not value.isalnum():
        value = _FORMULA_START.sub(r"\1'", _CONTROL_CHARACTERS.sub("", value).strip())
    return value[:_MAX_CELL_LENGTH]


def _format_cell(value: CellValue) -> CellValue:
    return str(value).lower() if isinstance(value, bool) else sanitize_cell(value)


def write_csv_table(table: Table, stream: IO[str]) -> int:
    """Write `table` to `stream`, and return the row count."""
    stream.write(_BYTE_ORDER_MARK)
    writer = csv.writer(stream)
    writer.writerow([*table.columns, "provenance"])
    provenance, row_count = sanitize_cell(json.dumps(table.provenance)), 0
    for row in table.rows:
        cells = (_format_cell(row.get(name)) for name in table.columns)
        writer.writerow([*cells, None if row_count else provenance])
        row_count += 1
    return row_count


def write_csv(graph: GraphSnapshot, stream: IO[str]) -> None:
    write_csv_table(build_claims_table(graph), stream)
