from argparse import ArgumentParser
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.export.records import ExportOptions
from pipeline.graph.filter_parsing import parse_duration
from pipeline.graph.filters import POST_FILTER_FIELDS, Selection
from pipeline.management import base
from pipeline.management.export_options import add_content_options, parse_content_options
from pipeline.utils.counts import format_count
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.terminal import strip_unprintable

# A drawing with more edges than this is too dense to read.
_MAX_READABLE_EDGES = 2000
# The filters that accept any text. An unknown --source or --around is always an error.
_FREE_TEXT_FILTERS = ("author", "field", "text", "match", "frame")


def _require_filter_matches(selection: Selection, path: Path, selects_stories: bool) -> None:
    """Raise an error if a free-text filter alone matches nothing in the store, as a typo does."""
    from pipeline.graph.post_filters import query_posts
    from pipeline.graph.querysets import select_claims
    from pipeline.graph.stories import select_stories

    for name in _FREE_TEXT_FILTERS:
        if not (value := getattr(selection, name)):
            continue
        single_filter = Selection(**{name: value})
        has_match = (
            query_posts(single_filter).exists()
            if name in POST_FILTER_FIELDS
            else next((select_stories if selects_stories else select_claims)(single_filter), None)
        )
        if not has_match:
            raise ClaimgraphError(
                f"--{name} matches nothing in the store, so {path} was not replaced;"
                " check its spelling, or add --allow-empty"
            )


def _apply_story_options(
    selection: Selection, options: Mapping[str, Any], export_options: ExportOptions
) -> tuple[Selection, str | None]:
    """Return `selection` restricted to --story or --event, and that story's or event's label."""
    from pipeline.export.story_tables import get_exported_label
    from pipeline.graph.stories import find_story
    from pipeline.graph.story_events import Event, resolve_event_filter

    post_filters = selection.extract_post_filters()
    if options["event"] is not None:
        event = resolve_event_filter(options["event"], post_filters)
    elif options["story"] is not None:
        story = find_story(options["story"], post_filters)
        event = Event([story])
    else:
        return selection, None
    # An event's label is keywords, unless it is its first story's label, which quotes a post.
    is_quotation = event.label == event.stories[0].label
    label = event.label
    if is_quotation:  # As a title, a disputed report would read as a fact.
        story = event.stories[0]
        label = "Contested: " * story.is_contested + get_exported_label(story, export_options)
    return replace(selection, story_ids=tuple(story.id for story in event.stories)), label


def _is_figure(
    format_name: str, graph_name: str | None, selection: Selection, options: ExportOptions
) -> bool:
    from pipeline.export.registry import IMAGE_FORMATS

    if format_name == "gexf" and graph_name is None:
        return bool(selection.story_ids) and not options.dynamic
    return graph_name == "figure" or format_name in IMAGE_FORMATS


def _export_figure(
    selection: Selection, path: Path, options: ExportOptions, title: str | None
) -> str:
    from pipeline.export.figures.writer import export_figure

    content = export_figure(selection, path, options, title)
    contents = format_count(content.diagram.claim_count, "claim")
    if content.stories and path.suffix.lower() != ".gexf":
        contents = f"{format_count(len(content.stories), 'story', 'stories')} and {contents}"
    return strip_unprintable(f"Wrote a figure of {contents} to {path}.")


