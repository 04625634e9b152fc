import json
import shutil

import pytest
from django.core.management import call_command
from django.test import Client
from playwright.sync_api import sync_playwright

from tests.webviz.browser_support import open_page, wait_for_scene


@pytest.fixture(scope="module")
def chromium(server_url, skip_or_fail):
    """Launch Chromium after the module's server, since Django refuses queries in its event loop."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path or skip_or_fail("install Chromium"))


@pytest.fixture(scope="module")
def page(chromium, server_url):
    with open_page(chromium, server_url) as page:
        yield page


@pytest.fixture
def load_view(page, server_url):
    def navigate_to_query(query="", width=1400):
        page.set_viewport_size({"width": width, "height": 850})
        page.goto(f"{server_url}?{query}")
        return wait_for_scene(page)

    return navigate_to_query


@pytest.fixture(scope="session")
def create_hand_store(create_cli, open_empty_store, tmp_path_factory):
    """Return a function that ingests records with a HandAnalyzer, and returns the store's CLI."""
    from pipeline.analysis import executors
    from tests.hand_analysis import HandAnalyzer

    def ingest_records(records, *options):
        cli, analyzer = create_cli(), HandAnalyzer()
        cli.data_directory.rmdir()
        open_empty_store(cli.data_directory)
        path = tmp_path_factory.mktemp("posts") / "posts.jsonl"
        path.write_text("\n".join(map(json.dumps, records)), encoding="utf-8")
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.setattr(executors, "_analyze_batch", lambda *args: analyzer(args[-1]))
            call_command("ingest", str(path), "--workers=1", "--nre=off", *options)
        return cli

    return ingest_records


@pytest.fixture
def client():
    return Client(headers={"host": "localhost"})


@pytest.fixture
def get_json(client):
    """Return a function that requests an API route, asserts status 200 and returns its JSON."""

    def request_json(path, **query):
        response = client.get(f"/api/{path}", query)
        assert response.status_code == 200, response.content
        return response.json()

    return request_json


@pytest.fixture(scope="session")
def add_inferences():
    """Return a function that adds rows like those of `complete`, `attributes` and `prototypes`."""
    from pipeline.models import Attribute, Prototype, PrototypeMember, Suggestion
    from pipeline.store.lookup import find_node

    def create_rows(name, object_name, word):
        node = find_node(name)
        Suggestion.objects.create(
            subject=node, predicate="resemble", object=find_node(object_name), probability=0.6
        )
        mention = node.mentions.filter(post__body__contains=word).earliest("post")
        text = mention.post.text
        span = [start := text.cleaned.index(word), start + len(word)]
        mention_fields = {
            "post": mention.post,
            "mention_index": mention.mention_index,
            "confidence": 0.9,
        }
        Attribute.objects.create(name="state", value=word, span=span, **mention_fields)
        Attribute.objects.create(name="colour", value="red", images=["a.jpg"], **mention_fields)
        elements = [{"role": "Theme", "label": word, "uri": None}]
        prototype = Prototype.objects.create(frame="Some_event", elements=elements, size=1)
        PrototypeMember.objects.create(
            prototype=prototype, text=text, spans={"Theme": [span]}, similarity=1
        )

    return create_rows
