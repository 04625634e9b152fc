"""Benchmark of every command and API route on 1, SIZE and 10 * SIZE distinct posts.

If `en_core_web_sm` is installed, its parse of the same posts is timed as a baseline. `prototypes`
needs `claimgraph fetch` first, and the Python API needs pandas. The commands that train or evaluate
a model are left out.
"""

import json
import re
import sqlite3
import subprocess
import sys
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from importlib.util import find_spec
from math import nan
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from index import add_documents, create_temporary_index
from measuring import CLAIMGRAPH_COMMAND, ResourceUsage, measure_command
from serving import ApiClient, start_server, wait_until_preloaded

from pipeline.cli import set_up_process
from pipeline.sources.factory import open_sources
from pipeline.sources.records import PostRecord
from pipeline.text.cleaning import clean
from pipeline.utils.hashing import to_public_id

Record = dict[str, Any]

_READ_TEXTS_CODE = (
    "import json, sys; texts = (json.loads(line)['text'] for line in open(sys.argv[1]));"
)
_BASELINE_PARSE_CODE = "import spacy; sum(map(len, spacy.load('en_core_web_sm').pipe(texts)))"
_EXTRACT_CODE = "from pipeline.extraction import extract; sum(map(len, extract(texts)))"
_RDF_TYPE_URI = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
_STUDY_CODE = "import claimgraph, sys\nwith claimgraph.open_study(sys.argv[1]) as study: study."
_STUDY_CALLS = ("get_table()", "list_stories()", "to_networkx()", "contrast('post.year')")
_COPY_COUNT, _DUMP_LINES_PER_POST, _REQUEST_COUNT = 5, 100, 7


def load_distinct_posts(paths: Sequence[str]) -> list[Record]:
    records = (
        post for path in paths for source in open_sources(path) for post in source.read_records()
    )
    posts_by_text = {
        clean(post.text).text: post for post in records if isinstance(post, PostRecord)
    }
    return [
        {"id": n, "text": post.text, "author": post.author, "created_at": post.created_at}
        for n, post in enumerate(Random(0).sample(list(posts_by_text.values()), len(posts_by_text)))
    ]


def _write_jsonl(records: Sequence[Record], path: Path) -> str:
    path.write_text("".join(json.dumps(r, default=str) + "\n" for r in records), encoding="utf-8")
    return str(path)


