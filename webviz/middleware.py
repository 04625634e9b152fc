"""Middleware for security headers and host validation."""

from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse

from webviz.api.base import build_error_response

Handler = Callable[[HttpRequest], HttpResponse]

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none';"
    " require-trusted-types-for 'script'"
)
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")


def add_security_headers(get_response: Handler) -> Handler:
    def handle_request(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Content-Security-Policy"] = _CONTENT_SECURITY_POLICY
        response["Cross-Origin-Resource-Policy"] = "same-origin"
        # Posts must not remain in a browser's cache after `forget` or a logout.
        response.setdefault("Cache-Control", "no-store")
        if not response.streaming:  # Without a length, waitress closes the connection.
            response["Content-Length"] = len(response.content)
        return response

    return handle_request


def validate_host(get_response: Handler) -> Handler:
    """Reject unknown Host headers (DNS rebinding), and proxied requests when no password is set."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        hint = "start `claimgraph serve` with --url and the public URL"
        try:
            request.get_host()
        except DisallowedHost:
            return build_error_response(f"this host name is not known here; {hint}", 400)
        if not settings.PASSWORD and any(name in request.headers for name in _PROXY_HEADERS):
            return build_error_response(f"a request through a proxy needs a login; {hint}", 403)
        return get_response(request)

    return handle_request
