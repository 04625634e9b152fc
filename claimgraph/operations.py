"""The implementation of each method of Study. It runs in the study's subprocess."""

from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from django.core.management.base import CommandError, CommandParser
from django.db import DatabaseError, connection

from pipeline.export import in_memory
from pipeline.export.contrast import build_contrast_table
from pipeline.export.records import ExportOptions
from pipeline.export.snapshot import open_read_transaction, open_snapshot
from pipeline.export.story_tables import build_stories_table
from pipeline.export.tables import TABLES
from pipeline.graph.filters import (
    FILTER_OPTIONS,
    POST_FILTER_FIELDS,
    Selection,
    add_selection_options,
    build_selection,
)
from pipeline.management.commands import contrast, ingest
from pipeline.management.config_file import parse_options
from pipeline.management.export_options import add_content_options, parse_content_options
from pipeline.store.database import MissingStoreError
from pipeline.store.errors import format_database_error
from pipeline.store.refresh import open_graph
from pipeline.utils.errors import ClaimgraphError

if TYPE_CHECKING:
    from networkx import MultiDiGraph
    from pandas import DataFrame

Options = dict[str, Any]


def _parse_keywords(keywords: Options, parser: ArgumentParser) -> Options:
    """Return the value of each of `parser`'s options, after applying `keywords`."""
    defaults = vars(parser.parse_args([]))
    names = [name for name in defaults if name != "sources"]
    if name := min(keywords.keys() - names, default=None):
        similar_names = get_close_matches(name, names, 1)
        hint = f"did you mean {similar_names[0]!r}?" if similar_names else f"use {', '.join(names)}"
        raise ClaimgraphError(f"unknown keyword {name!r}; {hint}")
    for name in FILTER_OPTIONS:
        if keywords.get(name) == []:  # As an absent filter, it would select everything.
            raise ClaimgraphError(f"{name} is empty; give at least one value, or None")
    try:
        return defaults | parse_options(keywords, parser, names)
    except CommandError as error:
        raise ClaimgraphError(str(error).removeprefix("Error: ")) from error


def _parse_export_keywords(keywords: Options) -> tuple[Selection, ExportOptions]:
    parser = CommandParser()
    add_content_options(parser)
    return parse_content_options(_parse_keywords(keywords, parser))


def _open_store(create: bool) -> None:
    try:
        open_graph(create=create)
    except MissingStoreError as error:
        raise ClaimgraphError(
            f"there is no study in {error.location}; check its spelling, or pass create=True"
        ) from None


def _ingest(sources: list[str | bytes], keywords: Options) -> dict[str, int]:
    if "-" in sources:
        raise ClaimgraphError("standard input is not a source here; pass a path or a data frame")
    command = ingest.Command()
    command.add_arguments(parser := CommandParser())
    options = _parse_keywords(keywords, parser)
    if options["prune"] and any(isinstance(source, bytes) for source in sources):
        raise ClaimgraphError("prune needs a file or an index: all data frames are one source")
    command.handle(**options | {"sources": sources})
    return {"read": 0, "added": 0, "rejected": 0, **command.counts}


def _get_table(name: str, keywords: Options) -> DataFrame:
    if name not in TABLES:
        raise ClaimgraphError(f"unknown table {name!r}; use {', '.join(TABLES)}")
    selection, options = _parse_export_keywords(keywords)
    with TABLES[name](selection, options) as table:
        return in_memory.build_data_frame(table)


def _list_stories(match: str | None, contested: bool, keywords: Options) -> DataFrame:
    if match is not None and not (isinstance(match, str) and match.strip()):
        raise ClaimgraphError("match needs a text")
    selection, options = _parse_export_keywords(keywords)
    selection = replace(selection, match=match or "")  # A sentence may exceed the filter's limit.
    with open_read_transaction():
        return in_memory.build_data_frame(build_stories_table(selection, options, contested))


def _compare_groups(keywords: Options) -> DataFrame:
    parser = CommandParser()
    parser.add_argument("--by", default="")
    contrast.add_comparison_options(parser)
    add_selection_options(parser, exclude=FILTER_OPTIONS.keys() - {*POST_FILTER_FIELDS, "top"})
    options = _parse_keywords(keywords, parser)
    row_limit = options.pop("top")
    selection, result = build_selection(options), contrast.run_comparison(options, row_limit)
    for note in result.notes:
        print(note)
    table = build_contrast_table(result, selection, include_text=options["with_text"])
    return in_memory.build_data_frame(table)


def _build_graph(keywords: Options) -> MultiDiGraph:
    with open_snapshot(*_parse_export_keywords(keywords)) as graph:
        return in_memory.build_networkx_graph(graph)


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "open_store": lambda _: None,
    "ingest": _ingest,
    "get_table": _get_table,
    "list_stories": _list_stories,
    "compare_groups": _compare_groups,
    "build_graph": _build_graph,
}


def run_operation(name: str, *arguments: Any) -> Any:
    try:
        _open_store(create=name == "open_store" and arguments[0])
        return _OPERATIONS[name](*arguments)
    except DatabaseError as error:
        raise ClaimgraphError(format_database_error(error)) from error
    except OSError as error:
        raise ClaimgraphError(str(error)) from error
    finally:
        connection.close()
