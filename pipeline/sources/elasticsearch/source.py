"""An Elasticsearch or OpenSearch index, alias or pattern, as a source."""

import json
import logging
from collections.abc import Iterator
from typing import Any

from pipeline.sources.base import Checkpoint, Item, PostSource
from pipeline.sources.elasticsearch import change_detection
from pipeline.sources.elasticsearch.client import JsonObject, RequestRejectedError, SearchClient
from pipeline.sources.elasticsearch.pagination import fetch_all_hits
from pipeline.sources.options import DEFAULTS, ReadingOptions
from pipeline.sources.reader import (
    RawRecord,
    RecordOrRejection,
    RecordReader,
    describe_mapping,
    require_named_fields,
    require_readable_items,
)
from pipeline.sources.records import SourceWideError, build_rejection, replace_invalid_characters
from pipeline.utils.errors import ClaimgraphError

# A checkpoint grows with the index, so one is written after each such fraction of its blocks.
_CHECKPOINT_FRACTION = 0.02
# A later pass finds the documents that were moved to another block by an edit during a pass.
_MAX_PASSES = 3
_log = logging.getLogger(__name__)


def _get_document_id(hit: JsonObject) -> str:
    """Return a unique id for `hit`.

    With custom routing, two shards may each have a document with one `_id`.
    """
    return replace_invalid_characters(json.dumps([hit["_index"], hit["_id"], hit.get("_routing")]))


class SearchIndex(PostSource):
    is_live = True

    def __init__(self, url: str, options: ReadingOptions = DEFAULTS) -> None:
        self._client, self._options = SearchClient(url), options
        self.name = self._client.name.rstrip("/")
        # Two queries are two sources, so that neither prunes the other's posts.
        self.uri = f"{self.name} {options.query}" if options.query else self.name
        self._query = json.loads(options.query) if options.query else {"match_all": {}}
        self._reader = RecordReader(options)
        # The uuids of the indices whose digests were last fetched, or None if that failed.
        self._index_uuids: set[str] | None = None
        self._read_count = self._expected_count = 0

    def count_records(self) -> int:
        path = f"/{self._client.index}/_count?allow_no_indices=false"
        count = self._client.send_request("POST", path, {"query": self._query}).get("count")
        if not isinstance(count, int):
            raise ClaimgraphError(f"{self.name} is not on an Elasticsearch or OpenSearch server")
        return count

    def read_records(self, checkpoint: Any = None) -> Iterator[Item]:
        self._reader = RecordReader(self._options)
        present_paths = self._reader.mapper.present_paths
        present_paths.update(checkpoint["present"] if checkpoint else ())
        self._read_count, self._expected_count = 0, (document_count := self.count_records())
        items = self._reader.read_items(
            self._fetch_records(checkpoint["blocks"] if checkpoint else {})
        )
        yield from items if checkpoint else require_readable_items(items)
        if document_count:
            require_named_fields(present_paths, self._options, self.name)

    def _fetch_records(self, saved_digests: dict[str, list[Any]]) -> Iterator[RecordOrRejection]:
        try:
            blocks = self._fetch_blocks()
        except RequestRejectedError as error:
            _log.warning(
                "reading all of %s, because change detection is unavailable: %s", self.name, error
            )
            self._index_uuids = None
            # Reset the digests: documents may be pruned while they are not maintained.
            if saved_digests:
                yield self._build_checkpoint({})
            yield from map(
                self._build_raw_record, fetch_all_hits(self._client, self._query, with_source=True)
            )
            return
        block_digests = {
            key: change_detection.BlockDigest(*digest) for key, digest in saved_digests.items()
        }
        committed_digests, page_count = dict(block_digests), 0
        for hits in self._fetch_changed_pages(block_digests, blocks, with_source=True):
            yield from map(self._build_raw_record, hits)
            page_count += 1
            if page_count > _CHECKPOINT_FRACTION * len(block_digests):
                committed_digests, page_count = dict(block_digests), 0
                yield self._build_checkpoint(block_digests)
        if block_digests != committed_digests:
            yield self._build_checkpoint(block_digests)

    def _fetch_changed_pages(
        self,
        block_digests: change_detection.BlockDigests,
        blocks: list[change_detection.Block],
        *,
        with_source: bool,
    ) -> Iterator[Iterator[JsonObject]]:
        """Yield pages of hits of the blocks that differ from `block_digests`.

        Exhausting a page updates `block_digests`.
        """
        for remaining_passes in reversed(range(_MAX_PASSES)):
            changed_blocks = change_detection.reconcile_digests(block_digests, blocks)
            self._expected_count = self._read_count + sum(
                block.digest.document_count for block in changed_blocks
            )
            for page in change_detection.paginate_blocks(changed_blocks):
                yield change_detection.read_page(
                    self._client, self._query, page, block_digests, with_source=with_source
                )
            if not (changed_blocks and remaining_passes):
                return
            blocks = self._fetch_blocks()

    def _fetch_blocks(self) -> list[change_detection.Block]:
        shards = change_detection.fetch_shards(self._client)
        self._index_uuids = {shard.uuid for shard in shards}
        return change_detection.fetch_block_digests(self._client, self._query, shards)

    def _build_checkpoint(self, block_digests: change_detection.BlockDigests) -> Checkpoint:
        blocks = {key: list(digest) for key, digest in block_digests.items()}
        return Checkpoint({"blocks": blocks, "present": sorted(self._reader.mapper.present_paths)})

    def _build_raw_record(self, hit: JsonObject) -> RecordOrRejection:
        self._read_count += 1
        location, document_id = f"{hit['_index']} document {hit['_id']}", _get_document_id(hit)
        if "_source" not in hit:
            error = SourceWideError(
                "its index has `_source` disabled in the mapping, so the server does not return"
                " documents; index the posts again with `_source` enabled"
            )
            return build_rejection(location, error, "", document_id)
        envelope = {"_index": hit["_index"], "_id": hit["_id"], "_source": hit["_source"]}
        return RawRecord(location, envelope, document=document_id)

    def get_progress(self) -> float | None:
        return self._read_count / self._expected_count if self._expected_count else None

    def get_field_mapping(self) -> dict[str, str]:
        return describe_mapping(self._reader.mapper.origins, self._options)

    def list_documents(self) -> Iterator[str]:
        self._require_open_indices()
        yield from self._fetch_document_ids()
        self._require_open_indices()

    def _require_open_indices(self) -> None:
        """Raise if the pattern matches a closed index, which other searches silently omit."""
        path = f"/{self._client.index}/_search?expand_wildcards=open,closed"
        try:
            self._client.send_request("POST", path, {"size": 0, "track_total_hits": False})
        except RequestRejectedError as error:
            raise ClaimgraphError(
                f"{self.name} has an index that cannot be searched, so nothing was pruned: {error}"
            ) from error

    def _fetch_document_ids(self) -> Iterator[str]:
        if (read_uuids := self._index_uuids) is None:
            yield from map(
                _get_document_id, fetch_all_hits(self._client, self._query, with_source=False)
            )
            return
        for hits in self._fetch_changed_pages({}, self._fetch_blocks(), with_source=False):
            yield from map(_get_document_id, hits)
        # An index that left an alias just now may return, and the checkpoint says it was read.
        if not read_uuids <= (self._index_uuids or set()):
            raise ClaimgraphError(
                f"{self.name} had an index removed during the run, so nothing was pruned"
            )
