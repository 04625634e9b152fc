"""The interface of a source of posts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from pipeline.sources.records import PostRecord, Rejection


@dataclass(frozen=True, slots=True)
class Skipped:
    """A valid record that is intentionally omitted, such as a deletion notice or a private post."""

    reason: str
    # The document, or in a file the post key, whose stored post is to be deleted.
    document: str | int | None = None
    # The post key that applies instead, if other posts turn out to share this one's inferred id.
    content_key: int | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """JSON state that is committed with all preceding items and passed to the next run."""

    state: Any


Item = PostRecord | Rejection | Skipped | Checkpoint


class PostSource(ABC):
    # The display name, also used in filters.
    name: str
    # Identifies the source across runs. It contains no credentials.
    uri: str
    # Whether its documents are mutable, so that runs on it must be serialised.
    is_live = False
    # Whether it can be read again from the start, unlike standard input.
    is_file = False
    # Whether the last call of `read_records` ended inside a line, as a truncated file does.
    is_unterminated = False
    # Entries of its directory that may contain posts and cannot be read.
    unread_paths: Sequence[str] = ()
    # Called with each record of a zip member or sheet that is skipped for lack of a text field.
    on_unmapped_record: Callable[[object], None] | None = None

    @abstractmethod
    def read_records(self, checkpoint: Any = None) -> Iterator[Item]:
        """Yield at least the items that are new or changed since `checkpoint`.

        Duplicates are allowed.
        """

    def get_progress(self) -> float | None:
        """Return the fraction that has been read, or None if it is unknown."""
        return None

    def count_records(self) -> int | None:
        """Return the number of records, or None if that requires reading them."""
        return None

    def get_field_mapping(self) -> dict[str, str]:
        """Return the record format and each field's path in the records read so far."""
        return {}

    def has_current_keys(self, checkpoint: Any) -> bool:
        """Return whether the posts read up to `checkpoint` have the keys they would get now."""
        return True

    def get_fingerprint(self) -> object:
        """Return a value that changes when a file is written to."""
        return None

    def list_documents(self) -> Iterator[str] | None:
        """Return the ids of all current documents, for pruning.

        Raise rather than return an incomplete list.

        Return None if `read_records` yields every post on every run.
        """
        return None
