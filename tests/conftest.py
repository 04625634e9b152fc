import io
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import django
import pytest
from django.core.management import call_command
from django.db import connection
from hypothesis import settings

os.environ["DJANGO_SETTINGS_MODULE"] = "pipeline.settings"
# A test that omits the `ingest_posts` fixture must fail, not write to the developer's store.
os.environ["CLAIMGRAPH_HOME"] = os.path.join(os.devnull, "unused")
os.environ.pop("DATABASE_URL", None)
django.setup()
# A process that a script starts in the background ignores SIGINT, as do its children.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=100, database=None
)
settings.load_profile("seeded")


class CliRunner:
    """A runner for the real command, in a subprocess with a separate data directory."""

    def __init__(self, data_directory):
        self.data_directory = data_directory
        self.environment = {**os.environ, "CLAIMGRAPH_HOME": str(data_directory)}

    def start_process(self, *arguments, **popen_options):
        manage_script = Path(__file__).parents[1] / "manage.py"
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, manage_script, *map(str, arguments)]
        return subprocess.Popen(
            command, env=self.environment, encoding="utf-8", **pipes | popen_options
        )

    def __call__(self, *arguments, stdin=""):
        process = self.start_process(*arguments)
        stdout, stderr = process.communicate(stdin, timeout=300)
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def get_status(self):
        counts = json.loads(self("status", "--json").stdout)
        del counts["runs"]
        return counts

    def export_gexf(self):
        assert self("export", self.data_directory / "graph.gexf", "--no-sources").returncode == 0
        return (self.data_directory / "graph.gexf").read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def create_cli(tmp_path_factory):
    return lambda: CliRunner(tmp_path_factory.mktemp("home"))


@pytest.fixture
def cli(create_cli):
    return create_cli()


@pytest.fixture
def write_posts(tmp_path):
    def write_file(posts, name="posts.jsonl"):
        records = (
            {"id": str(index), "text": post} if isinstance(post, str) else post
            for index, post in enumerate(posts)
        )
        path = tmp_path / name
        path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
        return path

    return write_file


@pytest.fixture(scope="session")
def open_empty_store(tmp_path_factory):
    """Return a function that opens a copy of a migrated store, which is faster than migrating."""
    from pipeline.store.database import open_store

    template = tmp_path_factory.mktemp("template")
    open_store(template, create=True)
    connection.close()
    return lambda data_directory: open_store(shutil.copytree(template, data_directory))


@pytest.fixture
def run_command():
    """Return a function that runs a command in this process and returns its stdout."""

    def capture_output(*arguments):
        call_command(*map(str, arguments), stdout=(stdout := io.StringIO()))
        return stdout.getvalue()

    return capture_output


@pytest.fixture(scope="session")
def dump_tables():
    """Return a function that dumps every derived row of the open store, for comparing stores."""
    from pipeline import models

    def dump_rows(model, *ignored_fields):
        names = [field.attname for field in model._meta.fields if field.name not in ignored_fields]
        # PostgreSQL reorders the keys of JSON objects.
        values = model._base_manager.values_list(*names)
        return sorted(json.dumps(row, default=repr, sort_keys=True) for row in values)

    return lambda: {
        **{
            table_model.__name__: dump_rows(table_model)
            for table_model in (
                models.Node,
                models.Alias,
                models.NameCount,
                models.Claim,
                models.Variant,
                models.Term,
            )
        },
        **{
            table_model.__name__: dump_rows(table_model, "id")
            for table_model in (models.Mention, models.Evidence)
        },
        "Text": dump_rows(models.Text, "analyzer_version_id"),
        "PairScore": dump_rows(models.PairScore, "id", "analyzer_version_id"),
        "Post": dump_rows(models.Post, "edited_at"),
        "Reply": dump_rows(models.Reply),
        "PostMetadata": dump_rows(models.PostMetadata),
    }


