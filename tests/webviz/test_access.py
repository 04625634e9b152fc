import re
from http.client import HTTPConnection
from ipaddress import ip_address
from urllib.parse import urlencode

import pytest
from django.test import Client, override_settings

from pipeline.store.database import open_store
from pipeline.utils.errors import ClaimgraphError
from webviz import login
from webviz.server import ServerAddress

PASSWORD = "correct horse battery"


@pytest.fixture
def enable_login(ingest_posts, monkeypatch):
    monkeypatch.setattr(login, "password_checker", login.PasswordChecker())
    with override_settings(PASSWORD=PASSWORD):
        yield


def test_server_address_only_loopback_is_private():
    hosts = ["127.0.0.1", "127.0.0.2", "::1", "0.0.0.0", "::", "192.0.2.1"]
    assert [host for host in hosts if ServerAddress(ip_address(host), 0).is_private] == hosts[:3]


def test_proxy_address_unspecified_defaults_to_local_host():
    hosts = ["127.0.0.2", "0.0.0.0", "::", "192.0.2.1"]
    trusted = [ServerAddress(ip_address(host), 0).proxy_address for host in hosts]
    assert trusted == ["127.0.0.1", "127.0.0.1", "::1", "192.0.2.1"]
    assert (
        ServerAddress(ip_address("::"), 0, proxy=ip_address("192.0.2.2")).proxy_address
        == "192.0.2.2"
    )


def test_validate_host_unknown_host_or_proxy_is_rejected(ingest_posts, client):
    assert client.get("/api/graph", headers={"host": "evil.example"}).status_code == 400
    assert client.get("/api/graph", headers={"x-forwarded-for": "127.0.0.9"}).status_code == 403


def test_corrections_cross_site_request_is_rejected(ingest_posts, hand_analyzer):
    ingest_posts(["The flood destroyed the bridge."])
    client = Client(headers={"host": "localhost"}, enforce_csrf_checks=True)
    page = client.get("/")
    assert "default-src 'none'" in page["Content-Security-Policy"]
    token = {"x-csrftoken": client.cookies["claimgraph_csrf"].value}

    def post_hide_request(headers):
        payload = {"action": "hide", "node": "flood"}
        return client.post("/api/corrections", payload, "application/json", headers=headers)

    attempts = [
        {},
        token | {"origin": "http://localhost:81"},
        token | {"origin": "http://localhost"},
    ]
    assert [post_hide_request(headers).status_code for headers in attempts] == [403, 403, 200]


def test_login_protects_all_routes_and_preserves_query(enable_login, client):
    for path in ("graph", "download.csv", "corrections", "nothing"):
        assert client.get(f"/api/{path}").status_code == 401
    assert client.get("/?match=dam")["Location"] == "/login?match=dam"
    assert client.post("/login", {"password": ""}).status_code == 401
    assert client.post("/login?match=dam", {"password": PASSWORD})["Location"] == "/?match=dam"
    assert client.get("/api/graph").status_code == 200
    session = client.cookies["claimgraph_session"].value
    client.post("/logout")
    client.cookies["claimgraph_session"] = session
    assert client.get("/api/graph").status_code == 401


@pytest.mark.parametrize("new_content", ["another long password\n", "short", "", None])
def test_login_changed_password_file_refuses_old_password_and_sessions(
    enable_login, client, tmp_path, new_content
):
    def get_status(password=None):
        headers = {} if password is None else {"authorization": f"Bearer {password}"}
        return client.get("/api/runs", headers=headers).status_code

    path = tmp_path / "password"
    path.write_text(PASSWORD)
    with override_settings(PASSWORD_PATH=path):
        client.post("/login", {"password": PASSWORD})
        assert get_status() == 200
        if new_content is None:
            path.unlink()
        else:
            path.write_text(new_content)
        statuses = [
            get_status(candidate) for candidate in (None, PASSWORD, (new_content or "").strip())
        ]
    is_valid = new_content == "another long password\n"
    assert statuses == ([401, 401, 200] if is_valid else [401, 503, 503])


