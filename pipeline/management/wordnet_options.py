"""Command-line options shared by the commands that use WordNet."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path


def add_wordnet_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--wordnet",
        type=Path,
        metavar="DIRECTORY",
        help="WordNet 3.1's database files (default: $CLAIMGRAPH_WORDNET, or the `fetch` cache)",
    )


def parse_fraction(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or float(text) > 1:
        raise ArgumentTypeError(f"{text!r} is not a number from 0 to 1")
    return float(text)
