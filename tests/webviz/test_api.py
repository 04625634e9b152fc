import csv
import io
import re
from pathlib import Path

import pytest
from django.urls import get_resolver
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipeline.graph.filters import FILTER_OPTIONS
from pipeline.models import Post, Suggestion
from pipeline.store.lookup import find_node

RUMOR_POSTS = [
    ("ann", "😱 The flood destroyed the bridge."),
    ("bob", "Police say the flood destroyed the bridge."),
    ("cy", "The flood did not destroy the bridge."),
    ("dee", "The storm causes the flood."),
    ("dee", "Germany bought copper."),
]


@pytest.fixture
def rumor_claim(ingest_posts, hand_analyzer, get_json):
    ingest_posts(
        [
            {"id": str(day), "text": text, "author": author, "created_at": f"2024-03-0{day}"}
            | {"url": f"https://posts.example/{day}"}
            for day, (author, text) in enumerate(RUMOR_POSTS, 1)
        ]
    )
    return get_json("claims", count=1)["claims"][0]


def get_highlights(post):
    return [(piece["role"], piece["text"]) for piece in post["pieces"] if piece["role"]]


def get_predicates(response):
    return sorted(claim["predicate"] for claim in response["claims"])


def test_claim_posts_include_quantity(ingest_posts, get_json):
    ingest_posts(["The gunman holds 13 hostages.", "The gunman holds 50 hostages."])
    (claim,) = get_json("claims")["claims"]
    posts = get_json(f"claims/{claim['id']}/posts")["posts"]
    assert {post["quantity"] for post in posts} == {"13", "50"}


def test_claim_detail_contested_claim_lists_authors_and_timeline(get_json, rumor_claim):
    detail = get_json(f"claims/{rumor_claim['id']}")
    assert detail["claim"]["label"] == "destroy (contested)"
    assert {reading: authors[0]["name"] for reading, authors in detail["authors"].items()} == {
        "asserted": "ann",
        "reported": "bob",
        "denied": "cy",
    }
    assert detail["speakers"] == [{"name": "Police", "reading": "reported", "posts": 1}]
    counts = detail["timeline"]["counts"]
    assert (counts["asserted"][0], counts["denied"][-1], sum(map(sum, counts.values()))) == (
        1,
        1,
        3,
    )


def test_claim_detail_with_filter_returns_filtered_and_overall_counts(get_json, rumor_claim):
    detail = get_json(f"claims/{rumor_claim['id']}", author="cy")
    assert (detail["claim"]["reading"], detail["overall"]["reading"]) == ("denied", "contested")
    assert get_json(f"claims/{rumor_claim['id']}", author="dee")["claim"] is None
    assert get_json("graph", author="cy")["claims"] == [detail["claim"]]


def test_claim_posts_paginated_have_highlights_and_only_http_urls(get_json, rumor_claim):
    Post.objects.filter(author="cy").update(url="javascript:alert(1)")
    path = f"claims/{rumor_claim['id']}/posts"
    first_page = get_json(path, count=2)
    second_page = get_json(path, count=2, start=first_page["next"])
    assert [post["url"] for post in first_page["posts"] + second_page["posts"]] == [
        "https://posts.example/1",
        "https://posts.example/2",
        None,
    ]
    assert second_page["next"] is None
    assert dict(get_highlights(first_page["posts"][0]))["relation"] == "destroyed"
    assert get_json(path, stance="denied")["posts"] == second_page["posts"]


def test_claim_posts_nre_claim_has_attention_weights(ingest_posts, get_json):
    ingest_posts(["Marie Curie was born in Warsaw.", "Marie Curie, born in Warsaw, won the prize."])
    claim = get_json("claims", extractor="nre")["claims"][0]
    posts = get_json(f"claims/{claim['id']}/posts")["posts"]
    assert 0 < sum(post["attention"] for post in posts) <= 1.001


def test_graph_route_options_return_expansions_paths_and_communities(get_json, rumor_claim):
    assert get_predicates(get_json("graph", top=1)) == ["destroy"]
    assert get_predicates(get_json("graph", match="bridge", expand="flood")) == ["cause", "destroy"]
    path = get_json("graph", **{"from": "storm", "to": "bridge"})
    assert [steps[-1] for steps in path["paths"]] == [rumor_claim["id"]]
    assert get_json("graph", **{"from": "storm", "to": "copper"})["claims"] == []
    assert list(map(len, get_json("graph", colour="community")["communities"])) == [3, 2]


