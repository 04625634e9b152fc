"""Periodic aggregation during a long run, so that an open browser shows its results."""

import time

from pipeline.store.refresh import refresh_stale_rows

_MIN_INTERVAL_SECONDS = 60
# Aggregation takes at most a fiftieth of the run's time.
_INTERVAL_PER_REFRESH_SECOND = 50


class RefreshSchedule:
    def __init__(self) -> None:
        self._due_time = time.monotonic() + _MIN_INTERVAL_SECONDS

    def refresh_if_due(self) -> None:
        if (start_time := time.monotonic()) >= self._due_time:
            # Stories wait for the end, so that they do not depend on the order or speed of a run.
            refresh_stale_rows(include_stories=False)
            interval = _INTERVAL_PER_REFRESH_SECOND * (time.monotonic() - start_time)
            self._due_time = time.monotonic() + max(interval, _MIN_INTERVAL_SECONDS)
