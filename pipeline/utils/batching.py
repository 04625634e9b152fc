"""Batch sizes, and splitting of texts into batches of bounded length."""

from collections.abc import Iterable, Iterator

# The rows of one batch of queries. SQLite's lowest limit on bound parameters is 999.
QUERY_BATCH_SIZE = 900
# A parsed text uses about 0.7 kB of memory per character.
_MAX_BATCH_CHARACTERS = 50_000


def iter_text_batches(texts: Iterable[str]) -> Iterator[list[str]]:
    """Yield batches of at most _MAX_BATCH_CHARACTERS. A longer text forms its own batch."""
    batch: list[str] = []
    character_count = 0
    for text in texts:
        if batch and character_count + len(text) > _MAX_BATCH_CHARACTERS:
            yield batch
            batch, character_count = [], 0
        batch.append(text)
        character_count += len(text)
    if batch:
        yield batch
