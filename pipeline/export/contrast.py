"""Writes a comparison of groups as a table or a chart."""

from dataclasses import replace
from pathlib import Path
from typing import IO

from pipeline.export.contrast_chart import render_contrast_chart
from pipeline.export.provenance import build_provenance
from pipeline.export.records import ExportOptions, Table
from pipeline.export.registry import TABLE_FORMATS
from pipeline.graph.contrast.comparison import CONTRAST_COLUMNS, Contrast
from pipeline.graph.filters import Selection
from pipeline.store.output_paths import check_output_path
from pipeline.utils.atomic_write import open_atomic_writer
from pipeline.utils.errors import ClaimgraphError

_FORMATS = (*TABLE_FORMATS, "svg")


def _withhold_text(contrast: Contrast) -> Contrast:
    """Replace each label, which may quote a post, with its summary."""
    return replace(contrast, rows=[row | {"label": row["summary"]} for row in contrast.rows])


def build_contrast_table(contrast: Contrast, selection: Selection, *, include_text: bool) -> Table:
    parameters = {name: value for name, value in contrast.to_dict().items() if name != "rows"}
    provenance = build_provenance(selection, ExportOptions()) | parameters
    rows = (contrast if include_text else _withhold_text(contrast)).rows
    return Table(CONTRAST_COLUMNS, iter(rows), provenance)


def write_contrast_to_stream(
    contrast: Contrast,
    format_name: str,
    stream: IO[str],
    selection: Selection,
    *,
    include_text: bool = False,
) -> None:
    """Write `contrast`. Without `include_text`, a label that quotes a post becomes its summary."""
    if format_name == "svg":
        stream.write(render_contrast_chart(contrast if include_text else _withhold_text(contrast)))
    else:
        table = build_contrast_table(contrast, selection, include_text=include_text)
        TABLE_FORMATS[format_name](table, stream)


def write_contrast(
    contrast: Contrast,
    path: Path,
    selection: Selection | None = None,
    *,
    include_text: bool = False,
) -> None:
    """Write `contrast` atomically. A table records `selection` in its provenance."""
    if (format_name := path.suffix.lower()[1:]) not in _FORMATS:
        suffixes = ", ".join(f".{name}" for name in _FORMATS)
        raise ClaimgraphError(f"unknown format of {path}: use a suffix of {suffixes}")
    check_output_path(path)
    with open_atomic_writer(path) as stream:
        write_contrast_to_stream(
            contrast, format_name, stream, selection or Selection(), include_text=include_text
        )
