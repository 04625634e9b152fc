"""A source that reads a file or standard input."""

import io
import logging
import time
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, Any

from pipeline.sources.archive import Archive
from pipeline.sources.base import Checkpoint, Item, PostSource
from pipeline.sources.collisions import CollisionIndex, may_collide
from pipeline.sources.files import parquet_reader, xlsx_reader
from pipeline.sources.files.discovery import DESCRIPTION, find_unsupported_files, select_data_files
from pipeline.sources.files.format_detection import parse_stream
from pipeline.sources.files.partial_rows import TailTracker
from pipeline.sources.options import ReadingOptions
from pipeline.sources.reader import (
    NoPostsError,
    RawRecord,
    RecordOrRejection,
    RecordReader,
    describe_mapping,
    require_named_fields,
    require_readable_items,
)
from pipeline.sources.records import replace_invalid_characters
from pipeline.sources.spooling import spool_values
from pipeline.utils import decompression
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.terminal import strip_unprintable

# A file that changed just now may change again within one tick of the file system's clock.
_MIN_FILE_AGE_SECONDS = 60
# Increment when the same file gives other post keys.
_KEY_REVISION = 3
_log = logging.getLogger(__name__)


@dataclass
class FileCollection:
    """The files of one command-line argument, of which at least one must contain posts."""

    name: str
    last_path: Path | None = None
    is_directory: bool = False
    has_records: bool = False
    no_posts_error: NoPostsError | None = None
    unread_paths: Sequence[str] = ()


@dataclass
class _FieldValidationGroup:
    """Files of which at least one must have each field that the options name."""

    name: str
    last_file: FileSource
    present_paths: set[str] = field(default_factory=set)
    has_records: bool = False


