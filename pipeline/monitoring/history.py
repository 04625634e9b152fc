"""The record of what briefs have listed, and the queue of items that are not yet delivered."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import QuerySet

from pipeline.models import BriefItem, BriefPost, Post, Watch
from pipeline.monitoring.findings import Finding
from pipeline.store import bulk
from pipeline.store.database import get_setting, set_setting, write_transaction
from pipeline.utils.durations import DAY

# An item is not listed again for this long, unless it grows or is denied.
RETENTION_SECONDS = 7 * DAY
_SETTING = "last_brief"
_FINDING_FIELDS = ("section", "watch_id", "node_id", "expected_count", "previous_timestamp")


class Checkpoint(NamedTuple):
    """What the last brief covered."""

    end_timestamp: int | None
    watch_ids: list[int]


def load_checkpoint() -> Checkpoint | None:
    return Checkpoint(**fields) if (fields := get_setting(_SETTING)) else None


def _load_findings(items: QuerySet[BriefItem]) -> list[Finding]:
    stances: dict[int, dict[int, str]] = defaultdict(dict)
    members = BriefPost.objects.filter(item__in=items).values_list("item", "post", "stance")
    for item_id, post_id, stance in members.iterator():
        stances[item_id][post_id] = stance
    return [
        Finding(stances=stances[item.id], **{name: getattr(item, name) for name in _FINDING_FIELDS})
        for item in items.order_by("id")
        if item.id in stances
    ]


def load_listed_findings() -> list[Finding]:
    return _load_findings(BriefItem.objects.all())


def load_pending_findings() -> list[Finding]:
    return _load_findings(BriefItem.objects.filter(is_pending=True))


def _insert_finding(finding: Finding, end_timestamp: int | None, *, is_pending: bool) -> None:
    # Another process may have deleted the watch or a post.
    if finding.watch_id and not Watch.objects.filter(pk=finding.watch_id).exists():
        return
    post_ids = Post.objects.filter(pk__among=finding.stances).values_list("id", flat=True)
    item = BriefItem.objects.create(
        end_timestamp=end_timestamp,
        is_pending=is_pending,
        **{name: getattr(finding, name) for name in _FINDING_FIELDS},
    )
    rows = [(item.id, post_id, finding.stances[post_id]) for post_id in post_ids]
    bulk.insert_rows(BriefPost, ("item_id", "post_id", "stance"), rows)


def record_findings(
    listed: Iterable[Finding], omitted: Iterable[Finding], checkpoint: Checkpoint
) -> None:
    """Queue `listed` for delivery. `omitted` were only counted, and are not found again."""
    end_timestamp = checkpoint.end_timestamp
    with write_transaction():
        for findings, is_pending in ((listed, True), (omitted, False)):
            for finding in findings:
                _insert_finding(finding, end_timestamp, is_pending=is_pending)
        set_setting(_SETTING, checkpoint._asdict())
        if end_timestamp is not None:
            BriefItem.objects.filter(
                watch=None, is_pending=False, end_timestamp__lt=end_timestamp - RETENTION_SECONDS
            ).delete()


def mark_delivered() -> None:
    with write_transaction():
        BriefItem.objects.filter(is_pending=True).update(is_pending=False)
