"""The options that control how records are mapped to posts. They are also keys of the TOML file."""

import io
import json
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

# The option that sets the path of each post field. Checkpoints hash these keys.
FIELD_OPTIONS = {
    "text": "text_field",
    "id": "id_field",
    "created_at": "time_field",
    "author": "author_field",
    "language": "language_field",
    "pictures": "picture_field",
    "reply_to": "reply_field",
}


@dataclass(frozen=True)
class ReadingOptions:
    keep_field: tuple[str, ...] = ()
    text_field: str | None = None
    id_field: str | None = None
    time_field: str | None = None
    author_field: str | None = None
    language_field: str | None = None
    picture_field: str | None = None
    format: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    time_zone: str | None = None
    include_private: bool = False
    query: str | None = None  # a clause of the query DSL, as JSON
    reply_field: str | None = None

    def get_explicit_paths(self) -> dict[str, str]:
        """Return the path that the user set for each post field. An empty path disables it."""
        paths = {field: getattr(self, option) for field, option in FIELD_OPTIONS.items()}
        return {field: path for field, path in paths.items() if path is not None}


DEFAULTS = ReadingOptions()


def serialize_options(options: ReadingOptions) -> str:
    """Return the string that checkpoints hash. Any change to it invalidates every checkpoint."""
    return (
        f"ReadingOptions(keep_field={options.keep_field!r}, text_field={options.text_field!r},"
        f" id_field={options.id_field!r}, time_field={options.time_field!r},"
        f" author_field={options.author_field!r}, language_field={options.language_field!r},"
        f" picture_field={options.picture_field!r}, format={options.format!r},"
        f" encoding={options.encoding!r}, date_order={options.date_order!r},"
        f" time_zone={options.time_zone!r}, include_private={options.include_private!r},"
        f" query={options.query!r}, reply_field={options.reply_field!r})"
    )


def _parse_encoding(name: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(), name).encoding
    except LookupError as error:
        raise ArgumentTypeError(f"{name!r} is not an encoding such as cp1252") from error


def _parse_time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError) as error:
        raise ArgumentTypeError(f"{name!r} is not a time zone such as Europe/Paris") from error


def _parse_query(text: str) -> str:
    try:
        if text.startswith("@") and text.endswith(".json"):
            text = Path(text[1:]).expanduser().read_text(encoding="utf-8-sig")
        if not text.lstrip().startswith("{"):
            return json.dumps({"query_string": {"query": text}})
        clause = json.loads(text)
    except (OSError, ValueError) as error:
        raise ArgumentTypeError(f"cannot read the query as JSON: {error}") from error
    return json.dumps(clause.get("query", clause), sort_keys=True)


def add_reading_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading (the usual layouts need none of these)").add_argument
    for option in FIELD_OPTIONS.values():
        content = "parent post's id" if option == "reply_field" else option.removesuffix("_field")
        add(
            f"--{option.replace('_', '-')}",
            metavar="NAME",
            help=f"the column or dotted path that holds the {content}"
            + "; '' for none" * (option != "text_field"),
        )
    add(
        "--keep-field",
        action="append",
        metavar="NAME,...",
        help="carry these fields of each record into filters and exports",
    )
    add(
        "--format",
        type=str.lower,
        choices=("json", "csv", "text"),
        help="for a file that is taken for something else; csv has any separator",
    )
    add(
        "--encoding",
        type=_parse_encoding,
        metavar="NAME",
        help="if it is detected wrongly: cp1252, mac-roman...",
    )
    add(
        "--date-order",
        type=str.lower,
        choices=("dmy", "mdy", "ymd"),
        help="how to read 01/02/24, if the other rows do not settle it",
    )
    add(
        "--time-zone",
        type=_parse_time_zone,
        metavar="ZONE",
        help="of times without one (default: UTC)",
    )
    add("--include-private", action="store_true", help="also read the posts that are not public")
    add(
        "--query",
        type=_parse_query,
        help="only an index's matching documents: 'lang:en AND flood', JSON, or @FILE.json",
    )


def build_reading_options(arguments: Mapping[str, Any]) -> ReadingOptions:
    values = {field.name: arguments[field.name] for field in fields(ReadingOptions)}
    names = (
        name.strip() for name_list in arguments["keep_field"] or () for name in name_list.split(",")
    )
    values["keep_field"] = tuple(dict.fromkeys(filter(None, names)))
    return ReadingOptions(**values)
