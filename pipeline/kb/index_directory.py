"""Replacement and removal of the user's index. Only files that `kb build` writes are deleted."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pipeline.kb import name_index
from pipeline.kb.paths import CONTENTS_FILE, FACTS_FILE, INDEX_DIRECTORY
from pipeline.utils.errors import ClaimgraphError

STAGING_FILE = "staging.sqlite3"
_INDEX_FILES = {
    name_index.NAMES_FILE,
    name_index.ENTITIES_FILE,
    name_index.CONTEXTS_FILE,
    CONTENTS_FILE,
    FACTS_FILE,
    f"{FACTS_FILE}-journal",
    STAGING_FILE,
}


def _require_index_files_only(directory: Path) -> None:
    paths = sorted(directory.iterdir()) if directory.exists() else []
    for path in paths:
        # File managers add hidden files such as .DS_Store.
        if path.name not in _INDEX_FILES and not (path.name.startswith(".") and path.is_file()):
            raise ClaimgraphError(
                f"{path} is not part of an index that `kb build` wrote, and would be deleted"
                f" with {directory}; move it, or check --home"
            )


@contextmanager
def _lock_directories(data_directory: Path) -> Iterator[tuple[Path, Path, Path]]:
    """Yield the index directory and two unused siblings, which are deleted afterwards."""
    index_directory, new_directory, old_directory = (
        data_directory / f"{INDEX_DIRECTORY}{suffix}" for suffix in ("", ".new", ".old")
    )

    def delete_temporary_directories() -> None:
        if old_directory.exists() and new_directory.exists() and not index_directory.exists():
            old_directory.rename(index_directory)  # A build stopped between its two renames.
        for directory in (new_directory, old_directory):
            if directory.is_symlink():
                directory.unlink()
            shutil.rmtree(directory, ignore_errors=True)

    try:
        lock = FileLock(data_directory / "locks" / INDEX_DIRECTORY).acquire(blocking=False)
    except Timeout:
        raise ClaimgraphError(f"another `kb build` is running in {data_directory}") from None
    with lock:
        for directory in (index_directory, new_directory, old_directory):
            _require_index_files_only(directory)
        delete_temporary_directories()
        try:
            yield index_directory, new_directory, old_directory
        finally:
            delete_temporary_directories()


@contextmanager
def replace_index(data_directory: Path) -> Iterator[Path]:
    """Yield an empty directory, which replaces the index if the block succeeds."""
    with _lock_directories(data_directory) as (index_directory, new_directory, old_directory):
        new_directory.mkdir()
        yield new_directory
        _require_index_files_only(index_directory)  # A build can take hours.
        if index_directory.exists():
            index_directory.rename(old_directory)
        new_directory.rename(index_directory)


def remove_index(data_directory: Path) -> None:
    """Rename the index before deleting it, so that an interruption leaves no partial index."""
    with _lock_directories(data_directory) as (index_directory, _, old_directory):
        index_directory.rename(old_directory)
