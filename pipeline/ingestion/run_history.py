"""Run history: each run's counts and error."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from django.db import DatabaseError
from django.utils import timezone

from pipeline.models import Run
from pipeline.sources.records import replace_invalid_characters

_MAX_RETAINED_RUNS = 10_000


@dataclass
class RunRecord:
    id: int
    counts: Counter[str] = field(default_factory=Counter)

    def save_counts(self, **fields: object) -> None:
        """Write the counts and the extra `fields` to the run's row."""
        Run.objects.filter(pk=self.id).update(counts=+self.counts, **fields)


@contextmanager
def record_run(command: str, sources: Sequence[str] = ()) -> Iterator[RunRecord]:
    """Add a run to the history, and store its end time and any error when the block exits."""
    run = Run.objects.create(command=command, sources=list(sources), started_at=timezone.now())
    Run.objects.filter(pk__lte=run.id - _MAX_RETAINED_RUNS).delete()
    run_record = RunRecord(run.id)
    try:
        yield run_record
    except BaseException as error:
        cause = "stopped" if isinstance(error, KeyboardInterrupt) else str(error) or repr(error)
        # The disk may be full, or the database server unreachable.
        with suppress(DatabaseError):
            run_record.save_counts(
                finished_at=timezone.now(),
                error=replace_invalid_characters(cause.partition("\n")[0]),
            )
        raise
    run_record.save_counts(finished_at=timezone.now())
