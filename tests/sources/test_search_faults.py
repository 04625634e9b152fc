"""The search source against a fake server, for what the real test servers cannot produce."""

import hmac
import json
import logging
import os
import select
import socket
import threading
from base64 import b64encode
from contextlib import suppress
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import groupby
from urllib.parse import parse_qs, parse_qsl, quote, urlencode, urlsplit

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipeline.graph.status import get_store_counts
from pipeline.sources.elasticsearch import change_detection, client, pagination
from pipeline.utils.errors import ClaimgraphError

BLOCK_SIZE = 3
SHARD_COPIES = [{"index": "posts", "shard": 0, "node": n, "primary": n == "b"} for n in "abc"]
FORBIDDEN = 403, {"error": {"root_cause": [{"reason": "action is unauthorized"}]}}


class FakeIndex:
    """A single-shard index. Writes whose sequence number is in `invisible` are hidden."""

    def __init__(self):
        self.hits, self.invisible, self.write_count, self.term, self.uuid = {}, set(), 0, 1, "first"

    def put_document(self, name, text=None):
        self.hits.pop(name, None)
        self.hits[name] = {
            "_index": "posts", "_id": name, "_source": {"text": text or name},
            "_seq_no": self.write_count, "_primary_term": self.term,
        }  # fmt: skip
        self.write_count += 1

    def list_visible_hits(self):
        return [hit for hit in self.hits.values() if hit["_seq_no"] not in self.invisible]

    def aggregate_buckets(self, composite):
        buckets = []
        for start, group in groupby(
            self.list_visible_hits(), lambda hit: hit["_seq_no"] // BLOCK_SIZE * BLOCK_SIZE
        ):
            hits = list(group)
            if start > composite.get("after", {"start": -1})["start"]:
                buckets.append({
                    "key": {"index": "posts", "start": float(start)}, "doc_count": len(hits),
                    "sum": {"value": float(sum(hit["_seq_no"] for hit in hits))},
                    "last": {"hits": {"hits": hits[-1:]}},
                })  # fmt: skip
        del buckets[composite["size"] :]
        return {"buckets": buckets, "after_key": buckets[-1]["key"] if buckets else None}


class FakeElasticsearchHandler(BaseHTTPRequestHandler):
    def handle_request(self):
        raw_body = self.rfile.read(int(self.headers.get("content-length") or 0))
        url, server, body = urlsplit(self.path), self.server, json.loads(raw_body or "{}")
        server.raw_requests.append((self.command, self.path, self.headers, raw_body))
        route = f"{self.command} {url.path.partition('/index.')[0]}"
        server.requests.append((route, body, self.headers.get("authorization")))
        route = route.replace(",far:posts", "")
        parameters = parse_qs(url.query)
        code, response = server.error_responses.get(route) or (
            200,
            self.build_response(route, body, parameters),
        )
        if response.get("hits", {}).get("hits") and server.faults:
            code, change = server.faults.pop(0)
            response = response | change if code == 200 else change
        if code != "drop":
            self.send_response(code)
            self.send_header("content-type", "application/json")
            for name, value in server.response_headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(response).encode())

    do_GET = do_POST = do_DELETE = handle_request

    def build_response(self, route, body, parameters):
        index, version = self.server.index, self.server.version
        settings = {"index": {"uuid": index.uuid}}
        static_responses = {
            "GET /": {"version": {"number": version}},
            "POST /posts/_count": {"count": len(index.list_visible_hits())},
            "GET /posts/_settings": {"posts": {"settings": settings}},
            "GET /posts/_search_shards": {"shards": [SHARD_COPIES]},
            "POST /posts/_pit": {"id": "pit 0"},
            "DELETE /_pit": {"succeeded": True},
            "DELETE /_search/scroll": {"succeeded": True},
        }
        if route in static_responses:
            return static_responses[route]
        page = {"timed_out": False, "_shards": {"total": 1, "successful": 1, "failed": 0}}
        if "aggs" in body or "seq_no_primary_term" in body:
            assert parameters["preference"] == ["_shards:0|_prefer_nodes:b"]
        if "aggs" in body:
            return page | {
                "aggregations": {
                    "blocks": index.aggregate_buckets(body["aggs"]["blocks"]["composite"])
                }
            }
        if body.get("seq_no_primary_term"):
            ranges = body["query"]["bool"]["filter"][2]["bool"]["should"]
            numbers = {n for r in ranges for n in range(*r["range"]["_seq_no"].values())}
            numbers = {number for number in numbers if number > body["search_after"][0]}
            hits = [hit for hit in index.list_visible_hits() if hit["_seq_no"] in numbers]
            return page | {"hits": {"hits": hits[: body["size"]]}}
        if body.get("size") == 0:
            return page | {"hits": {"hits": []}}
        assert ("pit" in body) == (route == "POST /_search")
        assert "pit" not in body or version != "7.10.2"
        assert "pit" in body or "scroll" in body or "scroll" in parameters
        start = int(body.get("scroll_id") or body.get("search_after", [0])[0])
        hits = [hit | {"sort": [n]} for n, hit in enumerate(index.list_visible_hits(), 1)]
        page_hits = {"total": {"value": len(hits)}, "hits": hits[start : start + BLOCK_SIZE]}
        return page | {
            "pit_id": f"pit {start + 1}",
            "_scroll_id": str(start + BLOCK_SIZE),
            "hits": page_hits,
        }

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, search_environment):
    monkeypatch.setattr(client, "RETRY_DELAYS", (0.01, 0.01))
    monkeypatch.setattr(change_detection, "BLOCK_SIZE", BLOCK_SIZE)
    monkeypatch.setattr(change_detection, "_BLOCKS_PER_REQUEST", 2)
    monkeypatch.setattr(pagination, "PAGE_SIZE", BLOCK_SIZE)
    with ThreadingHTTPServer(("127.0.0.1", 0), FakeElasticsearchHandler) as http_server:
        http_server.requests, http_server.faults, http_server.error_responses = [], [], {}
        http_server.raw_requests, http_server.response_headers = [], {}
        http_server.index, http_server.version = FakeIndex(), "9.1.0"
        for name in "abcdefg":
            http_server.index.put_document(name)
        http_server.url = f"http://127.0.0.1:{http_server.server_port}/posts"
        threading.Thread(target=http_server.serve_forever, args=(0.01,), daemon=True).start()
        yield http_server
        http_server.shutdown()


