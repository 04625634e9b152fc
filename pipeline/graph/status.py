"""Row counts and run history of a store."""

from typing import Any

from django.db.models import Count, Sum

from pipeline.models import Claim, Node, Post, RejectedRecord, Run, Text


def get_store_counts() -> dict[str, int]:
    claim_counts = Claim.objects.filter(weight__gt=0).aggregate(
        claims=Count("*"), evidence=Sum("weight", default=0)
    )
    return {
        "posts": Post.objects.count(),
        "nodes": Node.objects.filter(weight__gt=0).count(),
        **claim_counts,
        "rejected": RejectedRecord.objects.count(),
        "not_english": Post.objects.filter(text__in=Text.objects.filter(is_english=False)).count(),
    }


def list_runs(limit: int, offset: int = 0) -> list[dict[str, Any]]:
    """Return up to `limit` runs from index `offset`, newest first."""
    fields = ("command", "sources", "started_at", "finished_at", "counts", "error")
    return [
        dict(run) for run in Run.objects.order_by("-id").values(*fields)[offset : offset + limit]
    ]
