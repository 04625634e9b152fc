"""Helpers for the tests that run the page in Chromium."""

import re
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

# Chromium logs the API's error responses, which the page handles, and a hint about the login form.
_EXPECTED_LOG_PATTERN = re.compile("responded with a status of (400|401|503)|username fields")
# Reads node and label positions, which a canvas does not expose in the DOM.
GET_SCENE_SCRIPT = """async () => {
    const { graph, scene } = (await import("/static/webviz/graph/viewport.js")).getRenderState();
    const { x, y } = document.getElementById("viewport").getBoundingClientRect();
    return {
        nodes: Object.fromEntries(graph.nodes.map((n) => [
            n.label, [n.position[0] + x, n.position[1] + y]])),
        labels: scene.labels.map(({ text, position: at, width, size, angle }) => (
            { text, at, width, size, angle })),
    };
}"""
expect.set_options(timeout=30_000)


@contextmanager
def run_server(process):
    with process:
        try:
            yield next(
                filter(None, (re.search(r"http://127\S+", line) for line in process.stdout))
            )[0]
        finally:
            process.kill()


@contextmanager
def open_page(chromium, url):
    """Yield a page, and fail on any script error, CSP violation or request to another origin."""
    context = chromium.new_context(viewport={"width": 1400, "height": 850})
    page, problems = context.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on(
        "console",
        lambda message: _EXPECTED_LOG_PATTERN.search(message.text) or problems.append(message.text),
    )
    page.on("request", lambda request: url in request.url or problems.append(request.url))
    yield page
    context.close()
    assert not problems, problems


def wait_for_scene(page):
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    return page.evaluate(GET_SCENE_SCRIPT) if page.locator("#viewport").is_visible() else None


def get_url_parameters(page):
    return parse_qs(urlsplit(page.url).query)
