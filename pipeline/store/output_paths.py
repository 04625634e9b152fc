"""Checks that an output path is neither a source of posts nor a file of the store."""

import os
import tomllib
from collections.abc import Iterable
from pathlib import Path

from django.conf import settings

from pipeline.kb.paths import INDEX_DIRECTORY
from pipeline.models import Source
from pipeline.sources.files.discovery import select_data_files
from pipeline.store.database import (
    get_private_paths,
    get_setting,
    has_table,
    set_setting,
    write_transaction,
)
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.paths import CONFIG_FILE_NAME

_DIRECTORIES_SETTING = "ingested_directories"


def _is_same_file(path: Path, other_path: Path) -> bool:
    """Return whether the paths name one file, even through hard links or in different case."""
    try:
        return path.samefile(other_path)
    except OSError:
        return path == other_path


def record_ingested_directories(directories: Iterable[Path]) -> None:
    """Store the absolute `directories`, since a source's row has only the path of one file."""
    # A URI keeps a name that is not valid Unicode storable.
    if uris := {directory.as_uri() for directory in directories}:
        with write_transaction():
            set_setting(_DIRECTORIES_SETTING, sorted(uris.union(_get_directory_uris())))


def _get_directory_uris() -> list[str]:
    return get_setting(_DIRECTORIES_SETTING) or []


def _find_ingested_paths() -> set[Path]:
    """Return the ingested files, and the directories that were given to `ingest`."""
    if not has_table(Source):  # no store is open
        return set()
    uris = Source.objects.values_list("uri", flat=True)
    files = {Path(uri) for uri in uris if os.path.isabs(uri)}
    return files.union(map(Path.from_uri, _get_directory_uris()))


def _is_read_with_directory(path: Path, directory: Path) -> bool:
    return bool(select_data_files([path.relative_to(directory).as_posix()]))


def check_output_path(path: Path, sources: Iterable[str | Path] = ()) -> None:
    """Raise an error if writing `path` would destroy an input, or would add one.

    `sources` are input files and directories besides the store's and its TOML file's.
    """
    target, data_directory = path.resolve(), settings.DATA_HOME.resolve()
    config_path = data_directory / CONFIG_FILE_NAME
    store_paths = [*get_private_paths(data_directory), config_path]
    if data_directory / INDEX_DIRECTORY in target.parents or any(
        _is_same_file(target, store_path) for store_path in store_paths
    ):
        raise ClaimgraphError(f"cannot write {path}: it is a file of the store")
    locations = [*sources, *read_source_locations(config_path)]
    source_paths = _find_ingested_paths() | {Path(location).resolve() for location in locations}
    if any(_is_same_file(target, source_path) for source_path in source_paths):
        raise ClaimgraphError(f"cannot write {path}: it is an input file; choose another name")
    # A symbolic link is read with the directory that holds it, wherever it leads.
    for entry in (target, path.parent.resolve() / path.name):
        for directory in source_paths.intersection(entry.parents):
            if _is_read_with_directory(entry, directory):
                raise ClaimgraphError(
                    f"cannot write {path}: `ingest {directory}` would read it as posts;"
                    " choose a path outside that directory"
                )


def read_source_locations(path: Path) -> list[Path]:
    """Return the `from` of each source as a path, or nothing if the file is missing or invalid."""
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))["source"]
        return [path.parent / os.path.expanduser(table["from"]) for table in tables]
    except OSError, ValueError, KeyError, TypeError:
        return []
