"""Routes for the store's counts, runs, filter values and prototypes."""

from pipeline.graph import facets
from pipeline.graph.prototypes import list_prototype_examples, search_prototypes
from pipeline.graph.status import get_store_counts, list_runs
from pipeline.models import Prototype
from webviz.api import serializers
from webviz.api.base import Json, NotFoundError, QueryParameters, define_cached_route


@define_cached_route
def get_store_status(query: QueryParameters) -> Json:
    return get_store_counts()


@define_cached_route
def get_runs(query: QueryParameters) -> Json:
    page = query.get_page()
    return page.build_response("runs", list_runs(page.fetch_count, page.start))


@define_cached_route
def list_filter_values(query: QueryParameters) -> Json:
    return {
        "source": facets.list_source_names(),
        "author": facets.list_authors(),
        "frame": facets.list_frames(),
        "field": facets.list_metadata_values(),
    }


def _serialize_prototype(prototype: Prototype) -> Json:
    return {name: getattr(prototype, name) for name in ("id", "frame", "elements", "size")}


@define_cached_route
def list_prototypes(query: QueryParameters) -> Json:
    page = query.get_page(60)
    matches = search_prototypes(query.get_selection().match)[
        page.start : page.start + page.fetch_count
    ]
    return page.build_response("prototypes", map(_serialize_prototype, matches))


@define_cached_route
def list_prototype_posts(query: QueryParameters, number: str) -> Json:
    page = query.get_page()
    if not (prototype := Prototype.objects.filter(pk=number).first()):
        raise NotFoundError("there is no such prototype; `claimgraph prototypes` has run since")
    rows = (
        serializers.serialize_post(example.post, example.spans) | {"similarity": example.similarity}
        for example in list_prototype_examples(prototype, page.start, page.fetch_count)
    )
    return {"prototype": _serialize_prototype(prototype), **page.build_response("posts", rows)}
