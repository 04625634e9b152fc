"""The search source against real servers: a two-node Elasticsearch cluster, and OpenSearch."""

import json
import os
import select
import shutil
import socket
import subprocess
import tempfile
import threading
import uuid
from base64 import b64encode
from contextlib import suppress
from itertools import islice
from socketserver import BaseRequestHandler, ThreadingTCPServer
from unittest.mock import Mock
from urllib.parse import urlsplit

import pytest

from pipeline.models import Post
from pipeline.sources.elasticsearch import change_detection, client, pagination
from pipeline.sources.elasticsearch.client import RequestRejectedError, SearchClient
from pipeline.utils.errors import ClaimgraphError
from tests.elasticsearch_cluster import PASSWORD, ElasticsearchCluster, send_request

TEXTS = [f"post {n:02}" for n in range(60)]
only_elasticsearch = pytest.mark.parametrize("server", ["elasticsearch"], indirect=True)


def index_documents(url, documents, refresh="true"):
    bulk = "".join(
        f"{json.dumps({'index': {'_id': name}})}\n{json.dumps(document)}\n"
        for name, document in documents.items()
    )
    assert not send_request("POST", f"{url}/_bulk?refresh={refresh}", bulk)["errors"]


def build_same_day_documents(texts):
    return {text: {"text": text, "created_at": "2024-03-25", "lang": "xx"} for text in texts}


def get_index_name(index_url):
    return index_url.rpartition("/")[2]


@pytest.fixture(scope="module")
def certificate_directory(tmp_path_factory, skip_or_fail):
    def create_certificate(name, *extra_arguments):
        key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
        command = f"req -x509 {key} -subj /CN={name} -keyout {name}.key -out {name}.pem"
        subprocess.run([openssl, *command.split(), *extra_arguments], cwd=directory, check=True)

    openssl = shutil.which("openssl") or skip_or_fail("no openssl program")
    directory = tmp_path_factory.mktemp("certificates")
    create_certificate("ca")  # with no key usage, like those that Elasticsearch 8 makes
    create_certificate("unrelated")
    create_certificate(
        "node", *"-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1".split()
    )
    return directory


@pytest.fixture(scope="module")
def cluster(skip_or_fail, certificate_directory, find_free_port):
    home = os.environ.get("CLAIMGRAPH_TEST_ELASTICSEARCH") or skip_or_fail(
        "no Elasticsearch: set CLAIMGRAPH_TEST_ELASTICSEARCH=$(.ci/elasticsearch)"
    )
    # Only their owner can enter pytest's directories, and the nodes may run as another user.
    with (
        tempfile.TemporaryDirectory() as directory,
        ElasticsearchCluster(home, directory, certificate_directory, find_free_port) as cluster,
    ):
        yield cluster


@pytest.fixture(params=["opensearch", "elasticsearch"])
def server(request, skip_or_fail, search_environment, monkeypatch):
    """A server's URL. claimgraph reads Elasticsearch with only the documented privileges."""
    if request.param == "opensearch":
        return os.environ.get("CLAIMGRAPH_TEST_OPENSEARCH") or skip_or_fail(
            "no OpenSearch: run `.ci/opensearch 9200` (it needs micromamba)"
            " and set CLAIMGRAPH_TEST_OPENSEARCH=http://127.0.0.1:9200"
        )
    cluster = request.getfixturevalue("cluster")
    cluster.start_stopped_nodes()
    cluster.wait_until_ready()
    ca_path = request.getfixturevalue("certificate_directory") / "ca.pem"
    monkeypatch.setenv("CLAIMGRAPH_ES_CA", str(ca_path))
    monkeypatch.setenv("CLAIMGRAPH_ES_USER", "reader")
    monkeypatch.setenv("CLAIMGRAPH_ES_PASSWORD", PASSWORD)
    return cluster.url


