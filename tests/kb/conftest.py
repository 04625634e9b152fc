"""Fixtures that provide synthetic DBpedia data as a dump file and through real SPARQL servers."""

import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from pipeline.kb import download, iris, sparql_client

SAMPLE_FACTS = """
Maria_Varnesco a Person
Maria_Varnesco birthPlace Port_Ombrelle
Peter_Quillane a Scientist
Peter_Quillane spouse Maria_Varnesco
Zentra_Labs a Company
Zentra_Labs foundedBy Maria_Varnesco
Zentra_Laboratories wikiPageRedirects Zentra_Labs
Kelvo wikiPageDisambiguates Kelvo_Motors
Kelvo wikiPageDisambiguates Kelvo_Foods
Kelvo_Foods a Company
Kelvo_Motors a Company
Port_Ombrelle a City
Port_Ombrelle isPartOf North_Tarvia
North_Tarvia a AdministrativeRegion
North_Tarvia country Canada
Brennick_Falls a City
Brennick_Falls country Canada
Canada a Country
Canada capital Ottawa
Émile_"Ace"_Dorvane a Person
"""


def format_triple(subject, relation, object_name):
    if relation == "a":
        class_iri = iris.ONTOLOGY_PREFIX + object_name
        return f"<{iris.build_resource_iri(subject)}> <{iris.RDF_TYPE}> <{class_iri}> .\n"
    resource_iris = [iris.build_resource_iri(entity) for entity in (subject, object_name)]
    return f"<{resource_iris[0]}> <{iris.ONTOLOGY_PREFIX}{relation}> <{resource_iris[1]}> .\n"


@pytest.fixture(scope="session")
def write_dump(tmp_path_factory):
    """A function that writes "subject property object" lines as a dump, with labels."""

    def write_facts(facts):
        rows = [line.split() for line in facts.strip().splitlines()]
        titles = {row[0]: row[0].replace("_", " ").replace('"', '\\"') for row in rows}
        labels = [
            f'<{iris.build_resource_iri(entity)}> <{iris.RDFS_LABEL}> "{title}"@en .\n'
            for entity, title in titles.items()
        ]
        path = tmp_path_factory.mktemp("dump") / "dump.nt"
        path.write_text("".join(labels + [format_triple(*row) for row in rows]), encoding="utf-8")
        return path

    return write_facts


@pytest.fixture(scope="session")
def sample_dump(write_dump):
    return write_dump(SAMPLE_FACTS)


@pytest.fixture(autouse=True)
def _disable_delays(monkeypatch):
    monkeypatch.setattr(sparql_client, "REQUEST_INTERVAL", 0)
    monkeypatch.setattr(sparql_client, "RETRY_DELAYS", (0, 0))
    monkeypatch.setattr(download, "RETRY_DELAYS", (0, 0))


@contextmanager
def run_server(command, port, **options):
    output_redirects = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(command, **output_redirects, **options) as server:
        try:
            for _ in range(1200):
                assert server.poll() is None
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield
        finally:
            server.kill()


@pytest.fixture(scope="session")
def oxigraph_url(sample_dump, tmp_path_factory, find_free_port, skip_or_fail):
    if not (executable := shutil.which("oxigraph", path=Path(sys.executable).parent)):
        skip_or_fail("needs `pip install oxigraph`")
    data_directory, port = tmp_path_factory.mktemp("oxigraph"), find_free_port()
    subprocess.run(
        [executable, "load", "-l", data_directory, "-f", sample_dump],
        check=True,
        capture_output=True,
    )
    with run_server(
        [executable, "serve-read-only", "-l", data_directory, "-b", f"127.0.0.1:{port}"], port
    ):
        yield f"http://127.0.0.1:{port}/query"


@pytest.fixture(scope="session")
def virtuoso_url(sample_dump, tmp_path_factory, find_free_port, skip_or_fail):
    """The URL of a Virtuoso server, DBpedia's engine, with a limit of five result rows."""
    if not shutil.which("virtuoso-t"):
        skip_or_fail("needs Debian's virtuoso-opensource-7-bin")
    data_directory = tmp_path_factory.mktemp("virtuoso")
    sql_port, http_port = find_free_port(), find_free_port()
    (data_directory / "virtuoso.ini").write_text(
        f"[Database]\nDatabaseFile = virtuoso.db\nTransactionFile = virtuoso.trx\n"
        f"[Parameters]\nServerPort = 127.0.0.1:{sql_port}\nDisableUnixSocket = 1\n"
        f"DirsAllowed = {sample_dump.parent}\n"
        f"[HTTPServer]\nServerPort = 127.0.0.1:{http_port}\nServerThreads = 4\n"
        "[SPARQL]\nResultSetMaxRows = 5\n"
    )
    with run_server(["virtuoso-t", "+foreground"], sql_port, cwd=data_directory):
        load_statement = (
            f"exec=DB.DBA.TTLP(file_to_string_output('{sample_dump}'), '', 'http://dbpedia.org');"
        )
        login_arguments = [f"127.0.0.1:{sql_port}", "dba", "dba"]
        subprocess.run(
            ["isql-vt", *login_arguments, load_statement], check=True, capture_output=True
        )
        yield f"http://127.0.0.1:{http_port}/sparql"


@pytest.fixture
def start_http_server():
    """A function that starts a local HTTP server for a GET handler and returns its URL."""
    servers = []

    def start_server(handle_request):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, headers, body = handle_request(self)
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield start_server
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def get_novelty_by_claim():
    from pipeline.models import Claim

    def query_novelty():
        claims = Claim.objects.filter(object__isnull=False, weight__gt=0)
        rows = claims.values_list("subject__key", "predicate", "object__key", "novelty")
        return {" ".join(row[:3]).replace("dbr:", ""): row[3] for row in rows}

    return query_novelty


@pytest.fixture
def ingest_posts(ingest_posts, hand_analyzer):
    """Ingest without the neural models. Only "Canada" is in the bundled index."""
    hand_analyzer.entities["Canada"] = "Canada"
    return ingest_posts
