"""Interrupted and concurrent runs compared with a clean run, on real PostgreSQL and Dask."""

import json
import os
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from distributed import Client
from django.conf import settings

from pipeline.models import AnalyzerVersion, Node, Post, Run
from pipeline.store.database import open_store
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import to_public_id


def write_jsonl(path, posts):
    path.write_text("".join(json.dumps(post) + "\n" for post in posts))
    return path


@pytest.fixture(scope="module")
def posts(demo_posts):
    """Four batches of distinct texts, most of them short so that the analysis is fast."""
    filler_posts = [{"id": f"f{n}", "text": f"Gate {n} closed."} for n in range(700)]
    return random.Random(0).sample(demo_posts[:150] + filler_posts, 850)


@pytest.fixture(scope="module")
def posts_path(posts, tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("posts") / "posts.jsonl", posts)


@pytest.fixture(scope="module")
def expected_graph(posts_path, create_cli, dump_tables):
    cli = create_cli()
    assert cli("ingest", posts_path, "--workers", 1).returncode == 0
    open_store(cli.data_directory, create=True)
    return dump_tables()


def wait_until(condition, process):
    while not (result := condition()):
        assert process.poll() is None, process.communicate()[1]
        time.sleep(0.02)
    return result


def list_worker_processes(process):
    return [
        child
        for child in psutil.Process(process.pid).children()
        if "spawn_main" in " ".join(child.cmdline())
    ]


def test_ingest_concurrent_runs_count_nothing_twice(
    cli, posts, expected_graph, dump_tables, tmp_path
):
    paths = (
        write_jsonl(tmp_path / "a.jsonl", posts[:600]),
        write_jsonl(tmp_path / "b.jsonl", posts[:200:-1]),
    )
    processes = [
        cli.start_process("ingest", part_path, "--workers", worker_count)
        for worker_count, part_path in enumerate(paths, 1)
    ]
    assert [
        ("Traceback" in process.communicate()[1], process.returncode) for process in processes
    ] == [(0, 0)] * 2
    open_store(cli.data_directory, create=True)
    assert dump_tables() == expected_graph


@pytest.mark.parametrize(
    ("interruption", "message"),
    [("kill", ""), ("ctrl-c", "stopped"), ("dead worker", "a worker process died")],
)
def test_ingest_after_interruption_yields_same_graph(
    cli, run_command, posts_path, posts, expected_graph, dump_tables, interruption, message
):
    open_store(cli.data_directory, create=True)
    process = cli.start_process(
        "ingest", posts_path, "--workers", 2 if interruption == "dead worker" else 1
    )
    if interruption == "dead worker":
        wait_until(lambda: list_worker_processes(process), process)[0].kill()
    else:
        wait_until(Post.objects.exists, process)
        process.send_signal(signal.SIGKILL if interruption == "kill" else signal.SIGINT)
    stderr = process.communicate()[1]
    assert (process.returncode != 0, message in stderr, "Traceback" in stderr) == (
        True,
        True,
        False,
    )
    assert Post.objects.count() < len(posts)
    assert (message or "running, or killed") in run_command("status")
    run_command("ingest", posts_path, "--workers=1")
    assert dump_tables() == expected_graph


def test_ingest_killed_during_reanalysis_resumes_to_same_graph(
    cli, run_command, posts_path, expected_graph, dump_tables
):
    def count_outdated_texts():
        return json.loads(run_command("status", "--json"))["outdated_texts"]

    open_store(cli.data_directory, create=True)
    run_command("ingest", posts_path, "--workers=1")
    AnalyzerVersion.objects.update(version="earlier")
    total_count = count_outdated_texts()
    process = cli.start_process("ingest", posts_path, "--workers", 1)
    wait_until(lambda: "reanalysed" in Run.objects.latest("id").counts, process)
    process.kill()
    assert f"analysing {total_count} stored texts again" in process.communicate()[1]
    remaining_count = count_outdated_texts()
    assert 0 < remaining_count < total_count
    assert f"Analysed {remaining_count} outdated texts again." in run_command(
        "ingest", posts_path, "--workers=2"
    )
    assert dump_tables() == expected_graph