@pytest.fixture
def create_index(server, monkeypatch):
    monkeypatch.setattr(change_detection, "BLOCK_SIZE", 5)
    monkeypatch.setattr(change_detection, "_BLOCKS_PER_REQUEST", 3)
    monkeypatch.setattr(pagination, "PAGE_SIZE", 7)

    def create_test_index(suffix, documents, shards=3, settings=None, **definition):
        defaults = {"number_of_shards": shards, "number_of_replicas": 0, "refresh_interval": -1}
        definition["settings"] = defaults | (settings or {})
        send_request("PUT", create_test_index.prefix + suffix, definition)
        index_documents(create_test_index.prefix + suffix, documents)
        return create_test_index.prefix + suffix

    create_test_index.prefix = f"{server}/claimgraph-test-{uuid.uuid4().hex}-"
    yield create_test_index
    send_request("DELETE", f"{create_test_index.prefix}*")


def test_read_late_backdated_and_edited_documents_yields_changes(
    create_index, create_incremental_reader
):
    run = create_incremental_reader(index := create_index("a", build_same_day_documents(TEXTS)))
    assert (run(), run(), run.checkpoints) == (TEXTS, [], 0)
    old = {"old": {"text": "back-dated", "created_at": "2001-01-01"}}
    index_documents(index, old | {TEXTS[0]: {"text": "edited"}}, refresh="false")
    assert run() == []
    send_request("POST", f"{index}/_refresh")
    assert {"back-dated", "edited"} <= set(texts := run())
    assert len(texts) <= 10
    send_request("POST", f"{index}/_forcemerge?max_num_segments=1")
    assert (run(), run.checkpoints) == ([], 0)


def test_read_document_edited_during_run_yields_edit(create_index, open_test_sources):
    records = open_test_sources(
        index := create_index("a", build_same_day_documents(TEXTS), shards=1)
    )[0].read_records()
    next(records)
    index_documents(index, {TEXTS[-1]: {"text": "edited"}})
    assert "edited" in [getattr(item, "text", None) for item in records]


def test_read_pattern_follows_added_and_rebuilt_indices(create_index, create_incremental_reader):
    first_index = create_index("a", build_same_day_documents(TEXTS[:9]))
    run = create_incremental_reader(f"{create_index.prefix}*")
    assert run() == TEXTS[:9]
    create_index("b", build_same_day_documents(TEXTS[9:20]), shards=2)
    assert run() == TEXTS[9:20]
    send_request("DELETE", first_index)
    create_index("a", {name: {"text": f"new {name}"} for name in TEXTS[:9]})
    assert run() == [f"new {name}" for name in TEXTS[:9]]


def test_read_alias_filter_and_query_both_apply(create_index, create_incremental_reader):
    index = create_index("a", {text: {"text": text, "n": n} for n, text in enumerate(TEXTS)})
    alias = f"{index}/_alias/{get_index_name(index)}lias"
    send_request("PUT", alias, {"filter": {"range": {"n": {"lt": 20}}}})
    run = create_incremental_reader(f"{index}lias", "--query", "n:>=10")
    assert run() == TEXTS[10:20]
    send_request("PUT", alias, {"filter": {"range": {"n": {"lt": 30}}}})
    assert set(TEXTS[20:30]) <= set(run()) <= set(TEXTS[10:30])
    assert create_incremental_reader(index, "--query", '{"query": {"term": {"n": 3}}}')() == [
        TEXTS[3]
    ]
    with pytest.raises(ClaimgraphError, match="HTTP 400"):
        create_incremental_reader(index, "--query", "n:(")()


