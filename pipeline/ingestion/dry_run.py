"""Dry run: reads the sources and times the analysis of a sample, without writing to the store."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from random import Random

from pipeline.analysis.executors import ExecutorConfig, analyze_batches
from pipeline.ingestion.source_jobs import SourceJob
from pipeline.schema.analysis import Analysis
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.schema.stored_analysis import build_stored_analysis, encode_analysis
from pipeline.sources.base import Skipped
from pipeline.sources.records import PostRecord, Rejection
from pipeline.text.cleaning import clean

_MAX_SAMPLE_POSTS, _MAX_SAMPLE_CHARACTERS = 200, 100_000
# The records read from a source of known size. Its counts are extrapolated from them.
_MAX_SAMPLED_RECORDS = 20_000
# Bytes of SQLite rows and indices, with stories, as measured in two stores of 10,000 posts.
_BYTES_PER_POST, _BYTES_PER_MENTION, _BYTES_PER_STATEMENT, _BYTES_PER_PAIR = 1600, 330, 1050, 215
# Seconds for each megabyte of the store, measured with SQLite on a Zen 3 core: in the writer
# during the analysis, in the writer after it, and in the workers after it.
_STORING_SECONDS, _REFRESH_SECONDS, _TASK_SECONDS = 0.14, 0.16, 0.08


@dataclass
class SourceStats:
    name: str
    mapping: dict[str, str] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    is_estimate: bool = False
    first_post: PostRecord | None = None
    first_rejection: Rejection | None = None


@dataclass(frozen=True)
class DryRunEstimate:
    source_stats: list[SourceStats]
    post_count: int
    seconds: float
    size_bytes: float


def _collect_source_stats(
    job: SourceJob, reservoir: list[str], previous_post_count: int, rng: Random
) -> SourceStats:
    """Count the records of `job`, and reservoir-sample its texts into `reservoir`.

    `previous_post_count` is the number of posts that `reservoir` already represents.
    """
    record_count = job.source.count_records() if job.sampled_items is None else None
    stats = SourceStats(job.source.name)
    for item in islice(
        map(job.filter_item, job.read_items()), _MAX_SAMPLED_RECORDS if record_count else None
    ):
        if isinstance(item, PostRecord):
            stats.first_post = stats.first_post or item
            stats.counts["posts"] += 1
            if len(reservoir) < _MAX_SAMPLE_POSTS:
                reservoir.append(item.text)
            elif (
                index := rng.randrange(previous_post_count + stats.counts["posts"])
            ) < _MAX_SAMPLE_POSTS:
                reservoir[index] = item.text
        elif isinstance(item, Rejection):
            stats.first_rejection = stats.first_rejection or item
            stats.counts["rejected"] += 1
        elif isinstance(item, Skipped):
            stats.counts[f"skipped: {item.reason}"] += 1
    read_count, stats.mapping = stats.counts.total(), job.source.get_field_mapping()
    if record_count and 0 < read_count < record_count:
        stats.counts = Counter(
            {name: round(count * record_count / read_count) for name, count in stats.counts.items()}
        )
        stats.is_estimate = True
    return stats


def _estimate_stored_bytes(text: str, analysis: Analysis) -> int:
    stored_analysis = build_stored_analysis(analysis)
    return (
        _BYTES_PER_POST
        + 2 * len(text.encode())
        + len(encode_analysis(stored_analysis))
        + _BYTES_PER_MENTION * len(stored_analysis.mentions)
        + _BYTES_PER_STATEMENT * len(stored_analysis.statements)
        + _BYTES_PER_PAIR * len(analysis.pairs)
    )


def estimate_seconds(analysis_seconds: float, size_bytes: float, worker_count: int) -> float:
    """Return the duration of a run. There is one writer, however many workers there are."""
    megabytes = size_bytes / 1e6
    stages = analysis_seconds / worker_count, _STORING_SECONDS * megabytes
    # A single worker is the writer's own process.
    reading_seconds = sum(stages) if worker_count == 1 else max(stages)
    return reading_seconds + (_REFRESH_SECONDS + _TASK_SECONDS / worker_count) * megabytes


def estimate_ingestion(
    jobs: Sequence[SourceJob], config: AnalysisConfig, worker_count: int
) -> DryRunEstimate:
    """Estimate the time and disk space for `jobs`, assuming that every post is new and distinct."""
    texts: list[str] = []
    source_stats, post_count, rng = [], 0, Random(0)
    for job in jobs:
        source_stats.append(_collect_source_stats(job, texts, post_count, rng))
        post_count += source_stats[-1].counts["posts"]
    while len(texts) > 1 and sum(map(len, texts)) > _MAX_SAMPLE_CHARACTERS:
        texts.pop()
    if not texts:
        return DryRunEstimate(source_stats, 0, 0, 0)
    list(analyze_batches([(None, ["This loads the models."])], config, ExecutorConfig()))
    start_time = time.process_time()
    [(_, analyses)] = analyze_batches(
        [(None, [clean(text).text for text in texts])], config, ExecutorConfig()
    )
    analysis_seconds = time.process_time() - start_time
    size_bytes = sum(map(_estimate_stored_bytes, texts, analyses, strict=True))
    seconds = estimate_seconds(analysis_seconds, size_bytes, worker_count)
    return DryRunEstimate(
        source_stats,
        post_count,
        seconds * post_count / len(texts),
        size_bytes * post_count / len(texts),
    )
