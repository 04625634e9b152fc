"""The counts from which names are resolved across posts."""

from django.db import models

# The rows whose count has changed since the names related to them were last resolved.
IS_COUNT_CHANGED = ~models.Q(mention_count=models.F("resolved_count"))


class NameCount(models.Model):
    """The number of mentions of one spelling on one day. See pipeline/merging/names.py."""

    id = models.BigIntegerField(primary_key=True)
    day = models.IntegerField()  # days since 1970
    spelling = models.TextField()  # a Spelling, as JSON
    name = models.TextField()
    short_name = models.TextField(null=True)
    mention_count = models.IntegerField()
    resolved_count = models.IntegerField(db_default=-1)
    resolution = models.TextField(null=True)  # a Resolution, as JSON

    class Meta:
        indexes = (
            models.Index("id", condition=IS_COUNT_CHANGED, name="stale_name_counts"),
            models.Index(fields=("name", "day"), name="counts_by_name"),
            models.Index(
                fields=("short_name", "day"),
                condition=models.Q(short_name__isnull=False),
                name="counts_by_short_name",
            ),
        )
