"""Checks for optional dependencies."""

import shlex
import subprocess
import sys
from collections.abc import Iterable
from importlib.util import find_spec

from pipeline.utils.errors import ClaimgraphError


def require_extra(extra: str, modules: Iterable[str], *, needed_by: str) -> None:
    """Raise an error with the pip command for `extra` if any of `modules` is missing.

    The command uses the running interpreter, whose pip resolves `extra` from the installed
    package's metadata, regardless of where the package was installed from.
    """
    if not all(map(find_spec, modules)):
        join_arguments = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
        install_command = join_arguments(
            [sys.executable, "-m", "pip", "install", f"claimgraph[{extra}]"]
        )
        raise ClaimgraphError(f"{needed_by} needs the `{extra}` extra: {install_command}")
