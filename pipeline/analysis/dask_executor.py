"""An executor that runs batches on a Dask cluster."""

import logging
import platform
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

from pipeline.analysis.version import compute_analysis_version, hash_custom_files
from pipeline.merging.version import compute_merging_version
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.stories.version import compute_grouping_version, compute_summary_version
from pipeline.utils import optional_dependencies
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import compute_id

_CONNECT_TIMEOUT_SECONDS, _WORKER_TIMEOUT_SECONDS = 10, 120
# Their confidences and relation logits reveal a processor on which the int8 models round otherwise.
PROBE_TEXTS = (
    "Police in Ottawa say Maria Voss, a former minister of Canada, did not sell Zentra to Kelmore.",
    "BREAKING: earthquake hits Manila, 12 people killed as the Red Cross sends aid from Japan",
    "Angela Merkel met Barack Obama in Berlin today, and Siemens may buy Alstom, Reuters reports",
    "so the mayor of Boston denied the FBI arrested two brothers from Watertown?? not sure tbh",
    "Floods hit Calgary after the Bow River burst its banks and Alberta evacuated towns.",
    "Tom Reyes, born in Sydney and plays for Chelsea, married the Spanish singer Lucia Marin.",
    "Lufthansa confirms that a Germanwings plane from Barcelona to Dusseldorf crashed in the Alps",
    "Protesters blocked a road near Ferguson while Governor Nixon of Missouri declared a curfew.",
)

AnalyzeFunction = Callable[[Sequence[str]], object]
# This process's digest of the probe texts, for each installation and configuration.
_probe_digests: dict[tuple[int, AnalysisConfig], int] = {}


@dataclass(frozen=True)
class _Probe:
    """An analysis of PROBE_TEXTS, which each worker runs once."""

    analyze: AnalyzeFunction
    cache_key: tuple[int, AnalysisConfig]

    def compute_digest(self) -> int:
        if self.cache_key not in _probe_digests:
            installation_hash, config = self.cache_key
            if _hash_installation(config) != installation_hash:
                raise _build_version_error(f"on {platform.node()}")
            _probe_digests[self.cache_key] = compute_id(self.analyze(PROBE_TEXTS))
        return _probe_digests[self.cache_key]

    def run_if_equal(self, expected_digest: int, function: Callable[[], Any]) -> Any:
        if self.compute_digest() != expected_digest:
            raise _build_mismatch_error(
                f"a new worker on {platform.node()} and the earlier workers"
            )
        return function()


def _hash_installation(config: AnalysisConfig) -> int:
    """Hash all that a worker's tasks depend on: analysis, claim merging and story descriptions."""
    return compute_id(
        *(version("claimgraph"), compute_analysis_version(config), hash_custom_files(config)),
        *(compute_merging_version(), compute_grouping_version(), compute_summary_version()),
    )


def _build_version_error(worker: str) -> ClaimgraphError:
    return ClaimgraphError(
        f"the worker {worker} needs the same versions of claimgraph, spaCy, lemminflect and"
        " py3langid, and any trained relation extractor or name index at the same path as here"
    )


def _build_mismatch_error(workers: str) -> ClaimgraphError:
    return ClaimgraphError(
        f"{workers} give different results for the same text; use one processor type (such as Arm,"
        " or x86 with AVX2 or with AVX-512) and one onnxruntime version for all workers"
    )


class _ProbingExecutor(Executor):
    """An executor that requires equal probe results from all workers, including later ones."""

    def __init__(self, client: Any, probe: _Probe) -> None:
        # A worker that fails here is either gone, or reports its error in its first task.
        digests = client.run(probe.compute_digest, on_error="ignore")
        workers_by_digest = {digest: worker for worker, digest in digests.items()}
        if len(workers_by_digest) > 1:
            workers = " and ".join(sorted(workers_by_digest.values()))
            raise _build_mismatch_error(f"the workers {workers}")
        self._executor: Executor = client.get_executor(pure=False)
        expected_digest = self._executor.submit(probe.compute_digest).result()
        self._run_task = partial(probe.run_if_equal, expected_digest)

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._executor.submit(self._run_task, partial(function, *args, **kwargs))


@contextmanager
def open_dask_executor(
    scheduler_url: str, config: AnalysisConfig, analyze: AnalyzeFunction
) -> Iterator[tuple[Executor, int]]:
    """Connect to `scheduler_url`, and yield (executor, max_pending).

    Its workers must have this process's versions, and agree with each other on `analyze`.
    """
    optional_dependencies.require_extra("cluster", ["distributed"], needed_by="--cluster")
    from distributed import Client, KilledWorker

    try:
        client = Client(scheduler_url, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClaimgraphError(
            f"cannot reach a Dask scheduler at {scheduler_url}: {error}"
        ) from error
    with client:
        if not client.nthreads():
            logging.getLogger(__name__).info("waiting for a worker to join %s", scheduler_url)
        try:
            client.wait_for_workers(1, _WORKER_TIMEOUT_SECONDS)
        except TimeoutError as error:
            raise ClaimgraphError(f"no worker has joined the cluster at {scheduler_url}") from error
        local_hash = _hash_installation(config)
        for worker, worker_hash in client.run(
            _hash_installation, config, on_error="return"
        ).items():
            if worker_hash != local_hash:
                raise _build_version_error(worker)
        try:
            executor = _ProbingExecutor(client, _Probe(analyze, (local_hash, config)))
            # Dask reschedules the batches of a failed worker.
            yield executor, 2 * sum(client.nthreads().values())
        except (CancelledError, KilledWorker) as error:
            raise ClaimgraphError(
                f"the cluster at {scheduler_url} dropped a batch; run again to get the rest"
            ) from error
