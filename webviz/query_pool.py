"""Distribution of read-only queries over this process and worker processes.

Sessions, login limits and the response cache stay in the server's process.
"""

import logging
import multiprocessing
import pickle
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from queue import Empty, LifoQueue
from threading import Thread
from typing import Any

type Query = Callable[[], bytes]

# After waiting this long for an idle process, a query runs in its own thread beside the others.
_QUEUE_TIMEOUT_SECONDS = 0.5
_log = logging.getLogger("pipeline.query_pool")


def _serve_queries(pipe: Connection, database: dict[str, Any], data_directory: Path) -> None:
    """Answer queries until the server closes `pipe` or dies."""
    from pipeline.cli import set_up_process

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    set_up_process()
    from django.conf import settings
    from django.core.signals import request_finished, request_started
    from django.db import connections

    from webviz.server import prepare_process

    settings.DATA_HOME = data_directory
    del connections["default"]
    connections.settings["default"] = database
    prepare_process()
    with suppress(EOFError, OSError):
        pipe.send_bytes(b"")
        while message := pipe.recv_bytes():
            request_started.send(None)
            body = b""
            with suppress(Exception):  # The server repeats the query, and reports the error.
                body = pickle.loads(message)()
            pipe.send_bytes(body)
            request_finished.send(None)


class QueryPool:
    """Runs one query at a time in each process, in order of arrival."""

    def __init__(self) -> None:
        # None stands for this process. A single client keeps the process that has its caches.
        self._idle_pipes: LifoQueue[Connection | None] = LifoQueue()
        self._idle_pipes.put(None)
        self._workers: set[Connection] = set()

    def start_worker(self, database: dict[str, Any], data_directory: Path) -> None:
        """Start a process that opens `database`. It receives queries once it has started."""
        context = multiprocessing.get_context("spawn")
        pipe, worker_pipe = context.Pipe()
        arguments = worker_pipe, database, data_directory
        context.Process(target=_serve_queries, args=arguments, daemon=True).start()
        worker_pipe.close()

        def add_when_ready() -> None:
            with suppress(EOFError, OSError):
                pipe.recv_bytes()
                self._workers.add(pipe)
                self._idle_pipes.put(pipe)

        Thread(target=add_when_ready, daemon=True).start()

    def _run_in_worker(self, pipe: Connection, query: Query) -> bytes:
        """Return the result of `query`, or an empty string if it failed or the worker has died."""
        try:
            pipe.send_bytes(pickle.dumps(query))
            return pipe.recv_bytes()
        except EOFError, OSError:
            _log.warning("a query process has died; restart the server to replace it")
            self._workers.discard(pipe)
            return b""

    def run_query(self, query: Query) -> bytes:
        """Return the result of `query`, which must be picklable and return a non-empty string."""
        if not self._workers:
            return query()
        try:
            pipe = self._idle_pipes.get(timeout=_QUEUE_TIMEOUT_SECONDS)
        except Empty:
            return query()
        try:
            return (pipe and self._run_in_worker(pipe, query)) or query()
        finally:
            if pipe is None or pipe in self._workers:
                self._idle_pipes.put(pipe)


query_pool = QueryPool()
