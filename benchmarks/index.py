"""Benchmark of `claimgraph ingest` on a large index: first run, no change, few changes, pruning.

python benchmarks/index.py http://127.0.0.1:9200 1000000

It creates a temporary index. The posts are marked as not English, so the times cover reading and
storing, without analysis.
"""

import json
import sys
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import Request, urlopen

from measuring import CLAIMGRAPH_COMMAND, measure_command

_SHARD_COUNT, _BULK_SIZE, _CHANGE_COUNT = 3, 20_000, 10


def send_request(method: str, url: str, body: str = "") -> Any:
    request = Request(url, body.encode(), {"content-type": "application/json"}, method=method)
    with urlopen(request) as response:
        return json.load(response)


@contextmanager
def create_temporary_index(server_url: str) -> Iterator[str]:
    """Yield the URL of a new index on `server_url`, and delete the index on exit."""
    index_url = f"{server_url.rstrip('/')}/claimgraph-benchmark-{uuid.uuid4().hex}"
    settings = {"number_of_shards": _SHARD_COUNT, "number_of_replicas": 0, "refresh_interval": -1}
    send_request(
        "PUT", index_url, json.dumps({"settings": settings, "mappings": {"dynamic": False}})
    )
    try:
        yield index_url
    finally:
        send_request("DELETE", index_url)


def add_documents(index_url: str, documents: Mapping[int, Any]) -> None:
    for batch in batched(documents.items(), _BULK_SIZE, strict=False):
        rows = (
            row
            for document_id, document in batch
            for row in ({"index": {"_id": document_id}}, document)
        )
        bulk_body = "".join(json.dumps(row, default=str) + "\n" for row in rows)
        if send_request("POST", f"{index_url}/_bulk?filter_path=errors", bulk_body)["errors"]:
            sys.exit("the _bulk response reports indexing errors")
    send_request("POST", f"{index_url}/_refresh")


def main(server_url: str, document_count: int) -> None:
    def write_posts(document_ids: Iterable[int], created_at: str) -> None:
        post = {"text": "Il pleut", "lang": "fr", "created_at": created_at}
        add_documents(index_url, dict.fromkeys(document_ids, post))

    def get_server_cpu_seconds() -> float:
        nodes = send_request("GET", f"{server_url}/_nodes/stats/process")["nodes"].values()
        return float(sum(node["process"]["cpu"]["total_in_millis"] for node in nodes) / 1000)

    def measure_ingest(label: str, *flags: str) -> None:
        initial_cpu_seconds = get_server_cpu_seconds()
        usage = measure_command(
            [*CLAIMGRAPH_COMMAND, "ingest", index_url, "--workers", "1", *flags],
            Path(data_directory),
        )
        server_cpu_seconds = get_server_cpu_seconds() - initial_cpu_seconds
        print(
            f"{label}: {usage.wall_seconds:.1f} s;"
            f" CPU {usage.cpu_seconds:.1f} s, server {server_cpu_seconds:.1f} s"
        )

    with create_temporary_index(server_url) as index_url, TemporaryDirectory() as data_directory:
        write_posts(range(document_count), "2024-03-25")
        measure_ingest("first run")
        measure_ingest("nothing new")
        write_posts(
            [
                *range(0, document_count, max(document_count // _CHANGE_COUNT, 1)),
                *range(document_count, document_count + _CHANGE_COUNT),
            ],
            "2001-01-01",
        )
        measure_ingest(f"{_CHANGE_COUNT} edited and {_CHANGE_COUNT} back-dated")
        send_request("DELETE", f"{index_url}/_doc/1?refresh")
        measure_ingest("one deleted, with --prune", "--prune")


if __name__ == "__main__":
    main(sys.argv[1].rstrip("/"), int(sys.argv[2]))
