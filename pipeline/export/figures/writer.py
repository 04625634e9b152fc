"""Atomic export of a figure to a file."""

from pathlib import Path

from pipeline.export.figures.content import FigureContent, open_figure_content
from pipeline.export.figures.gexf import write_figure_gexf
from pipeline.export.records import ExportOptions
from pipeline.export.registry import IMAGE_FORMATS, detect_export_format
from pipeline.graph.filters import Selection
from pipeline.store.output_paths import check_output_path
from pipeline.utils.atomic_write import open_atomic_writer
from pipeline.utils.errors import ClaimgraphError


def export_figure(
    selection: Selection, path: Path, options: ExportOptions, title: str | None = None
) -> FigureContent:
    """Write the figure of `selection` to `path`, as an image or as GEXF, and return its content."""
    format_name = detect_export_format(path)
    if format_name not in (*IMAGE_FORMATS, "gexf"):
        raise ClaimgraphError(
            f"a figure cannot be written to {path}: use .svg, .png, .pdf or .gexf"
        )
    if options.dynamic:
        raise ClaimgraphError("a figure has no timeline: omit --dynamic and --step")
    check_output_path(path)
    with open_figure_content(selection, options, title) as content:
        has_story_panel = format_name != "gexf" and (content.stories or content.curve)
        if not (content.diagram.nodes or has_story_panel):
            raise ClaimgraphError(f"no claim passes the filters, so {path} was not written")
        with open_atomic_writer(path, binary=format_name != "gexf") as stream:
            if format_name == "gexf":
                write_figure_gexf(content, stream)
            else:
                from pipeline.export.figures.image import write_image

                write_image(content, stream, format_name)
    return content
