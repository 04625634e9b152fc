import argparse
import json
import os

import pytest

from pipeline.sources.base import Checkpoint
from pipeline.sources.factory import open_sources
from pipeline.sources.options import add_reading_options, build_reading_options


@pytest.fixture(scope="session")
def open_test_sources():
    """A function that opens a path or URL with command-line options."""
    parser = argparse.ArgumentParser()
    add_reading_options(parser)
    return lambda location, *flags: open_sources(
        str(location), build_reading_options(vars(parser.parse_args(flags)))
    )


@pytest.fixture
def read_items(open_test_sources, tmp_path):
    """A function that returns the items of a path, or of a file of bytes, text or records."""

    def read_content(content, *flags, name="posts.jsonl"):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        if isinstance(content, str | bytes):
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
            content = tmp_path / name
        items = (
            item for source in open_test_sources(content, *flags) for item in source.read_records()
        )
        return [item for item in items if not isinstance(item, Checkpoint)]

    return read_content


@pytest.fixture
def create_incremental_reader(open_test_sources):
    """A factory of functions that each read a source from its last checkpoint."""

    def create_reader(url, *flags):
        def read_changes():
            read_changes.items, read_changes.checkpoints = [], 0
            for item in open_test_sources(url, *flags)[0].read_records(read_changes.state):
                if isinstance(item, Checkpoint):
                    read_changes.state = json.loads(json.dumps(item.state))
                    read_changes.checkpoints += 1
                else:
                    read_changes.items.append(item)
            return sorted(item.text for item in read_changes.items if hasattr(item, "text"))

        read_changes.state = None
        return read_changes

    return create_reader


@pytest.fixture
def ingest_posts(ingest_posts, hand_analyzer):
    """These tests do not depend on claims, so they skip the neural models."""
    return ingest_posts


@pytest.fixture
def search_environment(monkeypatch):
    """Remove the developer's own credentials and proxies from the environment."""
    for name in list(os.environ):
        if name.startswith("CLAIMGRAPH_ES_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
