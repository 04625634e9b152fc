"""A temporary two-node Elasticsearch cluster on 127.0.0.1, with TLS and authentication."""

import hashlib
import json
import os
import shutil
import signal
import ssl
import subprocess
import time
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

PASSWORD = "hunter2-of-the-test-cluster"
# Each user has the role of the same name. `reader` has the privileges that the manual asks for.
PRIVILEGES_BY_USER = {
    "superuser": None,
    "reader": ["read", "view_index_metadata"],
    "searcher": ["read"],
}
NODE_NAMES = ("first", "second")
JVM_OPTIONS = (
    "-Xms384m -Xmx384m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.io.tmpdir=${ES_TMPDIR}"
)
START_TIMEOUT_SECONDS = 600


def send_request(method, url, body=""):
    """Send a request to a test server as the superuser, without claimgraph's client."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    headers = {
        "content-type": "application/json",
        "authorization": f"Basic {b64encode(f'superuser:{PASSWORD}'.encode()).decode()}",
    }
    data = (body if isinstance(body, str) else json.dumps(body)).encode()
    opener = build_opener(ProxyHandler({}), HTTPSHandler(context=context))
    try:
        with opener.open(Request(url, data, headers, method=method)) as response:
            return json.load(response)
    except HTTPError as error:
        raise OSError(f"{error}: {error.read().decode()}") from None


def _hash_password():
    salt = os.urandom(32)
    digest = hashlib.pbkdf2_hmac("sha512", PASSWORD.encode(), salt, 1000, dklen=32)
    return f"{{PBKDF2}}1000${b64encode(salt).decode()}${b64encode(digest).decode()}"


class ElasticsearchCluster:
    """Clients connect to the first node, which is the only master-eligible one."""

    def __init__(self, home, directory, certificate_directory, find_free_port):
        self._home, self._directory, self._processes = Path(home), Path(directory), {}
        self._ports = {name: (find_free_port(), find_free_port()) for name in NODE_NAMES}
        self.url = f"https://127.0.0.1:{self._ports['first'][0]}"
        for name in NODE_NAMES:
            self._configure_node(name, certificate_directory)
        # Elasticsearch refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            subprocess.run(["chown", "-R", self._user, directory], check=True)

    def _configure_node(self, name, certificate_directory):
        # The server writes to its home directory, so each node has its own.
        node_directory = self._directory / name
        config_directory = node_directory / "config"
        shutil.copytree(self._home, node_directory)
        for subdirectory in ("logs", "plugins", "tmp"):
            (node_directory / subdirectory).mkdir(exist_ok=True)
        shutil.copytree(certificate_directory, config_directory / "tls")
        settings = {
            "node.name": name,
            "node.roles": ["master", "data", "remote_cluster_client"]
            if name == "first"
            else ["data"],
            "network.host": "127.0.0.1",
            "http.port": self._ports[name][0],
            "transport.port": self._ports[name][1],
            "discovery.seed_hosts": [f"127.0.0.1:{self._ports['first'][1]}"],
            "cluster.initial_master_nodes": ["first"] if name == "first" else [],
            "cluster.routing.allocation.disk.threshold_enabled": False,
            "action.destructive_requires_name": False,
            "xpack.security.enabled": True,
            "xpack.security.http.ssl.enabled": True,
            "xpack.security.http.ssl.key": "tls/node.key",
            "xpack.security.http.ssl.certificate": "tls/node.pem",
        }
        roles = {
            user: {"indices": [{"names": ["*"], "privileges": privileges}]}
            for user, privileges in PRIVILEGES_BY_USER.items()
            if privileges
        }
        files = {
            "elasticsearch.yml": [f"{key}: {json.dumps(value)}" for key, value in settings.items()],
            "roles.yml": [f"{user}: {json.dumps(role)}" for user, role in roles.items()],
            "users": [f"{user}:{_hash_password()}" for user in PRIVILEGES_BY_USER],
            "users_roles": [f"{user}:{user}" for user in PRIVILEGES_BY_USER],
            "jvm.options": JVM_OPTIONS.split(),
        }
        for file_name, lines in files.items():
            (config_directory / file_name).write_text("\n".join(lines) + "\n")

    def start_stopped_nodes(self):
        for name in NODE_NAMES:
            if name not in self._processes:
                self._start_node(name)

    def _start_node(self, name):
        node_directory = self._directory / name
        java_home = (
            os.environ.get("ES_JAVA_HOME") or Path(shutil.which("java")).resolve().parents[1]
        )
        environment = {
            "PATH": os.defpath,
            "ES_JAVA_HOME": java_home,
            "ES_TMPDIR": node_directory / "tmp",
            "CLI_JAVA_OPTS": "-XX:TieredStopAtLevel=1",
        }
        with (self._directory / f"{name}.log").open("a") as log_file:
            self._processes[name] = subprocess.Popen(
                [node_directory / "bin/elasticsearch"],
                cwd=node_directory,
                env=environment,
                user=self._user,
                process_group=0,
                stdin=subprocess.DEVNULL,
                stdout=log_file,
                stderr=log_file,
            )

    def kill_node(self, name):
        """Kill the node's launcher and server processes, as a crash would."""
        process = self._processes.pop(name)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def wait_until_ready(self):
        """Wait until both nodes have joined, and all shards are available."""
        conditions = f"wait_for_status=green&wait_for_nodes={len(NODE_NAMES)}&timeout=5s"
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while time.monotonic() < deadline and all(
            process.poll() is None for process in self._processes.values()
        ):
            with suppress(OSError):
                send_request("GET", f"{self.url}/_cluster/health?{conditions}")
                return
            time.sleep(0.5)
        logs = [path.read_text()[-4000:] for path in self._directory.glob("*.log")]
        raise RuntimeError("the cluster did not become ready:\n" + "\n".join(logs))

    def __enter__(self):
        self.start_stopped_nodes()
        return self

    def __exit__(self, *_):
        for name in list(self._processes):
            self.kill_node(name)
