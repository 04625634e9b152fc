"""A listing of a source's current contents, and the classification of absent posts."""

import json
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

import numpy as np

from pipeline import models
from pipeline.ingestion.source_jobs import SourceJob
from pipeline.sources.base import Checkpoint, Item
from pipeline.sources.field_paths import to_string
from pipeline.sources.post_ids import is_rounded
from pipeline.sources.records import PostRecord, Rejection
from pipeline.store.deletion import find_missing_link_ids
from pipeline.store.incoming_posts import IncomingPost, compute_source_link_id
from pipeline.store.writer import compute_metadata_id
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import compute_id

_ID_TOKEN = re.compile(r"[^\W_]+$")


def _iter_values(value: object) -> Iterator[str]:
    pending_values = [value]
    while pending_values:
        value = pending_values.pop()
        if isinstance(value, dict | list):
            pending_values += value.values() if isinstance(value, dict) else value
        else:
            yield to_string(value)


def _hash_value(value: str) -> int:
    """Hash one field of a rejected record, which may contain unpaired surrogates."""
    return compute_id(ascii(value.strip()))


def _compute_signatures(
    post_id: str | None, text: str, created_at: datetime | None, author: str | None
) -> list[int]:
    """Return hashes of which a post keeps one when any one of these values is corrected."""
    timestamp = created_at and created_at.timestamp()
    return [
        compute_id("without id", text, timestamp, author),
        compute_id("without text", post_id, timestamp, author),
        compute_id("without author", post_id, text, timestamp),
        compute_id("without time", post_id, text, author),
    ]


class Inventory:
    """The current contents of the source that all `jobs` read.

    The constructor raises ClaimgraphError if the source cannot be read to its end.
    """

    def __init__(self, jobs: Sequence[SourceJob]) -> None:
        self.jobs, self.source_id = jobs, jobs[0].id
        # The versions and metadata ids of a file's posts.
        self.content_hashes = array("q")
        # The values of its rejected records, and the signatures of the posts that were filtered
        # out and so not stored.
        self.unstored_hashes = array("q")
        # The source links of its posts with rounded ids, by a hash of their text and author.
        self.rounded_links: dict[int, list[int]] = defaultdict(list)
        # Why any absent post may still be in the source.
        self.incompleteness_reason: str | None = None
        self.is_truncated = False
        self._post_count = self._rejection_count = 0
        self._filtered_links, self._filtered_signatures = array("q"), array("q")
        self.missing_link_ids = find_missing_link_ids(self.source_id, self._iter_link_ids())
        self._require_posts()
        self._add_filtered_signatures()

    def _iter_link_ids(self) -> Iterator[int]:
        source = self.jobs[0].source
        if (documents := source.list_documents()) is not None:
            for document in documents:
                self._post_count += 1
                yield compute_source_link_id(self.source_id, document)
            return
        fingerprint = source.get_fingerprint()
        for job in self.jobs:
            job.source.on_unmapped_record = self._add_unstored_values
            last_record = None
            for item in job.source.read_records():
                last_record = last_record if isinstance(item, Checkpoint) else item
                if isinstance(item, PostRecord):
                    yield from self._add_post(item, is_filtered=not job.includes_post(item))
                elif isinstance(item, Rejection):
                    self._add_rejection(item)
            if job.source.is_unterminated and self._is_truncated_record(last_record):
                self.is_truncated = True
                self.incompleteness_reason = f"{source.name} ends in the middle of a record"
        if source.get_fingerprint() != fingerprint:
            self.incompleteness_reason = f"{source.name} was written to while it was read"

    def _add_post(self, post: PostRecord, *, is_filtered: bool) -> Iterator[int]:
        """Yield the ids of the source links that `post` may be stored under."""
        self._post_count += 1
        incoming_post = IncomingPost(post, self.source_id)
        variants = [incoming_post]
        if post.literal_values is not None:
            variants.append(IncomingPost(post.drop_inferred_id(), self.source_id))
        for variant in variants:
            self.content_hashes.append(variant.content_hash)
            self.content_hashes.extend(
                compute_metadata_id(variant.key, *field) for field in post.fields
            )
            yield variant.link_id
        if post.id and is_rounded(post.id):
            self.rounded_links[compute_id(post.text, post.author)].append(incoming_post.link_id)
        if is_filtered:
            self._filtered_links.append(incoming_post.link_id)
            self._filtered_signatures.extend(
                _compute_signatures(post.id, post.text, post.created_at, post.author)
            )

    def _add_rejection(self, rejection: Rejection) -> None:
        self._rejection_count += 1
        record = None
        with suppress(ValueError, RecursionError):
            record = json.loads(rejection.record)
        if not isinstance(record, dict):
            cause = f"{rejection.location} cannot be parsed ({rejection.reason})"
            self.incompleteness_reason = self.incompleteness_reason or cause
            return
        self.unstored_hashes.append(_hash_value(""))
        self._add_unstored_values(record)

    def _add_unstored_values(self, record: object) -> None:
        for value in filter(None, _iter_values(record)):
            # An id may be quoted, or end a URL.
            id_tokens = _ID_TOKEN.findall(value[-100:].rstrip("'\""))
            self.unstored_hashes.extend(map(_hash_value, [value, *id_tokens]))

    def _is_truncated_record(self, last_record: Item | None) -> bool:
        """Return whether `last_record` is rejected, or is the start of another stored version."""
        if not isinstance(last_record, PostRecord):
            return isinstance(last_record, Rejection)
        text, author = last_record.text, last_record.author or ""
        candidates = models.Post.objects.filter(
            source_links__source=self.source_id, body__startswith=text
        ).values_list("external_id", "body", "author")
        return any(
            (stored_text, stored_author or "") != (text, author)
            and (stored_author or "").startswith(author)
            and last_record.id in (None, stored_id)
            for stored_id, stored_text, stored_author in candidates.iterator()
        )

    def _require_posts(self) -> None:
        # More likely a failed download, a wrong flag or an index being rebuilt than a deletion.
        if self._post_count <= self._rejection_count and self.missing_link_ids:
            state = "mostly unreadable" if self._rejection_count else "empty"
            raise ClaimgraphError(
                f"{self.jobs[0].source.name} is {state}, so nothing was pruned;"
                " `claimgraph forget` removes posts on purpose"
            )

    def _add_filtered_signatures(self) -> None:
        if not self._filtered_links:
            return
        links = models.SourcePost.objects.filter(source=self.source_id).values_list("id", flat=True)
        is_stored = np.isin(self._filtered_links, np.fromiter(links.iterator(), np.int64))
        signatures = np.reshape(self._filtered_signatures, (len(is_stored), -1))
        self.unstored_hashes.frombytes(signatures[~is_stored].tobytes())


