"""The base command class, shared options and argument parsers."""

import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser
from django.db import DatabaseError

from pipeline.graph.filter_parsing import parse_positive_int
from pipeline.store.errors import format_database_error
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.terminal import join_printable_lines

_MAX_DEFAULT_WORKERS = 8


def parse_seed(text: str) -> int:
    return 0 if text == "0" else parse_positive_int(text)


def _parse_relation_model(text: str) -> str:
    return text.lower() if text.lower() in ("cnn", "rnn", "off") else str(Path(text).resolve())


def add_analysis_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        type=parse_positive_int,
        default=min(os.process_cpu_count() or 1, _MAX_DEFAULT_WORKERS),
        metavar="N",
        help=f"processes that analyse posts (default: one per core, up to {_MAX_DEFAULT_WORKERS})",
    )
    parser.add_argument(
        "--cluster", metavar="ADDRESS", help="analyse on the Dask scheduler at tcp://host:port"
    )
    parser.add_argument("--parser", metavar="NAME", help="default, stanza or spacy:MODEL")
    parser.add_argument(
        "--nre",
        type=_parse_relation_model,
        metavar="MODEL",
        help="the relation extractor: cnn, rnn, off, or a trained one's path"
        " (default: the store's, at first cnn)",
    )


def _parse_endpoint_url(text: str) -> str:
    from pipeline.kb.sparql_client import validate_endpoint_url

    return validate_endpoint_url(text)


def add_sparql_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--sparql",
        type=_parse_endpoint_url,
        metavar="URL",
        help="look up unknown names and facts at this DBpedia endpoint, which is sent those names",
    )


def add_port_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, default=8000, metavar="N", help="default: 8000; 0 takes any free port"
    )


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", dest="as_json", help="print one JSON object")


def add_data_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        type=Path,
        required=True,
        metavar="DIRECTORY",
        help="the data sets, laid out as in docs/training.md",
    )
    parser.add_argument(
        "--framenet",
        type=Path,
        default=Path.home() / "nltk_data/corpora/framenet_v17",
        metavar="DIRECTORY",
        help="FrameNet 1.7 (default: where NLTK's downloader puts it)",
    )


def format_error(error: ClaimgraphError | DatabaseError) -> str:
    """Format `error` without control characters, since it may quote a file's contents."""
    message = format_database_error(error) if isinstance(error, DatabaseError) else str(error)
    return f"claimgraph: {join_printable_lines(message.splitlines())}"


class Command(BaseCommand):
    requires_system_checks = ()
    suppressed_base_arguments = {  # noqa: RUF012
        "--version", "--verbosity", "--settings", "--pythonpath", "--traceback",
        "--no-color", "--force-color",
    }  # fmt: skip

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(
            prog_name, subcommand, formatter_class=RawDescriptionHelpFormatter, **kwargs
        )
        parser.add_argument(
            "--home",
            type=Path,
            metavar="DIRECTORY",
            help="keep this study's data here, instead of in CLAIMGRAPH_HOME or DATABASE_URL",
        )
        return parser

    def execute(self, *args: Any, **options: Any) -> Any:
        if options.get("home"):
            settings.DATA_HOME, settings.DATABASE_URL = options["home"].expanduser().resolve(), None
        return super().execute(*args, **options)

    def run_from_argv(self, argv: list[str]) -> None:
        try:
            super().run_from_argv(argv)
            sys.stdout.flush()
        except (ClaimgraphError, DatabaseError) as error:
            sys.exit(format_error(error))
        except OSError as error:
            # Python would fail again on flushing standard output as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            is_broken_pipe = isinstance(error, BrokenPipeError)  # `claimgraph extract ... | head`
            sys.exit(141 if is_broken_pipe else f"claimgraph: {error}")
        except KeyboardInterrupt:
            print("claimgraph: stopped", file=sys.stderr)
            sys.exit(130)