class Command(base.Command):
    help = """Write the graph as GEXF, GraphML, CSV, JSON Lines, Parquet or Turtle, or draw it.

It writes every claim that passes the filters. --top, --match and --around select a subgraph. Up
to 20,000 edges, GEXF and GraphML have a layout. OUT is replaced only by a complete file.
An .svg, .png or .pdf file is a figure of the leading stories and claims.

examples:
  claimgraph export graph.gexf
  claimgraph export figure.svg --event 5d1c0e4f9a7b3c21
  claimgraph export ebola.gexf --around Ebola --depth 2 --top 300 --dynamic
  claimgraph export denied.csv --reading denied --reading contested --with-text
  claimgraph export evidence.parquet --table evidence"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "out",
            type=lambda text: Path(text).expanduser(),
            metavar="OUT",
            help="a file name ending in .gexf, .graphml, .csv, .jsonl, .parquet, .ttl, .svg, .png"
            " or .pdf",
        )
        parser.add_argument(
            "--table",
            choices=("claims", "nodes", "evidence", "posts", "stories", "story_posts"),
            help="the table to write as .csv, .jsonl or .parquet (default: claims)",
        )
        parser.add_argument(
            "--graph",
            choices=("claims", "figure", "authors"),
            help="the graph of a .gexf file; authors joins them to stories by stance"
            " (default: figure with --story or --event, else claims)",
        )
        parser.add_argument("--title", metavar="TEXT", help="the title of an image")
        story_options = parser.add_mutually_exclusive_group()
        story_options.add_argument(
            "--story", metavar="ID", help="only the posts of this story, as `stories` lists it"
        )
        story_options.add_argument(
            "--event", metavar="ID", help="only the posts of the event that includes this story"
        )
        add_content_options(parser)
        for name, help_text in {
            "dynamic": "add times for Gephi's timeline (GEXF only)",
            "allow-empty": "replace OUT even if a filter's text matches nothing in the store",
        }.items():
            parser.add_argument(f"--{name}", action="store_true", help=help_text)
        parser.add_argument(
            "--step",
            type=parse_duration,
            metavar="TIME",
            help="the timeline's step; implies --dynamic (default: 1d, or 1h for a week or less)",
        )

    def handle(self, *, out: Path, table: str | None, **options: Any) -> str:
        from pipeline.export import registry
        from pipeline.export.author_graph import export_author_graph
        from pipeline.export.style import MAX_LAYOUT_EDGES
        from pipeline.graph.post_filters import describe_unknown_values
        from pipeline.store.refresh import open_graph

        format_name = registry.detect_export_format(out, table)
        if options["graph"] and format_name != "gexf":
            raise ClaimgraphError(f"--graph needs a .gexf file, not {out}")
        if options["title"] and format_name not in registry.IMAGE_FORMATS:
            raise ClaimgraphError(f"--title needs an .svg, .png or .pdf file, not {out}")
        selection, export_options = parse_content_options(options)
        export_options = replace(
            export_options,
            dynamic=options["dynamic"] or bool(options["step"]),
            step=options["step"],
        )
        open_graph()
        if message := describe_unknown_values(selection):
            self.stderr.write(strip_unprintable(f"claimgraph: {message}"))
        if out.exists() and not options["allow_empty"]:
            selects_stories = table in ("stories", "story_posts") or options["graph"] == "authors"
            _require_filter_matches(selection, out, selects_stories)
        selection, story_title = _apply_story_options(selection, options, export_options)
        if options["graph"] == "authors":
            if export_options.dynamic:
                raise ClaimgraphError("--graph authors has no timeline")
            story_count, author_count = export_author_graph(selection, out, export_options)
            return strip_unprintable(
                f"Wrote {story_count:,} stories and {author_count:,} authors to {out}."
            )
        if _is_figure(format_name, options["graph"], selection, export_options):
            return _export_figure(selection, out, export_options, options["title"] or story_title)
        if (table := table or "claims") != "claims" or format_name not in registry.FORMATS:
            row_count = registry.export_table_to_file(selection, table, out, export_options)
            return strip_unprintable(f"Wrote {row_count:,} rows of {table} to {out}.")
        counts = registry.export_to_file(selection, out, export_options)
        if counts.outlier_count:
            self.stderr.write(
                f"The timeline omits statements with outlier dates: {counts.outlier_count:,}."
                " To set its range, add --since and --until."
            )
        if not counts.node_count:
            active_filters = selection != Selection()
            self.stderr.write(
                "No claim passes the filters." if active_filters else "The graph is empty."
            )
        elif registry.FORMATS[format_name].has_layout and counts.edge_count > _MAX_READABLE_EDGES:
            layout_notice = f"Over {MAX_LAYOUT_EDGES:,} edges get no layout. " * (
                counts.edge_count > MAX_LAYOUT_EDGES
            )
            self.stderr.write(
                f"{layout_notice}For a readable figure,"
                " add --top 300, --match TEXT or --around NODE."
            )
        return strip_unprintable(
            f"Wrote {counts.node_count:,} nodes, {counts.edge_count:,} edges"
            f" and {counts.unary_claim_count:,} claims without an object to {out}."
        )
