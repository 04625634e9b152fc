"""Delivery of a brief to the user's own command or webhook."""

import json
import shlex
import shutil
import subprocess
from argparse import ArgumentTypeError
from collections.abc import Mapping, Sequence
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.urls import is_http_url

TIMEOUT_SECONDS = 60.0


class _RedirectRefuser(HTTPRedirectHandler):
    """A redirected POST becomes a GET without its body, which would look like a delivery."""

    def redirect_request(self, *_: Any) -> None:
        return None


def parse_command(text: str) -> list[str]:
    """Split `text` into a program's absolute path and its arguments."""
    try:
        program, *arguments = shlex.split(text)
    except ValueError:
        raise ArgumentTypeError("the command is empty or has an unclosed quote") from None
    if not (path := shutil.which(Path(program).expanduser())):
        raise ArgumentTypeError(f"cannot find an executable {program!r}")
    return [str(Path(path).absolute()), *arguments]


def parse_webhook_url(text: str) -> str:
    # No message quotes the URL, whose path is often a secret.
    if not is_http_url(text) or "@" in urlsplit(text).netloc:
        raise ArgumentTypeError("give an http or https URL without a user name or password")
    return text


def notify_command(command: Sequence[str], text: str) -> None:
    """Run `command`, without a shell, with `text` on its standard input."""
    try:
        subprocess.run(command, input=text.encode(), timeout=TIMEOUT_SECONDS, check=True)
    except subprocess.TimeoutExpired:
        raise ClaimgraphError(f"{command[0]} timed out after {TIMEOUT_SECONDS:g} s") from None
    except subprocess.CalledProcessError as error:
        raise ClaimgraphError(f"{command[0]} exited with status {error.returncode}") from None
    except OSError as error:
        raise ClaimgraphError(f"cannot run {command[0]}: {error.strerror}") from None


def notify_webhook(url: str, payload: Mapping[str, Any]) -> None:
    """POST `payload` to `url` as JSON, and require a 2xx status."""
    headers = {"Content-Type": "application/json", "User-Agent": "claimgraph"}
    request = Request(url, json.dumps(payload).encode(), headers)
    name = f"the webhook at {urlsplit(url).hostname}"
    try:
        build_opener(_RedirectRefuser).open(request, timeout=TIMEOUT_SECONDS).close()
    except HTTPError as error:
        error.close()
        raise ClaimgraphError(f"{name} answered with status {error.code}") from None
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error) if isinstance(error, OSError) else "invalid reply"
        raise ClaimgraphError(f"cannot notify {name}: {cause}") from None
