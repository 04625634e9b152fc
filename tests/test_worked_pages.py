"""Runs the manual's worked examples with the bundled models, and compares their output."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize("page_name", ["contrast.md", "monitoring.md"])
def test_worked_page_commands_print_documented_output(
    page_name, open_empty_store, run_command, tmp_path, monkeypatch
):
    open_empty_store(tmp_path / "home")
    monkeypatch.chdir(shutil.copytree(DOCS / "examples", tmp_path / "examples"))
    session = re.search(r"```console\n(.*?)```", (DOCS / page_name).read_text("utf-8"), re.DOTALL)
    steps = session[1].split("$ claimgraph ")[1:]
    assert steps
    for step in steps:
        command, _, expected = step.partition("\n")
        arguments = shlex.split(command) + ["--workers=1"] * command.startswith("ingest")
        output = run_command(*arguments)
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(expected, output, flags), output
