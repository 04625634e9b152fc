"""Generator of docs/reference.md from the commands' help texts.

Usage: python docs/write_reference.py
"""

import os
from argparse import Action, ArgumentParser, _SubParsersAction
from collections.abc import Iterator
from pathlib import Path
from textwrap import dedent

import django
from django.core.management import get_commands, load_command_class

from pipeline.cli import ENVIRONMENT_VARIABLES, list_commands
from pipeline.management.base import Command

REFERENCE_PATH = Path(__file__).with_name("reference.md")
_COMMON_OPTIONS = {"--help", "--home", *Command.suppressed_base_arguments, "--skip-checks"}


def _format_argument_row(action: Action) -> str:
    choices = action.choices and ", ".join(map(str, action.choices))
    placeholder = "" if action.nargs == 0 else action.metavar or choices or action.dest.upper()
    ellipsis = "..." * (action.nargs in ("+", "*"))
    usage = f"{', '.join(action.option_strings)} {placeholder}{ellipsis}".strip()
    help_text = (action.help or "") % {"default": action.default}
    return f"| `{usage}` | {help_text} |".replace("<", "&lt;")


def _format_section(name: str, parser: ArgumentParser, level: int = 2) -> Iterator[str]:
    yield f"{'#' * level} {name}"
    for paragraph in filter(None, (parser.description or "").split("\n\n")):
        is_example = paragraph.startswith("example")
        yield f"```\n{dedent(paragraph.partition(chr(10))[2])}\n```" if is_example else paragraph
    command_actions = [
        action for action in parser._actions if _COMMON_OPTIONS.isdisjoint(action.option_strings)
    ]
    if rows := [
        _format_argument_row(action)
        for action in command_actions
        if not isinstance(action, _SubParsersAction)
    ]:
        yield "\n".join(["| argument | meaning |", "|---|---|", *rows])
    for action in command_actions:
        for subcommand, subparser in (
            action.choices.items() if isinstance(action, _SubParsersAction) else ()
        ):
            yield from _format_section(f"{name} {subcommand}", subparser, level + 1)


def render_reference() -> str:
    blocks = [
        "# Reference",
        "Written from `--help` by `make reference`. Every command also takes `--home DIRECTORY`.\n"
        "[Commands](commands.md) covers what they share.",
        "## Settings",
        "\n".join(
            ["| environment variable | meaning |", "|---|---|"]
            + [
                f"| `{name}` | {description} |"
                for name, description in ENVIRONMENT_VARIABLES.items()
            ]
        ),
        "On Linux, the platform's data directory is `~/.local/share/claimgraph`. The options of\n"
        "`ingest` can also be set in its [TOML file](runs.md#on-a-schedule).",
    ]
    for name in list_commands():
        blocks += _format_section(
            name, load_command_class(get_commands()[name], name).create_parser("", name)
        )
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "pipeline.settings"
    django.setup()
    REFERENCE_PATH.write_text(render_reference(), encoding="utf-8")
