"""Formatting of database errors for the commands and the API."""

from django.db import DatabaseError, connection


def format_database_error(error: DatabaseError) -> str:
    cause = str(error).partition("\n")[0]
    return f"cannot use the store {connection.settings_dict['NAME']}: {cause}"
