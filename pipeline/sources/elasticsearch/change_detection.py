"""Detection of an index's changes since the last run, independent of the documents' fields.

Each shard assigns a sequence number to every write, and a document has that of its last write. The
highest number read is not a valid checkpoint: writes become visible out of order, and a new primary
may reuse a number. So the numbers are partitioned into blocks, and the checkpoint stores a digest
of each block. The server computes the current digests, and the blocks that differ are read again.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from pipeline.sources.elasticsearch.client import JsonObject, RequestRejectedError, SearchClient

BLOCK_SIZE = 1000
_BLOCKS_PER_REQUEST, _BLOCKS_PER_PAGE = 5000, 100


class BlockDigest(NamedTuple):
    document_count: int
    sequence_number_sum: int
    # The primary's term at the last write. It increases when the shard's history may have forked.
    primary_term: int
    # Every sequence number has been read, so the block can only lose documents.
    was_full: bool = False


# By "index uuid/shard/first number".
BlockDigests = dict[str, BlockDigest]


@dataclass(frozen=True)
class Shard:
    index: str
    uuid: str  # distinguishes indices that had the same name
    number: int
    node: str  # the node of its primary


@dataclass(frozen=True)
class Block:
    shard: Shard
    start: int
    digest: BlockDigest

    @property
    def key(self) -> str:
        return f"{self.shard.uuid}/{self.shard.number}/{self.start}"


def fetch_shards(server: SearchClient) -> list[Shard]:
    if ":" in server.index:
        raise RequestRejectedError("it is on another cluster")
    settings = server.send_request(
        "GET", f"/{server.index}/_settings/index.uuid?expand_wildcards=open"
    )
    routes = server.send_request("GET", f"/{server.index}/_search_shards")
    try:
        uuids = {name: entry["settings"]["index"]["uuid"] for name, entry in settings.items()}
        # A shard that is on no node is listed too, so that its search fails.
        primaries = (max(copies, key=lambda copy: copy["primary"]) for copies in routes["shards"])
        return [
            Shard(copy["index"], uuids[copy["index"]], copy["shard"], copy["node"] or "none")
            for copy in primaries
            if copy["index"] in uuids  # Otherwise it was created between the two requests.
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise RequestRejectedError("the server does not list its shards") from error


def _search_shards(
    server: SearchClient, group: list[Shard], filters: list[Any], body: JsonObject
) -> JsonObject:
    """Search the shards in `group`, which share a number and a node.

    The request uses the user's index expression, so that alias filters apply, and the primary,
    because a lagging replica could revert an edit.
    """
    preference = f"_shards:{group[0].number}%7C_prefer_nodes:{group[0].node}"
    query = {
        "bool": {"filter": [{"terms": {"_index": [shard.index for shard in group]}}, *filters]}
    }
    path = f"/{server.index}/_search?preference={preference}&allow_partial_search_results=false"
    return server.send_request("POST", path, body | {"query": query, "track_total_hits": False})


def _fetch_buckets(server: SearchClient, query: Any, group: list[Shard]) -> Iterator[JsonObject]:
    sources = [
        {"index": {"terms": {"field": "_index"}}},
        {"start": {"histogram": {"field": "_seq_no", "interval": BLOCK_SIZE}}},
    ]
    last_hit_options = {
        "size": 1,
        "sort": [{"_seq_no": "desc"}],
        "_source": False,
        "seq_no_primary_term": True,
    }
    composite: JsonObject = {"size": _BLOCKS_PER_REQUEST, "sources": sources}
    aggregations = {"sum": {"sum": {"field": "_seq_no"}}, "last": {"top_hits": last_hit_options}}
    body = {"size": 0, "aggs": {"blocks": {"composite": composite, "aggs": aggregations}}}
    while True:
        blocks = _search_shards(server, group, [query], body)["aggregations"]["blocks"]
        yield from blocks["buckets"]
        if len(blocks["buckets"]) < _BLOCKS_PER_REQUEST:
            return
        composite["after"] = blocks["after_key"]


def fetch_block_digests(server: SearchClient, query: Any, shards: list[Shard]) -> list[Block]:
    """Return the blocks with documents that match `query`, in order within each shard."""
    groups: dict[tuple[int, str], dict[str, Shard]] = defaultdict(dict)
    for shard in shards:
        groups[shard.number, shard.node][shard.index] = shard
    blocks = []
    try:
        for group in groups.values():
            for bucket in _fetch_buckets(server, query, list(group.values())):
                start, [last_hit] = int(bucket["key"]["start"]), bucket["last"]["hits"]["hits"]
                total = round(bucket["sum"]["value"])
                digest = BlockDigest(bucket["doc_count"], total, last_hit["_primary_term"])
                if start < 0:
                    raise RequestRejectedError("its sequence numbers are disabled")
                blocks.append(Block(group[bucket["key"]["index"]], start, digest))
    except (KeyError, ValueError) as error:
        raise RequestRejectedError("the server does not return sequence numbers") from error
    return blocks


def reconcile_digests(block_digests: BlockDigests, blocks: list[Block]) -> list[Block]:
    """Return the blocks to read.

    Update `block_digests` for the blocks that have only lost documents.
    """
    for key in block_digests.keys() - {block.key for block in blocks}:
        del block_digests[key]
    changed_blocks = []
    for block in blocks:
        stored_digest, current_digest = block_digests.get(block.key), block.digest
        if (
            stored_digest
            and stored_digest.was_full
            and current_digest.document_count < stored_digest.document_count
            and current_digest.primary_term <= stored_digest.primary_term
        ):
            block_digests[block.key] = current_digest._replace(was_full=True)
        elif not stored_digest or stored_digest[:3] != current_digest[:3]:
            changed_blocks.append(block)
    return changed_blocks


def paginate_blocks(blocks: list[Block]) -> Iterator[list[Block]]:
    """Yield groups of one shard's `blocks` with at most BLOCK_SIZE documents, or one block."""
    page: list[Block] = []
    document_count = 0
    for block in blocks:
        document_count += block.digest.document_count
        is_other_shard = page and page[0].shard != block.shard
        if page and (
            is_other_shard or document_count > BLOCK_SIZE or len(page) == _BLOCKS_PER_PAGE
        ):
            yield page
            page, document_count = [], block.digest.document_count
        page.append(block)
    if page:
        yield page


