import json
import logging
import os
import pty
import sqlite3
import subprocess
from argparse import ArgumentTypeError
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from django.conf import settings
from django.core.management.base import CommandError
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from pipeline.graph.filter_parsing import parse_duration
from pipeline.models import Post, RejectedRecord, Run, Source, Story
from pipeline.store import database, redaction
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import compute_author_hash, to_public_id

pytestmark = pytest.mark.usefixtures("hand_analyzer")


TWEET_ID = "1785640000000000001"
OTHER_POST = {"id": "2", "text": "The dam collapsed.", "author": "bo"}


def build_dated_posts(*ages_in_days):
    now = datetime.now(UTC)
    return [
        {"id": age, "text": f"Dam {age} collapsed.", "created_at": str(now - timedelta(days=age))}
        for age in ages_in_days
    ]


def get_post_ids():
    return sorted(Post.objects.values_list("external_id", flat=True))


def read_store_bytes():
    """Read the database files in another process: closing them here would drop SQLite's locks."""
    return subprocess.check_output(["cat", *settings.DATA_HOME.glob("*.sqlite3*")]).lower()


@pytest.mark.parametrize(
    ("text", "expected_days"),
    [("6mo", 182.625), ("6 Months", 182.625), ("1440m", 1), ("1440 min", 1), ("7D", 7), ("2w", 14)],
)
def test_duration_valid_unit_is_parsed(text, expected_days):
    assert parse_duration(text) == timedelta(days=expected_days)


@pytest.mark.parametrize("text", ["6M", "6", "6ms", "0d", "-1d", "6 moons"])
def test_duration_ambiguous_or_invalid_text_is_refused(text):
    with pytest.raises(ArgumentTypeError, match=repr(text)):
        parse_duration(text)


@pytest.mark.parametrize("age", ["6M", "6m", "6 m"])
def test_forget_ambiguous_age_is_refused(ingest_posts, run_command, age):
    with pytest.raises(CommandError, match="6mo for months or 6min for minutes"):
        run_command("forget", "--older-than", age)


def test_forget_age_in_months_prints_cutoff_and_keeps_newer_posts(
    ingest_posts, run_command, capsys
):
    ingest_posts(build_dated_posts(180, 185))
    assert run_command("forget", "--older-than", "6mo") == "Forgot 1 posts.\n"
    assert get_post_ids() == ["180"]
    cutoff = datetime.fromisoformat(database.get_setting("forgotten_before"))
    assert f"before {cutoff:%Y-%m-%d %H:%M:%S} UTC" in capsys.readouterr().err


def test_clear_cutoff_unchanged_file_restores_posts_except_forgotten_ids(
    ingest_posts, run_command, write_posts, monkeypatch, capsys
):
    monkeypatch.setattr("pipeline.sources.files.source._MIN_FILE_AGE_SECONDS", -60)
    path = write_posts(build_dated_posts(1, 2, 3))
    ingest_posts(path)
    run_command("forget", "--post", "3")
    run_command("forget", "--older-than", "6min")
    run_command("forget", "--older-than", "6mo")
    assert "--clear-cutoff" in capsys.readouterr().err
    assert Source.objects.get().checkpoint
    assert "would lift" in run_command("forget", "--clear-cutoff", "--dry-run")
    assert "Lifted" in run_command("forget", "--clear-cutoff")
    ingest_posts(path)
    assert get_post_ids() == ["1", "2"]
    assert run_command("forget", "--clear-cutoff") == "The store has no cutoff.\n"


