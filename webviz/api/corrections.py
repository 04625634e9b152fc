"""Routes that list, create, undo and redo corrections."""

from django.http import HttpRequest

from pipeline.models import Correction, Node
from pipeline.store import claim_corrections, corrections, story_corrections
from pipeline.store.lookup import find_node
from pipeline.store.story_lookup import resolve_story
from pipeline.utils.errors import ClaimgraphError
from webviz.api.base import Json, QueryParameters, UnconfirmedError, define_route, parse_body
from webviz.api.claims import get_variant, get_visible_claim

_ACTION_USAGE = (
    "merge with node or story and into, split with node and name or with story and words,"
    " link with node and resource, unlink with node, hide with node, claim or story,"
    " separate with variant, join with claim and into, or rename with story and label"
)


def _link_node(node: Node, resource: str, confirmed: str | None) -> Correction:
    if confirmed not in (None, "true", "false"):
        raise ClaimgraphError(f'confirmed: {confirmed!r} is not "true" or "false"')
    is_confirmed = None if confirmed is None else confirmed == "true"
    try:
        return corrections.link_node(node, resource, is_confirmed=is_confirmed)
    except corrections.UnknownResourceError as error:
        raise UnconfirmedError(f"{error}; confirm the link to make it anyway") from error


def _create_correction(body: dict[str, str]) -> Correction:
    match body:
        case {"action": "merge", "node": node, "into": into}:
            return corrections.merge_nodes(find_node(node), find_node(into))
        case {"action": "split", "node": node, "name": name}:
            return corrections.split_name(find_node(node), name)
        case {"action": "link", "node": node, "resource": resource}:
            return _link_node(find_node(node), resource, body.get("confirmed"))
        case {"action": "unlink", "node": node}:
            return corrections.unlink_node(find_node(node))
        case {"action": "separate", "variant": variant}:
            return claim_corrections.separate_wording(get_variant(variant))
        case {"action": "join", "claim": claim, "into": into}:
            return claim_corrections.join_claims(get_visible_claim(claim), get_visible_claim(into))
        case {"action": "hide", "claim": claim}:
            claim_row = get_visible_claim(claim)
            return claim_corrections.hide_claim(
                claim_row.subject, claim_row.predicate, claim_row.object
            )
        case {"action": "merge", "story": story, "into": into}:
            return story_corrections.merge_stories(resolve_story(story), resolve_story(into))
        case {"action": "split", "story": story, "words": words}:
            return story_corrections.split_story(resolve_story(story), words)
        case {"action": "rename", "story": story, "label": label}:
            return story_corrections.rename_story(resolve_story(story), label)
        case {"action": "hide", "story": story}:
            return story_corrections.hide_story(resolve_story(story))
        case {"action": "hide", "node": node}:
            return corrections.hide_node(find_node(node))
    raise ClaimgraphError(f"expected an action: {_ACTION_USAGE}")


def _serialize_correction(correction: Correction) -> Json:
    fields = ("id", "kind", "description", "undone_at")
    return {name: getattr(correction, name) for name in fields} | {"made_at": correction.created_at}


@define_route("GET", "POST")
def handle_corrections(request: HttpRequest) -> Json:
    if request.method == "POST":
        return {"correction": _serialize_correction(_create_correction(parse_body(request)))}
    query = QueryParameters(request)
    page, rows = query.get_page(), Correction.objects.order_by("-id")
    if not query.get_integer("all", 0, 0, 1):
        rows = rows.filter(undone_at=None)
    return page.build_response(
        "corrections", map(_serialize_correction, rows[page.start : page.start + page.fetch_count])
    )


@define_route("DELETE")
def undo_correction(request: HttpRequest, number: str) -> Json:
    corrections.set_correction_undone(number, True)
    return {"undone": int(number)}


@define_route("POST")
def redo_correction(request: HttpRequest, number: str) -> Json:
    corrections.set_correction_undone(number, False)
    return {"redone": int(number)}