def split_missing_links(
    link_ids: Sequence[int], inventories: Sequence[Inventory]
) -> tuple[list[int], list[int]]:
    """Return the links in `link_ids` whose posts were deleted, and those of rounded duplicates.

    A post is not deleted if it may be a rejected or filtered record of `inventories`, or if it is
    there with a rounded id. The duplicate with that id is returned instead.
    """
    hash_arrays = [np.array(inventory.unstored_hashes, np.int64) for inventory in inventories]
    unstored_hashes = np.unique(np.concatenate(hash_arrays))
    rounded_links: dict[int, list[int]] = defaultdict(list)
    for inventory in inventories:
        for content_hash, rounded_link_ids in inventory.rounded_links.items():
            rounded_links[content_hash] += rounded_link_ids
    if not (len(unstored_hashes) or rounded_links):
        return list(link_ids), []
    deleted_link_ids, duplicate_link_ids = [], []
    columns = "id", "post__external_id", "post__body", "post__created_at", "post__author"
    rows = models.SourcePost.objects.filter(pk__among=link_ids).values_list(*columns)
    for link_id, post_id, text, created_at, author in rows.iterator():
        content_hash = compute_id(text, author)
        if post_id and not is_rounded(post_id) and content_hash in rounded_links:
            duplicate_link_ids += rounded_links[content_hash]
            rounded_links[content_hash].clear()
            continue
        hashes = _compute_signatures(post_id, text, created_at, author)
        # Without an id or an author, any rejected record may be this post.
        hashes += map(_hash_value, (text, post_id or author or ""))
        end_indices = unstored_hashes.searchsorted(hashes, "right")
        if (unstored_hashes.searchsorted(hashes) == end_indices).all():
            deleted_link_ids.append(link_id)
    return deleted_link_ids, duplicate_link_ids
