import multiprocessing
import time

import psutil
import pytest
from django.conf import settings
from django.db import connection

from tests.webviz.browser_support import run_server
from tests.webviz.story_posts import STORY_POSTS
from webviz.api import base
from webviz.query_pool import QueryPool


def wait_until(predicate):
    deadline = time.monotonic() + 120
    while not predicate():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.usefixtures("hand_analyzer")
def test_query_pool_worker_answers_until_it_dies(ingest_posts, client, get_json, monkeypatch):
    ingest_posts(STORY_POSTS, nre="off")
    expected = get_json("stories")
    monkeypatch.setattr(base, "query_pool", pool := QueryPool())
    other_processes = set(multiprocessing.active_children())
    pool.start_worker(connection.settings_dict, settings.DATA_HOME)
    (worker,) = set(multiprocessing.active_children()) - other_processes
    try:
        wait_until(lambda: pool._idle_pipes.qsize() == 2)
        with monkeypatch.context() as patch:
            patch.setitem(base._cached_views, "webviz.api.stories.list_stories", pytest.fail)
            assert get_json("stories", nonce=1) == expected
        response = client.get(f"/api/stories/{'0' * 16}")
        assert (response.status_code, "no story" in response.json()["error"]) == (404, True)
    finally:
        worker.kill()
        worker.join()
    assert [get_json("stories", nonce=nonce) for nonce in (2, 3)] == [expected] * 2


def test_serve_killed_leaves_no_query_process(create_hand_store):
    process = create_hand_store(STORY_POSTS).start_process("serve", "--port", 0, "--processes", 2)

    def is_running(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    with run_server(process):
        children = psutil.Process(process.pid).children()
        assert any("spawn_main" in " ".join(child.cmdline()) for child in children)
    wait_until(lambda: not any(map(is_running, children)))
