"""Opens stores that release 0.1.0 wrote. format_1/write_dumps.sh lists the commands that it ran.

The assertions use commands and exports, so they hold across migrations and retrained models.
"""

import hashlib
import json
import shutil
import sqlite3
import time
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import psycopg
import pytest
from django.conf import settings
from django.db import connection

FIXTURE_DIRECTORY = Path(__file__).with_name("format_1")
# The tables that cannot be derived again. Migrations may rename them, but must keep their rows.
PRIMARY_TABLES = "source text post holding keptfield rejected analyser run forgotten".split()
EXPECTED_CLAIMS = {
    ("Zentra", "buy", "Kelvo"): 4,  # merge: one of these posts says Zentrix
    ("Barack Obama", "visit", "Kenya"): 1,
    ("Obama", "praise", "Zentra"): 1,  # split
    ("Orvane Group", "hire", "Ida Brandt"): 1,  # link
    ("Germany", "sign", "treaty"): 1,  # unlink
    ("dam", "collapse", ""): 1,
    ("Maria Lopez", "dbo:birthPlace", "Lima"): 1,
}


def compute_format_1_id(*parts):
    encoded = json.dumps(parts, separators=(",", ":"), ensure_ascii=False).encode()
    return int.from_bytes(hashlib.blake2b(encoded, digest_size=8).digest(), signed=True)


