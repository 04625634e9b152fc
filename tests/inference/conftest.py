import re
import shlex
from pathlib import Path

import pytest

from pipeline.inference import require_inference_extra
from pipeline.pretrained.downloads import IMAGE_MODEL, SENTENCE_MODEL
from pipeline.utils.errors import ClaimgraphError


@pytest.fixture(scope="session")
def inference_extra(skip_or_fail):
    try:
        require_inference_extra()
    except ClaimgraphError as error:
        skip_or_fail(str(error))


@pytest.fixture(scope="session")
def pretrained_models(inference_extra, skip_or_fail):
    try:
        SENTENCE_MODEL.fetch_files(), IMAGE_MODEL.fetch_files()
    except ClaimgraphError as error:
        skip_or_fail(str(error))


@pytest.fixture
def run_docs_example(ingest_posts, run_command, tmp_path, monkeypatch):
    """Return a function that runs a page's worked example and returns the commands' outputs."""

    def run_example(page):
        text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
        pattern = r"## A worked example.*?```python\n(.*?)```.*?```sh\n(.*?)```"
        script, commands = re.search(pattern, text, re.DOTALL).groups()
        monkeypatch.chdir(tmp_path)
        exec(script, {})
        return [run_command(*shlex.split(line)[1:]) for line in commands.splitlines()]

    return run_example
