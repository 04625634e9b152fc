import json
from argparse import ArgumentParser
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.graph.filter_parsing import parse_positive_int
from pipeline.graph.filters import (
    FILTER_OPTIONS,
    POST_FILTER_FIELDS,
    add_selection_options,
    build_selection,
)
from pipeline.management import base
from pipeline.utils.terminal import join_printable_lines

if TYPE_CHECKING:
    from pipeline.graph.contrast.comparison import Contrast

_DEFAULT_PRINTED_ROWS = 30


def _format_contrast(contrast: Contrast) -> Iterator[str]:
    yield contrast.summary
    yield from contrast.notes
    for group in contrast.groups:
        yield ""
        yield f"{group.name}: {group.authors:,} authors, {group.posts:,} posts"
        if rows := [row for row in contrast.rows if row["group"] == group.name]:
            yield "   rate  others  difference (95% interval)        q  authors  kind"
        for row in rows:
            difference, low, high = (
                100 * row[name] for name in ("difference", "difference_low", "difference_high")
            )
            interval = f"({low:+.2f} to {high:+.2f})"
            yield (
                f"{row['rate']:>7.1%}{row['other_rate']:>8.1%}{difference:>+8.2f} {interval:<19}"
                f"{row['q_value']:>8.2g}{row['authors']:>9,}  {row['kind']:<8} {row['label']}"
                + " (not significant)"
                * (not row["significant"])
            )


def add_comparison_options(parser: ArgumentParser) -> None:
    """Add the options that the Python API shares."""
    add = parser.add_argument
    for name, metavar, help_text in (
        ("group", "NAME", "compare only these groups"),
        ("kind", "KIND", "test only these items: story, claim or entity"),
        ("keyword", "TEXT", "test only whether posts contain this text"),
    ):
        add(
            f"--{name}",
            action="append",
            default=[],
            metavar=metavar,
            help=f"{help_text} (repeatable)",
        )
    add(
        "--fdr",
        type=float,
        default=0.05,
        metavar="P",
        help="the false discovery rate (default: 0.05)",
    )
    add("--all", action="store_true", help="also list the differences that are not significant")
    add("--with-text", action="store_true", help="let a story's label in FILE quote a post")


def run_comparison(options: dict[str, Any], row_limit: int | None) -> Contrast:
    from pipeline.graph.contrast.comparison import compare_groups

    return compare_groups(
        options["by"],
        build_selection(options),
        groups=options["group"],
        kinds=options["kind"],
        keywords=options["keyword"],
        fdr=options["fdr"],
        significant_only=not options["all"],
        top=row_limit,
    )


class Command(base.Command):
    help = """List the stories, claims and entities that distinguish groups of posts.

An author's rate is the fraction of their posts that have the item. Each group's mean rate is tested
against that of the other groups, so one prolific account cannot cause a finding.

examples:
  claimgraph contrast --by party
  claimgraph contrast --by party --keyword mask --keyword vaccine
  claimgraph contrast --by 2020-11-03 --kind entity --out change.svg --out change.csv"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "--by",
            required=True,
            metavar="FIELD",
            help="a kept field; source; year, quarter, month, week or day;"
            " or times that split the posts, separated by commas",
        )
        add_comparison_options(parser)
        add(
            "--top",
            type=parse_positive_int,
            dest="row_limit",
            metavar="N",
            help=f"number of rows (default: {_DEFAULT_PRINTED_ROWS} on the terminal or in a chart,"
            " otherwise all)",
        )
        add(
            "--out",
            type=lambda text: Path(text).expanduser(),
            action="append",
            default=[],
            metavar="FILE",
            help="write a .csv, .jsonl or .parquet table, or an .svg chart (repeatable)",
        )
        base.add_json_option(parser)
        add_selection_options(parser, exclude=FILTER_OPTIONS.keys() - POST_FILTER_FIELDS)

    def handle(self, *, row_limit: int | None, out: list[Path], **options: Any) -> str:
        from pipeline.export.contrast import write_contrast
        from pipeline.store.refresh import open_graph

        open_graph()
        selection = build_selection(options)
        contrast = run_comparison(options, row_limit)
        excerpt = replace(contrast, rows=contrast.rows[: row_limit or _DEFAULT_PRINTED_ROWS])
        for path in out:
            content = excerpt if path.suffix.lower() == ".svg" else contrast
            write_contrast(content, path, selection, include_text=options["with_text"])
        if options["as_json"]:
            return json.dumps(contrast.to_dict())
        lines = [*_format_contrast(excerpt)]
        if omitted_count := len(contrast.rows) - len(excerpt.rows):
            lines += ["", f"More rows, which --top shows: {omitted_count:,}."]
        return join_printable_lines([*lines, *(f"Wrote {path}." for path in out)])
