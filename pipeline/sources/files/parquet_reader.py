"""Parsing of Parquet files, one batch of rows at a time."""

import json
from collections.abc import Iterator
from typing import IO, Any

from pipeline.sources.reader import RawRecord
from pipeline.utils.errors import ClaimgraphError

MAGIC = b"PAR1"


def _convert_value(value: object) -> str:
    """Return a string for a timestamp, a decimal or bytes, which JSON lacks."""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _read_rows(stream: IO[bytes], name: str) -> Iterator[dict[str, Any]]:
    from arro3.io import read_parquet

    try:
        for batch in read_parquet(stream):
            names = batch.schema.names
            columns = [column.to_pylist() for column in batch.columns]
            for values in zip(*columns, strict=True):
                yield dict(zip(names, values, strict=True))
    except Exception as error:  # arro3 raises the base class.
        raise ClaimgraphError(f"cannot read {name} as Parquet: {error}") from error


def parse_parquet(stream: IO[bytes], name: str) -> Iterator[RawRecord]:
    for row_number, row in enumerate(_read_rows(stream, name), 1):
        record = json.loads(json.dumps(row, default=_convert_value))
        yield RawRecord(f"{name} row {row_number}", record)
