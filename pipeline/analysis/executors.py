"""Ordered work on batches with bounded read-ahead: in-process, in a process pool or on Dask."""

import atexit
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType
from typing import Any

from msgspec import msgpack

from pipeline.analysis.version import compute_analysis_version, hash_custom_files
from pipeline.schema.analysis import Analysis
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.utils.errors import ClaimgraphError

BATCH_SIZE = 250
# Below this count, in-process analysis is faster than loading the models in a pool.
_MIN_TEXTS_FOR_POOL = 500
# The caller of `map_tasks` holds the write lock, and a cluster without workers never answers.
_TASK_TIMEOUT_SECONDS = 300

# An executor and its maximum number of pending batches.
BoundedExecutor = tuple[Executor, int]


@dataclass(frozen=True)
class ExecutorConfig:
    """The number of local worker processes, or the URL of a Dask scheduler."""

    worker_count: int = 1
    scheduler_url: str | None = None


# The hash of the custom files of each analyzer that this process has loaded.
_loaded_hashes: dict[AnalysisConfig, str] = {}
# The analysis versions that this process is known to have.
_verified_versions: set[str] = set()
_decode_analyses = msgpack.Decoder(list[Analysis]).decode


def _build_version_error() -> ClaimgraphError:
    return ClaimgraphError(
        "a worker has another version of claimgraph, of the relation extractor or of the"
        " name index than the run started with; restart the run and its workers"
    )


def _analyze_batch(
    config: AnalysisConfig, custom_hash: str, include_clauses: bool, texts: Sequence[str]
) -> list[Analysis]:
    # Imported lazily: the analyzer is slow to import, and a run may have no new texts.
    from pipeline.analysis.analyzer import analyze_texts, get_analyzer

    if _loaded_hashes.get(config) != custom_hash:
        if hash_custom_files(config) != custom_hash:
            raise _build_version_error()
        if config in _loaded_hashes:  # The user has replaced the model or the index.
            get_analyzer.cache_clear()
        _loaded_hashes[config] = custom_hash
    return analyze_texts(texts, config, include_clauses=include_clauses)


def _analyze_in_worker(
    version: str,
    config: AnalysisConfig,
    custom_hash: str,
    include_clauses: bool,
    texts: Sequence[str],
) -> bytes:
    """Return the analyses as MessagePack, which the writer decodes much faster than a pickle."""
    if version not in _verified_versions:
        if compute_analysis_version(config) != version:
            raise _build_version_error()
        _verified_versions.add(version)
    return msgpack.encode(_analyze_batch(config, custom_hash, include_clauses, texts))