def test_download_scope_selects_displayed_or_all_matching_claims(client, rumor_claim):
    def download_rows(**query):
        response = client.get("/api/download.csv", query)
        return list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"))))

    assert len(download_rows()) == 3
    assert len(download_rows(scope="drawn", match="bridge", expand="flood")) == 2
    assert [row["reading"] for row in download_rows(scope="drawn", author="cy")] == ["denied"]
    assert '"chosen_claims": 1' in download_rows(scope="drawn", match="bridge")[0]["provenance"]


def test_response_cache_after_ingest_is_invalidated(ingest_posts, get_json, rumor_claim):
    assert (
        get_json("nodes", name="harb")["nodes"] == get_json("claims", match="harb")["claims"] == []
    )
    ingest_posts(["The storm damages the harbour."], "later.jsonl")
    assert [node["label"] for node in get_json("nodes", name="harb")["nodes"]] == ["harbour"]
    assert get_predicates(get_json("claims", match="harb")) == ["damage"]
    assert get_json("filters")["source"] == ["later.jsonl", "posts.jsonl"]
    assert len(get_json("runs")["runs"]) == 2


def test_api_predictions_have_evidence_and_are_not_claims(get_json, rumor_claim, add_inferences):
    before = get_json("graph")["claims"]
    add_inferences("flood", "copper", "destroyed")
    existing_claim = {
        "subject": find_node("flood"),
        "predicate": "destroy",
        "object": find_node("bridge"),
    }
    Suggestion.objects.create(probability=0.9, **existing_claim)
    subgraph = get_json("graph", suggested=1)
    assert subgraph["claims"] == before
    assert [item["predicate"] for item in subgraph["suggestions"]] == ["resemble"]

    path = f"nodes/{rumor_claim['subject']['id']}"
    assert [item["value"] for item in get_json(path)["attributes"]] == ["red", "destroyed"]
    assert get_json(path, author="cy")["attributes"] == []
    assert get_json(f"nodes/{rumor_claim['object']['id']}")["attributes"] == []
    (post,) = get_json(f"{path}/posts", attribute="state", value="destroyed")["posts"]
    assert (get_highlights(post)[-1], post["inferred"]) == (("object", "destroyed"), False)
    assert get_json(f"{path}/posts", attribute="colour", value="red")["posts"][0]["inferred"]

    (prototype,) = get_json("prototypes", match="theme")["prototypes"]
    (post,) = get_json(f"prototypes/{prototype['id']}/posts")["posts"]
    assert get_highlights(post) == [("Theme", "destroyed")]


@pytest.mark.parametrize(
    ("body", "label"),
    [
        ({"action": "merge", "node": "flood", "into": "Germany"}, "Germany"),
        ({"action": "link", "node": "flood", "resource": "Great_Flood"}, "Great Flood"),
        ({"action": "hide", "node": "flood"}, None),
    ],
)
def test_corrections_route_create_undo_and_redo_update_claims(
    client, get_json, rumor_claim, body, label
):
    correction = client.post("/api/corrections", body, "application/json").json()["correction"]
    after = get_json("claims", match="destroy")["claims"]
    assert [claim["subject"]["label"] for claim in after] == ([label] if label else [])
    assert get_json("corrections")["corrections"] == [correction]
    for _ in range(2):
        assert client.delete(f"/api/corrections/{correction['id']}").json() == {
            "undone": correction["id"]
        }
    assert get_json("claims", match="destroy")["claims"] == [rumor_claim]
    assert get_json("corrections")["corrections"] == []
    assert get_json("corrections", all=1)["corrections"][0]["undone_at"]
    assert client.post(f"/api/corrections/{correction['id']}/redo").json() == {
        "redone": correction["id"]
    }
    assert get_json("claims", match="destroy")["claims"] == after


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"resource": "asdf qwer"}, 409),
        ({"resource": "asdf qwer", "confirmed": "true"}, 200),
        ({"resource": "Kelvo_Metals", "confirmed": "false"}, 409),
        ({"resource": "en.wikipedia.org/wiki/Peru#History", "confirmed": "false"}, 200),
        ({"resource": "Peru", "confirmed": "perhaps"}, 400),
    ],
)
def test_link_route_unknown_resource_needs_confirmation(
    ingest_posts, hand_analyzer, client, fields, status
):
    ingest_posts(["Kelvo bought copper."], nre="off")
    body = {"action": "link", "node": "Kelvo", **fields}
    assert client.post("/api/corrections", body, "application/json").status_code == status
    assert bool(find_node("Kelvo").entity) == (status == 200)


