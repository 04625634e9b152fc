"""Routes for claim lists, one claim, and a claim's posts."""

from dataclasses import replace

from pipeline.graph.contested import list_contested_claims
from pipeline.graph.evidence import count_speakers, list_citations, list_top_authors
from pipeline.graph.post_filters import query_evidence
from pipeline.graph.querysets import count_claims, select_claims
from pipeline.graph.timeline import compute_histogram
from pipeline.graph.variants import count_quantities, query_statements
from pipeline.models import Claim, Variant
from pipeline.store.aggregation import aggregate_claims
from pipeline.store.lookup import find_claim
from pipeline.store.readings import READINGS
from pipeline.store.variants import list_wordings
from webviz.api import serializers
from webviz.api.base import Json, NotFoundError, QueryParameters, define_cached_route, parse_id

_MAX_NAMES, _SPARKLINE_BINS = 6, 60


def get_visible_claim(claim_id: str) -> Claim:
    if not (claim := find_claim(parse_id(claim_id))):
        raise NotFoundError("there is no such claim; a correction may have hidden it")
    return claim


def get_variant(variant_id: str) -> Variant:
    if not (variant := Variant.objects.filter(pk=parse_id(variant_id)).first()):
        raise NotFoundError("there is no such variant; a run or a correction may have changed it")
    return variant


@define_cached_route
def list_claims(query: QueryParameters) -> Json:
    page = query.get_page(100)
    selection = replace(query.get_selection(), top=page.start + page.fetch_count)
    claims = select_claims(selection, sort=query.get_sort(), offset=page.start)
    return page.build_response("claims", map(serializers.serialize_claim, claims))


@define_cached_route
def get_claim_count(query: QueryParameters) -> Json:
    return {"count": count_claims(query.get_selection())}


@define_cached_route
def list_contested(query: QueryParameters) -> Json:
    page = query.get_page()
    claims = list_contested_claims(query.get_selection(), page.start + page.fetch_count)
    return page.build_response("claims", map(serializers.serialize_claim, claims[page.start :]))


@define_cached_route
def get_claim_detail(query: QueryParameters, claim_id: str) -> Json:
    claim, selection = get_visible_claim(claim_id), query.get_selection()
    evidence = query_evidence(selection).filter(claim=claim)
    overall = serializers.serialize_claim(claim)
    matches_filters = not selection.has_post_filters or aggregate_claims([claim], evidence)
    statements = query_statements(selection)
    wordings = list_wordings([claim.id], statements).get(claim.id, [])
    quantities = count_quantities([claim.id], statements).get(claim.id, [])
    return {
        "claim": serializers.serialize_claim(claim) if matches_filters else None,
        "overall": overall,
        "variants": [*map(serializers.serialize_wording, wordings)],
        "quantities": [{"quantity": quantity, "posts": posts} for quantity, posts in quantities],
        "speakers": [
            {"name": name, "reading": reading, "posts": posts}
            for name, reading, posts in count_speakers(evidence, _MAX_NAMES)
        ],
        "authors": {
            reading: [{"name": name, "posts": posts} for name, posts in top_authors]
            for reading, top_authors in list_top_authors(evidence, _MAX_NAMES).items()
        },
        "timeline": compute_histogram(evidence, selection, _SPARKLINE_BINS),
    }


@define_cached_route
def list_claim_posts(query: QueryParameters, claim_id: str) -> Json:
    claim, page, selection = get_visible_claim(claim_id), query.get_page(), query.get_selection()
    variant_id, quantity = query.get_string("variant"), query.get_string("quantity")
    if variant_id or quantity:
        evidence = query_statements(selection).filter(variant__claim=claim)
    else:
        evidence = query_evidence(selection).filter(claim=claim)
    if variant_id:
        evidence = evidence.filter(variant__wording_id=get_variant(variant_id).wording_id)
    if quantity:
        evidence = evidence.filter(quantity=quantity).exclude(reading="denied")
    if stance := query.get_choice("stance", READINGS):
        evidence = evidence.filter(reading=stance)
    citations = list_citations(claim, page.start, page.fetch_count, evidence)
    return page.build_response("posts", map(serializers.serialize_citation, citations))