@pytest.mark.parametrize(
    ("arguments", "answer", "expected_counts"),
    [
        (["forget", "--author", "bo"], "\n", (1, 1)),
        (["forget", "--author", "bo"], "y\n", (0, 1)),
        (["forget", "--author", "bo", "--yes"], "", (0, 1)),
        (["rejects", "--clear"], "no\n", (1, 1)),
        (["rejects", "--clear"], "yes\n", (1, 0)),
    ],
)
def test_deletion_on_terminal_requires_confirmation(
    ingest_posts, run_command, monkeypatch, arguments, answer, expected_counts
):
    ingest_posts([OTHER_POST, {"text": "Floods hit Lima.", "created_at": "soon"}])
    controller, terminal = pty.openpty()
    with (
        open(controller, "r+b", 0) as keyboard,
        open(terminal) as stdin,
        open(os.dup(terminal), "w") as stderr,
        monkeypatch.context() as patch,
    ):
        patch.setattr("sys.stdin", stdin)
        patch.setattr("sys.stderr", stderr)
        keyboard.write(answer.encode())
        if expected_counts == (1, 1):
            with pytest.raises(ClaimgraphError, match="nothing was changed"):
                run_command(*arguments)
        else:
            run_command(*arguments)
    assert (Post.objects.count(), RejectedRecord.objects.count()) == expected_counts


@pytest.mark.parametrize(
    ("record", "url"),
    [
        ({"id": TWEET_ID}, f"https://twitter.com/ana/status/{TWEET_ID}?s=20"),
        ({"tweet_id": TWEET_ID}, f"x.com/ana/status/{TWEET_ID}/photo/1"),
        ({"id": "7", "url": f"https://x.com/a/status/{TWEET_ID}"}, f"x.com/i/status/{TWEET_ID}"),
        ({"id": "t3_1abcde"}, "https://old.reddit.com/r/news/comments/1abcde/a_title/"),
        (
            {"id": "https://m.example/users/ana/statuses/1"},
            "https://m.example/users/ana/statuses/1",
        ),
        ({"id": "7", "url": "https://v.example/w?c=1"}, "http://www.v.example/w/?c=1&utm_source=a"),
        (
            {"id": "7", "url": "https://bsky.app/profile/did:plc:abc/post/3kq7ab2cdef2g"},
            "https://bsky.app/profile/ana.example/post/3kq7ab2cdef2g",
        ),
    ],
)
def test_forget_post_url_deletes_only_that_post(ingest_posts, run_command, record, url):
    posts = [record | {"text": "Ilda stole it."}, OTHER_POST | {"url": "https://v.example/w?c=2"}]
    ingest_posts(posts)
    assert run_command("forget", "--post", url) == "Forgot 1 posts.\n"
    assert run_command("forget", "--post", url) == "Forgot 0 posts.\n"
    ingest_posts(posts, "copy.jsonl")
    assert get_post_ids() == ["2"]


def test_forget_url_with_short_id_keeps_row_with_that_number(ingest_posts, run_command):
    ingest_posts([OTHER_POST])
    assert run_command("forget", "--post", "https://x.com/ana/status/2") == "Forgot 0 posts.\n"


@pytest.mark.parametrize(
    ("fields", "value"),
    [({"url": "https://news.example/a"}, "https://news.example/a"), ({"id": "1.78564E+18"}, None)],
)
def test_forget_value_shared_by_unrelated_posts_is_refused(
    ingest_posts, run_command, fields, value
):
    ingest_posts(
        [OTHER_POST | fields, {"id": "3", "text": "Floods hit Lima.", "author": "cy"} | fields]
    )
    with pytest.raises(ClaimgraphError, match="2 stored posts have"):
        run_command("forget", "--post", value or fields["id"])
    assert Post.objects.count() == 2


def test_forget_id_shared_by_replies_requires_source(ingest_posts, run_command):
    post_id = "1764746226893570049"
    parent = {"tweet_id": post_id, "author": "tom", "text": "The dam collapsed."}
    replies = [
        {"tweet_id": post_id, "author": "ana", "text": "Zentra bought Kelvo."},
        {"tweet_id": post_id, "author": "bo", "text": "The bridge collapsed."},
    ]
    ingest_posts([parent], "parent.jsonl")
    ingest_posts(replies, "replies.jsonl")
    with pytest.raises(ClaimgraphError, match=r"3 stored posts have the id .* --source"):
        run_command("forget", "--post", f"https://x.com/tom/status/{post_id}")
    assert "Forgot 1 posts" in run_command("forget", "--post", post_id, "--source=parent.jsonl")
    assert set(Post.objects.values_list("author", flat=True)) == {"ana", "bo"}


