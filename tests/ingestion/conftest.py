import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def postgresql(find_free_port, skip_or_fail):
    debian_paths = map(str, Path("/usr/lib/postgresql").glob("*/bin"))
    initdb = shutil.which("initdb", path=os.pathsep.join([os.environ["PATH"], *debian_paths]))
    if not initdb:
        skip_or_fail("install PostgreSQL's server")
    port = find_free_port()
    with tempfile.TemporaryDirectory() as directory:
        options = {"cwd": directory, "check": True, "stdout": subprocess.DEVNULL}
        if os.getuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(directory, options.setdefault("user", "nobody"))
        control = [Path(initdb).with_name("pg_ctl"), "-D", "data", "-l", "log"]
        subprocess.run(
            [initdb, "-N", "-Atrust", "-Uanalyst", "-EUTF8", "--locale=C", "data"], **options
        )
        subprocess.run(
            [*control, "-o", f"-F -h 127.0.0.1 -p {port} -k {directory}", "start"], **options
        )
        yield f"postgresql://analyst@127.0.0.1:{port}/postgres"
        subprocess.run([*control, "-m", "immediate", "stop"], **options)
