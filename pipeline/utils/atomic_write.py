"""Atomic file replacement through a private partial file."""

import os
import signal
import stat
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from filelock import lock_descriptor

from pipeline.utils.errors import ClaimgraphError

_PREFIX, _SUFFIX = ".claimgraph-", ".partial"
# Windows has no SIGHUP.
_TERMINATION_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


def _close_on_windows(file: IO[Any]) -> None:
    """Close `file` on Windows, which cannot rename or delete an open file."""
    if os.name == "nt":
        file.close()


def delete_abandoned_partial_files(directory: Path) -> None:
    """Delete the partial files of killed processes. A running writer holds a lock on its file."""
    for path in directory.glob(f"{_PREFIX}*{_SUFFIX}"):
        with suppress(OSError), path.open("r+b") as file:
            if lock_descriptor(file.fileno(), blocking=False):
                _close_on_windows(file)
                path.unlink()


def _create_partial_file(directory: Path) -> tuple[int, Path]:
    """Return the descriptor and path of a new, locked file with mode 0600."""
    while True:
        descriptor, name = tempfile.mkstemp(_SUFFIX, _PREFIX, directory)
        lock_descriptor(descriptor)
        if os.path.exists(name):  # Another process may have deleted it before it was locked.
            return descriptor, Path(name)
        os.close(descriptor)


@contextmanager
def _delete_on_termination(path: Path) -> Iterator[None]:
    """Delete `path` on SIGTERM or SIGHUP, which end the process without running `finally`."""

    def handle_signal(signal_number: int, _: object) -> None:
        path.unlink(missing_ok=True)
        signal.signal(signal_number, signal.SIG_DFL)
        signal.raise_signal(signal_number)

    is_main_thread = threading.current_thread() is threading.main_thread()
    signal_numbers = [
        number
        for number in _TERMINATION_SIGNALS
        if is_main_thread and signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in signal_numbers:
        signal.signal(number, handle_signal)
    try:
        yield
    finally:
        for number in signal_numbers:
            signal.signal(number, signal.SIG_DFL)


def _get_final_mode(target: Path, default_mode: int) -> int:
    if target.exists():
        return stat.S_IMODE(target.stat().st_mode)
    os.umask(umask := os.umask(0o077))  # The umask can be read only by setting it.
    return default_mode & ~umask


@contextmanager
def open_atomic_writer(path: Path, *, binary: bool = False, mode: int = 0o666) -> Iterator[IO[Any]]:
    """Yield a file that replaces `path` only if the block ends without an error.

    An existing file keeps its permissions. A new one gets `mode`, less the umask.
    """
    target = path.resolve()
    open_options: dict[str, Any] = (
        {"mode": "wb"} if binary else {"mode": "w", "encoding": "utf-8", "newline": ""}
    )
    try:
        if target.exists() and not target.is_file():
            raise ClaimgraphError(f"cannot write {path}: it is not a regular file")
        delete_abandoned_partial_files(target.parent)
        descriptor, partial_path = _create_partial_file(target.parent)
        try:
            with _delete_on_termination(partial_path), open(descriptor, **open_options) as file:
                yield file
                file.flush()
                os.fsync(descriptor)
                os.fchmod(descriptor, _get_final_mode(target, mode))
                _close_on_windows(file)
                partial_path.replace(target)
        finally:
            partial_path.unlink(missing_ok=True)
    except OSError as error:
        raise ClaimgraphError(f"cannot write {path}: {error.strerror or error}") from error