def test_forget_source_name_of_two_files_requires_path(ingest_posts, run_command, tmp_path):
    (tmp_path / "other").mkdir()
    ingest_posts(["The dam collapsed."])
    ingest_posts(["Floods hit Lima."], "other/posts.jsonl")
    with pytest.raises(ClaimgraphError, match=r"one of .*other/posts\.jsonl"):
        run_command("forget", "--post", "0", "--source", "posts.jsonl")
    run_command("forget", "--post", "0", "--source", tmp_path / "other/posts.jsonl")
    assert Post.objects.get().body == "The dam collapsed."


@pytest.mark.parametrize(
    ("option", "value", "expected_match"),
    [
        ("--author", "ana_berl", "Ana_Brel"),
        ("--author", "@brel", "Ana_Brel"),
        ("--author", "cy_dunne", "cy_dunn"),
        ("--post", TWEET_ID[:-1], TWEET_ID),
    ],
)
def test_forget_unmatched_value_reports_near_match(
    ingest_posts, run_command, capsys, option, value, expected_match
):
    ingest_posts(
        [{"id": TWEET_ID, "text": "Ilda stole it.", "author": "Ana_Brel"}, "RT @cy_dunn: Hi."]
    )
    assert run_command("forget", option, value) == "Forgot 0 posts.\n"
    assert f"{value!r}; near matches: {expected_match!r}." in capsys.readouterr().err
    run_command("forget", option, value)
    assert "was forgotten before" in capsys.readouterr().err


def test_forget_unknown_short_id_changes_and_records_nothing(ingest_posts, run_command):
    ingest_posts([OTHER_POST])
    with pytest.raises(ClaimgraphError, match="no stored post has the id '9'"):
        run_command("forget", "--post", "2", "9")
    assert (Post.objects.count(), Run.objects.count()) == (1, 1)


@pytest.mark.parametrize("option", ["--author", "--post", "--source"])
def test_forget_empty_value_is_refused(ingest_posts, run_command, option):
    with pytest.raises(CommandError, match="empty"):
        run_command("forget", option, " ")


@pytest.mark.parametrize(
    ("author", "record"),
    [
        ("Ilda Vey", "2,Zeppelins didn\\udc92t fly.,2024-03-05,Ilda Vey"),
        ("Iñés O'Vey", "2;Zeppelins fly;I\\udcf1\\udce9s O'Vey"),
        ("ilda@m.example", "2\tZeppelins fly\t@Ilda@m.example"),
        ("Iñés 🎈", json.dumps({"text": "Zeppelins fly", "author": "Iñés 🎈"})[:-1]),
        ("Vey, Ilda", '2,Zeppelins fly,"Vey, Ilda"'),
        ("Ilda Vey", "31/02/24, 10:00 - Ilda Vey: Zeppelins fly"),
    ],
)
def test_forget_author_deletes_rejected_record_bytes(ingest_posts, run_command, author, record):
    RejectedRecord.objects.create(
        id=1, location="a.csv line 2", reason="wrong encoding", record=record
    )
    RejectedRecord.objects.create(
        id=2, location="a.csv line 3", reason="wrong encoding", record="3,Hi,Ilda"
    )
    assert b"zeppelins" in read_store_bytes()
    run_command("forget", "--author", author)
    assert RejectedRecord.objects.get().id == 2
    assert b"zeppelins" not in read_store_bytes()


@hypothesis_settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text(st.characters(categories=["L", "N", "So"]), min_size=1, max_size=12),
    st.sampled_from(["1,text,{}", "{};text", '{{"author": {}, "text": "cut']),
)
def test_find_hashes_any_author_field_is_found(author, template):
    value = json.dumps(author) if "author" in template else author
    assert compute_author_hash(author) in set(redaction.find_hashes(template.format(value)))


