"""Batching of the items that a source yields."""

from collections.abc import Iterable, Iterator

from pipeline.sources.base import Item
from pipeline.sources.records import PostRecord, Rejection
from pipeline.utils.errors import ClaimgraphError

_MAX_BATCH_CHARACTERS = 200_000
_BATCHES_BEFORE_GROWTH = 4


def batch_items(
    items: Iterable[Item], batch_size: int, max_batch_size: int = 0
) -> Iterator[list[Item]]:
    """Yield lists of at most `batch_size` items, or in a long run of at most `max_batch_size`.

    If the source raises, the partial batch is yielded first.
    """
    batch: list[Item] = []
    character_count = item_count = 0
    try:
        for item in items:
            batch.append(item)
            if isinstance(item, PostRecord | Rejection):
                character_count += len(item.text if isinstance(item, PostRecord) else item.record)
            if len(batch) == batch_size or character_count > _MAX_BATCH_CHARACTERS:
                yield batch
                item_count += len(batch)
                batch, character_count = [], 0
                if item_count >= _BATCHES_BEFORE_GROWTH * batch_size:
                    batch_size = max(batch_size, min(2 * batch_size, max_batch_size))
    except ClaimgraphError:
        yield batch
        raise
    yield batch
