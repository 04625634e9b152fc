"""Adds categories and quantities, which are then derived from the stored analyses."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("pipeline", "0005_node_resolution")]

    operations = [
        migrations.RemoveIndex("claim", "strongest_claims"),
        migrations.AddField("claim", "category", models.SmallIntegerField(db_default=0)),
        migrations.AddField("evidence", "category", models.SmallIntegerField(db_default=0)),
        migrations.AddField("evidence", "quantity", models.TextField(null=True)),
        migrations.AddIndex(
            "claim",
            models.Index(
                fields=[
                    *("category", "-support", "-distinct_texts", "-weight", "id"),
                    *("subject", "object", "extractor", "reading", "novelty", "confidence"),
                    "frame",
                ],
                name="strongest_claims",
            ),
        ),
        migrations.RunSQL("UPDATE pipeline_text SET is_stale = TRUE", migrations.RunSQL.noop),
    ]
