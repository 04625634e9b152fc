"""Bulk writes with one statement, which avoid the cost of model instances.

SQLite runs a prepared statement for each row. PostgreSQL receives all rows as one JSON array,
which takes one round trip and, unlike COPY, also serves updates and conflicts.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from django.db import connection, models
from msgspec import json

Row = Sequence[Any]

# How Django's SQLite backend stores these fields.
_SQLITE_ADAPTERS: dict[type, Callable[[Any], str]] = {
    models.JSONField: lambda value: json.encode(value).decode(),
    models.DateTimeField: lambda value: datetime.isoformat(value.astimezone(UTC), " ")[:-6],
}
# How PostgreSQL reads these fields from element {0} of a row. Other fields are cast from text.
_POSTGRESQL_READERS: dict[type, str] = {
    models.JSONField: "nullif(bulk_row->{0}, 'null')",
    models.BinaryField: "decode(bulk_row->>{0}, 'base64')",
}
_POSTGRESQL_ROWS = "jsonb_array_elements(%s::jsonb) bulk_row"


def find_stored_ids(model: type[models.Model], ids: Iterable[int]) -> set[int]:
    """Return the subset of `ids` that are primary keys of `model`."""
    return set(model._default_manager.filter(pk__among=ids).values_list("pk", flat=True))


def _get_fields(model: type[models.Model], names: Iterable[str]) -> list[Any]:
    return [model._meta.get_field(name) for name in names]


def _format_values(fields: Sequence[Any]) -> list[str]:
    """Return the SQL expression for the value of each of `fields` in a row."""
    if connection.vendor == "sqlite":
        return ["%s"] * len(fields)
    return [
        _POSTGRESQL_READERS.get(type(field), "(bulk_row->>{0})::{1}").format(
            index, field.cast_db_type(connection)
        )
        for index, field in enumerate(fields)
    ]


def _execute_statement(statement: str, fields: Sequence[Any], rows: list[Any]) -> None:
    with connection.cursor() as cursor:
        if connection.vendor != "sqlite":
            cursor.execute(statement, [json.encode(rows).decode()])
            return
        if any(type(field) in _SQLITE_ADAPTERS for field in fields):
            columns: list[Any] = list(zip(*rows, strict=True))
            for index, field in enumerate(fields):
                if adapt := _SQLITE_ADAPTERS.get(type(field)):
                    columns[index] = [
                        None if value is None else adapt(value) for value in columns[index]
                    ]
            rows = list(zip(*columns, strict=True))
        cursor.executemany(statement, rows)


def insert_rows(
    model: type[models.Model],
    field_names: Sequence[str],
    rows: Iterable[Row],
    *,
    replace_fields: Sequence[str] = (),
    increment_fields: Sequence[str] = (),
) -> None:
    """Insert `rows`.

    On a primary key conflict, overwrite `replace_fields` and add to `increment_fields`. With either
    of those, a row starts with its primary key, and the last row with each key applies.
    """
    table, fields = model._meta.db_table, _get_fields(model, field_names)
    assignments = [
        f'"{model_field.column}" = excluded."{model_field.column}"'
        for model_field in _get_fields(model, replace_fields)
    ]
    assignments += [f'"{name}" = {table}."{name}" + excluded."{name}"' for name in increment_fields]
    if not (rows := list({row[0]: row for row in rows}.values() if assignments else rows)):
        return
    columns = ", ".join(f'"{field.column}"' for field in fields)
    values = ", ".join(_format_values(fields))
    statement = f"INSERT INTO {table} ({columns}) " + (
        f"VALUES ({values})"
        if connection.vendor == "sqlite"
        else f"SELECT {values} FROM {_POSTGRESQL_ROWS}"
    )
    if model._meta.pk in fields:
        action = f"UPDATE SET {', '.join(assignments)}" if assignments else "NOTHING"
        statement += f' ON CONFLICT ("{model._meta.pk.column}") DO {action}'
    _execute_statement(statement, fields, rows)


def update_rows(
    model: type[models.Model],
    field_names: Sequence[str],
    rows: Iterable[Row],
    *,
    where: Sequence[str] = ("id",),
) -> None:
    """Update rows of `model`.

    Each of `rows` holds the values of `field_names`, then those of `where`. No two may select the
    same stored row.
    """
    if not (rows := list(rows)):
        return
    fields = _get_fields(model, (*field_names, *where))
    terms = [
        f'"{field.column}" = {value}'
        for field, value in zip(fields, _format_values(fields), strict=True)
    ]
    source = "" if connection.vendor == "sqlite" else f"FROM {_POSTGRESQL_ROWS}"
    statement = (
        f"UPDATE {model._meta.db_table} SET {', '.join(terms[: len(field_names)])} {source}"
        f" WHERE {' AND '.join(terms[len(field_names) :])}"
    )
    _execute_statement(statement, fields, rows)


def mark_rows_stale(model: type[models.Model], ids: Iterable[int]) -> None:
    model._base_manager.filter(pk__among=ids, is_stale=False).update(is_stale=True)


def query_with_rows(query: str, rows: Collection[Sequence[int]]) -> list[Any]:
    """Return the result of the SQL `query`, in which the table `given` holds `rows`.

    Its columns are `row_index`, `value_0`, `value_1` and so on.
    """
    if not rows:
        return []
    column_count = len(next(iter(rows))) + 1
    names = ["row_index", *(f"value_{index}" for index in range(column_count - 1))]
    values = ", ".join(f"CAST(value->>{index} AS bigint)" for index in range(column_count))
    source = "json_each(%s)" if connection.vendor == "sqlite" else "jsonb_array_elements(%s::jsonb)"
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH given({', '.join(names)}) AS MATERIALIZED"
            f" (SELECT {values} FROM {source}) {query}",
            [json.encode([(index, *row) for index, row in enumerate(rows)]).decode()],
        )
        return list(cursor.fetchall())
