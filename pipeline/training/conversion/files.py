"""The types and file helpers that all converters share."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pipeline.utils.decompression import open_decompressed
from pipeline.utils.errors import ClaimgraphError

# The lines of each output file, by its path relative to the data directory.
OutputFiles = dict[str, Iterable[str]]
Row = dict[str, Any]


def find_files(directory: Path, pattern: str) -> list[Path]:
    if not (paths := sorted(directory.rglob(pattern))):
        raise ClaimgraphError(f"{directory} contains no file that matches {pattern}")
    return paths


def find_file(directory: Path, pattern: str) -> Path:
    return min(find_files(directory, pattern), key=lambda path: len(path.parts))


def read_lines(path: Path) -> Iterator[str]:
    """Split on line feeds only, since posts contain other line separators."""
    with open_decompressed(path) as lines:
        yield from (line.decode(errors="replace").rstrip("\r\n") for line in lines)


def read_json(path: Path) -> Any:
    return json.loads("\n".join(read_lines(path)))


def read_json_rows(path: Path) -> Iterator[Row]:
    return map(json.loads, filter(None, read_lines(path)))


def format_json_rows(rows: Iterable[Row]) -> Iterator[str]:
    return (json.dumps(row, ensure_ascii=False) for row in rows)


def format_table(header: str, rows: Iterable[Iterable[str]]) -> list[str]:
    """`header` has the column names, separated by spaces."""
    return ["\t".join(row) for row in (header.split(), *rows)]