class FileSource(PostSource):
    """A file, or an open stream that takes the name of `collection`."""

    def __init__(
        self, file: Path | IO[bytes], options: ReadingOptions, collection: FileCollection
    ) -> None:
        path = file if isinstance(file, Path) else None
        self._stream = None if isinstance(file, Path) else file
        self.name = replace_invalid_characters(path.name) if path else collection.name
        self.uri = replace_invalid_characters(str(path.resolve())) if path else self.name
        self.is_file = bool(path)
        self._path, self._options, self._collection = path, options, collection
        self._origins: list[set[tuple[str, str]]] = []
        self._byte_counter = decompression.ByteCountingReader(None)
        self._completed_bytes = self._total_bytes = 0
        self._present_paths: set[str] = set()
        self._has_records = False
        self._validation_group = _FieldValidationGroup(collection.name, self)
        self.unread_paths = collection.unread_paths
        self._collisions = CollisionIndex()
        self._scanned_fingerprint: object = None
        self._spooled_progress: float | None = None
        self._logged_messages: set[str] = set()

    def read_records(self, checkpoint: Any = None) -> Iterator[Item]:
        collection, fingerprint = self._collection, self._get_checkpoint_fingerprint()
        is_unchanged = bool(fingerprint and checkpoint and checkpoint["stamp"] == fingerprint)
        saved_tail, tail = checkpoint and checkpoint.get("tail"), None
        if is_unchanged:
            self._present_paths, self._has_records = set(checkpoint["present"]), True
        elif self._path and self._path.is_file():
            tracker = TailTracker(self._path, saved_tail)
            yield from tracker.track_items(self._read_items())
            if self.is_unterminated and self._byte_counter.byte_count:
                tail = tracker.build_state(self._byte_counter.byte_count)
        else:
            yield from self._read_items()
        self._validation_group.present_paths |= self._present_paths
        collection.has_records |= self._has_records
        self._validation_group.has_records |= self._has_records
        if (
            self._path == collection.last_path
            and collection.no_posts_error
            and not collection.has_records
        ):
            raise collection.no_posts_error
        if self is self._validation_group.last_file and collection.has_records:
            require_named_fields(
                self._validation_group.present_paths, self._options, self._validation_group.name
            )
        if (fingerprint or tail or saved_tail) and self._has_records and not is_unchanged:
            state = {"stamp": fingerprint, "present": sorted(self._present_paths), "tail": tail}
            yield Checkpoint(state | {"key_revision": _KEY_REVISION})

    def has_current_keys(self, checkpoint: Any) -> bool:
        return bool(checkpoint) and checkpoint.get("key_revision") == _KEY_REVISION

    def get_progress(self) -> float | None:
        return self._spooled_progress or (
            (self._completed_bytes + self._byte_counter.byte_count) / self._total_bytes
            if self._total_bytes
            else None
        )

    def get_field_mapping(self) -> dict[str, str]:
        return describe_mapping(set().union(*self._origins), self._options)

    def get_fingerprint(self) -> object:
        with suppress(OSError):
            if self._path and self._path.is_file():
                status = self._path.stat()
                return status.st_size, status.st_mtime_ns
        return self._stream if isinstance(self._stream, io.BytesIO) else None

    def list_documents(self) -> None:
        # A misspelled field name fails only the group's last file, but affects all of them.
        if self._validation_group.has_records:
            require_named_fields(
                self._validation_group.present_paths, self._options, self._validation_group.name
            )

    def _read_items(self) -> Iterator[Item]:
        """Yield the items. From the first id or name that may collide, they are spooled to disk.

        The result then does not depend on the order of the records. A pipe may never end, so there
        the first of the colliding records keeps the id or name.
        """
        fingerprint, self._spooled_progress = self.get_fingerprint(), None
        if fingerprint and fingerprint == self._scanned_fingerprint:
            yield from self._parse_file()
            return
        self._collisions, self._scanned_fingerprint = CollisionIndex(), None
        items = self._parse_file()
        for item in items:
            if fingerprint and may_collide(item):
                values = ((self.get_progress(), item) for item in chain([item], items))
                for progress, spooled_item in spool_values(values):
                    self._spooled_progress = progress
                    yield self._collisions.resolve_item(spooled_item)
                self._scanned_fingerprint = fingerprint
                break
            yield item
        self._collisions.close()

    def _get_checkpoint_fingerprint(self) -> list[Any] | None:
        """Return a value that changes with the file or the program, or None for a fresh file."""
        if not self._path or not self._path.is_file():
            return None
        status = self._path.stat()
        if time.time() - max(status.st_mtime, status.st_ctime) < _MIN_FILE_AGE_SECONDS:
            return None
        return [version("claimgraph"), status.st_size, status.st_mtime_ns, status.st_ctime_ns]

    def _parse_file(self) -> Iterator[Item]:
        if self._stream:
            if isinstance(self._stream, io.BytesIO):
                self._total_bytes = self._stream.seek(0, io.SEEK_END)
                self._stream.seek(0)
            records = self._parse_stream(self._stream, self.name)
            yield from self._map_records(records, Archive(), False)
            return
        assert self._path
        name, is_collection_member = str(self._path), self._collection.is_directory
        root = Path(self._collection.name) if is_collection_member else self._path.parent
        relative_path = self._path.relative_to(root).as_posix()
        archive = Archive(self._path.absolute().parent.resolve(), relative_path)
        try:
            with self._path.open("rb") as stream:
                self._total_bytes, self._completed_bytes = self._path.stat().st_size, 0
                magic = stream.peek(4)[:4] if stream.seekable() else b""
                if magic == parquet_reader.MAGIC:
                    self._total_bytes = 0
                    rows = parquet_reader.parse_parquet(stream, name)
                    yield from self._map_records(rows, archive, is_collection_member)
                elif magic != decompression.ZIP_MAGIC:
                    yield from self._map_records(
                        self._parse_stream(stream, name), archive, is_collection_member
                    )
                elif (
                    xlsx_reader.WORKBOOK_MEMBER
                    in (zip_file := decompression.open_zip(stream, self._total_bytes)).namelist()
                ):
                    self._total_bytes = 0
                    records = xlsx_reader.parse_workbook(
                        stream, name, self._options, self._skip_part
                    )
                    yield from self._map_records(records, archive, is_collection_member)
                else:
                    yield from self._parse_zip_members(zip_file, name)
        except (*decompression.ERRORS, NotImplementedError) as error:
            raise ClaimgraphError(
                f"cannot read {name}: {decompression.describe_error(error)}"
            ) from error

    def _parse_zip_members(self, zip_file: zipfile.ZipFile, name: str) -> Iterator[Item]:
        members = {
            str(PurePosixPath(entry.filename)): entry
            for entry in zip_file.infolist()
            if not entry.is_dir()
        }
        selected_members = [
            members[member_name]
            for member_name in select_data_files(members)
            if not member_name.lower().endswith(".zip")
        ]
        nested_names = [name for name in members if name.lower().endswith(".zip")]
        for unread_name in (*nested_names, *find_unsupported_files(members)):
            self._warn_once(
                f"{name}/{unread_name} is a nested zip file or in an unsupported format"
            )
        if not selected_members:
            self._skip_file(NoPostsError(f"{name} contains no {DESCRIPTION}"))
        self._total_bytes = sum(member.file_size for member in selected_members)
        for member in selected_members:
            path, inner_name = PurePosixPath(member.filename), f"{name}/{member.filename}"
            directory = zipfile.Path(zip_file, member.filename.removesuffix(path.name))
            with zip_file.open(member) as stream:
                if path.name.lower().endswith(".xlsx"):
                    content = io.BytesIO(stream.read())
                    decompression.open_zip(content, member.compress_size)
                    records = xlsx_reader.parse_workbook(
                        content, inner_name, self._options, self._skip_part
                    )
                elif path.name.lower().endswith(".parquet"):
                    records = parquet_reader.parse_parquet(io.BytesIO(stream.read()), inner_name)
                else:
                    records = self._parse_stream(stream, inner_name, member.compress_size)
                yield from self._map_records(records, Archive(directory, str(path)), True)
            self._completed_bytes += member.file_size
            self._byte_counter = decompression.ByteCountingReader(None)

    def _parse_stream(
        self, stream: IO[bytes], name: str, compressed_size: int = 0
    ) -> Iterator[RecordOrRejection]:
        byte_counter = self._byte_counter = decompression.ByteCountingReader(stream)
        location = name
        try:
            binary = decompression.decompress_stream(
                byte_counter, lambda: compressed_size or byte_counter.byte_count
            )
            for record in parse_stream(binary, name, self._options):
                location = record.location if isinstance(record, RawRecord) else location
                yield record
            last_byte = binary.raw.last_bytes.rstrip(b"\0")[-1:]
            self.is_unterminated = last_byte not in b"\r\n}]"
        except (*decompression.ERRORS, UnicodeError) as error:
            hint = "; check --encoding" * isinstance(error, UnicodeError)
            error_location = location if location == name else f"past {location}"
            raise ClaimgraphError(
                f"cannot read {error_location}: {decompression.describe_error(error)}{hint}"
            ) from error

    def _map_records(
        self, records: Iterator[RecordOrRejection], archive: Archive, is_collection_member: bool
    ) -> Iterator[Item]:
        reader = RecordReader(self._options, archive, is_collection_member)
        reader.mapper.collisions = self._collisions
        self._origins.append(reader.mapper.origins)
        try:
            for item in require_readable_items(reader.read_items(records)):
                self._has_records = True
                yield item
        except NoPostsError as error:
            if not is_collection_member:
                raise
            if isinstance(archive.directory, zipfile.Path):
                self._skip_part(error)
            else:
                self._skip_file(error)
        self._present_paths |= reader.mapper.present_paths

    def _skip_part(self, error: NoPostsError) -> None:
        """Skip a zip member or a sheet, whose posts the store cannot tell from the others'."""
        self._skip_file(error)
        if self.on_unmapped_record:
            for record in error.unmapped_records:
                self.on_unmapped_record(record)

    def _warn_once(self, reason: str) -> None:
        if reason not in self._logged_messages:
            self._logged_messages.add(reason)
            _log.warning("skipped: %s", strip_unprintable(reason))

    def _skip_file(self, error: NoPostsError) -> None:
        self._warn_once(str(error))
        self._collection.no_posts_error = self._collection.no_posts_error or error


def group_field_validation(sources: Iterable[PostSource]) -> None:
    """Group the files in `sources` by options, so that a named field need be in only one of each.

    They must be read in this order.
    """
    groups: dict[ReadingOptions, list[FileSource]] = defaultdict(list)
    for source in sources:
        if isinstance(source, FileSource):
            groups[source._options].append(source)
    for files in groups.values():
        names = {file._collection.name for file in files}
        validation_group = _FieldValidationGroup(
            names.pop() if len(names) == 1 else "these files", files[-1]
        )
        for file in files:
            file._validation_group = validation_group
