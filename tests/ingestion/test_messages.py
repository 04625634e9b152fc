import logging
import re
import sys

import pytest

from pipeline.management.commands import complete, ingest
from pipeline.management.progress import ProgressReporter
from pipeline.sources.records import Rejection
from pipeline.store.database import open_store
from pipeline.utils.errors import ClaimgraphError


def test_open_store_missing_extra_suggests_pip_command(ingest_posts, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.setattr("django.conf.settings.DATABASE_URL", "postgresql:///study")
    hint = re.escape("-m pip install 'claimgraph[postgresql]'")
    with pytest.raises(ClaimgraphError, match=f"DATABASE_URL needs .* {hint}"):
        open_store()


def test_ingest_error_omits_escapes_in_names(ingest_posts, run_command, write_posts):
    path = write_posts([{"\x1b[2Jwords": "The dam collapsed."}], "\x1b[2Jposts.jsonl")
    with pytest.raises(SystemExit) as exit_info:
        ingest.Command().run_from_argv(["claimgraph", "ingest", str(path), "--workers=1"])
    for output in (exit_info.value.code, run_command("status")):
        assert "/[2Jposts.jsonl line 1" in output
        assert "--text-field. The record has 1 field(s), with names too long or irregular" in output
        assert "\x1b" not in output


def test_seed_option_zero_is_accepted():
    parser = complete.Command().create_parser("claimgraph", "complete")
    assert parser.parse_args(["--seed", "0"]).seed == 0


def test_progress_bar_omits_escapes_in_file_name(capsys):
    with ProgressReporter() as progress:
        progress.add_records("\x1b]0;title\x07posts.csv", None, 1, [])
        progress._bar.refresh()
    assert "\r]0;titleposts.csv" in capsys.readouterr().err


def test_progress_short_run_prints_rejections_without_bar(capsys):
    with ProgressReporter() as progress:
        progress.add_records("a.csv", None, 1, [Rejection("a.csv line 2", "no text", "")])
    assert capsys.readouterr().err == "rejected a.csv line 2: no text\n"


def test_log_line_omits_escapes_in_file_name():
    (handler,) = logging.getLogger("pipeline").handlers[:1]
    record = logging.makeLogRecord({"msg": "skipped %s", "args": ("\x1b[2Jposts\r.csv",)})
    assert handler.format(record) == "skipped [2Jposts.csv"
