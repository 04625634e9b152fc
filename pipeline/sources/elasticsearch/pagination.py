"""Pagination over a snapshot of all matching documents, where sequence numbers are unavailable."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import Any

from pipeline.sources.elasticsearch.client import JsonObject, RequestRejectedError, SearchClient
from pipeline.utils.errors import ClaimgraphError

PAGE_SIZE = 1000
_KEEP_ALIVE = "10m"
# A fixed preference selects the same shard copies, so pruning sees every document that was read.
_PREFERENCE = "claimgraph"


def _detect_point_in_time_api(server: SearchClient) -> tuple[str, str] | None:
    """Return the point-in-time endpoint and its id field, or None if `_shard_doc` may be absent."""
    try:
        version = server.send_request("GET", "/")["version"]
        release = tuple(int(part) for part in version["number"].split(".")[:2])
    except RequestRejectedError, KeyError, ValueError:
        return None
    if version.get("distribution") == "opensearch":
        return ("_search/point_in_time", "pit_id") if release >= (3, 3) else None
    return ("_pit", "id") if release >= (7, 12) else None


def _paginate_point_in_time(
    server: SearchClient, search: JsonObject, endpoint: str, field: str
) -> Generator[JsonObject]:
    open_path = f"/{server.index}/{endpoint}?keep_alive={_KEEP_ALIVE}&preference={_PREFERENCE}"
    pit = server.send_request("POST", open_path)[field]
    search = search | {"sort": ["_shard_doc"]}
    try:
        while True:
            search["pit"] = {"id": pit, "keep_alive": _KEEP_ALIVE}
            page = server.send_request("POST", "/_search", search)
            pit = page.get("pit_id", pit)
            yield page
            search |= {"search_after": page["hits"]["hits"][-1]["sort"], "track_total_hits": False}
    finally:
        with suppress(ClaimgraphError):  # It expires by itself.
            close_body = {field: [pit] if field == "pit_id" else pit}
            server.send_request("DELETE", f"/{endpoint}", close_body, retry=False)


def _paginate_scroll(server: SearchClient, search: JsonObject) -> Generator[JsonObject]:
    open_path = f"/{server.index}/_search?scroll={_KEEP_ALIVE}&preference={_PREFERENCE}"
    page = server.send_request("POST", open_path, search | {"sort": ["_doc"]})
    try:
        while True:
            yield page
            # A repeated scroll request may skip a page, so it is never retried.
            scroll_body = {"scroll": _KEEP_ALIVE, "scroll_id": page["_scroll_id"]}
            page = server.send_request("POST", "/_search/scroll", scroll_body, retry=False)
    finally:
        with suppress(ClaimgraphError):
            close_body = {"scroll_id": page.get("_scroll_id")}
            server.send_request("DELETE", "/_search/scroll", close_body, retry=False)


def fetch_all_hits(server: SearchClient, query: Any, *, with_source: bool) -> Iterator[JsonObject]:
    """Yield every hit of `query`.

    Raise ClaimgraphError if there are fewer than the server counted.
    """
    search = {"query": query, "size": PAGE_SIZE, "_source": with_source, "track_total_hits": True}
    # Opening a point in time does not report a skipped remote cluster. Opening a scroll does.
    point_in_time_api = None if ":" in server.index else _detect_point_in_time_api(server)
    pages = (
        _paginate_point_in_time(server, search, *point_in_time_api)
        if point_in_time_api
        else _paginate_scroll(server, search)
    )
    expected_count, hit_count = None, 0
    try:
        with closing(pages):
            for page in pages:
                if expected_count is None:
                    expected_count = page["hits"]["total"]["value"]
                if not page["hits"]["hits"]:
                    break
                hit_count += len(page["hits"]["hits"])
                yield from page["hits"]["hits"]
    except RequestRejectedError as error:
        if not hit_count:
            raise
        raise ClaimgraphError(
            f"{error}; a search context is lost if its node restarts, so run again"
        ) from error
    if hit_count < (expected_count or 0):
        raise ClaimgraphError(
            f"{server.name} returned {hit_count:,} of {expected_count:,} documents; run again"
        )
