"""Builds a brief, writes and sends it, and records it once every destination has it."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path

from pipeline.graph.filters import Selection
from pipeline.graph.trends.emerging import find_default_window_end
from pipeline.monitoring import detection, history, notification, rendering
from pipeline.monitoring.briefs import EMPTY_REMARK, Brief, build_brief
from pipeline.monitoring.findings import Finding
from pipeline.monitoring.watch_matching import find_watch_matches
from pipeline.monitoring.watches import list_watches
from pipeline.store.database import acquire_lock
from pipeline.store.output_paths import check_output_path
from pipeline.utils.atomic_write import open_atomic_writer
from pipeline.utils.errors import ClaimgraphError

DEFAULT_WINDOW = timedelta(days=1)
DEFAULT_SECTION_LIMIT = 10
_TIME_PLACEHOLDER = "{time}"
_RENDERERS = {".html": rendering.render_html, ".md": rendering.render_markdown}


@dataclass(frozen=True)
class Destinations:
    path: Path | None = None
    command: Sequence[str] | None = None
    url: str | None = None

    def check_path(self, sources: Sequence[str | Path] = ()) -> None:
        if self.path:
            if self.path.suffix.lower() not in _RENDERERS:
                raise ClaimgraphError(f"unknown format of {self.path}: use .html or .md")
            check_output_path(self.path, sources)


def _resolve_path(path: Path) -> Path:
    """Replace the placeholder in the name of `path` with the time, so that the name is new."""
    if _TIME_PLACEHOLDER not in path.name:
        return path
    time = f"{datetime.now(UTC):%Y-%m-%dT%H%M%S}"
    names = (
        path.name.replace(_TIME_PLACEHOLDER, time + f"_{number}" * (number > 1))
        for number in count(1)
    )
    return next(candidate for candidate in map(path.with_name, names) if not candidate.exists())


def _archive_brief(path: Path) -> None:
    """Copy the file at `path` to a name with the time, unless it is a brief without items."""
    try:
        if path.is_file() and f"UTC. {EMPTY_REMARK}".encode() not in path.read_bytes():
            shutil.copy2(path, _resolve_path(path.with_stem(f"{path.stem}.{_TIME_PLACEHOLDER}")))
    except OSError as error:
        raise ClaimgraphError(f"cannot keep a copy of {path}: {error.strerror}") from error


def _write_brief(brief: Brief, path: Path) -> None:
    # No later brief repeats the items of the one at `path`, which may be unread.
    _archive_brief(path)
    with open_atomic_writer(path) as stream:
        stream.write(_RENDERERS[path.suffix.lower()](brief))


def deliver_brief(brief: Brief, destinations: Destinations) -> Path | None:
    """Try every destination, then raise if any failed. Return the path that was written.

    A brief without items notifies nobody.
    """
    steps: list[Callable[[], None]] = []
    if path := destinations.path and _resolve_path(destinations.path):
        steps.append(partial(_write_brief, brief, path))
    if brief.sections and destinations.command:
        markdown = rendering.render_markdown(brief)
        steps.append(partial(notification.notify_command, destinations.command, markdown))
    if brief.sections and destinations.url:
        payload = rendering.build_webhook_payload(brief)
        steps.append(partial(notification.notify_webhook, destinations.url, payload))
    errors = []
    for deliver in steps:
        try:
            deliver()
        except ClaimgraphError as error:
            errors.append(str(error))
    if errors:
        raise ClaimgraphError("; ".join(errors))
    return path


def _split_at_limit(findings: Sequence[Finding], limit: int) -> tuple[list[Finding], list[Finding]]:
    """Return the first `limit` findings of each section with all watch matches, and the rest."""
    listed: list[Finding] = []
    omitted: list[Finding] = []
    for finding in findings:
        listed_count = sum(other.section == finding.section for other in listed)
        (listed if listed_count < limit or finding.watch_id else omitted).append(finding)
    return listed, omitted


def build_overview(selection: Selection, at: datetime | None, limit: int) -> Brief:
    """Return the overview of the posts up to `at`. It neither reads nor changes the history."""
    end_timestamp = int(at.timestamp()) if at else None
    findings = [
        *find_watch_matches(
            list_watches(), detection.restrict_period(selection, None, end_timestamp)
        ),
        *detection.find_overview(selection, end_timestamp, limit),
    ]
    return build_brief(findings, [], None, end_timestamp)


def build_past_brief(selection: Selection, at: datetime, window: timedelta, limit: int) -> Brief:
    """Return the brief of the `window` that ends at `at`, as if the window before had had one.

    It neither reads nor changes the history.
    """
    end_timestamp, seconds = int(at.timestamp()), max(int(window.total_seconds()), 1)
    start_timestamp = end_timestamp - seconds
    period = detection.restrict_period(selection, start_timestamp, end_timestamp)
    previous = detection.find_changes(selection, start_timestamp - seconds, start_timestamp, [])
    findings = [
        *find_watch_matches(list_watches(), period),
        *detection.find_changes(selection, start_timestamp, end_timestamp, previous),
    ]
    return build_brief(*_split_at_limit(findings, limit), start_timestamp, end_timestamp)


def _build_next_brief(window: timedelta, limit: int) -> Brief:
    selection, listed, last = Selection(), history.load_listed_findings(), history.load_checkpoint()
    findings = [] if last else detection.find_overview(selection, None, limit)
    start_timestamp = None
    if (end_timestamp := find_default_window_end(selection, None)) is not None:
        # The window overlaps earlier briefs, so that a story can build up over several short ones.
        start_timestamp = end_timestamp - max(int(window.total_seconds()), 1)
        if last and last.end_timestamp is not None:
            start_timestamp = min(start_timestamp, last.end_timestamp)
        findings += detection.find_changes(
            selection, start_timestamp, end_timestamp, [*listed, *findings]
        )
    watches = list_watches()
    for watch in watches:
        scan_after = start_timestamp if last and watch.id in last.watch_ids else None
        findings += find_watch_matches([watch], selection, listed, scan_after)
    findings, omitted = _split_at_limit(findings, limit)
    if findings or last:  # A brief of an empty store does not use up the overview.
        checkpoint = history.Checkpoint(end_timestamp, [watch.id for watch in watches])
        history.record_findings(findings, omitted, checkpoint)
    pending = history.load_pending_findings()
    return build_brief(pending, omitted, start_timestamp if last else None, end_timestamp)


def publish_next_brief(
    destinations: Destinations,
    *,
    window: timedelta = DEFAULT_WINDOW,
    limit: int = DEFAULT_SECTION_LIMIT,
    skip_empty: bool = False,
    print_brief: Callable[[Brief], None] | None = None,
) -> tuple[Brief, Path | None]:
    """Deliver what no earlier brief has delivered, and return the brief and its path."""
    with acquire_lock("brief", "waiting for another process to finish its brief"):
        brief = _build_next_brief(window, limit)
        if skip_empty and not brief.sections:
            return brief, None
        try:
            path = deliver_brief(brief, destinations)
        except ClaimgraphError as error:
            raise ClaimgraphError(f"{error}; the next brief will have these items too") from error
        if print_brief:
            print_brief(brief)
        history.mark_delivered()
        return brief, path