@pytest.mark.parametrize("read_method", ["changes", "point in time", "scroll"])
def test_ingest_index_applies_edits_and_pruned_deletions(
    create_index, ingest_posts, monkeypatch, read_method
):
    if read_method != "changes":
        monkeypatch.setattr(
            change_detection, "fetch_shards", Mock(side_effect=RequestRejectedError("not allowed"))
        )
    if read_method == "scroll":
        monkeypatch.setattr(pagination, "_detect_point_in_time_api", lambda _: None)
    if read_method == "point in time":  # Reading the server's version needs another privilege.
        monkeypatch.setenv("CLAIMGRAPH_ES_USER", "superuser")
    index = create_index("a", build_same_day_documents(TEXTS) | {"bad": {"n": 1}})
    assert ingest_posts(index).items() >= {"added": 60, "rejected": 1}.items()
    index_documents(index, {TEXTS[0]: {"text": "edited", "lang": "xx"}})
    send_request("DELETE", f"{index}/_doc/post%2001?refresh=true")
    assert (ingest_posts(index)["updated"], Post.objects.count()) == (1, 60)
    assert ingest_posts(index, prune=True)["removed"] == 1
    assert sorted(Post.objects.values_list("body", flat=True)) == ["edited", *TEXTS[2:]]
    search_statistics = send_request("GET", f"{index}/_stats/search")["_all"]["total"]["search"]
    assert search_statistics["open_contexts"] == 0


@pytest.mark.parametrize("has_sequence_numbers", [True, False])
def test_prune_closed_index_deletes_nothing(
    create_index, ingest_posts, monkeypatch, has_sequence_numbers
):
    if not has_sequence_numbers:
        monkeypatch.setattr(
            change_detection, "fetch_shards", Mock(side_effect=RequestRejectedError("not allowed"))
        )
    create_index("a", build_same_day_documents(TEXTS[:4]), shards=1)
    closed_index = create_index("b", build_same_day_documents(TEXTS[4:6]), shards=1)
    ingest_posts(pattern := f"{create_index.prefix}*")
    send_request("POST", f"{closed_index}/_close")
    with pytest.raises(ClaimgraphError, match=r"nothing was pruned.*-b is closed"):
        ingest_posts(pattern, prune=True)
    assert Post.objects.count() == 6
    send_request("DELETE", closed_index)
    assert ingest_posts(pattern, prune=True)["removed"] == 2


def test_prune_remote_cluster_down_deletes_nothing(
    server, create_index, ingest_posts, find_free_port, monkeypatch
):
    """The remote cluster is this server, through its transport port."""
    monkeypatch.setattr(client, "RETRY_DELAYS", (0.01,))
    monkeypatch.setenv("CLAIMGRAPH_ES_USER", "superuser")
    cluster_name = f"remote{uuid.uuid4().hex}"

    def configure_remote(seeds, skip_unavailable):
        settings = {"seeds": seeds, "skip_unavailable": skip_unavailable}
        body = {"transient": {f"cluster.remote.{cluster_name}": settings}}
        send_request("PUT", f"{server}/_cluster/settings", body)

    [node] = send_request("GET", f"{server}/_nodes/_local/transport")["nodes"].values()
    local_url = create_index("a", build_same_day_documents(TEXTS[:4]), shards=1)
    remote_url = create_index("b", build_same_day_documents(TEXTS[4:6]), shards=1)
    url = f"{local_url},{cluster_name}:{get_index_name(remote_url)}"
    try:
        configure_remote([node["transport"]["publish_address"]], True)
        assert ingest_posts(url, prune=True)["added"] == 6
        configure_remote([f"127.0.0.1:{find_free_port()}"], True)
        # Elasticsearch 7.17 may fail the request instead of skipping the cluster.
        with pytest.raises(ClaimgraphError, match=r"unavailable cluster|connect_exception"):
            ingest_posts(url, prune=True)
    finally:
        configure_remote(None, None)
    assert Post.objects.count() == 6


def test_prune_rejected_document_keeps_post(create_index, ingest_posts):
    ingest_posts(index := create_index("a", build_same_day_documents(TEXTS[:3]), shards=1))
    index_documents(index, {TEXTS[0]: {"words": TEXTS[0]}})
    assert ingest_posts(index, prune=True)["rejected"] == 1
    assert Post.objects.count() == 3