def relocate_source(database, path):
    """Point the dump's source at `path`. Its ids and checkpoint depend on the file's location."""
    source_id, status = compute_format_1_id("source", str(path)), path.stat()
    (checkpoint,) = database.execute(
        "SELECT CAST(checkpoint AS TEXT) FROM pipeline_source"
    ).fetchone()
    stamp = [version("claimgraph"), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    checkpoint = json.dumps(json.loads(checkpoint) | {"stamp": stamp})
    database.execute(
        f"UPDATE pipeline_source SET id = {source_id}, address = '{path}',"
        f" checkpoint = '{checkpoint}'"
    )
    for (post_id,) in database.execute("SELECT post_id FROM pipeline_holding").fetchall():
        database.execute(
            f"UPDATE pipeline_holding SET id = {compute_format_1_id(source_id, post_id)},"
            f" source_id = {source_id} WHERE post_id = {post_id}"
        )


def read_ids(database, table):
    return {row[0] for row in database.execute(f"SELECT id FROM {table}").fetchall()}


@pytest.fixture
def source_path(tmp_path, monkeypatch):
    # A checkpoint is valid only for a file that has been unchanged for a minute.
    get_time = time.time
    monkeypatch.setattr(time, "time", lambda: get_time() + 3600)
    return Path(shutil.copy(FIXTURE_DIRECTORY / "posts.jsonl", tmp_path)).resolve()


@pytest.fixture(params=["sqlite", "postgresql"])
def released_ids(request, source_path, tmp_path, monkeypatch):
    """Restore a dump as the store that commands open. Return its primary keys by table."""
    url = request.getfixturevalue("postgresql") if request.param == "postgresql" else None
    monkeypatch.setattr(settings, "DATA_HOME", tmp_path)
    monkeypatch.setattr(settings, "DATABASE_URL", url)
    dump = (FIXTURE_DIRECTORY / f"{request.param}.sql").read_text(encoding="utf-8")
    database = psycopg.connect(url) if url else sqlite3.connect(tmp_path / "claimgraph.sqlite3")
    with closing(database):
        (database.execute if url else database.executescript)(dump)
        relocate_source(database, source_path)
        database.commit()
        return {table: read_ids(database, f"pipeline_{table}") for table in PRIMARY_TABLES}


def read_claims(path):
    claims = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return {(claim["subject"], claim["predicate"], claim["object"]): claim for claim in claims}


@pytest.fixture
def export_claims(run_command, tmp_path_factory):
    def run_export():
        path = tmp_path_factory.mktemp("export") / "claims.jsonl"
        run_command("export", path, "--with-text", "--with-authors")
        return read_claims(path)

    return run_export


def select_fields(actual, expected):
    """Return `actual` without the object fields that were added after `expected` was written."""
    if isinstance(expected, dict):
        return {name: select_fields(actual[name], value) for name, value in expected.items()}
    if isinstance(expected, list):
        return [select_fields(*pair) for pair in zip(actual, expected, strict=True)]
    return actual


def assert_corrections_and_erasures_apply(claims):
    assert {key: claims[key]["weight"] for key in EXPECTED_CLAIMS} == EXPECTED_CLAIMS
    assert claims["Zentra", "buy", "Kelvo"]["fields"] == {"party": {"blue": 2, "red": 2}}
    assert claims["Orvane Group", "hire", "Ida Brandt"]["subject_uri"].endswith("/Orvane_Group")
    assert claims["Barack Obama", "visit", "Kenya"]["subject_uri"].endswith("/Barack_Obama")
    assert claims["Obama", "praise", "Zentra"]["subject_uri"] is None
    assert claims["Germany", "sign", "treaty"]["subject_uri"] is None
    hidden_labels, erased_labels = {"video", "factory"}, {"Norlund", "Vantor", "bridge"}
    assert {label for key in claims for label in key}.isdisjoint(hidden_labels | erased_labels)


def test_format_1_store_opens_with_every_row(released_ids, run_command):
    status = json.loads(run_command("status", "--json", "--runs=10"))
    assert (status["posts"], status["rejected"], status["not_english"]) == (13, 1, 1)
    assert [run["command"] for run in status["runs"]] == [*["forget"] * 3, "ingest"]
    assert status["runs"][-1]["counts"]["added"] == 16
    assert "This line is truncated" in json.loads(run_command("rejects"))["record"]
    corrections = run_command("correct", "list").splitlines()
    assert [line.split(maxsplit=2)[2] for line in corrections] == [
        "merged Zentrix into Zentra",
        "split Obama from Barack Obama",
        "linked Orvane to Orvane_Group",
        "unlinked Germany",
        "hid video",
        "hid the claim Kelvo close factory",
    ]
    migrated_ids = [
        set(model.objects.values_list("pk", flat=True))
        for model in connection.introspection.installed_models(
            connection.introspection.table_names()
        )
    ]
    assert all(released_ids.values())
    assert [table for table, ids in released_ids.items() if ids not in migrated_ids] == []


def test_format_1_store_exports_released_graph(released_ids, export_claims):
    expected, actual = read_claims(FIXTURE_DIRECTORY / "expected_claims.jsonl"), export_claims()
    for claim in expected.values():
        claim.pop("provenance", None)  # It names the program's version.
    assert actual.keys() == expected.keys()
    assert select_fields(actual, expected) == expected
    assert_corrections_and_erasures_apply(actual)


def test_format_1_ingest_rereads_once_and_keeps_corrections_and_erasures(
    released_ids, source_path, run_command, export_claims
):
    def ingest_source(path):
        run_command("ingest", path, "--keep-field=party", "--workers=1")
        status = json.loads(run_command("status", "--json"))
        assert status["posts"] == 13
        assert_corrections_and_erasures_apply(export_claims())
        return status["runs"][0]["counts"]

    assert json.loads(run_command("status", "--json"))["outdated_texts"] == 11
    # Format 1 has no reply links, so its sources are read once more.
    expected_counts = {"read": 17, "rejected": 1, "skipped: forgotten": 3, "reanalysed": 11}
    assert ingest_source(source_path) == expected_counts
    assert ingest_source(source_path) == {}
    source_path.touch()
    copy_path = shutil.copy(source_path, source_path.with_name("copy.jsonl"))
    for path in (source_path, copy_path):
        counts = ingest_source(path)
        assert (counts["read"], counts["skipped: forgotten"]) == (17, 3)
        assert counts.keys().isdisjoint({"added", "updated"})


def test_format_1_corrections_apply_to_new_posts_and_can_be_undone(
    released_ids, run_command, write_posts, export_claims
):
    texts = ["Zentrix sold the ship.", "Germany closed the port.", "The video shows a fire."]
    run_command("ingest", write_posts(texts, "later.jsonl"), "--workers=1")
    claims = export_claims()
    assert_corrections_and_erasures_apply(claims)
    assert ("Zentra", "sell", "ship") in claims
    assert claims["Germany", "close", "port"]["subject_uri"] is None
    for number in range(1, 7):
        run_command("correct", "undo", number)
    claims = export_claims()
    assert claims["Germany", "sign", "treaty"]["subject_uri"].endswith("/Germany")
    assert claims.keys() >= {
        ("Zentrix", "buy", "Kelvo"),
        ("Barack Obama", "praise", "Zentra"),
        ("Orvane", "hire", "Ida Brandt"),
        ("video", "show", "flood"),
        ("Kelvo", "close", "factory"),
    }
