"""Renames tables and columns. No row or index is rebuilt."""

from typing import Any

from django.db import migrations, models

_MODEL_NAMES = {
    "Analyser": "AnalyzerVersion",
    "Forgotten": "Tombstone",
    "Holding": "SourcePost",
    "KeptField": "PostMetadata",
    "Rejected": "RejectedRecord",
}
_OCCURRENCE_FIELDS = {
    "author": "author_hash",
    "time": "timestamp",
    "wording": "normalized_text_hash",
}
_FIELD_NAMES = {
    "Alias": {"mentions": "mention_count", "written": "surface_form"},
    "AnalyzerVersion": {"encoder": "version", "relation_notes": "relation_metadata"},
    "Attribute": {"pictures": "images", "place": "mention_index"},
    "Claim": {"stale": "is_stale"},
    "Correction": {"made_at": "created_at"},
    "Evidence": _OCCURRENCE_FIELDS | {"place": "statement_index"},
    "Mention": _OCCURRENCE_FIELDS | {"place": "mention_index"},
    "Node": {"stale": "is_stale"},
    "PairScore": {
        "generation": "analyzer_version_id",
        "head_place": "head_mention_index",
        "tail_place": "tail_mention_index",
    },
    "Post": {"pictures": "images", "source_id": "external_id", "version": "content_hash"},
    "RejectedRecord": {"place": "location"},
    "Source": {"address": "uri", "options": "options_hash"},
    "SourcePost": {"digest": "content_hash"},
    "Term": {"texts": "document_count"},
    "Text": {
        "english": "is_english",
        "findings": "serialized_analysis",
        "generation": "analyzer_version_id",
        "stale": "is_stale",
    },
}
_IS_STALE = models.Q(is_stale=True)
_EVIDENCE_COLUMNS = ["timestamp", "claim", "author_hash", "normalized_text_hash", "reading"]
# The database updates an index when it renames a column. Django's state needs each one again.
_INDEXES = [
    ("Claim", models.Index("is_stale", condition=_IS_STALE, name="stale_claims")),
    ("Evidence", models.Index(fields=["author_hash"], name="evidence_by_author")),
    ("Evidence", models.Index(fields=["claim", "timestamp"], name="evidence_by_claim")),
    ("Evidence", models.Index(fields=_EVIDENCE_COLUMNS, name="evidence_by_time")),
    ("Mention", models.Index(fields=["node", "timestamp"], name="mentions_by_node")),
    ("Mention", models.Index(fields=["timestamp"], name="mentions_by_time")),
    ("Node", models.Index("is_stale", condition=_IS_STALE, name="stale_nodes")),
    ("Text", models.Index("is_stale", condition=_IS_STALE, name="stale_texts")),
    ("Text", models.Index("id", condition=models.Q(analyzer_version_id=0), name="unread_texts")),
]
_RELATED_NAMES: list[tuple[str, str, str, dict[str, Any]]] = [
    ("SourcePost", "source", "Source", {"related_name": "source_links", "db_index": False}),
    ("SourcePost", "post", "Post", {"related_name": "source_links"}),
    ("PostMetadata", "post", "Post", {"related_name": "metadata"}),
]


class Migration(migrations.Migration):
    dependencies = [("pipeline", "0002_correction_intents")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[migrations.RemoveIndex(name, index.name) for name, index in _INDEXES]
        ),
        *(migrations.RenameModel(*names) for names in _MODEL_NAMES.items()),
        *(
            migrations.RenameField(model_name, *names)
            for model_name, field_names in _FIELD_NAMES.items()
            for names in field_names.items()
        ),
        *(
            migrations.AlterField(
                model_name, name, models.ForeignKey(f"pipeline.{target}", models.CASCADE, **options)
            )
            for model_name, name, target, options in _RELATED_NAMES
        ),
        migrations.SeparateDatabaseAndState(
            state_operations=[migrations.AddIndex(name, index) for name, index in _INDEXES]
        ),
    ]
