"""Routes for the comparison of groups."""

import io

from django.http import HttpRequest, HttpResponse

from pipeline.export.contrast import write_contrast_to_stream
from pipeline.graph.contrast.comparison import Contrast, compare_groups
from pipeline.graph.contrast.groups import list_groupings
from pipeline.utils.errors import ClaimgraphError
from webviz.api.base import MAX_COUNT, Json, QueryParameters, define_cached_route, define_route

_MEDIA_TYPES = {"csv": "text/csv", "svg": "image/svg+xml"}
_DEFAULT_ROW_COUNT = 60


def _compare_groups(query: QueryParameters, top: int | None) -> Contrast:
    try:
        fdr = float(query.get_string("fdr") or 0.05)
    except ValueError:
        raise ClaimgraphError("fdr: expected a number between 0 and 1") from None
    return compare_groups(
        query.get_string("by"),
        query.get_selection().extract_post_filters(),
        groups=query.get_strings("group"),
        kinds=query.get_strings("kind"),
        keywords=query.get_strings("keyword"),
        fdr=fdr,
        significant_only=not query.get_choice("all", ("1",)),
        top=top,
    )


def _get_row_count(query: QueryParameters) -> int:
    return query.get_integer("count", _DEFAULT_ROW_COUNT, 1, MAX_COUNT)


@define_cached_route
def get_groupings(query: QueryParameters) -> Json:
    return {"groupings": list_groupings()}


@define_cached_route
def get_contrast(query: QueryParameters) -> Json:
    contrast = _compare_groups(query, _get_row_count(query))
    return contrast.to_dict() | {"summary": contrast.summary}


@define_route("GET")
def download_contrast(request: HttpRequest, suffix: str) -> HttpResponse:
    if suffix not in _MEDIA_TYPES:
        raise ClaimgraphError(f"the formats are {', '.join(_MEDIA_TYPES)}")
    query, stream = QueryParameters(request), io.StringIO(newline="")
    contrast = _compare_groups(query, _get_row_count(query) if suffix == "svg" else None)
    write_contrast_to_stream(contrast, suffix, stream, query.get_selection().extract_post_filters())
    return HttpResponse(
        stream.getvalue(),
        f"{_MEDIA_TYPES[suffix]}; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="contrast.{suffix}"'},
    )