ALL_TEXTS = list("abcdefg")
NO_FAULT = 200, {}


def test_read_late_visible_write_yields_document(server, create_incremental_reader):
    run, server.index.invisible = create_incremental_reader(server.url), {1}
    assert run() == list("acdefg")
    server.index.invisible = set()
    del server.index.hits["a"]  # The block's document count is unchanged.
    assert (run(), run(), run.checkpoints) == (["b", "c"], [], 0)


def test_read_edit_skips_unchanged_documents_of_old_block(server, create_incremental_reader):
    run = create_incremental_reader(server.url)
    run()
    server.index.put_document("a", "edited")
    assert run() == ["edited", "g"]


@pytest.mark.parametrize(
    "change", [{"term": 2, "write_count": 6}, {"uuid": "second", "write_count": 6}]
)
def test_read_reused_sequence_numbers_rereads_block(server, create_incremental_reader, change):
    run = create_incremental_reader(server.url)
    run()
    vars(server.index).update(change)
    server.index.put_document("g", "other")
    assert "other" in run()


STEPS = st.tuples(
    st.sampled_from(["put", "late", "delete", "run", "fail"]), st.sampled_from(ALL_TEXTS)
)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEPS, min_size=8, max_size=25))
def test_read_any_operation_sequence_yields_latest_versions(
    server, create_incremental_reader, steps
):
    index = server.index = FakeIndex()
    run, latest = create_incremental_reader(server.url), {}
    for number, (step, name) in enumerate([*steps, ("last", "")]):
        if step in ("put", "late"):
            index.invisible |= {index.write_count} if step == "late" else set()
            index.put_document(name, f"{name} {number}")
        elif step == "delete":
            index.hits.pop(name, None)
        else:
            index.invisible = set() if step == "last" else index.invisible
            server.faults = [NO_FAULT, FORBIDDEN] if step == "fail" else []
            with suppress(ClaimgraphError):
                run()
            latest |= {post.id: post.text for post in run.items}
    assert latest.items() >= {n: hit["_source"]["text"] for n, hit in index.hits.items()}.items()


