"""Measurement of a command's wall time, CPU time and peak memory."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

CLAIMGRAPH_COMMAND = [sys.executable, str(Path(__file__).parents[1] / "manage.py")]


@dataclass(frozen=True)
class ResourceUsage:
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float  # of the largest process


def measure_command(
    command: Sequence[str], data_directory: Path, database_url: str = ""
) -> ResourceUsage:
    """Run `command` on the store in `data_directory` or at `database_url`, and return its usage."""
    # Use a small wrapper process, since a child inherits its parent's peak memory.
    environment = os.environ | {
        "CLAIMGRAPH_HOME": str(data_directory),
        "DATABASE_URL": database_url,
    }
    result = subprocess.run(
        [sys.executable, __file__, *command], env=environment, capture_output=True
    )
    if result.returncode:
        sys.exit(f"failed: {' '.join(command)}\n{result.stderr.decode()}")
    return ResourceUsage(*json.loads(result.stdout))


if __name__ == "__main__":
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
    cpu_seconds = usage.ru_utime + usage.ru_stime
    print([time.perf_counter() - started, cpu_seconds, usage.ru_maxrss / 1024])
    sys.exit(bool(status))
