"""Detection of Dask workers that give different results, on a real cluster."""

import os
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from pipeline.analysis import executors
from pipeline.analysis.dask_executor import open_dask_executor
from pipeline.schema.analysis import Analysis
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.utils.errors import ClaimgraphError


@pytest.fixture
def cluster(monkeypatch):
    """A cluster of one worker process."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster


def test_open_dask_executor_mixed_workers_raises_error(cluster):
    def analyze(texts):
        """Give another result in each process, as on different processors."""
        return [Analysis(error=str(os.getpid())) for _ in texts]

    def open_executor():
        return open_dask_executor(cluster.scheduler_address, AnalysisConfig(), analyze)

    with Client(cluster, set_as_default=False) as client, open_executor() as (executor, _):
        assert executor.submit(len, "abc").result() == 3
        [first_worker] = client.nthreads()
        cluster.scale(2)
        client.wait_for_workers(2, 120)
        with (
            pytest.raises(ClaimgraphError, match=r"workers tcp:.* and tcp:.* different results"),
            open_executor(),
        ):
            pass
        client.retire_workers([first_worker])
        with pytest.raises(ClaimgraphError, match=r"a new worker on .* different results"):
            executor.submit(len, "abc").result()


def test_map_tasks_cluster_without_workers_raises_error(cluster, monkeypatch):
    config = executors.ExecutorConfig(scheduler_url=cluster.scheduler_address)
    with executors.Workers(AnalysisConfig(), config) as workers:
        assert list(workers.analyze_batches([])) == []
        assert list(workers.map_tasks(len, ["abc"])) == [3]
        with Client(cluster, set_as_default=False) as client:
            cluster.scale(0)
            client.retire_workers(list(client.nthreads()))
        monkeypatch.setattr(executors, "_TASK_TIMEOUT_SECONDS", 0.2)
        with pytest.raises(ClaimgraphError, match="gave no result in"):
            list(workers.map_tasks(len, ["abc"]))
