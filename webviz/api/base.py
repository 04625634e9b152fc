"""Shared route utilities: parameter parsing, pagination and JSON responses."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import Any

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from msgspec import DecodeError, json

from pipeline.graph.cache import QueryCache
from pipeline.graph.filters import Selection, parse_selection
from pipeline.graph.ordering import SORT_EXPRESSIONS
from pipeline.graph.post_filters import describe_unknown_values
from pipeline.graph.story_events import resolve_event_filter
from pipeline.models import Story
from pipeline.sources.records import replace_invalid_characters
from pipeline.store.errors import format_database_error
from pipeline.store.story_lookup import resolve_story
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import from_public_id
from webviz.query_pool import query_pool

MAX_START, MAX_COUNT = 1_000_000, 500
ID_PATTERN = "[0-9a-f]{16}"
# Post filters of the API, in addition to those of FILTER_OPTIONS.
STORY_PARAMETERS = ("story", "event")
_SORTS = [sign + name for name in SORT_EXPRESSIONS for sign in ("", "-")]

Json = dict[str, Any]
View = Callable[..., HttpResponseBase]

_response_cache: QueryCache[bytes] = QueryCache(1000, lambda body: len(body) < 150_000)
_cached_views: dict[str, Callable[..., Json]] = {}


class NotFoundError(ClaimgraphError):
    pass


class UnconfirmedError(ClaimgraphError):
    """An error for a request that succeeds if the client confirms it."""


_ERROR_STATUSES: dict[type, int] = {NotFoundError: 404, UnconfirmedError: 409}


def build_error_response(message: str, status: int) -> HttpResponse:
    return HttpResponse(json.encode({"error": message}), "application/json", status)


def parse_id(text: str) -> int:
    if not re.fullmatch(ID_PATTERN, text):
        raise ClaimgraphError(f"{text!r} is not an id of 16 hexadecimal digits")
    return from_public_id(text)


def get_visible_story(story_id: str) -> Story:
    try:
        story = resolve_story(story_id)
    except ClaimgraphError as error:
        raise NotFoundError(str(error)) from error
    if story.hidden:
        raise NotFoundError("this story is hidden; History can undo that correction")
    return story


@dataclass(frozen=True)
class Page:
    start: int
    count: int

    @property
    def fetch_count(self) -> int:
        """The number of rows to fetch: `count`, plus one that shows whether a next page exists."""
        return self.count + 1

    def build_response(self, name: str, rows: Iterable[Any]) -> Json:
        fetched_rows = list(rows)
        next_start = self.start + self.count if len(fetched_rows) > self.count else None
        return {name: fetched_rows[: self.count], "next": next_start}


class QueryParameters:
    def __init__(self, request: HttpRequest) -> None:
        self._values = {
            name: [*map(replace_invalid_characters, texts)] for name, texts in request.GET.lists()
        }

    def get_strings(self, name: str) -> list[str]:
        return [text for text in self._values.get(name, ()) if text]

    def get_string(self, name: str) -> str:
        return "".join(self.get_strings(name)[-1:])

    def get_choice(self, name: str, choices: Collection[str]) -> str:
        if (text := self.get_string(name)) and text not in choices:
            raise ClaimgraphError(f"{name}: {text!r} is not one of {', '.join(choices)}")
        return text

    def get_integer(self, name: str, default: int, minimum: int, maximum: int) -> int:
        text = self.get_string(name) or str(default)
        if not re.fullmatch("[0-9]{1,10}", text) or not minimum <= int(text) <= maximum:
            raise ClaimgraphError(f"{name}: expected an integer from {minimum} to {maximum:,}")
        return int(text)

    def get_page(self, count: int = 25) -> Page:
        start = self.get_integer("start", 0, 0, MAX_START)
        return Page(start, self.get_integer("count", count, 1, MAX_COUNT))

    def get_sort(self) -> str:
        return self.get_choice("sort", _SORTS)

    def get_selection(self) -> Selection:
        """Return the filters. `story` and `event` select the posts of the stories they name."""
        selection = parse_selection(self._values)
        if message := describe_unknown_values(selection):
            raise ClaimgraphError(message)
        stories = list(map(get_visible_story, self.get_strings("story")))
        for story_id in self.get_strings("event"):
            stories += resolve_event_filter(story_id, selection).stories
        return replace(selection, story_ids=tuple(story.id for story in stories))


def parse_body(request: HttpRequest) -> dict[str, str]:
    try:
        body = json.decode(request.body, type=dict[str, str])
    except (DecodeError, UnicodeError) as error:
        raise ClaimgraphError(f"send a JSON object of strings: {error}") from error
    return {name: replace_invalid_characters(text) for name, text in body.items()}


def define_route(*methods: str) -> Callable[[Callable[..., Json | HttpResponseBase]], View]:
    """Return a view decorator that allows only `methods` and serializes results and errors."""

    def decorate_view(view: Callable[..., Json | HttpResponseBase]) -> View:
        @wraps(view)
        def handle_request(request: HttpRequest, **url_parameters: str) -> HttpResponseBase:
            if request.method not in methods:
                error_response = build_error_response(
                    f"this route takes {' or '.join(methods)}", 405
                )
                error_response["Allow"] = ", ".join(methods)
                return error_response
            try:
                result = view(request, **url_parameters)
            except ClaimgraphError as error:
                return build_error_response(str(error), _ERROR_STATUSES.get(type(error), 400))
            except DatabaseError as error:
                return build_error_response(format_database_error(error), 503)
            if isinstance(result, HttpResponseBase):
                return result
            return HttpResponse(json.encode(result), "application/json")

        return handle_request

    return decorate_view


def _render_view(view_name: str, query: QueryParameters, **url_parameters: str) -> bytes:
    return json.encode(_cached_views[view_name](query, **url_parameters))


def define_cached_route(view: Callable[..., Json]) -> View:
    """Wrap `view` as a cached GET route. Its result must depend only on the URL and the store."""
    # The wrapper replaces `view` in its module, so pickle cannot refer to it.
    _cached_views[view_name := f"{view.__module__}.{view.__name__}"] = view

    @define_route("GET", "HEAD")
    def handle_request(request: HttpRequest, **url_parameters: str) -> HttpResponse:
        render_view = partial(_render_view, view_name, QueryParameters(request), **url_parameters)
        body = _response_cache.get_or_compute(
            request.get_full_path(), lambda: query_pool.run_query(render_view)
        )
        return HttpResponse(body, "application/json")

    return handle_request
