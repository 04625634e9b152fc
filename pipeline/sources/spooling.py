"""Buffering of a stream on disk, for decisions that need all of it."""

import pickle
from collections.abc import Iterable, Iterator
from itertools import batched
from tempfile import TemporaryFile

from pipeline.utils.errors import ClaimgraphError

# Pickling values together writes their classes and field names once.
_CHUNK_SIZE = 100


def spool_values[Value](values: Iterable[Value]) -> Iterator[Value]:
    """Exhaust `values`, then yield them. Their ClaimgraphError is raised after the last one."""
    failures: list[ClaimgraphError] = []

    def iterate_until_failure() -> Iterator[Value]:
        try:
            yield from values
        except ClaimgraphError as error:
            failures.append(error)

    with TemporaryFile() as spool_file:
        for chunk in batched(iterate_until_failure(), _CHUNK_SIZE, strict=False):
            pickle.dump(chunk, spool_file)
        end_offset = spool_file.tell()
        spool_file.seek(0)
        while spool_file.tell() < end_offset:
            yield from pickle.load(spool_file)
    if failures:
        raise failures[0]
