"""Ingestion: reads sources, analyses new texts and stores the posts."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from pipeline import models
from pipeline.analysis.executors import BATCH_SIZE, ExecutorConfig, Workers
from pipeline.ingestion import analyzer_versions
from pipeline.ingestion.pruning import prune_sources
from pipeline.ingestion.refresh_schedule import RefreshSchedule
from pipeline.ingestion.reprocessing import (
    ProgressCallback,
    analyze_stored_texts,
    check_analyzer,
    reanalyze_outdated_texts,
    refresh_on_workers,
)
from pipeline.ingestion.run_history import RunRecord, record_run
from pipeline.ingestion.source_jobs import SourceJob
from pipeline.models.posts import NOT_ANALYZED
from pipeline.schema.analysis import Analysis
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.sources.base import Checkpoint, Item, Skipped
from pipeline.sources.batching import batch_items
from pipeline.sources.records import PostRecord, Rejection
from pipeline.store import bulk, erasure
from pipeline.store.database import acquire_lock, write_transaction
from pipeline.store.deletion import delete_source_links
from pipeline.store.incoming_posts import IncomingPost, compute_source_link_id, filter_changed_posts
from pipeline.store.kb_enrichment import enrich_from_dbpedia, prune_sparql_cache
from pipeline.store.output_paths import record_ingested_directories
from pipeline.store.refresh import refresh_stale_rows
from pipeline.store.texts import NON_ENGLISH_TEXT_ID
from pipeline.store.writer import write_posts, write_rejections
from pipeline.text.cleaning import clean
from pipeline.utils.errors import ClaimgraphError

# Receives each stored batch's source name, fraction of the source read, size and rejections.
BatchCallback = Callable[[str, float | None, int, Sequence[Rejection]], None]
_MAX_BATCH_FACTOR = 4  # A transaction has a large fixed cost, so a long run takes larger batches.
_log = logging.getLogger(__name__)


@dataclass
class _Batch:
    job: SourceJob
    read_fraction: float | None
    counts: Counter[str]
    incoming_posts: list[IncomingPost]
    rejections: list[Rejection]
    # The source links of documents that no longer contain a post.
    emptied_link_ids: list[int]
    checkpoint: Checkpoint | None
    texts: dict[int, str] = field(default_factory=dict)  # those to analyse, by id

    def count_source_links(self) -> Counter[int]:
        return Counter(
            [
                *self.emptied_link_ids,
                *(incoming_post.link_id for incoming_post in self.incoming_posts),
            ]
        )


@dataclass
class _PendingWrites:
    """Texts and source links that are read but not yet stored.

    Batches are written in order, so a later batch can rely on them.
    """

    text_ids: set[int] = field(default_factory=set)
    link_counts: Counter[int] = field(default_factory=Counter)


def _deduplicate_by_document(items: list[Item]) -> list[PostRecord | Rejection | Skipped]:
    """Keep the last record of each document. One that is edited during the run is read twice."""
    records = (item for item in items if not isinstance(item, Checkpoint))
    return list({item.document or index: item for index, item in enumerate(records)}.values())


def _prepare_batch(
    job: SourceJob, source_items: list[Item], pending_writes: _PendingWrites
) -> _Batch:
    items, source_id = [job.filter_item(item) for item in source_items], job.id
    checkpoints = [item for item in items if isinstance(item, Checkpoint)]
    rejections = [item for item in items if isinstance(item, Rejection)]
    counts = Counter(read=len(items) - len(checkpoints), rejected=len(rejections))
    counts.update(f"skipped: {item.reason}" for item in items if isinstance(item, Skipped))
    latest_records = _deduplicate_by_document(items)
    posts = (
        IncomingPost(item, source_id) for item in latest_records if isinstance(item, PostRecord)
    )
    changed_posts = filter_changed_posts(posts, pending_writes.link_counts)
    incoming_posts = erasure.exclude_erased_posts(changed_posts)
    counts["skipped: forgotten"] = len(changed_posts) - len(incoming_posts)
    emptied_link_ids = [
        compute_source_link_id(source_id, item.document)
        for item in latest_records
        if isinstance(item, Rejection | Skipped) and item.document
    ]
    checkpoint = checkpoints[-1] if checkpoints else None
    return _Batch(
        job,
        job.source.get_progress(),
        counts,
        incoming_posts,
        rejections,
        emptied_link_ids,
        checkpoint,
    )


def _select_new_texts(batch: _Batch, pending_writes: _PendingWrites) -> dict[int, str]:
    texts = {
        incoming_post.text_id: incoming_post.cleaned.text
        for incoming_post in batch.incoming_posts
        if incoming_post.text_id != NON_ENGLISH_TEXT_ID
        and incoming_post.text_id not in pending_writes.text_ids
    }
    for text_id in bulk.find_stored_ids(models.Text, texts):
        del texts[text_id]
    return texts


def _write_batch(batch: _Batch, analyses: Mapping[int, Analysis], version_id: int) -> Counter[str]:
    """Store `batch` and its checkpoint in one transaction, and return its counts."""
    with write_transaction():
        analyzer_versions.require_current_version(version_id)
        # Filter again, because `forget` may have run while the batch was analysed.
        incoming_posts = erasure.exclude_erased_posts(batch.incoming_posts)
        metadata_names = batch.job.reading_options.keep_field
        counts = (
            write_posts(incoming_posts, analyses, version_id, metadata_names)
            if incoming_posts
            else Counter()
        )
        counts["removed"] += (
            delete_source_links(batch.emptied_link_ids) if batch.emptied_link_ids else 0
        )
        write_rejections(
            [
                rejection
                for rejection in batch.rejections
                if not erasure.matches_tombstone(rejection.record)
            ]
        )
        if batch.checkpoint:
            models.Source.objects.filter(pk=batch.job.id).update(
                checkpoint=batch.checkpoint.state, options_hash=batch.job.options_hash
            )
    return counts + batch.counts + Counter(analysed=len(analyses))


def _load_checkpoint(job: SourceJob, *, is_only_job: bool) -> Any:
    """Return the checkpoint of `job`'s source, or None if it was reached with other options.

    Such a checkpoint is deleted immediately, because the new options may remove posts that it
    covers.
    """
    source = job.source
    names = {"name": source.name, "uri": source.uri}
    stored_source, _ = models.Source.objects.update_or_create(pk=job.id, defaults=names)
    if stored_source.options_hash == job.options_hash:
        return stored_source.checkpoint
    models.Source.objects.filter(pk=job.id).update(checkpoint=None, options_hash=job.options_hash)
    is_remapped = stored_source.options_hash is not None and not job.has_same_mapping(
        stored_source.options_hash
    )
    may_duplicate = source.is_file and is_only_job and not job.prune
    if is_remapped and may_duplicate and stored_source.source_links.exists():
        _log.warning(
            "%s was read with other field options before, so its posts may be stored twice or"
            " keep their old values; add --prune to keep only this reading",
            source.name,
        )
    return None


def _read_batches(
    jobs: Sequence[SourceJob], pending_writes: _PendingWrites, failures: dict[int, str]
) -> Iterator[tuple[_Batch, list[str]]]:
    """Yield each batch of `jobs`, with the texts that a worker should clean."""
    job_counts = Counter(job.id for job in jobs)
    for job in jobs:
        items = job.read_items(_load_checkpoint(job, is_only_job=job_counts[job.id] == 1))
        # A pipe may be slow, so its posts wait neither for a larger batch nor for cleaning.
        is_pipe = not (job.source.is_file or job.source.is_live)
        max_batch_size = BATCH_SIZE if is_pipe else _MAX_BATCH_FACTOR * BATCH_SIZE
        try:
            for source_items in batch_items(items, BATCH_SIZE, max_batch_size):
                batch = _prepare_batch(job, source_items, pending_writes)
                pending_writes.link_counts += batch.count_source_links()
                yield batch, [] if is_pipe else [item.post.text for item in batch.incoming_posts]
        except ClaimgraphError as error:
            failures[job.id] = str(error)


def _ingest_batches(
    jobs: Sequence[SourceJob],
    version_id: int,
    workers: Workers,
    run_record: RunRecord,
    on_batch: BatchCallback,
) -> dict[int, str]:
    """Read, analyse and store every batch of `jobs`. Return the error messages by source id."""
    pending_writes = _PendingWrites()
    failures: dict[int, str] = {}
    schedule = RefreshSchedule()

    def iter_new_texts() -> Iterator[tuple[_Batch, list[str]]]:
        batches = _read_batches(jobs, pending_writes, failures)
        for batch, cleaned_texts in workers.map_batches(clean, batches):
            for incoming_post, cleaned in zip(batch.incoming_posts, cleaned_texts, strict=False):
                incoming_post.cleaned = cleaned
            batch.texts = _select_new_texts(batch, pending_writes)
            pending_writes.text_ids.update(batch.texts)
            yield batch, list(batch.texts.values())

    for batch, results in workers.analyze_batches(iter_new_texts()):
        run_record.counts += _write_batch(
            batch, dict(zip(batch.texts, results, strict=True)), version_id
        )
        pending_writes.text_ids.difference_update(batch.texts)
        pending_writes.link_counts -= batch.count_source_links()
        if batch.incoming_posts:
            run_record.save_counts()
        on_batch(batch.job.source.name, batch.read_fraction, batch.counts["read"], batch.rejections)
        schedule.refresh_if_due()
    return failures


def ingest_sources(
    jobs: Sequence[SourceJob],
    config: AnalysisConfig,
    executor_config: ExecutorConfig,
    *,
    open_errors: Sequence[str] = (),
    sparql_url: str | None = None,
    on_batch: BatchCallback = lambda *_: None,
    on_reanalysis_progress: ProgressCallback = lambda *_: None,
    reanalysis_seconds: float | None = None,
) -> Counter[str]:
    """Ingest `jobs`, and return the counts of records, posts and texts by outcome.

    A failing source does not block the others. Its error is raised at the end, together with
    `open_errors`, the messages of the sources that could not be opened.

    Outdated texts are analysed again after the new posts are in the graph, for at most
    `reanalysis_seconds`.
    """
    with ExitStack() as stack:
        source_locks = stack.enter_context(ExitStack())
        live_sources = {job.id: job.source.name for job in jobs if job.source.is_live}
        for source_id, name in sorted(live_sources.items()):
            lock = acquire_lock(f"source {source_id}", f"waiting for another run on {name}")
            source_locks.enter_context(lock)
        names = dict.fromkeys((job.directory or job.source).name for job in jobs)
        run_record = stack.enter_context(record_run("ingest", list(names)))
        record_ingested_directories({job.directory for job in jobs if job.directory})
        try:
            with Workers(config, executor_config) as workers:
                version_id = analyzer_versions.resolve_ingestion_version(
                    config, lambda: check_analyzer(config)
                )
                failures = _ingest_batches(jobs, version_id, workers, run_record, on_batch)
                run_record.counts += prune_sources(jobs, failures, version_id)
                # Texts whose analysis failed earlier, that pruning added, or that were deleted
                # while a pending batch relied on them.
                unanalyzed_texts = models.Text.objects.filter(analyzer_version_id=NOT_ANALYZED)
                if unanalyzed_texts.exists():
                    analyze_stored_texts(unanalyzed_texts, version_id, workers, run_record)
                refresh_on_workers(workers)
                if run_record.counts["removed"]:
                    prune_sparql_cache()
                enrich_from_dbpedia(sparql_url)
                source_locks.close()  # The next scheduled run must not wait for the re-analysis.
                reanalyze_outdated_texts(
                    version_id, workers, run_record, on_reanalysis_progress, reanalysis_seconds
                )
        except ClaimgraphError:
            refresh_stale_rows()  # so that an open browser shows the posts that were stored
            raise
        if run_record.counts["reanalysed"]:
            enrich_from_dbpedia(sparql_url)
        if open_errors or failures:
            raise ClaimgraphError("; ".join([*open_errors, *failures.values()]))
    return +run_record.counts
