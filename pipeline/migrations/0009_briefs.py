"""Adds watches and the history of briefs."""

from django.db import migrations, models


def _build_id_field() -> models.BigAutoField[int, int]:
    return models.BigAutoField(
        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
    )


class Migration(migrations.Migration):
    dependencies = [("pipeline", "0008_stories")]

    operations = [
        migrations.CreateModel(
            "Watch",
            [("id", _build_id_field()), ("text", models.TextField(unique=True))],
        ),
        migrations.CreateModel(
            "BriefItem",
            [
                ("id", _build_id_field()),
                ("section", models.TextField()),
                ("watch", models.ForeignKey("pipeline.watch", models.CASCADE, null=True)),
                ("node_id", models.BigIntegerField(null=True)),
                ("expected_count", models.FloatField(null=True)),
                ("previous_timestamp", models.BigIntegerField(null=True)),
                ("end_timestamp", models.BigIntegerField(null=True)),
                ("is_pending", models.BooleanField()),
            ],
        ),
        migrations.CreateModel(
            "BriefPost",
            [
                ("id", _build_id_field()),
                ("item", models.ForeignKey("pipeline.briefitem", models.CASCADE, "members")),
                ("post", models.ForeignKey("pipeline.post", models.CASCADE, "+")),
                ("stance", models.TextField()),
            ],
        ),
    ]
