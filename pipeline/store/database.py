"""Database connection, migration, file permissions and locks."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection, connections, transaction
from django.db.models import Model
from filelock import FileLock, Timeout

from pipeline.kb.paths import SPARQL_CACHE_FILE
from pipeline.merging.version import compute_merging_version
from pipeline.models import Node, Setting, Text
from pipeline.store.migration import migrate_store
from pipeline.store.story_queue import mark_all_stories_stale, queue_all_posts
from pipeline.stories.version import compute_grouping_version, compute_summary_version
from pipeline.utils import optional_dependencies
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import compute_id, to_public_id
from pipeline.utils.paths import ATTRIBUTE_MODEL, COMPLETION_MODEL

STORE_FILE = "claimgraph.sqlite3"
PASSWORD_FILE = "password"
_MERGING_VERSION_SETTING = "merging_version"
_LOCK_TIMEOUT_SECONDS = 600
# Off in a write transaction. Its queries look up a batch of keys in tables whose statistics lag far
# behind, for which PostgreSQL would otherwise scan the whole table with every batch.
_PLANNER_OPTIONS = ("enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit")
_log = logging.getLogger(__name__)


def _build_sqlite_config(data_directory: Path) -> dict[str, Any]:
    # WAL allows reads during a write, and secure_delete overwrites deleted rows.
    pragmas = ["journal_mode=WAL", "synchronous=NORMAL", "cache_size=-128000", "secure_delete=ON"]
    # Consecutive batches change the same index pages, which a checkpoint then copies only once.
    pragmas.append("wal_autocheckpoint=20000")
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": data_directory / STORE_FILE,
        "OPTIONS": {
            "init_command": ";".join(f"PRAGMA {pragma}" for pragma in pragmas),
            "transaction_mode": "IMMEDIATE",
            "timeout": _LOCK_TIMEOUT_SECONDS,
        },
    }


def _build_postgresql_config(url: str) -> dict[str, Any]:
    if not url.startswith(("postgres://", "postgresql://")):
        raise ClaimgraphError("DATABASE_URL must start with postgresql://; unset it to use SQLite")
    optional_dependencies.require_extra(
        "postgresql", ("psycopg", "dj_database_url"), needed_by="DATABASE_URL"
    )
    import dj_database_url

    try:
        config = dict(dj_database_url.parse(url, conn_max_age=600, conn_health_checks=True))
    except ValueError:
        # The parser's own message may quote the password.
        raise ClaimgraphError(
            "DATABASE_URL is not a valid URL; percent-encode any / # or ? in its password"
        ) from None
    if not config["NAME"]:
        raise ClaimgraphError("DATABASE_URL must end in the name of a database")
    return config


def get_private_paths(data_directory: Path) -> list[Path]:
    """Return the files in `data_directory` that may hold post text or the login password."""
    databases = (STORE_FILE, SPARQL_CACHE_FILE)
    names = [name + suffix for name in databases for suffix in ("", "-wal", "-shm", "-journal")]
    names += [COMPLETION_MODEL, ATTRIBUTE_MODEL, PASSWORD_FILE]
    return [data_directory / name for name in names]


def _restrict_permissions(data_directory: Path) -> None:
    for path in get_private_paths(data_directory):
        # Only a file's owner may change its mode.
        with suppress(FileNotFoundError, PermissionError):
            if (mode := path.stat().st_mode) & 0o077:
                path.chmod(mode & 0o700)


class MissingStoreError(ClaimgraphError):
    def __init__(self, location: str, origin: str) -> None:
        super().__init__(
            f"there is no store in {location}; check {origin}, or create one with `ingest`"
        )
        self.location = location


def _require_store(data_directory: Path) -> None:
    if is_sqlite():
        exists = (data_directory / STORE_FILE).exists()
        location, origin = str(data_directory), "--home or CLAIMGRAPH_HOME"
    else:
        exists = has_table(Setting)
        location, origin = f"the database {connection.settings_dict['NAME']}", "DATABASE_URL"
    if not exists:
        raise MissingStoreError(location, origin)


def has_table(model: type[Model]) -> bool:
    return model._meta.db_table in connection.introspection.table_names()


def _update_merging_version() -> None:
    """Mark every text as stale if other merging rules or models derived the graph."""
    if get_setting(_MERGING_VERSION_SETTING) != (version := compute_merging_version()):
        with write_transaction():
            if Text.objects.update(is_stale=True):
                _log.info("the merging rules have changed, so the graph will be derived again")
                # Release 0.1.0 may have been killed before it updated these.
                Node.objects.update(is_weight_stale=True)
            set_setting(_MERGING_VERSION_SETTING, version)


def _update_story_versions() -> None:
    """Mark the stories as stale if other rules or models, or none, derived them."""
    for setting_name, version, mark_rows, action in (
        ("story_grouping_version", compute_grouping_version(), queue_all_posts, "grouped"),
        ("story_summary_version", compute_summary_version(), mark_all_stories_stale, "described"),
    ):
        if get_setting(setting_name) != version:
            with write_transaction():
                if mark_rows():
                    _log.info("the story rules have changed, so stories will be %s again", action)
                set_setting(setting_name, version)


def open_store(data_directory: Path | None = None, *, create: bool = False) -> None:
    """Connect to the store and migrate it. A missing store is an error unless `create` is true.

    `data_directory` overrides CLAIMGRAPH_HOME and DATABASE_URL.
    """
    if data_directory:
        settings.DATA_HOME, settings.DATABASE_URL = data_directory, None
    data_directory, url = settings.DATA_HOME, settings.DATABASE_URL
    assert data_directory
    connection.close()
    del connections["default"]
    config = _build_postgresql_config(url) if url else _build_sqlite_config(data_directory)
    connections.settings.update(connections.configure_settings({"default": config}))
    if not create:
        _require_store(data_directory)
    try:
        data_directory.mkdir(parents=True, exist_ok=True, mode=0o700)
        if not url and not (data_directory / STORE_FILE).exists():
            # SQLite gives its -wal and -shm files the same mode.
            (data_directory / STORE_FILE).touch(0o600)
        _restrict_permissions(data_directory)
        with acquire_lock("migration"):
            migrate_store()
            _update_merging_version()
            _update_story_versions()
    except OSError as error:
        raise ClaimgraphError(
            f"cannot store data in {data_directory}: {error.strerror};"
            " set CLAIMGRAPH_HOME to another directory"
        ) from error


def is_sqlite() -> bool:
    return connection.vendor == "sqlite"


@contextmanager
def write_transaction() -> Iterator[None]:
    """Open a transaction that excludes all other writers, so that its reads stay valid."""
    with transaction.atomic():
        # SQLite's IMMEDIATE transactions already take the write lock.
        if not is_sqlite():
            _call_advisory_lock_function("advisory_xact_lock", compute_id("writer"))
            with connection.cursor() as cursor:
                cursor.execute("; ".join(f"SET LOCAL {name} = off" for name in _PLANNER_OPTIONS))
        yield


def truncate_write_ahead_log() -> None:
    """Empty SQLite's log, which still holds deleted rows. Waits for open read transactions."""
    if not is_sqlite():
        return
    deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
    with connection.cursor() as cursor:

        def try_checkpoint() -> bool:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return not cursor.fetchone()[0]

        # A waiting checkpoint blocks writers, so each attempt is short.
        cursor.execute("PRAGMA busy_timeout=500")
        try:
            if try_checkpoint():
                return
            _log.info(
                "waiting for another connection to end its transaction (an export, a browser"
                " request or a database tool), so that the deleted text can be overwritten"
            )
            while not try_checkpoint():
                if time.monotonic() > deadline:
                    raise ClaimgraphError(
                        f"the rows are deleted, but their text stays in {STORE_FILE} while"
                        " another connection holds a transaction; close it and run this again"
                    )
                time.sleep(0.5)
        finally:
            cursor.execute(f"PRAGMA busy_timeout={_LOCK_TIMEOUT_SECONDS * 1000}")


def _call_advisory_lock_function(function_name: str, key: int) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_{function_name}(%s)", [key])
        return bool(cursor.fetchone()[0])


@contextmanager
def acquire_lock(lock_name: str, wait_message: str | None = None) -> Iterator[None]:
    """Hold the store's inter-process lock `lock_name`.

    Log `wait_message` if another process holds it.
    """
    key = compute_id(lock_name)
    if is_sqlite():
        lock = FileLock(settings.DATA_HOME / "locks" / to_public_id(key), mode=0o600)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            _log_wait_message(wait_message)
            lock.acquire()
    elif not _call_advisory_lock_function("try_advisory_lock", key):
        _log_wait_message(wait_message)
        _call_advisory_lock_function("advisory_lock", key)
    try:
        yield
    finally:
        if is_sqlite():
            lock.release()
        elif connection.is_usable():
            _call_advisory_lock_function("advisory_unlock", key)


def _log_wait_message(wait_message: str | None) -> None:
    if wait_message:
        _log.info(wait_message)


def get_setting(name: str) -> Any:
    return Setting.objects.filter(name=name).values_list("value", flat=True).first()


def set_setting(name: str, value: Any) -> None:
    Setting.objects.update_or_create(name=name, defaults={"value": value})
