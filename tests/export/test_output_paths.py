import os
import signal
import stat
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from django.conf import settings

from pipeline.sources.options import ReadingOptions
from pipeline.utils import npz
from pipeline.utils.atomic_write import open_atomic_writer
from pipeline.utils.errors import ClaimgraphError

pytestmark = pytest.mark.usefixtures("hand_analyzer")

POSTS = ["The dam collapsed."]
WRITER_SCRIPT = """
import pathlib, select, sys
from pipeline.utils.atomic_write import open_atomic_writer
with open_atomic_writer(pathlib.Path(sys.argv[1])) as file:
    print("new", file=file, flush=True)
    print("ready", flush=True)
    # A blocking read would never see a signal that arrived just before it.
    while not select.select([sys.stdin], [], [], 0.05)[0]:
        pass
"""


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("create_link", [None, os.symlink, os.link])
def test_export_onto_ingested_file_is_refused(ingest_posts, run_command, tmp_path, create_link):
    ingest_posts(POSTS)
    target = source = tmp_path / "posts.jsonl"
    content = source.read_bytes()
    if create_link:
        create_link(source, target := tmp_path / "graph.gexf")
    with pytest.raises(ClaimgraphError, match="it is an input file"):
        run_command("export", target)
    assert source.read_bytes() == content


def test_ingest_export_onto_its_source_is_refused(ingest_posts, run_command, write_posts):
    content = (source := write_posts(POSTS)).read_bytes()
    with pytest.raises(ClaimgraphError, match="it is an input file"):
        run_command("ingest", source, "--workers=1", "--export", source)
    assert source.read_bytes() == content


def test_export_into_ingested_directory_is_refused_if_readable(
    ingest_posts, run_command, tmp_path, write_posts
):
    (directory := tmp_path / "collection" / "2024").mkdir(parents=True)
    write_posts(POSTS, "collection/2024/posts.jsonl")
    run_command("ingest", directory.parent, "--workers=1")
    for target in (directory / "graph.csv", directory.parent / "graph.jsonl"):
        with pytest.raises(ClaimgraphError, match="would read it as posts"):
            run_command("export", target)
        assert not target.exists()
    assert "Wrote" in run_command("export", directory / "graph.gexf")


def test_export_into_parent_with_name_of_ingested_directory_succeeds(
    ingest_posts, run_command, tmp_path, write_posts
):
    (directory := tmp_path / "tweets" / "tweets").mkdir(parents=True)
    write_posts(POSTS, "tweets/tweets/posts.jsonl")
    run_command("ingest", directory, "--workers=1")
    assert "Wrote" in run_command("export", directory.parent / "graph.csv")


@pytest.mark.parametrize(
    ("option", "stored_value", "mistyped_value"),
    [
        ("--author", "ana", "anna"),
        ("--field", "party=D", "party=Democrat"),
        ("--text", "bought", "bougth"),
        ("--match", "kelvo", "klevo"),
        ("--frame", "Commerce_buy", "Commerce_by"),
    ],
)
def test_export_mistyped_filter_keeps_existing_file(
    ingest_posts, run_command, tmp_path, option, stored_value, mistyped_value
):
    post = {"text": "Zentra bought Kelvo.", "author": "ana", "party": "D", "date": "2024-03-04"}
    ingest_posts([post], reading=ReadingOptions(keep_field=("party",)))
    run_command("export", path := tmp_path / "graph.csv")
    with pytest.raises(ClaimgraphError, match=f"{option} matches nothing"):
        run_command("export", path, option, mistyped_value)
    assert "Kelvo" in path.read_text()
    assert "0 edges" in run_command("export", path, option, mistyped_value, "--allow-empty")
    assert "0 edges" in run_command("export", path, option, stored_value, "--since=2025-01-01")


def test_export_beside_ingested_file_is_repeatable(ingest_posts, run_command, tmp_path):
    ingest_posts(POSTS)
    assert all("Wrote" in run_command("export", tmp_path / "graph.csv") for _ in range(2))


def test_export_onto_configured_source_is_refused(ingest_posts, run_command):
    (settings.DATA_HOME / "claimgraph.toml").write_text('[[source]]\nfrom = "new.csv"')
    with pytest.raises(ClaimgraphError, match="it is an input file"):
        run_command("export", settings.DATA_HOME / "new.csv")


@pytest.mark.parametrize("name", ["claimgraph.sqlite3", "claimgraph.toml", "password", "kb/a.json"])
def test_export_onto_link_to_store_file_is_refused(ingest_posts, run_command, tmp_path, name):
    (tmp_path / "graph.csv").symlink_to(settings.DATA_HOME / name)
    with pytest.raises(ClaimgraphError, match="it is a file of the store"):
        run_command("export", tmp_path / "graph.csv")


def test_export_onto_named_pipe_is_refused(ingest_posts, run_command, tmp_path):
    os.mkfifo(tmp_path / "graph.csv")
    with pytest.raises(ClaimgraphError, match="not a regular file"):
        run_command("export", tmp_path / "graph.csv")


def test_check_model_path_accepts_only_new_files_and_models(tmp_path, write_posts):
    npz.check_model_path(path := tmp_path / "model.npz")
    npz.save_model_file(path, {}, {})
    npz.check_model_path(path)
    np.savez(path, values=np.zeros(1))
    for other_path in (path, write_posts(POSTS)):
        with pytest.raises(ClaimgraphError, match="is not a model"):
            npz.check_model_path(other_path)


@contextmanager
def start_writer(path):
    """Yield a process that is in the middle of replacing `path`."""
    arguments = [sys.executable, "-c", WRITER_SCRIPT, path]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        yield process


def test_atomic_writer_sigterm_deletes_partial_file(tmp_path):
    (path := tmp_path / "graph.csv").write_text("old")
    with start_writer(path) as process:
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_atomic_writer_sigkill_leaves_private_file_until_next_write(tmp_path):
    with start_writer(tmp_path / "graph.csv") as process:
        process.kill()
    assert [get_mode(file) for file in tmp_path.iterdir()] == [0o600]
    with open_atomic_writer(tmp_path / "other.csv"):
        pass
    assert [file.name for file in tmp_path.iterdir()] == ["other.csv"]


def test_atomic_writer_concurrent_writer_keeps_its_partial_file(tmp_path):
    with start_writer(tmp_path / "graph.csv") as process:
        with open_atomic_writer(tmp_path / "other.csv"):
            pass
        process.communicate(b"\n")
    assert (tmp_path / "graph.csv").read_text() == "new\n"


def test_atomic_writer_final_mode_follows_umask_or_existing_file(tmp_path):
    (reference := tmp_path / "reference").touch()
    with open_atomic_writer(path := tmp_path / "graph.csv"):
        pass
    assert get_mode(path) == get_mode(reference)
    path.chmod(0o640)
    with open_atomic_writer(path):
        pass
    assert get_mode(path) == 0o640


def test_atomic_writer_imports_without_fcntl_and_sighup():
    script = (
        "import signal, sys; sys.modules['fcntl'] = None; del signal.SIGHUP;"
        " import pipeline.utils.atomic_write"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
