"""The options that select an export's rows and columns, for `export` and the Python API."""

from argparse import ArgumentParser
from collections.abc import Mapping
from typing import Any

from pipeline.export.records import ExportOptions
from pipeline.graph.filters import Selection, add_selection_options, build_selection
from pipeline.utils.errors import ClaimgraphError


def add_content_options(parser: ArgumentParser) -> None:
    for name, help_text in {
        "with-ids": "add the posts' ids, which JSON Lines, Turtle and post tables always have",
        "with-authors": "add the authors' names",
        "with-text": "add the posts' text",
        "no-fields": "omit the --keep-field fields",
        "no-sources": "omit the sources' names, so that equal graphs give equal bytes",
    }.items():
        parser.add_argument(f"--{name}", action="store_true", help=help_text)
    add_selection_options(parser)


def parse_content_options(options: Mapping[str, Any]) -> tuple[Selection, ExportOptions]:
    if options["depth"] and not options["around"]:
        raise ClaimgraphError("--depth needs --around, the start node")
    return build_selection(options), ExportOptions(
        include_ids=options["with_ids"],
        include_authors=options["with_authors"],
        include_text=options["with_text"],
        include_metadata=not options["no_fields"],
        include_sources=not options["no_sources"],
    )
