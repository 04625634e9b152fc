"""The index view and the HTTP error handlers."""

import shlex

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_safe

from pipeline.export.style import NODE_TYPE_COLORS
from pipeline.graph.filters import FILTER_OPTIONS, NOVELTY_VALUES, POST_FILTER_FIELDS
from pipeline.graph.styles import READING_COLORS, STANCE_COLORS
from pipeline.graph.subgraph import DEFAULT_CLAIM_COUNT
from pipeline.store.categories import CATEGORY_NAMES
from pipeline.store.readings import CLAIM_READINGS
from webviz.api.analysis import MAX_LENGTH
from webviz.api.base import STORY_PARAMETERS, build_error_response
from webviz.login import log_out


def format_home_option() -> str:
    """Return the option that makes another command use the open store, or "" if it needs none."""
    if settings.DATA_HOME == settings.DEFAULT_DATA_HOME:
        return ""
    return f" --home {shlex.quote(str(settings.DATA_HOME))}"


@require_safe
@ensure_csrf_cookie
def render_index(request: HttpRequest) -> HttpResponse:
    context = {
        "constants": {
            "readings": READING_COLORS,
            "stances": STANCE_COLORS,
            "types": NODE_TYPE_COLORS,
            "filters": [name for name in (*FILTER_OPTIONS, *STORY_PARAMETERS) if name != "top"],
            "postFilters": (*POST_FILTER_FIELDS, *STORY_PARAMETERS),
            "defaultClaims": DEFAULT_CLAIM_COUNT,
            "maxLength": MAX_LENGTH,
            "homeOption": format_home_option(),
        },
        "time_bounds": (("since", "From"), ("until", "Before")),
        "categories": CATEGORY_NAMES,
        "novelties": NOVELTY_VALUES,
        "readings": list(CLAIM_READINGS),
        "has_login": bool(settings.PASSWORD),
    }
    return render(request, "webviz/browser.html", context)


def handle_bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return build_error_response("the request is malformed or too large", 400)


def handle_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return build_error_response("there is no such route", 404)


def handle_server_error(request: HttpRequest) -> HttpResponse:
    return build_error_response("claimgraph failed; the output of `claimgraph serve` says why", 500)


def handle_csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    # A login rotates the token, so an older tab sends a stale one. Django checks the origin first.
    is_token_failure = reason.startswith("CSRF")
    if is_token_failure and request.path == "/logout":
        return log_out(request)
    if is_token_failure and request.path == "/login":
        problem = "This form had expired. Check that cookies are allowed, and try again."
        return render(request, "webviz/login.html", {"problem": problem}, status=403)
    return build_error_response(
        f"{reason} Reload the page; behind a proxy, check `serve --url`.", 403
    )
