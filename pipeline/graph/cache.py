"""Cache of query results, invalidated by any write to the database."""

import os
import sqlite3
from collections.abc import Callable, Hashable
from functools import lru_cache
from threading import Lock

from django.db import connection

from pipeline.store.database import is_sqlite

_version_lock = Lock()


@lru_cache(maxsize=1)
def _get_version_connection(path: str, inode: int) -> sqlite3.Connection:
    """Return a connection used only for `data_version`, which counts other connections' writes.

    `inode` tells the file from an earlier one at `path`.
    """
    return sqlite3.connect(path, check_same_thread=False)


def get_database_version() -> Hashable:
    """Return a value that changes with every committed write."""
    database_name = str(connection.settings_dict["NAME"])
    if is_sqlite():
        with _version_lock:
            inode = os.stat(database_name).st_ino
            version_connection = _get_version_connection(database_name, inode)
            return version_connection, *version_connection.execute("PRAGMA data_version").fetchall()
    with connection.cursor() as cursor:
        # Another server, or one restored from a backup, can reach the same snapshot.
        cursor.execute("SELECT pg_current_snapshot()::text, pg_postmaster_start_time()")
        return database_name, *cursor.fetchone()


class QueryCache[Value]:
    """LRU cache of `max_size` values. Concurrent requests for one key wait for the first result."""

    def __init__(
        self, max_size: int, is_cacheable: Callable[[Value], bool] = lambda _: True
    ) -> None:
        self._is_cacheable = is_cacheable
        self._get_entry: Callable[[Hashable], tuple[Lock, list[Value]]]
        self._get_entry = lru_cache(max_size)(lambda _: (Lock(), []))

    def get_or_compute(self, key: Hashable, compute_value: Callable[[], Value]) -> Value:
        """Return the value cached for `key` at the current database version, or compute it."""
        lock, cached_values = self._get_entry((get_database_version(), key))
        with lock:
            if cached_values:
                return cached_values[0]
            if self._is_cacheable(value := compute_value()):
                cached_values.append(value)
            return value
