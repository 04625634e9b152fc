"""Reads the TOML configuration. Its keys are command-line options, so one parser validates both."""

import os
import tomllib
from argparse import ArgumentParser
from collections.abc import Collection, Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from pipeline.utils.errors import ClaimgraphError

_COMMAND_LINE_ONLY_OPTIONS = {"sources", "config", "home"}


def parse_options(
    table: Mapping[str, Any], parser: ArgumentParser, allowed_names: Collection[str]
) -> dict[str, Any]:
    """Parse `table`, whose values are flags, arguments or lists of arguments, as a command line."""
    defaults, arguments, names = vars(parser.parse_args([])), [], []
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name not in allowed_names:
            hint = "; it belongs above the first [[source]]" * (name in defaults)
            raise CommandError(f"unknown key {key!r}{hint}")
        names.append(name)
        option = name.replace("_", "-")
        if value is True or (value is False and defaults[name] is None):
            arguments.append(f"--{option}" if value else f"--no-{option}")
        elif value is not False:
            arguments += [
                f"--{option}={element}"
                for element in (value if isinstance(value, list) else [value])
            ]
    parsed = vars(parser.parse_args(arguments))
    for name, value in zip(names, table.values(), strict=True):
        if isinstance(value, list) and len(value) > 1 and not isinstance(parsed[name], list):
            raise CommandError(f"{name} takes one value, not a list of {len(value)}")
    return {name: parsed[name] for name in names}


def _pop_source_location(table: dict[str, Any]) -> str:
    location = table.pop("from", None)
    if not isinstance(location, str):
        raise CommandError('each [[source]] needs from = "a file, directory or index URL"')
    return location if "://" in location else os.path.abspath(os.path.expanduser(location))


def read_configuration(
    path: Path, parser: ArgumentParser, per_source_options: Collection[str]
) -> tuple[dict[str, Any], list[tuple[str, dict[str, Any]]]]:
    """Return the global options, and each source's location and options.

    Relative paths are resolved against the directory of `path`.
    """
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        tables = document.pop("source", None)
        if (
            not tables
            or not isinstance(tables, list)
            or not all(isinstance(source_table, dict) for source_table in tables)
        ):
            raise CommandError("it names no [[source]]")
        with chdir(path.parent):
            global_options = parse_options(
                document, parser, vars(parser.parse_args([])).keys() - _COMMAND_LINE_ONLY_OPTIONS
            )
            return global_options, [
                (_pop_source_location(table), parse_options(table, parser, per_source_options))
                for table in tables
            ]
    except FileNotFoundError as error:
        raise ClaimgraphError(f"give a SOURCE, or name your sources in {path}") from error
    except (ValueError, CommandError) as error:
        raise ClaimgraphError(f"{path}: {str(error).removeprefix('Error: ')}") from error
