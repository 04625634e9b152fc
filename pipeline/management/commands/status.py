import json
from argparse import ArgumentParser
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder

from pipeline.graph.filter_parsing import parse_positive_int
from pipeline.management import base
from pipeline.utils.terminal import join_printable_lines

_MAX_SHOWN_SOURCES = 3


def _format_run(run: dict[str, Any]) -> str:
    start, end, sources = run["started_at"], run["finished_at"], run["sources"]
    omitted_count = len(sources) - _MAX_SHOWN_SOURCES
    names = ", ".join(
        [*sources[:_MAX_SHOWN_SOURCES], *[f"and {omitted_count} more"] * (omitted_count > 0)]
    )
    counts = [f"{count:,} {name.replace('_e', ' E')}" for name, count in run["counts"].items()]
    duration_text = (
        f"done in {(end - start).total_seconds():.0f} s" if end else "running, or killed"
    )
    outcome = f"FAILED: {run['error']}" if run["error"] else duration_text
    description = f"{run['command']} {names}".strip()
    return f"  {start:%Y-%m-%d %H:%M}  {description}: {', '.join([*counts, outcome])}"


class Command(base.Command):
    help = """Print the store's row counts, and list its latest runs.

example:
  claimgraph status --json"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--runs",
            type=parse_positive_int,
            default=5,
            metavar="N",
            help="number of runs (default: 5)",
        )
        base.add_json_option(parser)

    def handle(self, *, runs: int, as_json: bool, **_: Any) -> str:
        from pipeline.graph.status import get_store_counts, list_runs
        from pipeline.ingestion.analyzer_versions import count_outdated_texts
        from pipeline.store.refresh import open_graph

        open_graph()
        counts, history = get_store_counts(), list_runs(runs)
        outdated_count = count_outdated_texts()
        if as_json:
            report = counts | {"outdated_texts": outdated_count, "runs": history}
            return json.dumps(report, cls=DjangoJSONEncoder)
        lines = [f"{count:>12,}  {name.replace('_e', ' E')}" for name, count in counts.items()]
        if outdated_count:
            lines.append(f"{outdated_count:>12,}  outdated texts, which `ingest` analyses again")
        heading = ["", "Latest runs (UTC):"] * bool(history)
        return join_printable_lines([*lines, *heading, *map(_format_run, history)])
