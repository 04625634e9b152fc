"""Benchmark of the web interface: python benchmarks/api.py HOME [REQUESTS]

Chromium loads the page and pans a graph of 5,000 edges. Once the server has preloaded its indexes,
eight concurrent clients send 10 * REQUESTS mixed requests, then REQUESTS (default 48) to each
route. "New" requests bypass the server's response cache, and "again" repeats them.
"""

import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from urllib.request import Request

from playwright.sync_api import sync_playwright
from serving import ApiClient, get_cpu_seconds, start_server, wait_until_preloaded

CLIENT_COUNT, EDGE_COUNT = 8, 5000
# Dispatches one mousemove event per animation frame, and returns the frame intervals in ms.
PAN_SCRIPT = """async () => {
  const viewport = document.getElementById("viewport"), gaps = [];
  const send = (target, type, step) => target.dispatchEvent(new MouseEvent(type, {
    view: window, bubbles: true, buttons: 1,
    clientX: 500 + 150 * Math.sin(step / 20), clientY: 400 + 80 * Math.sin(step / 13),
  }));
  send(viewport, "mousedown", 0);
  for (let step = 1, last = await new Promise(requestAnimationFrame); step <= 180; step++) {
    send(window, "mousemove", step);
    gaps.push(-last + (last = await new Promise(requestAnimationFrame)));
  }
  send(window, "mouseup", 180);
  return gaps;
}"""
REPAINT_SCRIPT = """async () => {
  const { repaintGraph } = await import("/static/webviz/graph/viewport.js");
  const started = performance.now();
  repaintGraph();
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
  return performance.now() - started;
}"""
GRAPH_READY_SELECTOR = "#viewport[aria-busy=false]"


def compute_p95(durations: list[float]) -> float:
    return sorted(durations)[int(0.95 * (len(durations) - 1) + 0.5)]


def benchmark_routes(client: ApiClient, server_pid: int, request_count: int) -> None:
    """Print each route's latency for one client, and for `CLIENT_COUNT` concurrent clients."""
    factories_by_name = client.build_browsing_factories()
    factories = list(factories_by_name.values())

    def build_mixed_request() -> Request:
        return client.random.choice(factories)()

    header = f"1 client, median ms | {CLIENT_COUNT} clients, p95 ms: new | again | CPU ms, new"
    print(f"| request | {header} |\n{'|---' * 5}|")

    def print_row(name: str, build_request: Callable[[], Request], batch_size: int) -> None:
        single_client_ms = median(
            client.measure_latency_ms(build_request())
            for _ in range(max(batch_size // CLIENT_COUNT, 1))
        )
        batch = [build_request() for _ in range(batch_size)]
        with ThreadPoolExecutor(CLIENT_COUNT) as executor:
            start_seconds = get_cpu_seconds(server_pid)
            uncached_ms = compute_p95(list(executor.map(client.measure_latency_ms, batch)))
            cpu_ms = 1000 * (get_cpu_seconds(server_pid) - start_seconds) / batch_size
            cached_ms = compute_p95(list(executor.map(client.measure_latency_ms, batch)))
        cells = (f"{value:.0f}" for value in (single_client_ms, uncached_ms, cached_ms, cpu_ms))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    # The mixed requests go first, so that the other rows have not filled any cache for them.
    wait_until_preloaded(server_pid)
    print_row("all of those below, mixed", build_mixed_request, 10 * request_count)
    for name, build_request in factories_by_name.items():
        print_row(name, build_request, request_count)


def benchmark_page(url: str) -> None:
    """Print the load, layout, pan and repaint times of the page at `url` in Chromium."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 860})
        page.set_default_timeout(300_000)
        page.goto(f"{url}static/webviz/icon.svg")
        page.wait_for_timeout(3000)  # until Chromium has started
        for visit_label in ("of a server just started", "on a second visit"):
            page.goto(url, wait_until="commit")
            render_time = page.wait_for_function(
                f"() => document.querySelector('{GRAPH_READY_SELECTOR}') && performance.now()"
            )
            print(f"First graph {visit_label}: {render_time.json_value():.0f} ms")
            page.wait_for_function("() => !document.querySelector('[aria-busy=true]')")
        client = ApiClient(url)
        claims = client.fetch_json(client.build_get_request(f"graph?top={2 * EDGE_COUNT}"))[
            "claims"
        ]
        edge_ranks = [rank for rank, claim in enumerate(claims, 1) if claim["object"]][:EDGE_COUNT]
        page.goto(f"{url}?top={edge_ranks[-1]}")
        page.wait_for_selector(GRAPH_READY_SELECTOR)
        print(f"{len(edge_ranks):,} edges laid out: {page.evaluate('performance.now()'):.0f} ms")
        frame_intervals = page.evaluate(PAN_SCRIPT)
        assert "zoom=" in page.evaluate("location.search"), "panning did not set the zoom parameter"
        print(
            f"Frame while panning them: median {median(frame_intervals):.1f} ms,"
            f" p95 {compute_p95(frame_intervals):.1f} ms"
        )
        print(f"Repaint after panning: {page.evaluate(REPAINT_SCRIPT):.0f} ms\n")


def main(data_directory: str, request_count: str = "48") -> None:
    with start_server(data_directory) as (url, server_pid):
        benchmark_page(url)
        benchmark_routes(ApiClient(url), server_pid, int(request_count))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