@pytest.fixture
def ingest_posts(tmp_path, write_posts, open_empty_store):
    """Open an empty store in this process, and return a function that ingests posts into it."""
    from pipeline.analysis.executors import ExecutorConfig
    from pipeline.ingestion.ingest import ingest_sources
    from pipeline.ingestion.source_jobs import SourceJob
    from pipeline.schema.analysis_config import AnalysisConfig
    from pipeline.sources.factory import open_sources
    from pipeline.sources.options import ReadingOptions

    def run_ingestion(posts, name="posts.jsonl", *, nre="cnn", reading=None, **options):
        """Ingest `posts` (a list of texts and records, a path or a URL) and return the counts."""
        location = write_posts(posts, name) if isinstance(posts, list) else posts
        reading = reading or ReadingOptions()
        source_jobs = [
            SourceJob(source, reading, **options) for source in open_sources(str(location), reading)
        ]
        return ingest_sources(source_jobs, AnalysisConfig(nre=nre), ExecutorConfig())

    open_empty_store(tmp_path / "home")
    return run_ingestion


@pytest.fixture
def hand_analyzer(request, monkeypatch):
    """Replace the neural models in this process with a HandAnalyzer, and return it."""
    from pipeline.analysis import executors
    from tests.hand_analysis import HandAnalyzer

    def analyze_batch(config, *arguments):
        return analyzer(arguments[-1], config.nre)

    analyzer = HandAnalyzer()
    if "bundled_analyzer" not in request.fixturenames:
        monkeypatch.setattr(executors, "_analyze_batch", analyze_batch)
    return analyzer


@pytest.fixture
def bundled_analyzer():
    """Keep the real models for one test of a module that uses `hand_analyzer`."""


@pytest.fixture
def dump_fresh_store(ingest_posts, dump_tables, tmp_path, open_empty_store):
    """Return a function that ingests posts into a new store, leaves it open and dumps it."""

    def build_store(posts, **options):
        open_empty_store(Path(tempfile.mkdtemp(dir=tmp_path)) / "home")
        ingest_posts(posts, **options)
        return dump_tables()

    return build_store


@pytest.fixture(scope="session")
def get_claim_weights():
    """Return a function that maps the store's (subject, label, object) claims to weights."""
    from pipeline.graph.styles import format_edge_label
    from pipeline.models import Claim

    return lambda: {
        (
            claim.subject.label,
            format_edge_label(claim),
            claim.object and claim.object.label,
        ): claim.weight
        for claim in Claim.objects.filter(weight__gt=0, extractor="openie")
    }


@pytest.fixture(scope="session")
def demo_posts():
    from webviz.management.commands.demo import DEMO_POSTS_PATH

    return [json.loads(line) for line in DEMO_POSTS_PATH.read_text(encoding="utf-8").splitlines()]


@pytest.fixture(scope="session")
def find_free_port():
    def bind_ephemeral_port():
        with socket.create_server(("127.0.0.1", 0)) as server_socket:
            return server_socket.getsockname()[1]

    return bind_ephemeral_port


@pytest.fixture(scope="session")
def skip_or_fail():
    """Return the handler for a missing external dependency: skip locally, or fail in CI."""
    return pytest.fail if os.environ.get("CLAIMGRAPH_TEST_EVERYTHING") else pytest.skip


@pytest.fixture
def add_dbpedia_facts(ingest_posts):
    """Return a function that caches DBpedia facts, given as {subject: ["property object", ...]}."""
    from django.conf import settings

    from pipeline.kb.facts import CREATE_FACTS_TABLE_SQL
    from pipeline.kb.paths import SPARQL_CACHE_FILE

    def add_facts(facts_by_subject):
        with closing(sqlite3.connect(settings.DATA_HOME / SPARQL_CACHE_FILE)) as database, database:
            database.execute(CREATE_FACTS_TABLE_SQL)
            rows = [(subject, "\n".join(lines)) for subject, lines in facts_by_subject.items()]
            database.executemany("INSERT INTO facts (subject, lines) VALUES (?, ?)", rows)

    return add_facts
