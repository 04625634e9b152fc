"""A merged claim's wordings and quantities in the API, the search and the exports."""

import csv
import io
import json

import pytest

from pipeline.graph.column_tables import preload_store
from pipeline.graph.nodes import list_suggestions
from pipeline.models import Evidence, Suggestion
from pipeline.store.lookup import find_node

POSTS = [
    ("ann", "Police arrested Voss.", "12"),
    ("bob", "Kay says Police arrested Voss.", "12"),
    ("cy", "Sadly, Police arrested Voss.", "50"),
    ("dee", "Police detained Voss.", None),
    ("eve", "Police did not detain Voss.", "50"),
    ("fay", "Police hired Voss.", None),
]


@pytest.fixture
def claim_id(ingest_posts, hand_analyzer, get_json):
    ingest_posts([{"id": name, "author": name, "text": text} for name, text, _ in POSTS], nre="off")
    for name, _, quantity in POSTS:
        Evidence.objects.filter(post__author=name).update(quantity=quantity)
    return get_json("claims")["claims"][0]["id"]


def list_wordings(details):
    return [(variant["predicate"], variant["posts"]) for variant in details["variants"]]


def test_claim_route_counts_wordings_and_quantities_of_selected_posts(claim_id, get_json):
    details = get_json(f"claims/{claim_id}")
    assert list_wordings(details) == [("arrest", 3), ("detain", 2)]
    assert details["quantities"] == [{"quantity": "12", "posts": 2}, {"quantity": "50", "posts": 1}]
    details = get_json(f"claims/{claim_id}", author="dee")
    assert (list_wordings(details), details["quantities"]) == ([("detain", 1)], [])


def test_claim_posts_route_selects_wording_or_quantity(claim_id, get_json):
    def list_authors(**query):
        return {post["author"] for post in get_json(f"claims/{claim_id}/posts", **query)["posts"]}

    variant_id = get_json(f"claims/{claim_id}")["variants"][1]["id"]
    assert list_authors(variant=variant_id) == {"dee", "eve"}
    assert list_authors(quantity="50") == {"cy"}


def test_search_finds_claim_through_any_one_wording(claim_id, get_json):
    assert [claim["id"] for claim in get_json("claims", match="detain voss")["claims"]] == [
        claim_id
    ]
    assert get_json("claims", match="detain arrest")["claims"] == []


def test_corrections_route_separates_and_joins_and_keeps_addresses(claim_id, get_json, client):
    def correct(**body):
        return client.post("/api/corrections", body, "application/json").status_code

    variant_id = get_json(f"claims/{claim_id}")["variants"][1]["id"]
    assert correct(action="separate", variant=variant_id) == 200
    assert list_wordings(get_json(f"claims/{claim_id}")) == [("arrest", 3)]
    (hiring,) = get_json("claims", match="hire")["claims"]
    assert correct(action="join", claim=hiring["id"], into=claim_id) == 200
    details = get_json(f"claims/{hiring['id']}")
    assert details["overall"]["id"] == claim_id
    assert list_wordings(details) == [("arrest", 3), ("hire", 1)]
    assert correct(action="join", claim=hiring["id"], into=claim_id) == 400
    assert correct(action="separate", variant="0" * 16) == 404


def test_downloads_include_wordings_and_quantities(claim_id, client):
    def download(suffix):
        return client.get(f"/api/download.{suffix}").getvalue().decode("utf-8-sig")

    merged, single = csv.DictReader(io.StringIO(download("csv")))
    assert merged["variants"] == "Police arrest Voss [3]; Police detain Voss [2]"
    assert (merged["quantities"], single["variants"]) == ("12 [2]; 50 [1]", "")
    record = json.loads(download("jsonl").splitlines()[0])
    wording = {"subject": "Police", "predicate": "detain", "object": "Voss", "posts": 2}
    assert (record["variants"][1], record["quantities"]) == (wording, {"12": 2, "50": 1})


def test_suggestions_exclude_merged_wording(claim_id):
    police, voss = find_node("Police"), find_node("Voss")
    for predicate in ("detain", "praise"):
        Suggestion.objects.create(subject=police, predicate=predicate, object=voss, probability=0.9)
    assert [row.predicate for row in list_suggestions([voss.id], 5)] == ["praise"]


def test_around_node_of_minor_wording_finds_merged_claim(
    ingest_posts, hand_analyzer, get_json, run_command
):
    texts = ["Police arrested Voss.", "Sadly, Police arrested Voss.", "Zentra detained Voss."]
    ingest_posts(texts, nre="off")
    run_command("correct", "join", "Zentra | detain | Voss", "Police | arrest | Voss")
    (claim,) = get_json("claims")["claims"]
    assert claim["subject"]["label"] != "Zentra"
    assert get_json("claims", around="Zentra")["claims"] == [claim]
    preload_store()
    assert get_json("graph", around="Zentra")["claims"] == [claim]