def test_ingest_documents_sharing_tweet_id_keeps_each_author(create_index, ingest_posts):
    reply = {"tweet_id": "1785640000000000001", "text": "Fake", "lang": "xx"}
    index = create_index("a", {name: reply | {"author": name} for name in ("ana", "bo")}, shards=1)
    ingest_posts(index)
    index_documents(
        index, {"bo": reply | {"author": "bo", "text": "True"}, "cy": reply | {"author": "cy"}}
    )
    ingest_posts(index, prune=True)
    expected_posts = [("ana", "Fake"), ("bo", "True"), ("cy", "Fake")]
    assert sorted(Post.objects.values_list("author", "body")) == expected_posts


def test_ingest_index_and_file_give_same_posts(create_index, ingest_posts, demo_posts):
    posts = demo_posts[:30]
    assert ingest_posts(create_index("a", dict(enumerate(posts))))["added"] == 30
    assert ingest_posts(posts) == {"read": 30}


@pytest.mark.parametrize("name", ["absent", "absent-*"])
def test_read_missing_index_raises_error(server, create_incremental_reader, name):
    with pytest.raises(ClaimgraphError, match="no such index"):
        create_incremental_reader(f"{server}/{name}")()


def test_ingest_rollover_reads_only_new_documents(server, create_index, ingest_posts):
    alias = f"{create_index.prefix}alias"
    aliases = {get_index_name(alias): {"is_write_index": True}}
    old_index = create_index("000001", build_same_day_documents(TEXTS[:20]), aliases=aliases)
    ingest_posts(alias)
    send_request("POST", f"{alias}/_rollover", {"settings": {"number_of_replicas": 0}})
    index_documents(alias, build_same_day_documents(TEXTS[20:30]))
    assert ingest_posts(alias).items() >= {"read": 10, "added": 10}.items()
    send_request("DELETE", old_index)
    assert ingest_posts(alias, prune=True)["removed"] == 20


@pytest.mark.parametrize("shard_count", [3, 8])
def test_ingest_shrunk_index_keeps_change_detection(
    server, create_index, ingest_posts, caplog, shard_count
):
    """Each sequence number has up to `shard_count` documents; 8 is more than a response holds."""
    [node_id] = send_request("GET", f"{server}/_nodes/_local/transport")["nodes"]
    settings = {"index.routing.allocation.require._id": node_id}
    old_index = create_index("a", build_same_day_documents(TEXTS[:55]), shard_count, settings)
    create_index("b", build_same_day_documents(TEXTS[55:]), shards=1)
    ingest_posts(pattern := f"{create_index.prefix}*")
    send_request("PUT", f"{old_index}/_block/write")
    shrunk_index = f"{create_index.prefix}shrunk"
    settings = {"number_of_shards": 1, "number_of_replicas": 0, "blocks.write": False}
    send_request(
        "PUT", f"{old_index}/_shrink/{get_index_name(shrunk_index)}", {"settings": settings}
    )
    send_request("DELETE", old_index)
    counts = ingest_posts(pattern, prune=True)
    assert (counts["read"], counts["added"], counts["removed"]) == (55, 0, 0)
    assert ingest_posts(pattern)["read"] == 0
    index_documents(shrunk_index, {TEXTS[0]: {"text": "edited", "lang": "xx"}})
    send_request("DELETE", f"{shrunk_index}/_doc/post%2001?refresh=true")
    ingest_posts(pattern, prune=True)
    assert sorted(Post.objects.values_list("body", flat=True)) == ["edited", *TEXTS[2:]]
    assert ingest_posts(pattern)["read"] == 0
    assert "change detection is unavailable" not in caplog.text


def test_ingest_disabled_source_reports_cause(create_index, ingest_posts):
    mappings = {"_source": {"enabled": False}}
    index = create_index("b", build_same_day_documents(TEXTS[:3]), shards=1, mappings=mappings)
    with pytest.raises(ClaimgraphError, match=r"-b document .* has `_source` disabled"):
        ingest_posts(index)
    create_index("a", build_same_day_documents(TEXTS[3:9]), shards=1)
    assert ingest_posts(f"{create_index.prefix}*").items() >= {"added": 6, "rejected": 3}.items()


