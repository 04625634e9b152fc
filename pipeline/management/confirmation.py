"""Confirmation of irreversible commands."""

import sys
from argparse import ArgumentParser

from pipeline.utils.errors import ClaimgraphError


def add_yes_option(parser: ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="do not ask, even on a terminal")


def is_interactive() -> bool:
    """Return whether a user can both see a prompt and answer it."""
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))


def require_confirmation(question: str) -> None:
    print(f"{question} This cannot be undone. [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise ClaimgraphError("cancelled; nothing was changed")
