"""Registry of export formats, and export to a stream or atomically to a file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from pipeline.export.formats import csv, gexf, graphml, jsonl, parquet, turtle
from pipeline.export.records import ExportOptions, Table
from pipeline.export.snapshot import ExportCounts, GraphSnapshot, open_snapshot
from pipeline.export.tables import TABLES
from pipeline.graph.filters import Selection
from pipeline.store.output_paths import check_output_path
from pipeline.utils.atomic_write import open_atomic_writer
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.optional_dependencies import require_extra


@dataclass(frozen=True)
class ExportFormat:
    write: Callable[[GraphSnapshot, IO[str]], None]
    media_type: str
    has_layout: bool = False  # positions, sizes and colours
    includes_evidence: bool = False


FORMATS = {
    "gexf": ExportFormat(gexf.write_gexf, "application/gexf+xml", has_layout=True),
    "graphml": ExportFormat(graphml.write_graphml, "application/graphml+xml", has_layout=True),
    "csv": ExportFormat(csv.write_csv, "text/csv"),
    "jsonl": ExportFormat(jsonl.write_jsonl, "application/jsonl", includes_evidence=True),
    "ttl": ExportFormat(turtle.write_turtle, "text/turtle", includes_evidence=True),
}


TABLE_FORMATS: dict[str, Callable[[Table, IO[str]], int]] = {
    "csv": csv.write_csv_table,
    "jsonl": jsonl.write_jsonl_table,
    "parquet": parquet.write_parquet_table,
}
IMAGE_FORMATS = ("svg", "png", "pdf")


def detect_export_format(path: Path, table_name: str | None = None) -> str:
    """Return the format that the suffix of `path` names, if it can be written."""
    format_names = [*TABLE_FORMATS] if table_name else [*(FORMATS | TABLE_FORMATS), *IMAGE_FORMATS]
    if (format_name := path.suffix.lower()[1:]) not in format_names:
        suffixes = ", ".join(f".{format_name}" for format_name in format_names)
        problem = "--table cannot be written to" if table_name else "unknown export format of"
        raise ClaimgraphError(f"{problem} {path}: use a suffix of {suffixes}")
    if format_name in IMAGE_FORMATS:
        require_extra("figures", ["matplotlib"], needed_by="drawing a figure")
    return format_name


def _check_timeline_format(format_name: str, options: ExportOptions) -> None:
    if options.dynamic and format_name != "gexf":
        raise ClaimgraphError("only GEXF has a timeline: export to a .gexf file")


def export_to_stream(
    selection: Selection, format_name: str, stream: IO[str], options: ExportOptions | None = None
) -> ExportCounts:
    """Write the claims that match `selection` to `stream` and return the exported counts.

    `format_name` is a key of FORMATS. `stream` must be opened as UTF-8 with newline="".
    """
    options, export_format = options or ExportOptions(), FORMATS[format_name]
    _check_timeline_format(format_name, options)
    if export_format.includes_evidence:
        options = replace(options, include_ids=True, truncate_repeated_texts=True)
    with open_snapshot(selection, options) as graph:
        export_format.write(graph, stream)
    return graph.counts


def export_to_file(
    selection: Selection, path: Path, options: ExportOptions | None = None
) -> ExportCounts:
    """Write the claims that match `selection` to `path` atomically, in the format of its suffix."""
    format_name = detect_export_format(path)
    check_output_path(path)
    with open_atomic_writer(path) as stream:
        return export_to_stream(selection, format_name, stream, options)


def export_table_to_file(
    selection: Selection, table_name: str, path: Path, options: ExportOptions
) -> int:
    """Write one of TABLES to `path` atomically, and return its row count."""
    format_name = detect_export_format(path, table_name)
    _check_timeline_format(format_name, options)
    check_output_path(path)
    with open_atomic_writer(path) as stream, TABLES[table_name](selection, options) as table:
        return TABLE_FORMATS[format_name](table, stream)
