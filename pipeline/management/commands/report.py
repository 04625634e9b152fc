from argparse import ArgumentParser, ArgumentTypeError
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.graph.filter_parsing import parse_duration, parse_positive_int, parse_timestamp
from pipeline.graph.filters import FILTER_OPTIONS, add_selection_options, build_selection
from pipeline.management import base
from pipeline.management.notification_options import add_notification_options
from pipeline.utils.errors import ClaimgraphError

if TYPE_CHECKING:
    from pipeline.monitoring.briefs import Brief

_FILTERS = {"text", "author", "field", "source"}


def _parse_end_of_day(text: str) -> datetime:
    try:
        return datetime.combine(date.fromisoformat(text), time(23, 59, 59), UTC)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a date such as 2024-09-28") from None


class Command(base.Command):
    help = """Write a brief: what is new, rising, returning or newly denied, and watch matches.

The first brief gives an overview, and each later one only what has not been listed. With --date,
--at or --overview, earlier briefs have no effect and this one is not recorded.

examples:
  claimgraph report
  claimgraph report 'brief-{time}.html' --notify-command 'mail -s Brief desk@example.org'
  claimgraph report past.html --date 2014-09-30
  claimgraph report overview.html --overview"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "out",
            nargs="?",
            type=lambda text: Path(text).expanduser(),
            metavar="OUT",
            help="an .html or .md file, in whose name {time} is replaced (default: print Markdown)",
        )
        add_end_option = parser.add_mutually_exclusive_group().add_argument
        add_end_option(
            "--date",
            type=_parse_end_of_day,
            metavar="DAY",
            help="the brief as of the end of this day, in UTC",
        )
        add_end_option(
            "--at", type=parse_timestamp, metavar="TIME", help="the brief as of this time"
        )
        add("--overview", action="store_true", help="the main and disputed stories of all posts")
        add(
            "--window",
            type=parse_duration,
            metavar="TIME",
            help="the period to cover, extended back to the last brief (default: 1d)",
        )
        add("--top", type=parse_positive_int, metavar="N", help="items per section (default: 10)")
        add_notification_options(parser)
        add_selection_options(parser, exclude=FILTER_OPTIONS.keys() - _FILTERS)

    def _print_brief(self, brief: Brief) -> None:
        from pipeline.monitoring.rendering import render_markdown

        self.stdout.write(render_markdown(brief))
        self.stdout.flush()

    def handle(
        self, *, out: Path | None, window: timedelta | None, top: int | None, **options: Any
    ) -> str | None:
        from pipeline.management.reports import format_brief_summary
        from pipeline.monitoring import publishing
        from pipeline.store.refresh import open_graph

        at, selection = options["date"] or options["at"], build_selection(options)
        if selection.has_post_filters and not (at or options["overview"]):
            raise ClaimgraphError("a filter needs --date, --at or --overview")
        if window and options["overview"]:
            raise ClaimgraphError("--overview takes no --window")
        window, limit = window or publishing.DEFAULT_WINDOW, top or publishing.DEFAULT_SECTION_LIMIT
        destinations = publishing.Destinations(
            out, options["notify_command"], options["notify_url"]
        )
        open_graph()
        destinations.check_path()
        if at or options["overview"]:
            brief = (
                publishing.build_overview(selection, at, limit)
                if options["overview"]
                else publishing.build_past_brief(selection, at, window, limit)
            )
            if not (path := publishing.deliver_brief(brief, destinations)):
                self._print_brief(brief)
        else:
            brief, path = publishing.publish_next_brief(
                destinations,
                window=window,
                limit=limit,
                print_brief=None if out else self._print_brief,
            )
        return format_brief_summary(brief, path) if path else None