def test_stale_csrf_token_logs_out_or_shows_login_form_unless_cross_origin(enable_login):
    client = Client(headers={"host": "localhost"})
    client.post("/login", {"password": PASSWORD})
    client.handler.enforce_csrf_checks = True
    assert b"form had expired" in client.post("/login", {"password": PASSWORD}).content
    for origin, expected_status in [("http://localhost:81", 200), ("http://localhost", 401)]:
        client.post("/logout", headers={"origin": origin})
        assert client.get("/api/runs").status_code == expected_status


def test_login_non_ascii_bearer_password_is_accepted(enable_login, client):
    header = "Bearer blåbærsyltetøy".encode().decode("latin-1")
    with override_settings(PASSWORD="blåbærsyltetøy"):
        assert client.get("/api/runs", headers={"authorization": header}).status_code == 200


def test_login_failures_are_rate_limited_per_ip_and_in_total(enable_login, client, monkeypatch):
    def send_password(password, last_octet):
        headers = {"authorization": f"Bearer {password}"}
        return client.get(
            "/api/runs", headers=headers, REMOTE_ADDR=f"127.0.0.{last_octet}"
        ).status_code

    assert [send_password("wrong", 1) for _ in range(6)] == [401] * 5 + [429]
    assert (send_password(PASSWORD, 1), send_password(PASSWORD, 2)) == (429, 200)
    for last_octet in range(2, 97):
        send_password("wrong", last_octet)
    assert send_password(PASSWORD, 200) == 429
    monkeypatch.setattr(login, "RATE_LIMIT_WINDOW_SECONDS", 0)
    assert send_password(PASSWORD, 1) == 200


def test_login_behind_tls_proxy_sets_secure_session(cli):
    """Send the requests that a local reverse proxy would forward."""
    open_store(cli.data_directory, create=True)
    with cli.start_process("serve", "--port", 0, "--url", "https://Graph.example:443/") as server:
        try:
            ports = (re.search(r"127.0.0.1:(\d+)", line) for line in server.stdout)
            port = int(next(filter(None, ports))[1])
            password = (cli.data_directory / "password").read_text().strip()
            assert (cli.data_directory / "password").stat().st_mode & 0o077 == 0

            def send_request(path, form=None, client_ip="127.0.0.5", **headers):
                headers |= {"Host": "graph.example", "Origin": "https://graph.example"}
                headers |= {"X-Forwarded-For": client_ip}
                headers |= {"Content-Type": "application/x-www-form-urlencoded"}
                connection = HTTPConnection("127.0.0.1", port)
                connection.request("POST" if form else "GET", path, urlencode(form or {}), headers)
                response = connection.getresponse()
                connection.close()
                return response.status, response.headers.get_all("Set-Cookie")

            def log_in(submitted_password, client_ip):
                form = {
                    "password": submitted_password,
                    "csrfmiddlewaretoken": csrf.partition("=")[2],
                }
                return send_request("/login", form, client_ip, Cookie=csrf)

            assert send_request("/api/graph")[0] == 401
            csrf = send_request("/login")[1][0].partition(";")[0]
            assert [log_in("wrong", "127.0.0.6")[0] for _ in range(6)][-1] == 429
            status, cookies = log_in(password, "127.0.0.7")
            assert (status, ["Secure" in cookie for cookie in cookies]) == (302, [True, True])
            session = "; ".join(cookie.partition(";")[0] for cookie in cookies)
            assert send_request("/api/graph", Cookie=session)[0] == 200
            (cli.data_directory / "password").write_text(PASSWORD)
            assert send_request("/api/graph", Cookie=session)[0] == 401
        finally:
            server.kill()


def test_serve_short_password_raises_error(ingest_posts, run_command, monkeypatch):
    monkeypatch.setenv("CLAIMGRAPH_PASSWORD", "")
    with override_settings(), pytest.raises(ClaimgraphError, match="12 characters"):
        run_command("serve", "--port=0", "--url=https://graph.example")
