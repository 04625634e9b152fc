"""A progress bar that also prints the first rejected records, on standard error."""

import sys
from collections.abc import Sequence
from typing import NoReturn, Self

from tqdm import tqdm

from pipeline.sources.records import Rejection
from pipeline.utils.terminal import strip_unprintable

_DELAY_SECONDS = 1
_LOG_INTERVAL_SECONDS = 30


def _create_bar(unit: str) -> tqdm[NoReturn]:
    return tqdm(
        unit=f" {unit}",
        delay=_DELAY_SECONDS,
        mininterval=0.2 if sys.stderr.isatty() else _LOG_INTERVAL_SECONDS,
        smoothing=0.05,
    )


class ProgressReporter:
    def __init__(self, max_shown_rejections: int | None = 5, unit: str = "posts") -> None:
        self._max_shown_rejections = max_shown_rejections
        self._bar = _create_bar(unit)
        self._source_name, self._source_start_count, self._rejection_count = "", 0, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def _print_line(self, message: str) -> None:
        # `tqdm.write` would draw a bar that is still delayed, and `close` would not end its line.
        is_drawn = self._bar.last_print_t >= self._bar.start_t + _DELAY_SECONDS
        if is_drawn:
            self._bar.write(strip_unprintable(message), sys.stderr)
        else:
            print(strip_unprintable(message), file=sys.stderr)

    def add_texts(self, text_count: int, total_count: int) -> None:
        """Advance by `text_count` of `total_count` texts, replacing a bar that counts records."""
        if self._source_name:
            self._bar.close()
            self._bar, self._source_name = _create_bar("texts"), ""
        self._bar.total = total_count
        self._bar.update(text_count)

    def add_records(
        self,
        source_name: str,
        read_fraction: float | None,
        record_count: int,
        rejections: Sequence[Rejection],
    ) -> None:
        """Advance by `record_count` records of `source_name`, and print the first `rejections`."""
        for rejection in rejections:
            self._rejection_count += 1
            if (
                self._max_shown_rejections is None
                or self._rejection_count <= self._max_shown_rejections
            ):
                self._print_line(f"rejected {rejection.location}: {rejection.reason}")
        if source_name != self._source_name:
            self._source_name, self._source_start_count = source_name, int(self._bar.n)
            self._bar.set_description(strip_unprintable(source_name), refresh=False)
        # The record count of a compressed file can only be estimated, from the fraction of bytes
        # read.
        read_count = self._bar.n + record_count - self._source_start_count
        self._bar.total = (
            self._source_start_count + round(read_count / min(read_fraction, 1))
            if read_fraction
            else None
        )
        self._bar.update(record_count)
