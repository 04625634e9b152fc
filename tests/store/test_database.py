import stat

import numpy as np
import pytest
from django.conf import settings
from django.db import connection

from pipeline.kb.sparql_cache import open_sparql_cache
from pipeline.store.database import open_store
from pipeline.utils import npz
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.paths import COMPLETION_MODEL


def get_modes(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in files}


@pytest.mark.parametrize(
    "arguments",
    [
        ["export", "graph.gexf"],
        ["forget", "--author", "ana"],
        ["rejects"],
        ["status"],
        ["emerging"],
        ["serve", "--port=0"],
        ["reprocess"],
        ["relink"],
    ],
)
def test_command_mistyped_home_fails_and_changes_nothing(
    run_command, tmp_path, monkeypatch, arguments
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(settings, "DATA_HOME", settings.DATA_HOME)
    (tmp_path / "graph.gexf").write_text("good")
    with pytest.raises(ClaimgraphError, match=r"there is no store in .*typo; check --home"):
        run_command(*arguments, "--home", tmp_path / "typo")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("graph.gexf", "good")
    ]


def test_serve_configured_directory_creates_store(run_command, tmp_path):
    (tmp_path / "claimgraph.toml").write_text('[[source]]\nfrom = "posts.csv"')
    with pytest.raises(ClaimgraphError, match="is not a port"):
        run_command("serve", "--port=70000", "--home", tmp_path)
    assert (tmp_path / "claimgraph.sqlite3").exists()


def test_open_store_public_directory_creates_private_files(tmp_path):
    tmp_path.chmod(0o755)
    open_store(tmp_path, create=True)
    npz.save_model_file(tmp_path / COMPLETION_MODEL, {}, {"weights": [np.zeros(1)]})
    with open_sparql_cache(tmp_path, create=True):
        modes = get_modes(tmp_path)
    assert modes.keys() >= {"claimgraph.sqlite3-wal", "claimgraph.sqlite3-shm", "sparql.sqlite3"}
    assert set(modes.values()) == {0o600}


def test_open_store_public_files_restricts_only_store_files(ingest_posts):
    connection.close()
    names = ["claimgraph.sqlite3", "password", "attributes.npz", "sparql.sqlite3", "graph.gexf"]
    for name in names:
        (settings.DATA_HOME / name).touch()
        (settings.DATA_HOME / name).chmod(0o644)
    open_store()
    modes = get_modes(settings.DATA_HOME)
    assert [modes[name] for name in names] == [0o600] * 4 + [0o644]
    assert modes["claimgraph.sqlite3-wal"] == 0o600