def test_analyze_route_applies_corrections(
    ingest_posts, hand_analyzer, client, run_command, monkeypatch
):
    monkeypatch.setattr(
        "pipeline.analysis.analyzer.analyze_texts", lambda texts, *_, **__: hand_analyzer(texts)
    )
    hand_analyzer.entities.update(Germany="Germany", France="France")
    text = "Germany bought copper. France sold wheat. Spain sold oil."
    ingest_posts([text])
    run_command("correct", "merge", "Germany", "France")
    run_command("correct", "hide", "France", "sell", "wheat")
    run_command("correct", "hide", "oil")
    analysis = client.post("/api/analyse", {"text": text}, "application/json").json()
    assert analysis["mentions"][0]["entity"] == "France"
    assert [triple["claim"] for triple in analysis["triples"] if triple["claim"]] == [
        {"subject": "France", "predicate": "buy", "object": "copper"}
    ]


def test_link_route_shared_name_leaves_other_nodes(
    ingest_posts, hand_analyzer, client, get_json, get_claim_weights
):
    sale_text = "Marie Paris bought the yacht. Paris sold the car."
    hand_analyzer.entities.update({"Marie Paris": "Marie_Paris", "Paris": "Paris"})
    ingest_posts([sale_text, "Paris governs France."])
    seller = get_json("claims", match="sell")["claims"][0]["subject"]["id"]
    body = {"action": "link", "node": seller, "resource": "Paris_Jackson"}
    assert client.post("/api/corrections", body, "application/json").status_code == 200
    assert {("Paris Jackson", "sell", "car"), ("Paris", "govern", "France")} <= {
        *get_claim_weights()
    }


def test_analyze_route_returns_stages_and_stores_nothing(ingest_posts, client, get_json):
    text = "😱 Germany didn't buy copper https://x.example/1"
    analysis = client.post("/api/analyse", {"text": text}, "application/json").json()
    assert analysis["cleaned"] == "Germany didn't buy copper"
    assert (analysis["words"][0]["dep"], analysis["mentions"][0]["text"]) == ("nsubj", "Germany")
    assert [(triple["reading"], triple["rank"]) for triple in analysis["triples"]] == [
        ("denied", 1)
    ]
    assert get_json("status")["posts"] == 0
    assert client.post("/api/analyse", {"text": "&nbsp;"}, "application/json").json()["words"] == []


def test_api_invalid_request_returns_status_and_cause(ingest_posts, client):
    for path, status, cause in [
        ("graph?top=0", 400, "top"),
        ("graph?top=99999", 400, "10,000"),
        ("graph?top=" + "9" * 5000, 400, "top"),
        ("graph?around=nobody", 400, "nobody"),
        ("graph?from=x", 400, "`to`"),
        ("claims?sort=colour", 400, "sort"),
        ("claims?count=501", 400, "count"),
        ("emerging?window=soon", 400, "window"),
        ("download.exe", 400, "gexf"),
        ("claims/" + "0" * 16, 404, "claim"),
        ("nothing", 404, "route"),
        ("analyse", 405, "POST"),
    ]:
        response = client.get(f"/api/{path}")
        assert (response.status_code, cause in response.json()["error"]) == (status, True), path
    for path, body in [("analyse", {"text": "x" * 20_001}), ("analyse", []), ("corrections", {})]:
        assert client.post(f"/api/{path}", body, "application/json").status_code == 400


EDGE_CASE_VALUES = [
    "0001-01-01",
    "9999-12-31",
    "2024-03-02",
    "flood",
    "1",
    "2",
    "%",
    "'",
    "\x00",
    "²",
    "a=b",
    " ",
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.sampled_from(
        "graph claims timeline emerging nodes download.gexf stories events contested".split()
    ),
    st.dictionaries(
        st.sampled_from([*FILTER_OPTIONS, "name", "expand", "start", "window"]),
        st.sampled_from(EDGE_CASE_VALUES) | st.text(max_size=4),
        max_size=2,
    ),
)
def test_api_arbitrary_query_causes_no_server_error(client, rumor_claim, path, query):
    response = client.get(f"/api/{path}", query)
    response.close()
    assert response.status_code in (200, 400)


def test_api_docs_list_every_route_and_filter():
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")
    routes = [str(route.pattern).strip("^$") for route in get_resolver().url_patterns]
    paths = [re.sub(r"\(.*?\)", "ID", route).replace("<slug:suffix>", "FORMAT") for route in routes]
    names = [*(f"/{path}" for path in paths if path.startswith("api/")), *FILTER_OPTIONS]
    assert [name for name in names if f"{name}`" not in manual] == []
