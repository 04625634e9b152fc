import json
import shlex
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.core.management import CommandError

from pipeline.models import Run
from pipeline.monitoring import notification
from pipeline.utils.errors import ClaimgraphError
from tests.monitoring.posts import LAWSUIT, PURCHASE, build_story, list_items

APPEND_SCRIPT = "import sys; open(sys.argv[1], 'ab').write(sys.stdin.buffer.read())"


class WebhookHandler(BaseHTTPRequestHandler):
    """Answers with the status that ends the path, or not at all if that is `hang`."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if (status := self.path.rpartition("/")[2]) == "hang":
            self.server.is_stopping.wait()
            return
        self.server.bodies.append(body)
        self.send_response(int(status))
        self.send_header("Location", "/200")
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        server.bodies, server.is_stopping = [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/secret"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.is_stopping.set()
        server.shutdown()


def test_publish_failed_destination_loses_no_item(
    add_posts, publish, webhook, tmp_path, monkeypatch
):
    add_posts(*build_story(PURCHASE, 3, 3))
    for destinations, message in [
        ((tmp_path / "missing/brief.md",), "cannot write"),
        ((None, [sys.executable, "-c", "exit(3)"]), "exited with status 3"),
        ((None, None, f"{webhook.url}/302"), "status 302"),
        ((tmp_path / "written.md", None, f"{webhook.url}/500"), "status 500"),
    ]:
        with pytest.raises(ClaimgraphError, match=message) as error:
            publish(*destinations)
        assert "secret" not in str(error.value)
    assert PURCHASE in (tmp_path / "written.md").read_text(encoding="utf-8")
    monkeypatch.setattr(notification, "TIMEOUT_SECONDS", 0.2)
    sleeping_command = [sys.executable, "-c", "import time; time.sleep(60)"]
    with pytest.raises(ClaimgraphError, match=r"timed out.*timed out"):
        publish(None, sleeping_command, f"{webhook.url}/hang")
    add_posts(*build_story(LAWSUIT, 25, 5))
    assert list_items(publish(limit=1)) == [("new", "Zentra", 3), ("new", "Halvery", 5)]
    assert list_items(publish()) == []


def test_ingest_configured_schedule_writes_and_notifies_once(
    publish, run_command, write_posts, webhook, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shell_text = " $(touch injected) @channel <!here>"
    posts = [post | {"text": post["text"] + shell_text} for post in build_story(PURCHASE, 3, 4)]
    command = shlex.join([sys.executable, "-c", APPEND_SCRIPT, str(tmp_path / "mail.txt")])
    settings = {
        "workers": 1,
        "report": "brief-{time}.html",
        "notify-command": command,
        "notify-url": f"{webhook.url}/200",
    }
    config_path = tmp_path / "study.toml"
    config_path.write_text(
        "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        + '[[source]]\nfrom = "feed.jsonl"'
    )
    write_posts(posts, "feed.jsonl")
    assert "Wrote the brief" in run_command("ingest", "--config", config_path)
    assert "brief" not in run_command("ingest", "--config", config_path)
    (body,) = webhook.bodies
    assert shell_text in body["sections"][0]["entries"][0]["quotes"][0]["text"]
    assert PURCHASE in body["text"]
    assert "@channel" not in body["text"]
    assert "<!here>" not in body["text"]
    assert (tmp_path / "mail.txt").read_text(encoding="utf-8").count("$(touch injected)") == 1
    assert not (tmp_path / "injected").exists()

    write_posts(posts + build_story(LAWSUIT, 4, 4), "feed.jsonl")
    with pytest.raises(ClaimgraphError):
        run_command("ingest", "--config", config_path, f"--notify-url={webhook.url}/503")
    assert "status 503" in Run.objects.latest("id").error
    briefs = [path.read_text(encoding="utf-8") for path in sorted(tmp_path.glob("brief-*.html"))]
    assert [(PURCHASE in text, LAWSUIT in text) for text in briefs] == [
        (True, False),
        (False, True),
    ]


def test_ingest_without_options_makes_no_brief(add_posts, run_command, write_posts):
    run_command("ingest", write_posts(build_story(PURCHASE, 3, 4), "feed.jsonl"), "--workers=1")
    assert run_command("report").startswith("# Overview")


@pytest.mark.parametrize(
    "option",
    [
        "--notify-url=ftp://hooks.example/secret",
        "--notify-url=https://ann:secret@hooks.example/",
        "--notify-command=",
        "--notify-command=mail 'unclosed",
        "--notify-command=no-such-program-here",
    ],
)
def test_report_invalid_notification_option_is_refused(run_command, option):
    with pytest.raises(CommandError, match="--notify") as error:
        run_command("report", option)
    assert "secret" not in str(error.value)