FAULTS = {
    "429": (429, {}),
    "timed out": (200, {"timed_out": True}),
    "unavailable shard": (200, {"_shards": {"total": 2, "successful": 1, "failed": 0}}),
    "cannot reach": ("drop", {}),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_read_fault_retries_and_next_run_resumes(
    server, create_incremental_reader, monkeypatch, cause
):
    server.faults = [NO_FAULT, *[FAULTS[cause]] * 2]
    assert create_incremental_reader(server.url)() == ALL_TEXTS
    run, server.faults = create_incremental_reader(server.url), [NO_FAULT, *[FAULTS[cause]] * 3]
    with pytest.raises(ClaimgraphError, match=cause):
        run()
    assert ([post.text for post in run.items], run()) == (ALL_TEXTS[:3], ALL_TEXTS[3:])


def test_ingest_failed_run_keeps_committed_posts(server, ingest_posts):
    server.faults = [NO_FAULT, (401, {})]
    with pytest.raises(ClaimgraphError, match="access denied"):
        ingest_posts(server.url)
    assert get_store_counts()["posts"] == 3
    assert ingest_posts(server.url)["read"] == 4


@pytest.mark.parametrize("version", ["7.10.2", "7.12.0"])
def test_read_without_change_detection_uses_pagination_of_version(
    server, create_incremental_reader, caplog, version
):
    server.version, server.error_responses = version, {"GET /posts/_settings": FORBIDDEN}
    assert create_incremental_reader(server.url)() == ALL_TEXTS
    assert "change detection is unavailable" in caplog.text
    if version == "7.10.2":
        assert server.requests[-1][0] == "DELETE /_search/scroll"
    else:
        sent = [body["pit"]["id"] for _, body, _ in server.requests if "pit" in body]
        assert sent == ["pit 0", "pit 1", "pit 4", "pit 7"]
        assert server.requests[-1][:2] == ("DELETE /_pit", {"id": "pit 8"})


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ((404, {"error": {"root_cause": [{"reason": "No search context"}]}}), "No search context"),
        ((200, {"hits": {"hits": []}}), "returned 3 of 7 documents"),
    ],
)
def test_prune_incomplete_listing_deletes_nothing(server, ingest_posts, fault, cause):
    server.error_responses = {"GET /posts/_settings": FORBIDDEN}
    server.faults = [*[NO_FAULT] * 4, fault]
    with pytest.raises(ClaimgraphError, match=cause):
        ingest_posts(server.url, prune=True)
    assert get_store_counts()["posts"] == 7


def test_read_unresponsive_server_times_out(create_incremental_reader, monkeypatch):
    monkeypatch.setattr(client, "RETRY_DELAYS", (0.01,))
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 0.05)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent_socket,
        pytest.raises(ClaimgraphError, match="timed out"),
    ):
        create_incremental_reader(f"http://127.0.0.1:{silent_socket.getsockname()[1]}/posts")()


def test_read_unreachable_server_reports_cause(server, create_incremental_reader):
    server.shutdown()
    server.server_close()
    with pytest.raises(ClaimgraphError, match=r"cannot reach .*/posts: Connection refused$"):
        create_incremental_reader(server.url)()


@pytest.mark.parametrize(
    ("variables", "header"),
    [
        ({"API_KEY": "hun\nter2"}, "ApiKey hunter2"),
        ({"API_KEY": "id:hunter2"}, f"ApiKey {b64encode(b'id:hunter2').decode()}"),
        ({"USER": "ana", "PASSWORD": "hunter2"}, f"Basic {b64encode(b'ana:hunter2').decode()}"),
    ],
)
def test_credentials_are_sent_and_never_logged_or_stored(
    server, ingest_posts, tmp_path, monkeypatch, caplog, variables, header
):
    for name, value in variables.items():
        monkeypatch.setenv(f"CLAIMGRAPH_ES_{name}", value)
    caplog.set_level(logging.DEBUG)
    server.faults = [NO_FAULT, (403, {"error": f"bad header {header} (hunter2)"})]
    with pytest.raises(ClaimgraphError, match="bad header") as failure:
        ingest_posts(server.url)
    assert {sent for _, _, sent in server.requests} == {header}
    database_bytes = b"".join(path.read_bytes() for path in (tmp_path / "home").glob("*.sqlite3*"))
    assert b"bad header" in database_bytes
    for secret in ("hunter2", header.split()[1]):
        assert secret not in f"{failure.value}{caplog.text}{database_bytes}"


@pytest.mark.parametrize(
    "url_template", ["http://ana:hunter2@{}", "ana:hunter2@{}", "http://{}?key=hunter2"]
)
def test_open_url_with_secret_raises_redacted_error(server, open_test_sources, url_template):
    with pytest.raises(ClaimgraphError) as error:
        open_test_sources(url_template.format(server.url.removeprefix("http://")))
    assert "hunter2" not in str(error.value)


def test_read_redirect_sends_nothing_to_other_server(
    server, create_incremental_reader, monkeypatch
):
    monkeypatch.setenv("CLAIMGRAPH_ES_API_KEY", "hunter2")
    with socket.create_server(("127.0.0.1", 0)) as other_socket:
        server.response_headers = {"location": f"http://127.0.0.1:{other_socket.getsockname()[1]}"}
        server.error_responses = {"POST /posts/_count": (307, {})}
        with pytest.raises(ClaimgraphError, match="HTTP 307: a redirect, which is not followed"):
            create_incremental_reader(server.url)()
        assert not select.select([other_socket], [], [], 0)[0]