@only_elasticsearch
def test_read_search_only_account_reads_all_documents(
    create_index, create_incremental_reader, monkeypatch, caplog
):
    monkeypatch.setenv("CLAIMGRAPH_ES_USER", "searcher")
    assert create_incremental_reader(create_index("a", build_same_day_documents(TEXTS)))() == TEXTS
    assert "change detection is unavailable" in caplog.text


@only_elasticsearch
def test_read_wrong_password_raises_error(server, create_incremental_reader, monkeypatch):
    monkeypatch.setenv("CLAIMGRAPH_ES_PASSWORD", "incorrect")
    with pytest.raises(ClaimgraphError, match=r"access denied; check .*CLAIMGRAPH_ES_PASSWORD"):
        create_incremental_reader(f"{server}/posts")()


@only_elasticsearch
def test_ingest_cloud_id_is_same_source_as_url(server, create_index, ingest_posts, monkeypatch):
    index = create_index("a", build_same_day_documents(TEXTS[:3]), shards=1)
    # The host is the second field, a dot and the first field: 127.0.0.1.
    fields = f"0.0.1:{urlsplit(server).port}$127"
    monkeypatch.setenv("CLAIMGRAPH_ES_CLOUD_ID", f"test:{b64encode(fields.encode()).decode()}")
    assert ingest_posts(f"elastic-cloud://{get_index_name(index)}")["added"] == 3
    assert ingest_posts(index)["read"] == 0


class TunnelHandler(BaseRequestHandler):
    """Answers CONNECT with a tunnel to the test server, and records what the client sends."""

    def handle(self):
        self.server.received.append(self.request.recv(65536))
        self.request.sendall(f"HTTP/1.1 {self.server.status}\r\n\r\n".encode())
        with socket.create_connection(self.server.target) as target, suppress(OSError):
            while True:
                sender = select.select([self.request, target], [], [])[0][0]
                if not (data := sender.recv(65536)):
                    return
                if sender is self.request:
                    self.server.received.append(data)
                (self.request if sender is target else target).sendall(data)


@pytest.fixture
def proxy(server, monkeypatch):
    with ThreadingTCPServer(("127.0.0.1", 0), TunnelHandler) as proxy:
        proxy.daemon_threads, proxy.received, proxy.status = True, [], "200 OK"
        proxy.target = "127.0.0.1", urlsplit(server).port
        monkeypatch.setenv(
            "HTTPS_PROXY", f"http://ana:pro%2Fxy@127.0.0.1:{proxy.server_address[1]}"
        )
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield proxy
        proxy.shutdown()


