"""Adds claim variants. Evidence is dropped, and then derived again from the stored analyses."""

from typing import Any

from django.db import migrations, models


def _build_flag_index(field_name: str, name: str) -> models.Index:
    return models.Index(field_name, condition=models.Q(**{field_name: True}), name=name)


def _build_foreign_key(model_name: str, related_name: str, **options: Any) -> Any:
    target = f"pipeline.{model_name}"
    return models.ForeignKey(target, models.DO_NOTHING, related_name=related_name, **options)


_DELETE_EVIDENCE = "DELETE FROM pipeline_evidence"
_INDEXES = [
    ("claim", _build_flag_index("is_novelty_stale", "stale_novelties")),
    ("node", _build_flag_index("is_weight_stale", "stale_node_weights")),
    ("staleblock", models.Index(fields=["block", "sub_block"], name="stale_blocks")),
    ("variant", _build_flag_index("is_stale", "stale_variants")),
    ("variant", _build_flag_index("is_assignment_stale", "stale_assignments")),
    ("variant", models.Index(fields=["block", "sub_block"], name="variants_by_block")),
    (
        "variant",
        models.Index(
            "uncorrected_id",
            condition=models.Q(uncorrected_id__isnull=False),
            name="corrected_variants",
        ),
    ),
    (
        "evidence",
        models.Index(
            fields=["linker_wording_id"],
            condition=models.Q(linker_wording_id__isnull=False),
            name="evidence_by_linker_wording",
        ),
    ),
]


class Migration(migrations.Migration):
    dependencies = [("pipeline", "0003_standard_names")]

    operations = [
        migrations.RunSQL(_DELETE_EVIDENCE, migrations.RunSQL.noop),
        migrations.CreateModel(
            "StaleBlock",
            [
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("block", models.BigIntegerField()),
                ("sub_block", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            "Variant",
            [
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("wording_id", models.BigIntegerField(db_index=True)),
                ("subject", _build_foreign_key("node", "variants_out")),
                ("predicate", models.TextField()),
                ("object", _build_foreign_key("node", "variants_in", null=True)),
                ("extractor", models.TextField()),
                ("day", models.IntegerField(null=True)),
                ("places", models.JSONField()),
                ("is_other_time", models.BooleanField()),
                ("is_separated", models.BooleanField()),
                ("joins", models.JSONField(null=True)),
                ("uncorrected_id", models.BigIntegerField(null=True)),
                ("support", models.IntegerField(db_default=0)),
                ("is_denied", models.BooleanField(db_default=False)),
                ("block", models.BigIntegerField(null=True)),
                ("sub_block", models.BigIntegerField(null=True)),
                ("block_depth", models.IntegerField(null=True)),
                ("cluster_id", models.BigIntegerField(null=True)),
                ("claim", _build_foreign_key("claim", "variants", null=True)),
                ("is_stale", models.BooleanField(db_default=True)),
                ("is_assignment_stale", models.BooleanField(db_default=False)),
            ],
        ),
        migrations.AddField("claim", "is_novelty_stale", models.BooleanField(db_default=False)),
        migrations.AddField("node", "is_weight_stale", models.BooleanField(db_default=False)),
        migrations.AddField("evidence", "linker_wording_id", models.BigIntegerField(null=True)),
        migrations.AddField("evidence", "variant", _build_foreign_key("variant", "evidence")),
        migrations.AlterField(
            "evidence", "claim", _build_foreign_key("claim", "evidence", null=True, db_index=False)
        ),
        *(migrations.AddIndex(model_name, index) for model_name, index in _INDEXES),
        # A claim keeps its row, and so its DBpedia result, unless it is merged into another.
        migrations.RunSQL(
            [f"UPDATE pipeline_{table} SET is_stale = TRUE" for table in ("text", "claim")],
            _DELETE_EVIDENCE,
        ),
    ]