def test_forget_post_deletes_rejected_copy_without_author(ingest_posts, run_command):
    post = {"id": "1", "text": 'Ilda stole the "zeppelin".'}
    ingest_posts([post, post | {"created_at": "soon"}, OTHER_POST | {"created_at": "soon"}])
    run_command("forget", "--post", "1")
    assert "dam" in RejectedRecord.objects.get().record


def test_forget_author_redacts_input_quoted_in_run_history(ingest_posts, run_command):
    errors = [
        "a.csv: no field holds the text. Its header has '7', 'Zeppelins sacked me', ...",
        "no post could be read: a.json line 1: \"created_at\" 'Zeppelins' is not a date",
        "no such file: Ilda Vey/zeppelins.csv",
        "no such file: b.csv",
    ]
    for error in errors:
        Run.objects.create(command="ingest", sources=[], started_at=datetime.now(UTC), error=error)
    run_command("forget", "--author", "Ilda Vey")
    assert b"zeppelins" not in read_store_bytes()
    assert Run.objects.filter(error=errors[-1]).exists()
    assert Run.objects.filter(error__startswith="a.csv: no field holds the text.").exists()


def test_rejects_clear_overwrites_record_bytes(ingest_posts, run_command):
    ingest_posts([OTHER_POST, {"text": "Zeppelins fly.", "created_at": "soon"}])
    assert "Zeppelins" in run_command("rejects", "--clear")
    assert b"zeppelins" not in read_store_bytes()
    assert run_command("rejects", "--clear") == ""


@pytest.fixture
def log_messages(monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("pipeline"), "propagate", True)
    return caplog


def test_forget_correction_with_erased_name_is_reported(ingest_posts, run_command, log_messages):
    ingest_posts([{"id": "1", "text": "Zorvex bought Kelvo.", "author": "ana"}, OTHER_POST])
    run_command("correct", "hide", "dam")
    run_command("correct", "hide", "Zorvex")
    run_command("forget", "--author", "ana")
    assert "only the forgotten posts had: 2." in log_messages.text
    run_command("correct", "undo", 2)
    run_command("forget", "--author", "ana")
    assert b"zorvex" not in read_store_bytes()


def test_forget_story_label_with_erased_name_is_reported(ingest_posts, run_command, log_messages):
    ingest_posts([{"id": "1", "text": "Zorvex bought Kelvo.", "author": "ana"}, OTHER_POST])
    story_id = to_public_id(Story.objects.get(label__contains="Zorvex").id)
    run_command("correct", "rename-story", story_id, "Zorvex's takeover")
    run_command("forget", "--author", "ana")
    assert "only the forgotten posts had: 1." in log_messages.text


@pytest.fixture
def reader_connection(ingest_posts):
    """Another connection, in a read transaction that began before the post was deleted."""
    ingest_posts([{"id": "1", "text": "Zeppelins fly.", "author": "ana"}])
    with closing(sqlite3.connect(settings.DATA_HOME / database.STORE_FILE)) as connection:
        connection.execute("BEGIN")
        connection.execute("SELECT * FROM sqlite_master").fetchall()
        yield connection


def test_forget_open_read_transaction_announces_wait(
    reader_connection, run_command, monkeypatch, log_messages
):
    monkeypatch.setattr(database.time, "sleep", lambda _: reader_connection.rollback())
    assert run_command("forget", "--author", "ana") == "Forgot 1 posts.\n"
    assert "waiting for another connection" in log_messages.text
    assert b"zeppelins" not in read_store_bytes()


def test_forget_read_transaction_outlasting_timeout_raises_error(
    reader_connection, run_command, monkeypatch
):
    monkeypatch.setattr(database, "_LOCK_TIMEOUT_SECONDS", 0)
    with pytest.raises(ClaimgraphError, match="their text stays"):
        run_command("forget", "--author", "ana")
    reader_connection.rollback()
    run_command("forget", "--author", "ana")
    assert b"zeppelins" not in read_store_bytes()
