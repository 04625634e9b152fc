import json
from argparse import ArgumentParser
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from pipeline.graph.filter_parsing import parse_duration, parse_positive_int, parse_timestamp
from pipeline.graph.filters import FILTER_OPTIONS, add_selection_options, build_selection
from pipeline.management import base
from pipeline.utils.terminal import join_printable_lines

if TYPE_CHECKING:
    from pipeline.graph.trends.emerging import TrendReport

_FILTERS = {"text", "author", "field", "source", "category"}


def _format_counts(row: dict[str, Any]) -> str:
    return f"{row['score']:>7.1f}{row['texts']:>7}{row['expected']:>10}{row['authors']:>9}"


def _format_rising(report: TrendReport) -> Iterator[str]:
    if report.at:
        yield (
            f"Rising from {report.window_start:%Y-%m-%d %H:%M} to {report.at:%Y-%m-%d %H:%M} UTC:"
            f" {report.window_texts:,} texts, against {report.baseline_texts:,}"
            f" since {report.baseline_start:%Y-%m-%d %H:%M}"
        )
    yield report.empty_reason or "  score  texts  expected  authors"
    for row in report.rising:
        yield f"{_format_counts(row)}  {row['label']}"
        for claim in row.get("claims", ()):
            yield f"{'':37}{claim['label']} [{claim['posts']}]"


def _format_stories(report: TrendReport) -> Iterator[str]:
    if not report.stories:
        yield "No story is rising."
        return
    yield "Rising stories"
    yield "  score  texts  expected  authors"
    for row in report.stories:
        label = row["label"] + " [contested]" * row["contested"]
        yield f"{_format_counts(row)}  {row['id']}  {label}"


def _format_contested(report: TrendReport) -> Iterator[str]:
    if not report.contested:
        yield "No claim in the window is contested."
        return
    yield "Contested, with the support of each side"
    yield "  affirm   deny"
    for row in report.contested:
        yield f"{row['affirming']:>8}{row['denying']:>7}  {row['label']}"


class Command(base.Command):
    help = """List the rising entities, claims and stories, and the contested claims.

A score is -log10 p of an exact test against the entity's or claim's past and the stream's volume.
Copies of a text count once and each author is capped, so one account makes no trend. Rising claims
are news, unless --category names another category.

examples:
  claimgraph emerging
  claimgraph emerging --at 2014-08-04 --window 7d --json
  claimgraph emerging --contested --window 10y"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "--at",
            type=parse_timestamp,
            metavar="TIME",
            help="end the window here, and use nothing later (default: the newest post)",
        )
        add(
            "--window",
            type=parse_duration,
            metavar="TIME",
            help="default: 7d; 1d or 1h if the posts span too little time for that",
        )
        add(
            "--top",
            type=parse_positive_int,
            default=20,
            metavar="N",
            help="number of rows (default: 20)",
        )
        add_section = parser.add_mutually_exclusive_group().add_argument
        add_section("--contested", action="store_true", help="list only the contested claims")
        add_section("--stories", action="store_true", help="list only the rising stories")
        add("--json", action="store_true", dest="as_json", help="print one ranked JSON list")
        add_selection_options(parser, exclude=FILTER_OPTIONS.keys() - _FILTERS)

    def handle(
        self,
        *,
        at: datetime | None,
        window: timedelta | None,
        top: int,
        contested: bool,
        stories: bool,
        as_json: bool,
        **options: Any,
    ) -> str:
        from pipeline.graph.trends.emerging import detect_trends
        from pipeline.store.refresh import open_graph

        open_graph()
        report = detect_trends(build_selection(options), at=at, window=window, top=top)
        if as_json:
            if stories:
                return json.dumps(report.stories)
            if report.empty_reason and not contested:
                self.stderr.write(report.empty_reason)
            return json.dumps(report.contested if contested else report.rising)
        if contested or stories:
            lines = [*(_format_contested if contested else _format_stories)(report)]
        else:
            lines = [*_format_rising(report), "", *_format_stories(report), ""]
            lines += _format_contested(report)
        # Labels come from posts, and may contain terminal escape sequences.
        return join_printable_lines(lines)