@only_elasticsearch
def test_read_https_proxy_tunnels_without_exposing_credentials(
    create_index, create_incremental_reader, proxy, monkeypatch
):
    monkeypatch.setattr(client, "RETRY_DELAYS", (0.01,))
    index = create_index("a", build_same_day_documents(TEXTS[:3]), shards=1)
    assert create_incremental_reader(index)() == TEXTS[:3]
    assert proxy.received[0].startswith(b"CONNECT 127.0.0.1:%d " % proxy.target[1])
    assert b64encode(b"ana:pro/xy") in proxy.received[0]
    assert b64encode(f"reader:{PASSWORD}".encode()) not in b"".join(proxy.received)
    proxy.status = "407 Proxy Authentication Required"
    with pytest.raises(ClaimgraphError, match=r"through the proxy 127.0.0.1:\d+: .*407") as error:
        create_incremental_reader(index)()
    assert "ana:" not in str(error.value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert create_incremental_reader(index)() == TEXTS[:3]


@only_elasticsearch
@pytest.mark.parametrize("uses_proxy", [False, True])
@pytest.mark.parametrize("variable", ["CLAIMGRAPH_ES_CA", "SSL_CERT_FILE"])
def test_read_tls_requires_matching_certificate_authority(
    create_index, create_incremental_reader, certificate_directory, proxy, monkeypatch,
    variable, uses_proxy,
):  # fmt: skip
    """SSL_CERT_FILE replaces the system's certificates."""
    index = create_index("a", build_same_day_documents(TEXTS[:3]), shards=1)
    monkeypatch.setenv("NO_PROXY", "" if uses_proxy else "*")
    monkeypatch.delenv("CLAIMGRAPH_ES_CA")
    monkeypatch.setenv(variable, str(certificate_directory / "unrelated.pem"))
    with pytest.raises(ClaimgraphError, match=r"CERTIFICATE_VERIFY_FAILED.*CLAIMGRAPH_ES_CA"):
        create_incremental_reader(index)()
    monkeypatch.setenv(variable, str(certificate_directory / "ca.pem"))
    assert create_incremental_reader(index)() == TEXTS[:3]
    with pytest.raises(ClaimgraphError, match="Hostname mismatch"):
        create_incremental_reader(index.replace("127.0.0.1", "localhost"))()
    assert bool(proxy.received) == uses_proxy
    monkeypatch.setenv("CLAIMGRAPH_ES_CA", str(certificate_directory / "node.key"))
    with pytest.raises(ClaimgraphError, match="CLAIMGRAPH_ES_CA is not a PEM certificate"):
        create_incremental_reader(index)()


@only_elasticsearch
def test_read_server_restart_continues_without_loss(
    cluster, create_index, open_test_sources, monkeypatch
):
    monkeypatch.setattr(client, "RETRY_DELAYS", (0.5,) * 1000)  # A busy machine restarts slowly.
    monkeypatch.setenv("CLAIMGRAPH_ES_USER", "superuser")
    index = create_index("a", build_same_day_documents(TEXTS))
    records = open_test_sources(index)[0].read_records()
    snapshot_hits = pagination.fetch_all_hits(
        SearchClient(index), {"match_all": {}}, with_source=False
    )
    next(snapshot_hits)
    items = list(islice(records, 10))
    cluster.kill_node("first")
    cluster.start_stopped_nodes()
    items += records
    assert sorted(item.text for item in items if hasattr(item, "text")) == TEXTS
    # The restart lost the point in time, which must not look like the end of the index.
    cluster.wait_until_ready()
    monkeypatch.setattr(client, "RETRY_DELAYS", (0.01,))
    with pytest.raises(ClaimgraphError, match=r"search context|shard"):
        list(snapshot_hits)


@only_elasticsearch
def test_ingest_lost_node_uses_replicas_and_prunes_nothing_without_them(
    server, cluster, create_index, ingest_posts, open_test_sources, monkeypatch
):
    """This is the last test, so that the second node does not have to start again."""
    allocation_setting = "index.routing.allocation.require._name"
    on_second_node = {allocation_setting: "second"}
    index = create_index("a", build_same_day_documents(TEXTS[:50]), settings=on_second_node)
    create_index("b", build_same_day_documents(TEXTS[50:]), settings=on_second_node)
    send_request("PUT", f"{index}/_settings", {allocation_setting: None, "number_of_replicas": 1})
    cluster.wait_until_ready()
    ingest_posts(index)
    ingest_posts(pattern := f"{create_index.prefix}*")
    records = open_test_sources(index)[0].read_records()
    items = list(islice(records, 10))
    cluster.kill_node("second")
    items += records
    assert sorted(item.text for item in items if hasattr(item, "text")) == TEXTS[:50]
    assert ingest_posts(index)["read"] == 0
    index_documents(index, {TEXTS[0]: {"text": "edited", "lang": "xx"}})
    assert ingest_posts(index)["read"] in range(1, 11)
    assert Post.objects.filter(body="edited").exists()
    monkeypatch.setattr(client, "RETRY_DELAYS", (0.01,))
    with pytest.raises(ClaimgraphError, match="shard"):
        ingest_posts(pattern, prune=True)
    assert Post.objects.filter(body__in=TEXTS[50:]).count() == 10
