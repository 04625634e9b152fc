"""Analyses stored texts again: on request, and after the analysis version has changed."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from django.conf import settings
from django.db.models import QuerySet
from filelock import FileLock, Timeout

from pipeline.analysis.executors import BATCH_SIZE, ExecutorConfig, Workers, analyze_batches
from pipeline.ingestion import analyzer_versions
from pipeline.ingestion.refresh_schedule import RefreshSchedule
from pipeline.ingestion.run_history import RunRecord, record_run
from pipeline.models import Post, Text
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.store.database import acquire_lock, write_transaction
from pipeline.store.kb_enrichment import enrich_from_dbpedia
from pipeline.store.recleaning import find_changed_posts, reclean_posts
from pipeline.store.refresh import refresh_stale_rows
from pipeline.store.tasks import use_task_mapper
from pipeline.store.texts import NON_ENGLISH_TEXT_ID, replace_analyses
from pipeline.utils.hashing import compute_id

# Receives the size of each stored batch, and the total number of texts.
type ProgressCallback = Callable[[int, int], object]
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Page:
    stored_text_ids: list[int]
    # The posts of those texts that the current cleaning rules give another text or other offsets.
    changed_post_ids: list[int]
    # The stored texts, and the new texts of the changed posts.
    texts: dict[int, str]


def check_analyzer(config: AnalysisConfig) -> None:
    """Raise if the models or the parser of `config` cannot load."""
    list(analyze_batches([(None, ["A test."])], config, ExecutorConfig()))


def refresh_on_workers(workers: Workers) -> None:
    with use_task_mapper(workers.map_tasks):
        refresh_stale_rows()


def _read_pages(texts: QuerySet[Text], deadline: float | None) -> Iterator[tuple[_Page, list[str]]]:
    rows = remaining_rows = texts.exclude(pk=NON_ENGLISH_TEXT_ID).order_by("id")
    while stored_texts := dict(remaining_rows.values_list("id", "cleaned")[:BATCH_SIZE]):
        page = _Page(list(stored_texts), [], dict(stored_texts))
        for post_id, _, cleaned in find_changed_posts(
            Post.objects.filter(text__among=stored_texts)
        ):
            page.changed_post_ids.append(post_id)
            page.texts[compute_id(cleaned.text)] = cleaned.text
        yield page, list(page.texts.values())
        if deadline is not None and time.monotonic() >= deadline:
            return
        remaining_rows = rows.filter(id__gt=max(stored_texts))


def analyze_stored_texts(
    texts: QuerySet[Text],
    version_id: int,
    workers: Workers,
    run_record: RunRecord,
    on_progress: Callable[[int], object] = lambda _: None,
    *,
    count_name: str = "analysed",
    deadline: float | None = None,
) -> None:
    """Replace the analyses of `texts`, one batch per transaction.

    No batch but the first is started after `deadline`, a value of `time.monotonic`.
    """
    schedule = RefreshSchedule()
    for page, results in workers.analyze_batches(_read_pages(texts, deadline)):
        analyses = dict(zip(page.texts, results, strict=True))
        with write_transaction():
            analyzer_versions.require_current_version(version_id)
            reclean_posts(page.changed_post_ids, analyses, version_id)
            replace_analyses(
                {text_id: analyses[text_id] for text_id in page.stored_text_ids}, version_id
            )
            run_record.counts[count_name] += len(page.stored_text_ids)
            run_record.counts["failed"] += sum(bool(analysis.error) for analysis in results)
            run_record.save_counts()
        on_progress(len(page.stored_text_ids))
        schedule.refresh_if_due()


def reanalyze_outdated_texts(
    version_id: int,
    workers: Workers,
    run_record: RunRecord,
    on_progress: ProgressCallback,
    max_seconds: float | None,
) -> None:
    """Re-analyse the texts older than `version_id`, unless another `ingest` is already doing so."""
    texts = analyzer_versions.select_outdated_texts(version_id)
    try:
        lock = FileLock(settings.DATA_HOME / "locks" / "reanalysis").acquire(blocking=False)
    except Timeout:
        return
    with lock:
        if total_count := texts.count():
            _log.info(f"the analysis has changed: analysing {total_count:,} stored texts again")
            analyze_stored_texts(
                texts,
                version_id,
                workers,
                run_record,
                lambda count: on_progress(count, total_count),
                count_name="reanalysed",
                deadline=None if max_seconds is None else time.monotonic() + max_seconds,
            )
            refresh_on_workers(workers)
        if not (total_count and texts.exists()):
            analyzer_versions.mark_version_completed(version_id)


def reprocess_store(
    config: AnalysisConfig,
    executor_config: ExecutorConfig,
    *,
    sparql_url: str | None = None,
    on_progress: ProgressCallback = lambda *_: None,
) -> Counter[str]:
    """Analyse every stored text again, resuming an interrupted re-analysis.

    Return the run's counts.
    """
    with (
        acquire_lock("reprocess", "waiting for another reprocess"),
        record_run("reprocess") as run_record,
        Workers(config, executor_config) as workers,
    ):
        check_analyzer(config)  # before the store is marked as outdated
        version_id = analyzer_versions.resolve_reprocessing_version(config)
        outdated_texts = Text.objects.filter(analyzer_version_id__lt=version_id).exclude(
            pk=NON_ENGLISH_TEXT_ID
        )
        total_count = outdated_texts.count()
        analyze_stored_texts(
            outdated_texts,
            version_id,
            workers,
            run_record,
            lambda batch_size: on_progress(batch_size, total_count),
        )
        analyzer_versions.mark_version_completed(version_id)
        refresh_on_workers(workers)
        enrich_from_dbpedia(sparql_url)
    return run_record.counts
