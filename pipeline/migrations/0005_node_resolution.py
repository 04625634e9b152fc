"""Adds node resolution. The changed merging version then derives the graph again."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("pipeline", "0004_claim_variants"),
    ]

    operations = [
        migrations.CreateModel(
            name="NameCount",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("day", models.IntegerField()),
                ("spelling", models.TextField()),
                ("name", models.TextField()),
                ("short_name", models.TextField(null=True)),
                ("mention_count", models.IntegerField()),
                ("resolved_count", models.IntegerField(db_default=-1)),
                ("resolution", models.TextField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="alias",
            name="original_node_id",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="alias",
            name="resolved_name",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="mention",
            name="name_count",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddIndex(
            model_name="alias",
            index=models.Index(
                condition=models.Q(("original_node_id__isnull", False)),
                fields=["original_node_id"],
                name="aliases_by_original_node",
            ),
        ),
        migrations.AddIndex(
            model_name="alias",
            index=models.Index(
                condition=models.Q(("resolved_name__isnull", False)),
                fields=["resolved_name"],
                name="aliases_by_resolved_name",
            ),
        ),
        migrations.AddIndex(
            model_name="mention",
            index=models.Index(
                condition=models.Q(("name_count__isnull", False)),
                fields=["name_count"],
                name="mentions_by_name_count",
            ),
        ),
        migrations.AddIndex(
            model_name="namecount",
            index=models.Index(
                models.F("id"),
                condition=models.Q(("mention_count", models.F("resolved_count")), _negated=True),
                name="stale_name_counts",
            ),
        ),
        migrations.AddIndex(
            model_name="namecount",
            index=models.Index(fields=["name", "day"], name="counts_by_name"),
        ),
        migrations.AddIndex(
            model_name="namecount",
            index=models.Index(
                condition=models.Q(("short_name__isnull", False)),
                fields=["short_name", "day"],
                name="counts_by_short_name",
            ),
        ),
    ]
