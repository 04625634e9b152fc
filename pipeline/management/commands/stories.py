import json
from argparse import ArgumentParser
from dataclasses import replace
from typing import Any

from pipeline.graph.filter_parsing import parse_positive_int
from pipeline.graph.filters import (
    FILTER_OPTIONS,
    POST_FILTER_FIELDS,
    add_selection_options,
    build_selection,
)
from pipeline.management import base, story_reports
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.terminal import join_printable_lines

_DEFAULT_STORY_COUNT = 20
_DEFAULT_STORIES_PER_EVENT = 10
_MAX_EVENTS = 20


class Command(base.Command):
    help = """List the stories, or show one: who started, repeated, questioned and denied it.

A story is the posts about one report or rumour. Stories rank by their distinct authors and texts,
and by how closely their posts agree. A story is contested if enough posts support and deny it.

examples:
  claimgraph stories --contested
  claimgraph stories --match "the ferry has sunk" --json
  claimgraph stories --events --since 2015-01-01
  claimgraph stories 90b1e57a6c3d48f2"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("story_id", nargs="?", metavar="ID", help="show this story in detail")
        add("--match", metavar="TEXT", help="the stories about this claim, in your own words")
        add("--contested", action="store_true", help="list only the contested stories")
        add(
            "--events",
            action="store_true",
            help=f"group them into events (the first {_MAX_EVENTS})",
        )
        add(
            "--top",
            type=parse_positive_int,
            metavar="N",
            help=f"number of stories (default: {_DEFAULT_STORY_COUNT},"
            f" or {_DEFAULT_STORIES_PER_EVENT} for each event)",
        )
        add("--json", action="store_true", dest="as_json", help="print JSON")
        add_selection_options(parser, exclude=FILTER_OPTIONS.keys() - set(POST_FILTER_FIELDS))

    def handle(
        self, *, story_id: str | None, contested: bool, events: bool, as_json: bool, **options: Any
    ) -> str:
        from pipeline.graph.stories import find_story, select_stories, serialize_story
        from pipeline.graph.story_details import describe_story
        from pipeline.graph.story_events import list_events, serialize_event
        from pipeline.store.refresh import open_graph

        result: Any
        selection = build_selection(options)
        if story_id and (contested or events or selection.has_claim_filters):
            raise ClaimgraphError("--match, --contested, --events and --top apply only to the list")
        if options["match"] is not None and not selection.match.strip():
            raise ClaimgraphError("--match needs a text")
        open_graph()
        if story_id:
            result = describe_story(find_story(story_id, selection).id, selection)
            lines = story_reports.format_story(result)
        elif events:
            story_count = selection.top or _DEFAULT_STORIES_PER_EVENT
            leading_events = list_events(selection, contested=contested)[:_MAX_EVENTS]
            result = [serialize_event(event, story_count) for event in leading_events]
            lines = story_reports.format_events(result)
        else:
            selection = replace(selection, top=selection.top or _DEFAULT_STORY_COUNT)
            result = [*map(serialize_story, select_stories(selection, contested=contested))]
            lines = story_reports.format_stories(result)
        if as_json:
            return json.dumps(result)
        # Labels come from posts, and may contain terminal escape sequences.
        return join_printable_lines(list(lines) if result else ["No story matches."])
