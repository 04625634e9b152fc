"""Entry point of the `claimgraph` command."""

import io
import os
import sys
from importlib.metadata import version
from threading import RLock

import django
from django.core.management import execute_from_command_line, get_commands, load_command_class
from tqdm import tqdm

from pipeline.analysis.executors import raise_gc_threshold

_APP_NAMES = ("pipeline", "webviz")
# The overview starts with these; the rest follow by name.
_PRIMARY_COMMANDS = (
    "demo",
    "ingest",
    "serve",
    "stories",
    "export",
    "emerging",
    "extract",
    "status",
)
ENVIRONMENT_VARIABLES = {
    "CLAIMGRAPH_HOME": "the data directory, unless --home is given (default: the platform's)",
    "DATABASE_URL": "a PostgreSQL store, instead of SQLite in the data directory",
    "CLAIMGRAPH_ES_API_KEY": "a search server's API key",
    "CLAIMGRAPH_ES_USER": "its username, instead of an API key",
    "CLAIMGRAPH_ES_PASSWORD": "that user's password",
    "CLAIMGRAPH_ES_AWS_REGION": "its AWS region, to sign requests instead of either",
    "CLAIMGRAPH_ES_CLOUD_ID": "the Elastic Cloud deployment that `elastic-cloud://INDEX` refers to",
    "CLAIMGRAPH_ES_CA": "the CA certificate file for its TLS certificate, instead of the system's",
    "CLAIMGRAPH_PASSWORD": "the browser's password, when `serve` is not limited to loopback",
    "CLAIMGRAPH_MODELS": "a directory of pretrained models, instead of downloading them",
    "CLAIMGRAPH_WORDNET": "a directory of WordNet 3.1, instead of downloading it",
}


def list_commands() -> list[str]:
    command_names = {name for name, app in get_commands().items() if app in _APP_NAMES}
    return [
        *(name for name in _PRIMARY_COMMANDS if name in command_names),
        *sorted(command_names.difference(_PRIMARY_COMMANDS)),
    ]


def _format_overview() -> str:
    command_lines = "\n".join(
        f"  {name:<12} {load_command_class(get_commands()[name], name).help.splitlines()[0]}"
        for name in list_commands()
    )
    variable_lines = "\n".join(
        f"  {name:<23} {description}" for name, description in ENVIRONMENT_VARIABLES.items()
    )
    return (
        "usage: claimgraph COMMAND [options]\n\n"
        "Turns social-media posts into a graph of claims.\n\n"
        f"{command_lines}\n\nEnvironment:\n{variable_lines}\n\n"
        "`claimgraph COMMAND --help` gives a command's options."
    )


def set_up_process() -> None:
    """Set up Django and the interpreter. Call it only in processes that claimgraph owns."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "pipeline.settings"
    raise_gc_threshold()
    # The default lock is a named semaphore, which a killed process leaks.
    tqdm.set_lock(RLock())
    django.setup()


def main() -> None:
    set_up_process()
    # On Windows, redirected output would be in the system's code page, which lacks most characters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    arguments = sys.argv[1:]
    if arguments in ([], ["-h"], ["--help"], ["help"]):
        print(_format_overview())
    elif arguments == ["--version"]:
        print(version("claimgraph"))
    else:
        execute_from_command_line(["claimgraph", *arguments])
