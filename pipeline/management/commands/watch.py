import json
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from pipeline.graph.filter_parsing import parse_positive_int
from pipeline.management import base
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.terminal import join_printable_lines

_USAGE = {"add": "TEXT", "list": "", "remove": "NUMBER"}
_MAX_PREVIEWED_STORIES = 3


def _parse_number(text: str) -> int:
    try:
        return parse_positive_int(text)
    except ArgumentTypeError as error:
        raise ClaimgraphError(f"{error}; see `claimgraph watch list`") from error


class Command(base.Command):
    help = """Track claims in your own words. `report` lists the posts that match them.

examples:
  claimgraph watch add "The dam has collapsed"
  claimgraph watch list
  claimgraph watch remove 1"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=_USAGE)
        parser.add_argument("value", nargs="?", metavar="TEXT|NUMBER")
        parser.add_argument(
            "--json", action="store_true", dest="as_json", help="print one JSON list"
        )

    def handle(self, *, action: str, value: str | None, as_json: bool, **_: Any) -> str:
        from pipeline.graph.filters import Selection
        from pipeline.graph.stories import select_stories
        from pipeline.monitoring.watches import add_watch, list_watches, remove_watch
        from pipeline.store.refresh import open_graph

        if (value is None) == bool(_USAGE[action]):
            raise ClaimgraphError(f"usage: watch {action} {_USAGE[action]}".strip())
        open_graph()
        if action == "list":
            watches = list_watches()
            lines = [f"{watch.id:>4}  {watch.text}" for watch in watches] or [
                "There are no watches."
            ]
        elif action == "remove":
            watches = [watch := remove_watch(_parse_number(value or ""))]
            lines = [f"Removed watch {watch.id}: {watch.text}"]
        else:
            watches = [watch := add_watch(value or "")]
            stories = select_stories(Selection(match=watch.text, top=_MAX_PREVIEWED_STORIES))
            previews = [f"{story.post_count:>7,} posts  {story.label}" for story in stories]
            remark = "The closest stories so far:" if previews else "No story matches it yet."
            lines = [f"Added watch {watch.id}. {remark}", *previews]
        if as_json:
            return json.dumps([{"id": watch.id, "text": watch.text} for watch in watches])
        return join_printable_lines(lines)
