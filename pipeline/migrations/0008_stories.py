"""Adds the story tables, which the next command fills from the stored posts."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("pipeline", "0007_replies"),
    ]

    operations = [
        migrations.CreateModel(
            name="StoryRedirect",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("target_id", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Story",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("label", models.TextField(db_default="")),
                ("summary", models.TextField(db_default="")),
                ("label_post_id", models.BigIntegerField(null=True)),
                ("claim_id", models.BigIntegerField(null=True)),
                ("terms", models.JSONField(null=True)),
                ("first_seen", models.DateTimeField(null=True)),
                ("last_seen", models.DateTimeField(null=True)),
                ("post_count", models.IntegerField(db_default=0)),
                ("author_count", models.IntegerField(db_default=0)),
                ("support", models.IntegerField(db_default=0)),
                ("counts", models.JSONField(null=True)),
                ("is_contested", models.BooleanField(db_default=False)),
                ("salience", models.FloatField(db_default=0)),
                ("score", models.FloatField(db_default=0)),
                ("hidden", models.BooleanField(db_default=False)),
                ("is_stale", models.BooleanField(db_default=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        models.F("is_stale"),
                        condition=models.Q(("is_stale", True)),
                        name="stale_stories",
                    ),
                    models.Index(fields=["-score", "id"], name="leading_stories"),
                ],
            },
        ),
        migrations.CreateModel(
            name="StoryAssignment",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("timestamp", models.BigIntegerField()),
                ("group_id", models.BigIntegerField(db_index=True, null=True)),
                ("core_group_id", models.BigIntegerField(null=True)),
                ("is_queued", models.BooleanField(db_default=True)),
                ("is_stale", models.BooleanField(db_default=True)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["is_queued", "timestamp", "id"], name="story_queue"),
                    models.Index(
                        models.F("core_group_id"),
                        condition=models.Q(("core_group_id__isnull", False)),
                        name="assignments_by_core",
                    ),
                    models.Index(
                        models.F("is_stale"),
                        condition=models.Q(("is_stale", True)),
                        name="stale_story_assignments",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="StoryGroup",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("profile", models.BinaryField()),
                ("core", models.JSONField(null=True)),
                ("parent_id", models.BigIntegerField(null=True)),
                ("is_stale", models.BooleanField(db_default=False)),
            ],
            options={
                "indexes": [
                    models.Index(
                        models.F("is_stale"),
                        condition=models.Q(("is_stale", True)),
                        name="stale_story_groups",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="StoryGroupKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.BigIntegerField()),
                ("last_timestamp", models.BigIntegerField()),
                ("group_id", models.BigIntegerField(db_index=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["key", "last_timestamp", "group_id"], name="story_groups_by_key"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="StoryPost",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("timestamp", models.BigIntegerField(null=True)),
                ("author_hash", models.BigIntegerField(null=True)),
                ("normalized_text_hash", models.BigIntegerField()),
                ("is_repost", models.BooleanField()),
                ("is_inherited", models.BooleanField()),
                ("stance", models.TextField(db_default="comment")),
                ("span", models.JSONField(null=True)),
                ("similarity", models.FloatField(db_default=0)),
                ("is_stale", models.BooleanField(db_default=True)),
                (
                    "post",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="story_links",
                        to="pipeline.post",
                    ),
                ),
                (
                    "story",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="members",
                        to="pipeline.story",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["timestamp"], name="story_posts_by_time")],
            },
        ),
    ]
