"""Application of a source's deletions, and a file's corrections, to the store."""

import logging
import os
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from django.db.models import QuerySet

from pipeline.analysis.executors import BATCH_SIZE
from pipeline.ingestion import analyzer_versions
from pipeline.ingestion.inventory import Inventory, split_missing_links
from pipeline.ingestion.source_jobs import SourceJob
from pipeline.models import PostMetadata, Source, SourcePost
from pipeline.sources.records import PostRecord
from pipeline.store import erasure
from pipeline.store.database import write_transaction
from pipeline.store.deletion import delete_source_links_in_batches, find_missing_link_ids
from pipeline.store.incoming_posts import IncomingPost
from pipeline.store.writer import write_posts
from pipeline.utils.errors import ClaimgraphError

_log = logging.getLogger(__name__)


def _find_outdated_posts(
    source_id: int, metadata_names: Collection[str], content_hashes: array[int]
) -> set[int]:
    """Return the ids of the posts whose version or metadata is not in `content_hashes`.

    Posts that a source other than `source_id` links to are excluded.
    """
    versions = SourcePost.objects.filter(source=source_id).values_list("post", "post__content_hash")
    metadata_rows = PostMetadata.objects.filter(
        post__source_links__source=source_id, name__in=metadata_names
    )
    querysets: list[QuerySet[Any, Any]] = [versions, metadata_rows.values_list("post", "id")]
    pairs = np.fromiter((row for rows in querysets for row in rows.iterator()), (np.int64, 2))
    post_ids: set[int] = set(pairs[~np.isin(pairs[:, 1], content_hashes), 0].tolist())
    other_links = SourcePost.objects.filter(post__among=post_ids).exclude(source=source_id)
    post_ids.difference_update(other_links.values_list("post", flat=True))
    return post_ids


def _rewrite_outdated_posts(inventory: Inventory, analyzer_version_id: int) -> int:
    """Overwrite outdated posts with the file's versions and return their count.

    New texts are analysed later in the run.
    """
    jobs, source_id = inventory.jobs, inventory.source_id
    metadata_names = {name for job in jobs for name in job.reading_options.keep_field}
    if not (
        outdated_ids := _find_outdated_posts(source_id, metadata_names, inventory.content_hashes)
    ):
        return 0
    posts = (
        item for job in jobs for item in job.source.read_records() if isinstance(item, PostRecord)
    )
    variants = (variant for post in posts for variant in (post, post.drop_inferred_id()))
    pending_ids = set(outdated_ids)
    for batch in batched(
        (post for post in variants if post.key in outdated_ids), BATCH_SIZE, strict=False
    ):
        with write_transaction():
            analyzer_versions.require_current_version(analyzer_version_id)
            incoming_posts = erasure.exclude_erased_posts(
                [IncomingPost(post, source_id) for post in batch]
            )
            write_posts(incoming_posts, {}, analyzer_version_id, metadata_names, pending_ids)
        pending_ids.difference_update(post.key for post in batch)
    return len(outdated_ids) - len(pending_ids)


def _find_deleted_files(directory: Path, current_ids: Collection[int]) -> dict[int, Path]:
    """Return the paths of the sources in `directory` that no longer exist, by source id."""
    prefix = os.path.join(directory.resolve(), "")
    sources = Source.objects.filter(uri__startswith=prefix).values_list("id", "uri")
    return {
        source_id: Path(uri)
        for source_id, uri in sources
        if uri.startswith(prefix) and source_id not in current_ids and not os.path.exists(uri)
    }


def _iter_incompleteness_reasons(
    inventories: Sequence[Inventory], deleted_paths: Iterable[Path]
) -> Iterator[str]:
    """Yield the reasons why posts that are absent from `inventories` may still exist."""
    for inventory in inventories:
        if inventory.incompleteness_reason:
            yield inventory.incompleteness_reason
        for unread_path in inventory.jobs[0].source.unread_paths:
            yield f"{unread_path} is not read; convert it or move it out of the directory"
    for path in deleted_paths:
        ancestor = next(parent for parent in path.parents if os.path.lexists(parent))
        if not any(ancestor.glob("*")):
            yield f"{ancestor} is empty and may be unmounted; mount it or remove it"


def _prune_group(
    inventories: Sequence[Inventory], deleted_files: Mapping[int, Path], analyzer_version_id: int
) -> Counter[str]:
    """Prune one source, or all files of a directory, since a post may move between them."""
    missing_link_ids = [
        *(link_id for inventory in inventories for link_id in inventory.missing_link_ids),
        *(
            link_id
            for source_id in deleted_files
            for link_id in find_missing_link_ids(source_id, ())
        ),
    ]
    cause = next(_iter_incompleteness_reasons(inventories, deleted_files.values()), None)
    if missing_link_ids and cause:
        raise ClaimgraphError(f"nothing was pruned, because {cause}")
    deleted_link_ids, duplicate_link_ids = split_missing_links(missing_link_ids, inventories)
    if retained_count := len(missing_link_ids) - len(deleted_link_ids):
        _log.warning(
            "%s posts were not pruned, because their records are rejected, have rounded ids, or"
            " changed outside --since, --until or --sample",
            f"{retained_count:,}",
        )
    counts = Counter(
        removed=delete_source_links_in_batches(deleted_link_ids),
        added=-delete_source_links_in_batches(duplicate_link_ids),
    )
    Source.objects.filter(pk__among=deleted_files, source_links=None).delete()
    for inventory in inventories:
        if inventory.content_hashes and not inventory.is_truncated:
            counts["corrected"] += _rewrite_outdated_posts(inventory, analyzer_version_id)
    return counts


def prune_sources(
    jobs: Sequence[SourceJob], failures: dict[int, str], analyzer_version_id: int
) -> Counter[str]:
    """Prune the sources of `jobs` and return the "removed" and "corrected" counts.

    A post linked to another source is kept.

    `failures` maps source ids to error messages. Those sources and the other files of their
    directories are skipped, and sources that cannot be pruned are added. "added" is negative if
    duplicates that this run added were deleted.
    """
    jobs_by_source: dict[int, list[SourceJob]] = defaultdict(list)  # one for each set of options
    groups: dict[Path | int, dict[int, None]] = defaultdict(dict)
    for job in jobs:
        jobs_by_source[job.id].append(job)
        if job.prune:
            groups[job.directory or job.id][job.id] = None
    counts: Counter[str] = Counter()
    for group, source_ids in groups.items():
        if not failures.keys().isdisjoint(source_ids):
            continue
        try:
            inventories = [Inventory(jobs_by_source[source_id]) for source_id in source_ids]
            deleted_files = (
                _find_deleted_files(group, jobs_by_source) if isinstance(group, Path) else {}
            )
            counts.update(_prune_group(inventories, deleted_files, analyzer_version_id))
        except ClaimgraphError as error:
            failures[next(iter(source_ids))] = str(error)
    return counts