def _map_items[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    return [*map(function, items)]


def raise_gc_threshold() -> None:
    """Make garbage collection less frequent, since by default it takes a tenth of a run.

    Call it only in processes that claimgraph owns.
    """
    # More objects than a batch keeps alive, so that reference counting frees them first.
    gc.set_threshold(300_000, 4, 10)
    # The collections at exit would traverse every loaded module, model and cache.
    atexit.register(gc.freeze)


def _initialize_worker() -> None:
    """Ignore SIGINT, which the parent process handles, and exit when the parent ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise_gc_threshold()

    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


class _WorkerProcess(SpawnProcess):
    """A process that does not import the caller's script, which may lack a `__main__` guard."""

    _start_lock = threading.Lock()

    def start(self) -> None:
        with self._start_lock:
            main_module, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
            try:
                super().start()
            finally:
                sys.modules["__main__"] = main_module


class _WorkerContext(SpawnContext):
    Process = _WorkerProcess


@contextmanager
def _open_process_pool(worker_count: int) -> Iterator[BoundedExecutor]:
    pool = ProcessPoolExecutor(worker_count, _WorkerContext(), _initialize_worker)
    try:
        yield pool, 2 * worker_count
    except BrokenProcessPool as error:
        raise ClaimgraphError(
            "a worker process died, perhaps for lack of memory; run again, or with fewer --workers"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


class Workers(ExitStack):
    """The workers of one run, as a context manager. They start with the first large analysis.

    Until then, and with one local worker, all work is done in this process.
    """

    def __init__(
        self,
        config: AnalysisConfig,
        executor_config: ExecutorConfig,
        *,
        include_clauses: bool = False,
    ) -> None:
        super().__init__()
        self._config, self._executor_config = config, executor_config
        self._arguments = config, hash_custom_files(config), include_clauses
        self._executor: Executor | None = None
        self._max_pending = self._text_count = 0

    @cached_property
    def _analyze_remotely(self) -> Callable[[Sequence[str]], bytes]:
        return partial(_analyze_in_worker, compute_analysis_version(self._config), *self._arguments)

    def _start_if_needed(self, text_count: int) -> None:
        self._text_count += text_count
        if self._executor:
            return
        if url := self._executor_config.scheduler_url:
            from pipeline.analysis.dask_executor import open_dask_executor

            executor = open_dask_executor(url, self._config, self._analyze_remotely)
            self._executor, self._max_pending = self.enter_context(executor)
        elif (worker_count := self._executor_config.worker_count) > 1 and (
            text_count > BATCH_SIZE // 2 or self._text_count > _MIN_TEXTS_FOR_POOL
        ):
            self._executor, self._max_pending = self.enter_context(_open_process_pool(worker_count))

    def _submit(self, function: Callable[[Any], Any], argument: Any) -> Future[Any]:
        if self._executor and argument:
            return self._executor.submit(function, argument)
        future: Future[Any] = Future()
        future.set_result(function(argument) if argument else [])
        return future

    def _collect_results[Context](
        self, submissions: Iterator[tuple[Context, Future[Any]]], timeout: float | None = None
    ) -> Iterator[tuple[Context, Any]]:
        """Yield results in order. If `submissions` raises, the earlier results come first."""
        pending: deque[tuple[Context, Future[Any]]] = deque()

        def drain_results(max_remaining: int) -> Iterator[tuple[Context, Any]]:
            while len(pending) > max_remaining:
                context, future = pending.popleft()
                yield context, future.result(timeout)

        while True:
            try:
                pending.append(next(submissions))
            except StopIteration:
                break
            except ClaimgraphError:
                yield from drain_results(0)
                raise
            # With nothing to wait for, reading ahead would only delay the result.
            is_idle = len(pending) == 1 and pending[0][1].done()
            yield from drain_results(0 if is_idle else self._max_pending)
        yield from drain_results(0)

    def map_batches[Context, Item, Result](
        self,
        function: Callable[[Item], Result],
        batches: Iterable[tuple[Context, Sequence[Item]]],
    ) -> Iterator[tuple[Context, list[Result]]]:
        """Yield each batch's context and the results of `function` on its items, in input order."""
        map_items = partial(_map_items, function)
        return self._collect_results(
            (context, self._submit(map_items, items)) for context, items in batches
        )

    def map_tasks[Input, Result](
        self, function: Callable[[Input], Result], inputs: Iterable[Input]
    ) -> Iterator[Result]:
        """Return `map(function, inputs)`, for `inputs` that are not empty."""
        submissions = ((None, self._submit(function, argument)) for argument in inputs)
        url = self._executor_config.scheduler_url
        try:
            for _, result in self._collect_results(
                submissions, _TASK_TIMEOUT_SECONDS if url else None
            ):
                yield result
        except TimeoutError as error:
            raise ClaimgraphError(
                f"the cluster at {url} gave no result in {_TASK_TIMEOUT_SECONDS} seconds;"
                " check that it still has workers"
            ) from error

    def analyze_batches[Context](
        self, batches: Iterable[tuple[Context, Sequence[str]]]
    ) -> Iterator[tuple[Context, list[Analysis]]]:
        """Yield each batch's context and analyses, in input order."""

        def submit_batches() -> Iterator[tuple[Context, Future[Any]]]:
            for context, texts in batches:
                self._start_if_needed(len(texts))
                analyze = (
                    self._analyze_remotely
                    if self._executor
                    else partial(_analyze_batch, *self._arguments)
                )
                yield context, self._submit(analyze, texts)

        self._start_if_needed(0)  # so that an unusable cluster fails before anything is read
        for context, result in self._collect_results(submit_batches()):
            yield context, _decode_analyses(result) if isinstance(result, bytes) else result


def analyze_batches[Context](
    batches: Iterable[tuple[Context, Sequence[str]]],
    config: AnalysisConfig,
    executor_config: ExecutorConfig,
    *,
    include_clauses: bool = False,
) -> Iterator[tuple[Context, list[Analysis]]]:
    """Yield each batch's context and analyses, in input order, from workers of their own."""
    with Workers(config, executor_config, include_clauses=include_clauses) as workers:
        yield from workers.analyze_batches(batches)
