"""A subprocess that runs the functions of `claimgraph.operations` on one store.

Django's settings, its connection and the query caches are global to a process. A subprocess keeps
them apart from other studies, and from the caller's threads, event loop and own Django project.
"""

import io
import os
import pickle
import signal
import subprocess
import sys
import traceback
import weakref
from collections.abc import Mapping
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import IO, Any

from pipeline.utils.errors import ClaimgraphError

_STOP_TIMEOUT_SECONDS = 15


def _send_message(pipe: IO[bytes], *message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _stop_process(process: subprocess.Popen[bytes], owner_pid: int) -> None:
    if os.getpid() != owner_pid:  # A forked child inherits the finalizer.
        return
    try:
        # Closing the pipe is not enough, since a forked child may hold it open.
        process.communicate(pickle.dumps(None), _STOP_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()


class Worker:
    """The caller's handle on the subprocess, which stops on `stop` or garbage collection."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        import_paths = (str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH"))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.serve_requests()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={
                **os.environ,
                **environment,
                "DJANGO_SETTINGS_MODULE": "pipeline.settings",
                "PYTHONPATH": os.pathsep.join(filter(None, import_paths)),
            },
        )
        self._owner_pid = os.getpid()
        self.stop = weakref.finalize(self, _stop_process, self._process, self._owner_pid)

    @property
    def is_usable(self) -> bool:
        return os.getpid() == self._owner_pid and self._process.poll() is None

    def run_operation(self, name: str, *arguments: object) -> Any:
        """Return the result of the operation `name`, and copy its messages to standard error."""
        requests, responses = self._process.stdin, self._process.stdout
        assert requests
        assert responses
        # IPython defines `ps1`, and its streams can redraw a progress bar.
        is_interactive = hasattr(sys, "ps1") or sys.stderr.isatty()
        try:
            _send_message(requests, name, arguments, is_interactive)
            while (response := pickle.load(responses))[0] == "output":
                print(response[1], end="", file=sys.stderr, flush=True)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self.stop()
            raise ClaimgraphError(
                f"the study's process ended with status {self._process.returncode},"
                " perhaps for lack of memory"
            ) from error
        except BaseException:  # After an interrupt, the next call would read this call's response.
            self._process.terminate()
            self.stop()
            raise
        response_type, value = response
        if response_type == "error":
            raise value
        return value


class _OutputForwarder(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, pipe: IO[bytes]) -> None:
        self._pipe, self.is_interactive = pipe, False

    def isatty(self) -> bool:
        return self.is_interactive

    def write(self, text: str) -> int:
        _send_message(self._pipe, "output", text)
        return len(text)


def serve_requests() -> None:
    """Answer the requests on standard input until None. This runs in the subprocess."""
    # Only the caller knows whether an interrupt concerns this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(EOFError, OSError, KeyboardInterrupt),
        open(os.dup(1), "wb") as responses,
        redirect_stderr(output := _OutputForwarder(responses)),
        redirect_stdout(output),
    ):
        # Native libraries write to the descriptor directly, which would corrupt a response.
        os.dup2(2, 1)
        from pipeline.cli import set_up_process

        set_up_process()
        from claimgraph.operations import run_operation

        while request := pickle.load(sys.stdin.buffer):
            name, arguments, output.is_interactive = request
            try:
                _send_message(responses, "result", run_operation(name, *arguments))
            except ClaimgraphError as error:
                _send_message(responses, "error", ClaimgraphError(str(error)))
            except Exception:
                _send_message(responses, "error", RuntimeError(traceback.format_exc()))