def test_ingest_after_full_disk_yields_same_graph(
    cli, run_command, posts_path, expected_graph, dump_tables
):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))

    open_store(cli.data_directory, create=True)
    process = cli.start_process("ingest", posts_path, "--workers", 1, preexec_fn=limit_file_size)
    assert process.communicate()[1].splitlines()[-1].startswith("claimgraph: cannot use the store")
    run_command("ingest", posts_path, "--workers=1")
    assert dump_tables() == expected_graph


@pytest.fixture
def dask_cluster(tmp_path, find_free_port):
    """The URL of a Dask scheduler with two workers, and a client connected to it."""
    scheduler_url = f"tcp://127.0.0.1:{find_free_port()}"

    def start_dask_process(*arguments):
        # Workers must import this checkout, even if another one is installed.
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
        command_line = [sys.executable, "-m", "dask", *arguments, "--no-dashboard"]
        return subprocess.Popen(
            command_line, stderr=subprocess.DEVNULL, cwd=tmp_path, env=environment
        )

    dashboard_option = "--dashboard-address=127.0.0.1:0"
    scheduler = start_dask_process("scheduler", f"--host={scheduler_url}", dashboard_option)
    options = ("--no-nanny", "--nthreads=1", "--host=127.0.0.1", dashboard_option)
    workers = [start_dask_process("worker", scheduler_url, *options) for _ in range(2)]
    try:
        with Client(scheduler_url, timeout=120) as client:
            client.wait_for_workers(2, 120)
            yield scheduler_url, client
    finally:
        for process in (scheduler, *workers):
            process.kill()
            process.wait()


def test_ingest_dask_worker_loss_on_postgresql_yields_same_graph(
    cli,
    run_command,
    posts_path,
    expected_graph,
    dump_tables,
    postgresql,
    dask_cluster,
    monkeypatch,
    tmp_path,
):
    scheduler_url, client = dask_cluster
    pids = client.run(os.getpid)
    cli.environment["DATABASE_URL"] = postgresql
    cluster_process = cli.start_process("ingest", posts_path, "--cluster", scheduler_url)
    busy_workers = wait_until(
        lambda: [worker for worker, tasks in client.processing().items() if tasks], cluster_process
    )
    os.kill(pids[busy_workers[0]], signal.SIGKILL)
    concurrent_process = cli.start_process("ingest", posts_path, "--workers", 1, "--sample", 300)
    for process in (cluster_process, concurrent_process):
        stderr = process.communicate()[1]
        assert process.returncode == 0, stderr
    assert len(client.nthreads()) == 1
    assert not (cli.data_directory / "claimgraph.sqlite3").exists()

    monkeypatch.setattr(settings, "DATABASE_URL", postgresql)
    open_store()
    assert dump_tables() == expected_graph
    top_nodes = Node.objects.order_by("-weight", "id")[:2]
    run_command("correct", "merge", *(to_public_id(node.id) for node in top_nodes))
    assert dump_tables() != expected_graph
    run_command("correct", "undo", 1)
    assert dump_tables() == expected_graph
    assert run_command("forget", "--post", "f1") == "Forgot 1 posts.\n"
    assert json.loads(run_command("status", "--json"))["posts"] == 849
    for suffix in (".gexf", ".csv", ".ttl"):
        assert "Wrote" in run_command("export", tmp_path / f"graph{suffix}")
    run_command("emerging", "--json")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mysql://ana:hunter2@127.0.0.1/posts", "must start with postgresql://"),
        ("postgresql://ana:hun/ter2@127.0.0.1/posts", "percent-encode"),
        ("postgresql://ana:hunter2@127.0.0.1:{port}/posts", "cannot use the store posts"),
    ],
)
def test_status_invalid_database_url_reports_error_without_password(
    cli, find_free_port, url, cause
):
    cli.environment["DATABASE_URL"] = url.format(port=find_free_port())
    (line,) = cli("status").stderr.splitlines()
    assert cause in line
    assert "hun" not in line


def test_ingest_unreachable_scheduler_raises_error(
    ingest_posts, run_command, posts_path, find_free_port, monkeypatch
):
    monkeypatch.setattr("pipeline.analysis.dask_executor._CONNECT_TIMEOUT_SECONDS", 1)
    with pytest.raises(ClaimgraphError, match="cannot reach a Dask scheduler"):
        run_command("ingest", posts_path, "--cluster", f"tcp://127.0.0.1:{find_free_port()}")
