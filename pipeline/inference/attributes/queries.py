"""Queries for the attribute values that `attributes extract` has stored."""

from typing import Any

from django.db.models import Count, F, Max

from pipeline import models


def list_attribute_values(node: models.Node | None = None) -> list[dict[str, Any]]:
    """Return the attribute values of `node`, or of all visible nodes, with their post counts."""
    filters = {"post__mentions__node": node} if node else {"post__mentions__node__hidden": False}
    node_fields = "post__mentions__node__label", "post__mentions__node"  # Nodes can share a label.
    rows = (
        models.Attribute.objects.filter(post__mentions__mention_index=F("mention_index"), **filters)
        .values_list(*node_fields, "name", "value")
        .annotate(posts=Count("id"), stated=Count("span"), best=Max("confidence"))
        .order_by(*node_fields, "name", "-posts", "value")
    )
    columns = ("node", "attribute", "value", "posts", "stated", "confidence")
    return [
        dict(zip(columns, (label, *other_fields), strict=True)) for label, _, *other_fields in rows
    ]
