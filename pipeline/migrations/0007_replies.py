"""Adds reply links, which the next `ingest` of each source fills."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("pipeline", "0006_claim_categories")]

    operations = [
        migrations.AddIndex(
            "post", models.Index(fields=["external_id"], name="posts_by_external_id")
        ),
        migrations.CreateModel(
            "Reply",
            [
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                (
                    "post",
                    models.OneToOneField("pipeline.post", models.CASCADE, related_name="reply"),
                ),
                ("reply_to", models.TextField()),
                ("parent_key", models.BigIntegerField(null=True)),
                ("is_quote", models.BooleanField()),
                ("is_scoped", models.BooleanField()),
                ("parent_id", models.BigIntegerField(null=True)),
                ("root_id", models.BigIntegerField()),
                ("is_parent_stale", models.BooleanField()),
                ("is_root_stale", models.BooleanField()),
            ],
            options={
                "indexes": [
                    *(
                        models.Index(fields=[name], name=f"replies_by_{name}")
                        for name in ("reply_to", "parent_key", "parent_id", "root_id")
                    ),
                    models.Index(
                        models.F("id"),
                        condition=models.Q(is_parent_stale=True),
                        name="stale_parents",
                    ),
                    models.Index(
                        models.F("id"), condition=models.Q(is_root_stale=True), name="stale_roots"
                    ),
                ]
            },
        ),
    ]
