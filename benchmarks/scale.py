"""Benchmark of a growing store: python benchmarks/scale.py DIRECTORY HOME [options]

The posts in the .jsonl.gz files of DIRECTORY are shuffled and ingested in ten runs, each with
merging and stories. Then 1,000 more are added, and the main queries are timed. With --posts, the
analyses are replayed (see replay.py), so that the writer is what is measured.
"""

import argparse
import gzip
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import psutil
import replay
from measuring import CLAIMGRAPH_COMMAND, ResourceUsage, measure_command
from serving import ApiClient, start_server

ADDED_POST_COUNT, REQUEST_COUNT = 1000, 3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("directory", type=Path)
    add("home", type=Path, help="a new directory")
    add("--posts", type=int, help="make this many posts from a sample, and replay its analyses")
    add("--sample", type=int, default=50_000, help="the size of that sample")
    add("--cache", type=Path, help="the file of its analyses, which is written if it is missing")
    add("--runs", type=int, default=10, help="the number of runs")
    add("--database", default="", help="the URL of an empty PostgreSQL database (default: SQLite)")
    add("--dask", type=int, default=0, help="start this many Dask workers (default: one process)")
    return parser.parse_args()


@contextmanager
def start_cluster(worker_count: int, cache_path: Path | None) -> Iterator[Any]:
    """Yield a client of a local Dask cluster, whose workers replay any `cache_path`."""
    import dask
    from distributed import Client, LocalCluster

    os.environ["PYTHONPATH"] = os.pathsep.join(map(str, Path(__file__).absolute().parents[:2]))
    # The profiler of an idle worker would count as its work.
    dask.config.set({"distributed.worker.profile.enabled": False})
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=worker_count, **options) as cluster, Client(cluster) as client:
        if cache_path:
            client.run(replay.install_replay, cache_path)
        yield client


def get_process_usage() -> tuple[float, float]:
    """Return this process's CPU seconds, and its memory in megabytes."""
    process = psutil.Process()
    return sum(process.cpu_times()[:2]), process.memory_info().rss / 2**20


def measure_store_megabytes(home: Path, database_url: str) -> float:
    if not database_url:
        return sum(path.stat().st_size for path in home.glob("claimgraph.sqlite3*")) / 2**20
    import psycopg

    with psycopg.connect(database_url) as connection:
        [(size,)] = connection.execute("SELECT pg_database_size(current_database())")
    return float(size) / 2**20


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def benchmark_runs(
    lines: Iterator[bytes], post_count: int, command: Sequence[str], client: Any, options: Any
) -> None:
    def ingest_posts(name: str, count: int) -> ResourceUsage:
        with (path := options.home / f"{name}.jsonl").open("wb") as file:
            file.writelines(islice(lines, count))
        return measure_command([*command, str(path)], options.home, options.database)

    def measure_workers() -> list[tuple[float, float]]:
        return [*client.run(get_process_usage).values()] if client else [(0, 0)]

    def format_usage(usage: ResourceUsage) -> str:
        return f"{usage.wall_seconds:.1f} s ({usage.cpu_seconds:.1f} CPU s)"

    run_size = post_count // options.runs
    print_header(
        *("posts", "seconds", "posts a second", "writer: CPU ms a post", "peak MB"),
        *("workers: CPU ms a post", "MB each", "store MB"),
    )
    for run_number in range(1, options.runs + 1):
        previous_seconds = sum(seconds for seconds, _ in measure_workers())
        usage = ingest_posts(f"run{run_number}", run_size)
        worker_seconds, worker_megabytes = zip(*measure_workers(), strict=True)
        print_row(
            f"{run_number * run_size:,}",
            f"{usage.wall_seconds:.0f}",
            f"{run_size / usage.wall_seconds:,.0f}",
            f"{1000 * usage.cpu_seconds / run_size:.2f}",
            f"{usage.peak_megabytes:,.0f}",
            f"{1000 * (sum(worker_seconds) - previous_seconds) / run_size:.2f}",
            f"{max(worker_megabytes):,.0f}",
            f"{measure_store_megabytes(options.home, options.database):,.0f}",
        )
    usage = ingest_posts("added", ADDED_POST_COUNT)
    empty_usage = measure_command(
        [*command, str(options.home / "added.jsonl")], options.home / "empty"
    )
    print(
        f"\n{ADDED_POST_COUNT:,} more posts: {format_usage(usage)}."
        f" Into an empty SQLite store: {format_usage(empty_usage)}."
    )


def benchmark_queries(home: Path, database_url: str) -> None:
    print_header("command", "seconds", "peak MB")
    for arguments in (
        ["status"],
        ["stories"],
        ["stories", "--match", "earthquake hits the Philippines"],
        ["emerging"],
        ["export", str(home / "graph.gexf"), "--top", "1000"],
    ):
        usage = measure_command([*CLAIMGRAPH_COMMAND, *arguments], home, database_url)
        name = " ".join(arguments).replace(f"{home}{os.sep}", "")
        print_row(f"`{name}`", f"{usage.wall_seconds:.1f}", f"{usage.peak_megabytes:,.0f}")
    print_header("API request, uncached", "median ms")
    with start_server(str(home), database_url) as (url, _):
        client = ApiClient(url)
        for name, build_request in client.build_browsing_factories().items():
            durations = [client.measure_latency_ms(build_request()) for _ in range(REQUEST_COUNT)]
            print_row(name, f"{median(durations):,.0f}")


def main(options: argparse.Namespace) -> None:
    options.home.mkdir()
    if options.posts:
        cache_path = (options.cache or options.home / "analyses.msgpack").absolute()
        if not cache_path.exists():
            replay.write_cache(options.directory, options.sample, cache_path, options.dask or 1)
        lines, post_count = replay.generate_lines(replay.read_cache(cache_path)), options.posts
        command = [sys.executable, replay.__file__, str(cache_path)]
    else:
        paths = sorted(options.directory.glob("*.jsonl.gz"))
        all_lines = [
            line for path in paths for line in gzip.decompress(path.read_bytes()).splitlines(True)
        ]
        Random(0).shuffle(all_lines)
        lines, post_count = iter(all_lines), len(all_lines) - ADDED_POST_COUNT
        command, cache_path = CLAIMGRAPH_COMMAND, None
    with ExitStack() as stack:
        client, executor_arguments = None, ["--workers", "1"]
        if options.dask:
            client = stack.enter_context(start_cluster(options.dask, cache_path))
            command, executor_arguments = (
                CLAIMGRAPH_COMMAND,
                ["--cluster", client.scheduler.address],
            )
        benchmark_runs(
            lines, post_count, [*command, "ingest", *executor_arguments], client, options
        )
    benchmark_queries(options.home, options.database)


if __name__ == "__main__":
    main(parse_arguments())
