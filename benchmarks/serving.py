"""A `claimgraph serve` subprocess, and a client that builds requests for every API route."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from http.cookiejar import CookieJar
from itertools import count
from random import Random
from typing import Any
from urllib.parse import quote
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import psutil
from measuring import CLAIMGRAPH_COMMAND

RequestFactories = dict[str, Callable[[], Request]]

_SECONDS_PER_WEEK = 604_800
_IDLE_SECONDS = 5


@contextmanager
def start_server(data_directory: str, database_url: str = "") -> Iterator[tuple[str, int]]:
    """Serve the store in `data_directory` or at `database_url`. Yield the URL and process id."""
    command = [*CLAIMGRAPH_COMMAND, "serve", "--port", "0"]
    environment = os.environ | {"CLAIMGRAPH_HOME": data_directory, "DATABASE_URL": database_url}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        assert server.stdout
        url_match = re.search(r"http://\S+", server.stdout.readline())
        try:
            yield (url_match[0], server.pid) if url_match else sys.exit("the server did not start")
        finally:
            server.terminate()


def list_server_processes(server_pid: int) -> list[psutil.Process]:
    server = psutil.Process(server_pid)
    return [server, *server.children()]


def get_cpu_seconds(server_pid: int) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in list_server_processes(server_pid))


def wait_until_preloaded(server_pid: int) -> None:
    """Wait until the server has used no CPU time for longer than its delay before preloading."""
    previous_seconds = -1.0
    while (cpu_seconds := get_cpu_seconds(server_pid)) - previous_seconds > 0.05:
        previous_seconds = cpu_seconds
        time.sleep(_IDLE_SECONDS)


class ApiClient:
    """An API client whose requests refer to the 500 leading claims and 200 leading stories."""

    def __init__(self, url: str) -> None:
        self._url, self._nonces, self.random = f"{url}api/", count(), Random(0)
        cookies = CookieJar()
        self._open = build_opener(ProxyHandler({}), HTTPCookieProcessor(cookies)).open
        self._open(url).close()
        self._csrf_headers = {"X-CSRFToken": next(iter(cookies)).value or ""}
        self._claims = self.fetch_json(self.build_get_request("claims?count=500"))["claims"]
        self._stories = self.fetch_json(self.build_get_request("stories?count=200"))["stories"]

    def build_get_request(self, route: str) -> Request:
        """Return a GET request for `route`, with a nonce that bypasses the response cache."""
        return Request(f"{self._url}{route}&nonce={next(self._nonces)}")

    def _build_json_request(self, method: str, route: str, **body: str) -> Request:
        headers = self._csrf_headers | {"Content-Type": "application/json"}
        return Request(self._url + route, json.dumps(body).encode(), headers, method=method)

    def fetch_json(self, request: Request) -> Any:
        with self._open(request) as response:
            return json.load(response)

    def measure_latency_ms(self, request: Request) -> float:
        start_time = time.perf_counter()
        with self._open(request) as response:
            response.read()
        return 1000 * (time.perf_counter() - start_time)

    def _sample_claim_id(self) -> str:
        return str(self.random.choice(self._claims)["id"])

    def _sample_node_field(self, field: str = "id") -> str:
        return quote(self.random.choice(self._claims)["subject"][field].split()[0])

    def _sample_story_field(self, field: str = "id") -> str:
        return quote(self.random.choice(self._stories)[field])

    def _sample_week_query(self) -> str:
        """Return the filter for a week with a leading claim. No cache has seen its bounds."""
        timestamps = [claim["last_seen"] for claim in self._claims if claim["last_seen"]]
        last_seen = datetime.fromisoformat(self.random.choice(timestamps or ["2020-01-01"]))
        end = last_seen.timestamp() + self.random.randrange(1, _SECONDS_PER_WEEK // 7)
        since, until = (
            datetime.fromtimestamp(timestamp, UTC) for timestamp in (end - _SECONDS_PER_WEEK, end)
        )
        return f"since={since:%FT%T}&until={until:%FT%T}"

    def build_browsing_factories(self) -> RequestFactories:
        """Return a request factory for each route that graph browsing uses, by label."""
        get = self.build_get_request
        sample_node, sample_story = self._sample_node_field, self._sample_story_field
        sample_week = self._sample_week_query
        filter_values = self.fetch_json(self.build_get_request("filters?"))
        thread_paths = [
            f"{story['id']}/threads/{post['key']}"
            for story in self._stories[:20]
            for post in self.fetch_json(get(f"stories/{story['id']}/posts?count=5"))["posts"]
        ]

        def sample_filter(name: str) -> str:
            return f"{name}={quote(self.random.choice(filter_values[name] or ['']))}"

        return {
            "opening graph": lambda: get("graph?"),
            "completion": lambda: get(f"nodes?name={sample_node('label').partition('%')[0][:4]}"),
            "node": lambda: get(f"nodes/{sample_node()}?"),
            "a node's claims": lambda: get(f"claims?count=15&around={sample_node()}"),
            "a node's posts": lambda: get(f"nodes/{sample_node()}/posts?"),
            "claim": lambda: get(f"claims/{self._sample_claim_id()}?"),
            "a claim's posts": lambda: get(f"claims/{self._sample_claim_id()}/posts?"),
            "table": lambda: get(f"claims?start={100 * self.random.randrange(20)}"),
            "graph around a node": lambda: get(f"graph?around={sample_node()}"),
            "graph of a search": lambda: get(f"graph?match={sample_node('label')}"),
            "graph of a frame": lambda: get(f"graph?{sample_filter('frame')}"),
            "graph of an author": lambda: get(f"graph?{sample_filter('author')}"),
            "graph of a week": lambda: get(f"graph?{sample_week()}"),
            "graph of a source": lambda: get(f"graph?{sample_filter('source')}"),
            "path": lambda: get(f"graph?from={sample_node()}&to={sample_node()}"),
            "timeline of a node": lambda: get(f"timeline?around={sample_node()}"),
            "timeline of a week": lambda: get(f"timeline?{sample_week()}"),
            "emerging in a week": lambda: get(f"emerging?{sample_week()}"),
            "claim count of a week": lambda: get(f"claims/count?{sample_week()}"),
            "contested in a week": lambda: get(f"contested?{sample_week()}"),
            "events": lambda: get("events?"),
            "events of a week": lambda: get(f"events?{sample_week()}"),
            "event": lambda: get(f"events/{sample_story()}?"),
            "stories": lambda: get(f"stories?start={25 * self.random.randrange(20)}"),
            "stories of a week": lambda: get(f"stories?{sample_week()}"),
            "stories of an event": lambda: get(f"stories?event={sample_story()}"),
            "stories of a search": lambda: get(f"stories?match={sample_story('label')}"),
            "story": lambda: get(f"stories/{sample_story()}?"),
            "a story's posts": lambda: get(f"stories/{sample_story()}/posts?"),
            "thread": lambda: get(f"stories/{self.random.choice(thread_paths)}?"),
            "graph of an event": lambda: get(f"graph?event={sample_story()}"),
        }

    def build_remaining_factories(self, texts: Sequence[str]) -> RequestFactories:
        """Return a request factory for each remaining route.

        These create corrections and undo them.
        """
        get = self.build_get_request

        def fetch_first_id(collection: str) -> str:
            return str(self.fetch_json(get(f"{collection}?count=1"))[collection][0]["id"])

        claims_to_hide = iter(self._claims)
        prototype_factories: RequestFactories = {
            "a prototype's posts": lambda: get(f"prototypes/{fetch_first_id('prototypes')}/posts?")
        }
        if not self.fetch_json(get("prototypes?"))["prototypes"]:
            prototype_factories.clear()
        return {
            "download as GEXF": lambda: get("download.gexf?"),
            "prototypes": lambda: get("prototypes?"),
            **prototype_factories,
            "groupings": lambda: get("groupings?"),
            "contrast of years": lambda: get("contrast?by=post.year"),
            "contrast as SVG": lambda: get("contrast.svg?by=post.year"),
            "filters": lambda: get("filters?"),
            "status": lambda: get("status?"),
            "runs": lambda: get("runs?"),
            "try a post": lambda: self._build_json_request(
                "POST", "analyse", text=self.random.choice(texts)
            ),
            "correct": lambda: self._build_json_request(
                "POST", "corrections", action="hide", claim=next(claims_to_hide)["id"]
            ),
            "corrections": lambda: get("corrections?"),
            "undo": lambda: self._build_json_request(
                "DELETE", f"corrections/{fetch_first_id('corrections')}"
            ),
        }