def test_read_unencrypted_url_bypasses_proxy(server, create_incremental_reader, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy_socket:
        for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy_socket.getsockname()[1]}")
        assert create_incremental_reader(server.url)() == ALL_TEXTS
        assert not select.select([proxy_socket], [], [], 0)[0]


@pytest.mark.parametrize(
    "template",
    ["http://ana:hun/ter2@{}", "http://127.0.0.1:1/hunter2@{}", "socks5://ana:hunter2@{}"],
)
def test_open_invalid_proxy_url_raises_redacted_error(
    server, open_test_sources, monkeypatch, template
):
    monkeypatch.setenv("HTTPS_PROXY", template.format(f"127.0.0.1:{server.server_port}"))
    with pytest.raises(ClaimgraphError, match="HTTPS_PROXY must have the form") as error:
        open_test_sources(server.url.replace("http", "https"))
    assert "hun" not in str(error.value)


@pytest.mark.parametrize("cloud_id", ["", "hunter2", f"name:{b64encode(b'localhost').decode()}"])
def test_open_invalid_cloud_id_raises_error(open_test_sources, monkeypatch, cloud_id):
    monkeypatch.setenv("CLAIMGRAPH_ES_CLOUD_ID", cloud_id)
    with pytest.raises(
        ClaimgraphError, match=r"Cloud id \(name:base64\) in CLAIMGRAPH_ES_CLOUD_ID$"
    ):
        open_test_sources("elastic-cloud://posts")


AWS_SECRET_KEY, AWS_SESSION_TOKEN = "dummy-secret-key", "dummy-session-token"


@pytest.fixture
def aws_environment(monkeypatch, tmp_path, search_environment):
    """Enable signing, with dummy keys as the only AWS credentials."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "DUMMYKEYID")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", AWS_SECRET_KEY)
    monkeypatch.setenv("AWS_SESSION_TOKEN", AWS_SESSION_TOKEN)
    monkeypatch.setenv("CLAIMGRAPH_ES_AWS_REGION", "eu-west-1")


def compute_aws_authorization(method, target, headers, body):
    """Return the Signature Version 4 header of a request as received, without botocore."""
    url, timestamp = urlsplit(target), headers["x-amz-date"]
    header_names = ["host", "x-amz-date", "x-amz-security-token"]
    canonical_request = [
        method,
        quote(url.path),
        urlencode(sorted(parse_qsl(url.query)), quote_via=quote),
        "".join(f"{name}:{headers[name]}\n" for name in header_names),
        ";".join(header_names),
        sha256(body).hexdigest(),
    ]
    scope = f"{timestamp[:8]}/eu-west-1/es/aws4_request"
    request_hash = sha256("\n".join(canonical_request).encode()).hexdigest()
    digest = f"AWS4{AWS_SECRET_KEY}".encode()
    for message in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{timestamp}\n{scope}\n{request_hash}"):
        digest = hmac.digest(digest, message.encode(), "sha256")
    return (
        f"AWS4-HMAC-SHA256 Credential=DUMMYKEYID/{scope},"
        f" SignedHeaders={';'.join(header_names)}, Signature={digest.hex()}"
    )


@pytest.mark.parametrize("index_suffix", ["", ",far:posts"])
def test_ingest_aws_region_signs_every_request(server, ingest_posts, aws_environment, index_suffix):
    assert ingest_posts(server.url + index_suffix, prune=True)["added"] == 7
    assert [headers["authorization"] for _, _, headers, _ in server.raw_requests] == [
        compute_aws_authorization(*request) for request in server.raw_requests
    ]


def test_read_aws_error_redacts_session_token(
    server, create_incremental_reader, aws_environment, caplog
):
    caplog.set_level(logging.DEBUG)
    server.faults = [(403, {"message": f"expected x-amz-security-token:{AWS_SESSION_TOKEN}"})]
    with pytest.raises(ClaimgraphError, match=r"x-amz-security-token:\*\*\*"):
        create_incremental_reader(server.url)()
    assert "dummy-se" not in caplog.text


def test_read_missing_aws_credentials_raises_error(
    server, create_incremental_reader, aws_environment, monkeypatch
):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(ClaimgraphError, match="AWS credentials cannot be loaded"):
        create_incremental_reader(server.url)()
    assert not server.requests


def test_ingest_file_does_not_import_search_client(cli, write_posts):
    cli.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    import_log = cli("ingest", write_posts([])).stderr
    modules = {line.rpartition("|")[2].strip() for line in import_log.splitlines()}
    assert "pipeline.sources.factory" in modules
    assert not modules & {"elasticsearch", "elastic_transport", "botocore"}
