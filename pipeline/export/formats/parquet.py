"""Parquet writer for flat tables."""

import json
from collections.abc import Iterator
from itertools import batched
from typing import IO, Any

from pipeline.export.records import TIMESTAMP_COLUMNS, Table

_ROWS_PER_GROUP = 20_000


def write_parquet_table(table: Table, stream: IO[str]) -> int:
    """Write `table` to the binary buffer of `stream`, and return the row count."""
    from arro3.core import Array, DataType, Field, RecordBatch, RecordBatchReader, Schema
    from arro3.io import write_parquet

    types = {
        str: DataType.string(),
        int: DataType.int64(),
        float: DataType.float64(),
        bool: DataType.bool(),
    }
    cell_types = {name: types[column_type] for name, column_type in table.columns.items()}
    column_types = cell_types | {
        name: DataType.timestamp("ms", tz="UTC") for name in TIMESTAMP_COLUMNS & cell_types.keys()
    }
    metadata = {"provenance": json.dumps(table.provenance)}
    schema = Schema([Field(*column) for column in column_types.items()], metadata=metadata)
    row_count = 0
    # arro3 reports an exception of the iterator, even KeyboardInterrupt, as a plain Exception.
    row_errors: list[BaseException] = []

    def iter_batches() -> Iterator[RecordBatch]:
        nonlocal row_count
        try:
            for rows in batched(table.rows, _ROWS_PER_GROUP, strict=False):
                row_count += len(rows)
                columns = [
                    Array([row.get(name) for row in rows], cell_type).cast(column_types[name])
                    for name, cell_type in cell_types.items()
                ]
                yield RecordBatch(columns, schema=schema)
        except (Exception, KeyboardInterrupt) as error:
            row_errors.append(error)

    text_stream: Any = stream
    try:
        write_parquet(
            RecordBatchReader.from_batches(schema, iter_batches()),
            text_stream.buffer,
            compression="zstd(3)",
            key_value_metadata=metadata,
            max_row_group_size=_ROWS_PER_GROUP,
        )
    except Exception as error:  # It wraps the stream's errors too, such as a full disk.
        raise OSError(str(error)) from error
    if row_errors:
        raise row_errors[0]
    return row_count