def _fetch_page_hits(
    server: SearchClient, query: Any, page: list[Block], *, with_source: bool
) -> Iterator[JsonObject]:
    """Yield the hits of the blocks in `page`, in order of sequence number.

    One request suffices unless the index was shrunk, and so has several documents per number.
    """
    ranges = [
        {"range": {"_seq_no": {"gte": block.start, "lt": block.start + BLOCK_SIZE}}}
        for block in page
    ]
    filters = [query, {"bool": {"should": ranges}}]
    size, last_number = BLOCK_SIZE + 1, -1
    body = {"sort": ["_seq_no"], "seq_no_primary_term": True, "_source": with_source}
    while True:
        position = {"size": size, "search_after": [last_number]}
        hits = _search_shards(server, [page[0].shard], filters, body | position)["hits"]["hits"]
        if len(hits) < size:
            yield from hits
            return
        # More hits may have the highest number, so the next request returns all of those.
        if complete_hits := [hit for hit in hits if hit["_seq_no"] < hits[-1]["_seq_no"]]:
            yield from complete_hits
            last_number = complete_hits[-1]["_seq_no"]
        else:
            size *= 2


def read_page(
    server: SearchClient,
    query: Any,
    page: list[Block],
    block_digests: BlockDigests,
    *,
    with_source: bool,
) -> Iterator[JsonObject]:
    """Yield the hits of `page`, then store their digests, which may be newer than `page`'s."""
    # For each block, the sequence number and primary term of each hit.
    writes_by_start = defaultdict(list)
    for hit in _fetch_page_hits(server, query, page, with_source=with_source):
        start = hit["_seq_no"] // BLOCK_SIZE * BLOCK_SIZE
        writes_by_start[start].append((hit["_seq_no"], hit["_primary_term"]))
        yield hit
    for block in page:
        writes = writes_by_start[block.start]
        numbers = [number for number, _ in writes]
        # Like `top_hits`, `max` returns the first of equal numbers.
        _, term = max(writes, key=lambda write: write[0], default=(0, 0))
        is_full = len(set(numbers)) == BLOCK_SIZE
        block_digests[block.key] = BlockDigest(len(numbers), sum(numbers), term, is_full)
