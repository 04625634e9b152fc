"""Creation of sources from command-line arguments."""

import io
import logging
import os
import re
import sys
from pathlib import Path

from pipeline.sources.base import PostSource
from pipeline.sources.elasticsearch import URL_SCHEMES
from pipeline.sources.files.discovery import DESCRIPTION, find_unsupported_files, select_data_files
from pipeline.sources.files.source import FileCollection, FileSource, group_field_validation
from pipeline.sources.options import DEFAULTS, ReadingOptions
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.terminal import strip_unprintable

# Credentials in a mistyped URL.
_SECRETS = re.compile(r"(?<=:)(?!//).*(?=@)|(?<=\?).*=.*")
_log = logging.getLogger(__name__)


def _list_files(directory: Path) -> tuple[list[Path], list[str]]:
    """Return the files to read in and below `directory`, and the entries that cannot be read."""

    def raise_read_error(error: OSError) -> None:
        raise ClaimgraphError(f"cannot read {error.filename}: {error.strerror}") from error

    names: list[str] = []
    root = directory.resolve()
    visited_paths = set(root.parents)
    for parent, subdirectories, file_names in os.walk(
        directory, onerror=raise_read_error, followlinks=True
    ):
        subdirectories[:] = sorted(name for name in subdirectories if not name.startswith("."))
        relative_path, real_path = Path(parent).relative_to(directory), Path(parent).resolve()
        is_internal_link = real_path.is_relative_to(root) and real_path != root / relative_path
        if is_internal_link or real_path in visited_paths:
            subdirectories.clear()
            continue
        visited_paths.add(real_path)
        names += [(relative_path / name).as_posix() for name in file_names]
    files = [directory / name for name in select_data_files(names)]
    unread_paths = [str(directory / name) for name in find_unsupported_files(names)]
    unread_paths += [str(path) for path in files if not path.is_file()]
    if unread_paths:
        _log.warning(
            "not read, because of an unsupported format or a broken link: %s%s",
            strip_unprintable(", ".join(unread_paths[:5])),
            f" and {len(unread_paths) - 5:,} more" * (len(unread_paths) > 5),
        )
    if not (files := [path for path in files if path.is_file()]):
        raise ClaimgraphError(f"{directory} contains no {DESCRIPTION}")
    return files, unread_paths


def open_sources(argument: str | bytes, options: ReadingOptions = DEFAULTS) -> list[PostSource]:
    """Open a path, a URL, `-` for standard input, or the bytes of a data frame's JSON Lines."""
    if isinstance(argument, str) and argument.lower().startswith(URL_SCHEMES):
        from pipeline.sources.elasticsearch.source import SearchIndex

        return [SearchIndex(argument, options)]
    if options.query:
        raise ClaimgraphError("--query filters a search index, and cannot filter a file")
    if isinstance(argument, bytes):
        return [FileSource(io.BytesIO(argument), options, FileCollection("data frame"))]
    if argument == "-":
        return [FileSource(sys.stdin.buffer, options, FileCollection("standard input"))]
    if not os.path.exists(argument):
        raise ClaimgraphError(f"no such file: {_SECRETS.sub('***', argument)}")
    path = Path(argument)
    files, unread_paths = _list_files(path) if path.is_dir() else ([path], [])
    collection = FileCollection(argument, files[-1], path.is_dir(), unread_paths=unread_paths)
    sources: list[PostSource] = [FileSource(file, options, collection) for file in files]
    group_field_validation(sources)
    return sources
