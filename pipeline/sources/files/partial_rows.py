"""Deletion of the posts that were read from a file's last row before it was completely written."""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline.sources.base import Item, Skipped
from pipeline.sources.records import PostRecord, Rejection

# A quoted text that is cut off is read as one row per line.
_MAX_TAIL_ITEMS = 20
_DIGEST_BYTES = 4096


def _hash_bytes_before(path: Path, offset: int) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        start = file.seek(max(offset - _DIGEST_BYTES, 0))
        return hashlib.sha256(file.read(offset - start)).hexdigest()
    return None


class TailTracker:
    """A tracker of the last posts of a file, which appended bytes may turn into other posts."""

    def __init__(self, path: Path, saved_state: Any) -> None:
        self._path = path
        self._last_items: deque[tuple[int, Item]] = deque(maxlen=_MAX_TAIL_ITEMS)
        # If the file was replaced instead of appended to, its earlier posts must stay.
        is_appended = (
            saved_state and _hash_bytes_before(path, saved_state["size"]) == saved_state["digest"]
        )
        self._saved_keys: dict[int, int] = dict(saved_state["keys"]) if is_appended else {}

    def track_items(self, items: Iterable[Item]) -> Iterator[Item]:
        """Yield `items`, then a deletion for each saved post that the file no longer contains."""
        missing_keys = set(self._saved_keys.values())
        for index, item in enumerate(items):
            self._last_items.append((index, item))
            if missing_keys and isinstance(item, PostRecord):
                missing_keys.discard(item.key)
            elif isinstance(item, Rejection) and index in self._saved_keys:
                missing_keys.discard(self._saved_keys[index])
            yield item
        yield from (Skipped("replaced by its completed row", key) for key in sorted(missing_keys))

    def build_state(self, size: int) -> dict[str, Any]:
        """Return the checkpoint entry for a file of which `size` bytes were read."""
        keys = [
            [index, item.key] for index, item in self._last_items if isinstance(item, PostRecord)
        ]
        return {"size": size, "digest": _hash_bytes_before(self._path, size), "keys": keys}
