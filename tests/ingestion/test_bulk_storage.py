"""The schema of a new store and bulk writes, on both databases."""

from datetime import UTC, datetime, timedelta, timezone

import pytest
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from pipeline.models import Story, StoryGroup, Term
from pipeline.store import bulk
from pipeline.store.database import open_store


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_store(request, tmp_path, monkeypatch):
    url = request.getfixturevalue("postgresql") if request.param == "postgresql" else None
    monkeypatch.setattr(settings, "DATA_HOME", tmp_path)
    monkeypatch.setattr(settings, "DATABASE_URL", url)
    open_store(create=True)
    yield
    connection.close()


def describe_schema():
    """Return the columns and constraints of each table, without generated names."""
    introspection = connection.introspection
    with connection.cursor() as cursor:
        return {
            table: (
                sorted(
                    (column.name, column.type_code, column.null_ok, column.default)
                    for column in introspection.get_table_description(cursor, table)
                ),
                sorted(
                    repr(sorted((item | {"definition": None}).items()))
                    for item in introspection.get_constraints(cursor, table).values()
                ),
            )
            for table in introspection.table_names()
        }


@pytest.mark.usefixtures("empty_store")
def test_new_store_schema_equals_migrated_schema():
    created_schema = describe_schema()
    with connection.schema_editor() as editor:
        for table in created_schema:
            editor.execute(editor.sql_delete_table % {"table": table})
    call_command("migrate", verbosity=0)
    assert describe_schema() == created_schema


@pytest.mark.usefixtures("empty_store")
def test_bulk_writes_any_field_type_read_back_unchanged():
    label = "100% 'Å' \\n \"%s\" {0} \U0001f30a"
    timestamp = datetime(2024, 3, 25, 1, 2, 3, 400, timezone(timedelta(hours=2)))
    fields = ("id", "label", "terms", "first_seen", "salience", "hidden")
    rows = [(-(2**63), label, {label: 0.1}, timestamp, 1e-7, True), (7, "", None, None, 2, False)]
    bulk.insert_rows(Story, fields, rows)
    assert list(Story.objects.order_by("id").values_list(*fields)) == rows
    assert Story.objects.filter(first_seen=timestamp.astimezone(UTC)).count() == 1
    bulk.update_rows(Story, fields[1:], [(*rows[1][1:], rows[0][0]), (*rows[0][1:], 7)])
    assert Story.objects.filter(terms__isnull=True).get().id == rows[0][0]
    assert Story.objects.values_list(*fields[1:]).get(pk=7) == rows[0][1:]

    profiles = [(1, b"old"), (1, b"\x00\xff")]
    bulk.insert_rows(StoryGroup, ("id", "profile"), profiles, replace_fields=["profile"])
    assert bytes(StoryGroup.objects.get().profile) == b"\x00\xff"
    for _ in range(2):
        columns = ("word", "document_count")
        bulk.insert_rows(Term, columns, [("dam", 2)], increment_fields=columns[1:])
    assert Term.objects.get().document_count == 4
