"""Formats a run's counts, a dry run's estimates and the size of a brief."""

from collections import Counter
from pathlib import Path

from tqdm import tqdm

from pipeline.ingestion.dry_run import DryRunEstimate, SourceStats
from pipeline.monitoring.briefs import Brief
from pipeline.utils.terminal import join_printable_lines

_SKIPPED_PREFIX = "skipped: "


def _get_skip_counts(counts: Counter[str]) -> dict[str, int]:
    return {
        f"skipped ({name.removeprefix(_SKIPPED_PREFIX)})": count
        for name, count in counts.items()
        if name.startswith(_SKIPPED_PREFIX) and count
    }


def format_failures(counts: Counter[str]) -> str:
    failure_message = f" The analysis failed on {counts['failed']:,} of the texts." * bool(
        counts["failed"]
    )
    return failure_message + " `claimgraph rejects` lists those." * bool(
        failure_message or counts["rejected"]
    )


def format_run_summary(counts: Counter[str], seconds: float) -> str:
    reanalysis = f" Analysed {counts['reanalysed']:,} outdated texts again." * bool(
        counts["reanalysed"]
    )
    if counts.keys() <= {"reanalysed"}:
        return f"Nothing new.{reanalysis}"
    skip_counts = _get_skip_counts(counts)
    accounted_count = (
        counts["added"] + counts["updated"] + counts["rejected"] + sum(skip_counts.values())
    )
    parts = [
        f"{counts['added']:,} new posts ({counts['analysed']:,} new texts,"
        f" {counts['not_english']:,} not English)",
        f"{counts['read'] - accounted_count:,} already stored",
        *(
            f"{counts[count_name]:,} {count_name}"
            for count_name in ("updated", "corrected", "removed")
            if counts[count_name]
        ),
        *(f"{count:,} {name}" for name, count in skip_counts.items()),
        f"{counts['rejected']:,} rejected",
    ]
    summary = f"Read {counts['read']:,} records in {seconds:.0f} s: {', '.join(parts)}."
    return summary + reanalysis + format_failures(counts)


def _format_source_stats(stats: SourceStats) -> list[str]:
    counts = {name: stats.counts[name] for name in ("posts", "rejected")} | _get_skip_counts(
        stats.counts
    )
    formatted_counts = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    rows = dict(stats.mapping)
    if post := stats.first_post:
        rows["first post"] = f"{post.id}, {post.created_at}, {post.author}: {post.text[:80]!r}"
    if rejection := stats.first_rejection:
        rows["first rejected"] = f"{rejection.location}: {rejection.reason}"
    heading = f"{stats.name}: {'about ' * stats.is_estimate}{formatted_counts}"
    return [heading, *(f"  {name:<15} {value}" for name, value in rows.items())]


def format_dry_run_summary(estimate: DryRunEstimate, worker_count: int) -> str:
    lines = [line for stats in estimate.source_stats for line in _format_source_stats(stats)]
    lines.append(
        f"If all {estimate.post_count:,} posts are new and different, expect about"
        f" {tqdm.format_interval(estimate.seconds + 3)} ([h:]min:s) with --workers {worker_count}"
        f" and {tqdm.format_sizeof(estimate.size_bytes, 'B')} of disk. Nothing was stored."
    )
    return join_printable_lines(lines)


def format_brief_summary(brief: Brief, path: Path | None) -> str:
    sizes = ", ".join(f"{len(section.entries)} {section.name}" for section in brief.sections)
    action = f"Wrote the brief to {path}" if path else "Sent the brief"
    return join_printable_lines([f"{action}: {sizes or 'nothing to report'}."])
