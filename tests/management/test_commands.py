import json
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from pipeline.models import Node
from pipeline.store import corrections
from pipeline.store.database import open_store
from pipeline.utils.errors import ClaimgraphError


def test_extract_prints_documented_fields_and_creates_no_store(cli):
    text = "Police say Zentra didn't buy Kelvo. Renault is headquartered in Paris."
    result = cli("extract", "-", stdin=json.dumps({"id": 7, "text": text}) + "\n{broken\n")
    line = json.loads(result.stdout)
    assert (result.returncode, line["id"], line["text"]) == (0, "7", text)
    assert {"start": 64, "end": 69, "type": "place", "entity": "Paris"} in line["mentions"]
    (buy_triple,) = [triple for triple in line["triples"] if triple["predicate"] == "buy"]
    expected = {
        "subject": "Zentra",
        "relation": "didn't buy",
        "object": "Kelvo",
        "frame": "Commerce_buy",
    }
    assert (
        buy_triple.items()
        >= (expected | {"negated": True, "modality": "fact", "speaker": "Police"}).items()
    )
    assert [(r["property"], r["wikidata"]) for r in line["relations"]] == [
        ("dbo:headquarter", "P159")
    ]
    assert "rejected standard input line 2: not a line of JSON" in result.stderr
    assert not list(cli.data_directory.iterdir())


def test_ingest_malformed_line_is_rejected_and_run_continues(cli):
    result = cli("ingest", "-", stdin='{broken\n{"text": "The dam collapsed."}\n')
    assert result.returncode == 0
    assert "rejected standard input line 1" in result.stderr
    assert json.loads(cli("rejects").stdout)["record"] == "{broken"
    assert cli.get_status().items() >= {"posts": 1, "claims": 1, "rejected": 1}.items()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ingest", "absent.jsonl"], "no such file: absent.jsonl"),
        (["ingest", "http://127.0.0.1:9200"], "an index URL must have the form"),
        (["extract", "-", "--parser", "other"], "unknown parser"),
        (["extract", "-", "--parser", "spacy:absent"], "no spaCy model 'absent'"),
        (["export", "graph.jpg"], ".gexf"),
        (["export", "absent/graph.gexf"], "No such file or directory"),
        (["evaluate", "text", "--data", "absent"], "is missing"),
    ],
)
def test_command_invalid_argument_prints_one_line_error(cli, arguments, cause):
    open_store(cli.data_directory, create=True)
    result = cli(*arguments, stdin='{"text": "The dam collapsed."}')
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert cause in line


def test_serve_port_in_use_reports_error(cli):
    open_store(cli.data_directory, create=True)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert "choose another --port" in cli("serve", "--port", listener.getsockname()[1]).stderr


def test_status_corrupt_store_reports_error(cli):
    (cli.data_directory / "claimgraph.sqlite3").write_text(
        "not a database, but long enough to look like one"
    )
    assert cli("status").stderr.startswith("claimgraph: cannot use the store")


@pytest.mark.parametrize(
    ("code", "forbidden_modules"),
    [
        ("import openie.extraction, nre.scoring", {"django", "pipeline", "spacy"}),
        (
            "import os, django; os.environ['DJANGO_SETTINGS_MODULE'] = 'pipeline.settings';"
            " django.setup(); import pipeline.export.registry, pipeline.ingestion.ingest",
            {"spacy"},
        ),
        (
            "from pipeline.extraction import extract; list(extract(['Ana met Bo']))",
            {"django", "tensorflow", "keras", "spacy", "scipy"},
        ),
    ],
)
def test_import_of_layer_loads_no_forbidden_modules(code, forbidden_modules):
    loaded_modules = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert forbidden_modules.isdisjoint(loaded_modules.split())


def test_correct_prompt_and_summary_omit_terminal_escapes(
    ingest_posts, hand_analyzer, run_command, monkeypatch, capsys
):
    def raise_unknown_resource(*_, **__):
        raise corrections.UnknownResourceError("no resource a\x1b[2J")

    ingest_posts(["Kelvo bought copper."], nre="off")
    Node.objects.filter(label="copper").update(label="cop\x1b[2Jper")
    assert "cop[2Jper" in run_command("correct", "hide", "copper")
    monkeypatch.setattr(corrections, "link_names", raise_unknown_resource)
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True, readline=lambda: "n"))
    with pytest.raises(ClaimgraphError, match="not confirmed"):
        run_command("correct", "link", "Kelvo", "Kelvo_Metals")
    assert "no resource a[2J. Link anyway?" in capsys.readouterr().err


def test_output_in_legacy_code_page_is_utf8(cli, tmp_path):
    cli.environment["PYTHONIOENCODING"] = "cp1252"  # as redirected output is on Windows
    assert "東京.csv" in cli("ingest", tmp_path / "東京.csv", "--dry-run").stderr