def _generate_dump(line_count: int) -> Iterator[str]:
    """Yield `line_count` synthetic N-Triples: half labels, half redirects, types and facts."""
    random, format_ontology_uri = Random(0), "<http://dbpedia.org/ontology/{}>".format
    format_resource_uri = "<http://dbpedia.org/resource/Thing_{:x}>".format
    for index in range(line_count // 2):
        subject_uri = format_resource_uri(index)
        object_uri = format_resource_uri(random.randrange(line_count // 2))
        yield f'{subject_uri} <http://www.w3.org/2000/01/rdf-schema#label> "Thing {index:x}"@en .\n'
        redirect_uri = format_resource_uri(line_count + index)
        yield random.choice(
            [
                f"{redirect_uri} {format_ontology_uri('wikiPageRedirects')} {subject_uri} .\n",
                f"{subject_uri} {_RDF_TYPE_URI} {format_ontology_uri('City')} .\n",
                f"{subject_uri} {format_ontology_uri('country')} {object_uri} .\n",
            ]
        )


def _measure_ingestion(
    posts: Sequence[Record], directory: Path, pattern: re.Pattern[str]
) -> dict[str, ResourceUsage]:
    posts_path = _write_jsonl(posts, directory / "posts.jsonl")
    duplicated_posts = [
        post | {"text": posts[n // _COPY_COUNT]["text"]} for n, post in enumerate(posts)
    ]
    ingest_command = [*CLAIMGRAPH_COMMAND, "ingest", "--workers"]
    commands = {
        "ingest": ("store", [*ingest_command, "1", posts_path]),
        "bare en_core_web_sm parse": (
            "none",
            [sys.executable, "-c", _READ_TEXTS_CODE + _BASELINE_PARSE_CODE, posts_path],
        ),
        "ingest, 2 workers": ("two", [*ingest_command, "2", posts_path]),
        f"ingest, each text {_COPY_COUNT} times": (
            "copies",
            [*ingest_command, "1", _write_jsonl(duplicated_posts, directory / "copies.jsonl")],
        ),
    }
    return {
        label: measure_command(command, directory / store_name)
        for label, (store_name, command) in commands.items()
        if label == "ingest" or pattern.search(label)
        if "en_core" not in label or find_spec("en_core_web_sm")
    }


def _iter_reader_commands(
    posts: Sequence[Record], directory: Path
) -> Iterator[tuple[str, list[str]]]:
    """Yield the label and the arguments of each subcommand that leaves the graph unchanged."""

    # These modules need Django.
    from pipeline.export.registry import FORMATS, IMAGE_FORMATS
    from pipeline.export.tables import TABLES

    def build_export(suffix: str, *options: str) -> list[str]:
        return ["export", f"{directory}/output.{suffix}", *options]

    stories_command = [*CLAIMGRAPH_COMMAND, "stories", "--json", "--home", f"{directory}/store"]
    story = json.loads(subprocess.check_output(stories_command))[0]
    for suffix in FORMATS:
        yield f"export .{suffix}", build_export(suffix)
    yield "export .gexf --dynamic", build_export("gexf", "--dynamic")
    yield "export --graph authors", build_export("gexf", "--graph", "authors", "--with-authors")
    for table in TABLES:
        yield f"export --table {table}", build_export("csv", "--table", table)
    yield "export --table evidence .parquet", build_export("parquet", "--table", "evidence")
    for suffix in IMAGE_FORMATS:
        yield f"figure of a story .{suffix}", build_export(suffix, "--story", story["id"])
    yield "figure of an event", build_export("svg", "--event", story["id"])
    yield "figure of all posts", build_export("svg")
    yield "stories --match", ["stories", "--match", story["label"]]
    yield "stories ID", ["stories", story["id"]]
    yield "watch add", ["watch", "add", story["label"]]
    labels = ["--help", "status", "rejects", "stories", "stories --events", "watch list"]
    labels += ["report", "report --overview", "emerging", "emerging --stories"]
    if len(posts) > 1:
        labels += ["contrast --by post.year", "prototypes"]
    yield from ((label, label.split()) for label in labels)


def _find_leading_node(directory: Path) -> str:
    with closing(sqlite3.connect(directory / "store" / "claimgraph.sqlite3")) as connection:
        (row,) = connection.execute("SELECT id FROM pipeline_node ORDER BY weight DESC LIMIT 1")
    return to_public_id(row[0])


def _measure_commands_and_routes(
    posts: Sequence[Record], directory: Path, search_url: str | None, pattern: re.Pattern[str]
) -> tuple[dict[str, ResourceUsage], dict[str, float]]:
    """Return the resource usage of each command, and the latency of each API route in ms.

    Only the labels that match `pattern` are measured. Commands that modify the store run last.
    """
    posts_path, data_directory, usages = str(directory / "posts.jsonl"), directory / "store", {}

    def measure_program(label: str, *command: str) -> None:
        if pattern.search(label):
            usages[label] = measure_command(command, data_directory)

    def measure_subcommand(label: str, *arguments: str) -> None:
        measure_program(label, *CLAIMGRAPH_COMMAND, *(arguments or label.split()))

    if search_url:
        with create_temporary_index(search_url) as index_url:
            add_documents(index_url, dict(enumerate(posts)))
            measure_subcommand(
                "ingest an index",
                "ingest",
                index_url,
                "--workers",
                "1",
                "--home",
                f"{directory}/index",
            )
    measure_subcommand("ingest, nothing new", "ingest", posts_path)
    measure_subcommand("extract", "extract", posts_path, "--workers", "1")
    python = sys.executable, "-c"
    measure_program("extract in Python", *python, _READ_TEXTS_CODE + _EXTRACT_CODE, posts_path)
    for label, arguments in _iter_reader_commands(posts, directory):
        measure_subcommand(label, *arguments)
    for call in _STUDY_CALLS:
        if len(posts) > 1 or "contrast" not in call:
            measure_program(f"study.{call}", *python, _STUDY_CODE + call, str(data_directory))
    if len(posts) == 1:
        return usages, {}
    texts = [post["text"] for post in posts]
    latencies = _measure_routes(data_directory, texts) if pattern.search("serve") else {}
    measure_subcommand("correct hide", "correct", "hide", _find_leading_node(directory))
    measure_subcommand("reprocess", "reprocess", "--workers", "1")
    with (directory / "dump.nt").open("w", encoding="utf-8") as dump:
        dump.writelines(_generate_dump(_DUMP_LINES_PER_POST * len(posts)))
    measure_subcommand(f"kb build, {_DUMP_LINES_PER_POST} lines a post", "kb", "build", dump.name)
    measure_subcommand("relink")
    measure_subcommand("forget a post", "forget", "--post", str(posts[0]["id"]))
    for author, _ in Counter(post["author"] for post in posts if post["author"]).most_common(1):
        measure_subcommand("forget the busiest author", "forget", "--author", author)
    return usages, latencies


def _measure_routes(data_directory: Path, texts: Sequence[str]) -> dict[str, float]:
    with start_server(str(data_directory)) as (url, server_pid):
        wait_until_preloaded(server_pid)
        client = ApiClient(url)
        factories = client.build_browsing_factories() | client.build_remaining_factories(texts)
        latencies = {
            name: median(client.measure_latency_ms(build_request()) for _ in range(_REQUEST_COUNT))
            for name, build_request in factories.items()
        }
        return latencies | {
            "the server's MB afterwards": psutil.Process(server_pid).memory_info().rss / 2**20
        }


def _print_usage_table(sizes: Sequence[int], runs: Sequence[dict[str, ResourceUsage]]) -> None:
    single_post_run, _, largest_run = runs
    header = " | ".join(f"{size:,}, s (CPU s)" for size in sizes)
    print(f"| command | {header} | posts a CPU second | peak MB, usual | large |\n{'|---' * 7}|")
    for label, usage in largest_run.items():
        duration_cells = " | ".join(
            f"{run[label].wall_seconds:.1f} ({run[label].cpu_seconds:.1f})" if label in run else ""
            for run in runs
        )
        marginal_cpu_seconds = usage.cpu_seconds - single_post_run.get(label, usage).cpu_seconds
        throughput = (
            f"{sizes[-1] / marginal_cpu_seconds:,.0f}" if marginal_cpu_seconds > 0.5 else ""
        )
        memory_cells = " | ".join(
            f"{run[label].peak_megabytes:.0f}" if label in run else "" for run in runs[1:]
        )
        print(f"| {label} | {duration_cells} | {throughput} | {memory_cells} |")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("posts", nargs="+", help="files that `claimgraph ingest` can read")
    parser.add_argument("--size", type=int, default=1000)
    parser.add_argument("--search", metavar="URL", help="a server on which to make an index")
    parser.add_argument("--only-ingest", action="store_true")
    parser.add_argument(
        "--only", type=re.compile, default="", metavar="REGEX", help="labels; `serve` for routes"
    )
    options = parser.parse_args()
    set_up_process()
    posts, sizes = load_distinct_posts(options.posts), (1, options.size, 10 * options.size)
    if len(posts) < sizes[-1]:
        sys.exit(f"there are {len(posts):,} distinct posts, so give a smaller --size")
    runs, route_runs = [], []
    for size in sizes:
        print(f"size {size:,} ...", file=sys.stderr)
        with TemporaryDirectory() as directory:
            runs.append(_measure_ingestion(posts[:size], Path(directory), options.only))
            if not options.only_ingest:
                usages, latencies = _measure_commands_and_routes(
                    posts[:size], Path(directory), options.search, options.only
                )
                runs[-1] |= usages
                route_runs.append(latencies)
    _print_usage_table(sizes, runs)
    if route_runs:
        print(f"\n| request, median ms | {sizes[1]:,} posts | {sizes[2]:,} |\n{'|---' * 3}|")
        for name, largest_latency in route_runs[2].items():
            print(f"| {name} | {route_runs[1].get(name, nan):.0f} | {largest_latency:.0f} |")


if __name__ == "__main__":
    main()
