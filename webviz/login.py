"""Password authentication, with rate limiting of failed attempts."""

import math
import time
from collections import deque
from threading import Lock
from urllib.parse import urlencode

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import rotate_token
from django.shortcuts import render
from django.utils.crypto import constant_time_compare, salted_hmac
from django.views.decorators.http import require_http_methods, require_POST

from webviz.api.base import build_error_response
from webviz.middleware import Handler

MAX_FAILURES_PER_IP, MAX_FAILURES_TOTAL, RATE_LIMIT_WINDOW_SECONDS = 5, 100, 600
MIN_PASSWORD_LENGTH = 12


def get_password() -> str:
    """Return the current password, or "" if its file is unreadable or too short."""
    if not settings.PASSWORD_PATH:
        return str(settings.PASSWORD)
    try:
        password: str = settings.PASSWORD_PATH.read_text(encoding="utf-8-sig").strip()
    except OSError, UnicodeError:
        return ""
    return password if len(password) >= MIN_PASSWORD_LENGTH else ""


def _hash_password(password: str) -> str:
    return salted_hmac("login", password, algorithm="sha256").hexdigest()


def _is_logged_in(request: HttpRequest) -> bool:
    """Return whether the session was opened with the current password."""
    return bool(request.session.get("password_hash") == _hash_password(get_password()))


class PasswordChecker:
    """A rate-limited password check. Over the limit, it also refuses the correct password."""

    def __init__(self) -> None:
        self._failures: deque[tuple[float, str]] = deque(maxlen=MAX_FAILURES_TOTAL)
        self._lock = Lock()

    def check_password(self, request: HttpRequest, password: str) -> tuple[str, int] | None:
        """Return None if `password` is accepted, otherwise (error message, HTTP status)."""
        if not (expected_password := get_password()):
            problem = f"is unreadable, or has fewer than {MIN_PASSWORD_LENGTH} characters"
            return f"Nobody can log in: the server's password file {problem}.", 503
        client_ip, now = request.META["REMOTE_ADDR"], time.monotonic()
        with self._lock:
            recent_failures = [
                (timestamp, failure_ip)
                for timestamp, failure_ip in self._failures
                if timestamp > now - RATE_LIMIT_WINDOW_SECONDS
            ]
            client_failures = [failure for failure in recent_failures if failure[1] == client_ip]
            for failures, limit in (
                (client_failures, MAX_FAILURES_PER_IP),
                (recent_failures, MAX_FAILURES_TOTAL),
            ):
                if len(failures) >= limit:
                    minutes = math.ceil((failures[0][0] + RATE_LIMIT_WINDOW_SECONDS - now) / 60)
                    return f"Too many wrong passwords. Try again in {minutes} min.", 429
            if constant_time_compare(password, expected_password):
                return None
            self._failures.append((now, client_ip))
            return "That is not the password.", 401


password_checker = PasswordChecker()


def require_login(get_response: Handler) -> Handler:
    def handle_request(request: HttpRequest) -> HttpResponse:
        if not settings.PASSWORD or request.path == "/login" or _is_logged_in(request):
            return get_response(request)
        scheme, _, password = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            # WSGI reads every header as Latin-1, but a shell sends UTF-8.
            bearer_token = password.encode("latin-1").decode(errors="replace")
            error = password_checker.check_password(request, bearer_token)
            return build_error_response(*error) if error else get_response(request)
        if request.path.startswith("/api/"):
            return build_error_response(
                "log in, or send the header `Authorization: Bearer PASSWORD`", 401
            )
        return _redirect_with_query("/login", request)

    return handle_request


def _redirect_with_query(path: str, request: HttpRequest) -> HttpResponse:
    """Redirect to `path` with the request's query string.

    Nothing else is carried over, which prevents an open redirect.
    """
    query_string = urlencode(list(request.GET.lists()), doseq=True)
    return HttpResponseRedirect(f"{path}?{query_string}" if query_string else path)


@require_http_methods(["GET", "HEAD", "POST"])
def log_in(request: HttpRequest) -> HttpResponse:
    if not settings.PASSWORD:
        return _redirect_with_query("/", request)
    if request.method != "POST":
        return render(request, "webviz/login.html")
    password = request.POST.get("password", "")
    if error := password_checker.check_password(request, password):
        return render(request, "webviz/login.html", {"problem": error[0]}, status=error[1])
    request.session.flush()
    request.session["password_hash"] = _hash_password(password)
    rotate_token(request)
    return _redirect_with_query("/", request)


@require_POST
def log_out(request: HttpRequest) -> HttpResponse:
    request.session.flush()
    return HttpResponseRedirect("/login")
