import json

import numpy as np
import pytest
from pyoxigraph import parse

from pipeline.inference.commonsense import ranker
from pipeline.training.commonsense import compute_object_key
from pipeline.utils.errors import ClaimgraphError


@pytest.fixture
def run_commonsense(ingest_posts, embeddings, run_command):
    return lambda *arguments: json.loads(run_command("commonsense", *arguments, "--json"))


def test_commonsense_links_by_full_string_then_by_tokens(run_commonsense):
    basket, mug, nonsense = run_commonsense("Basket_of_Banana, mugs,, xqzzt")["things"]
    assert (basket["entity"], basket["linked_by"], basket["parts"]) == (
        "Basket",
        "tokens",
        ["Banana"],
    )
    assert (mug["entity"], mug["linked_by"], nonsense["entity"]) == ("Mug", "string", None)


@pytest.mark.parametrize(
    ("context_keywords", "expected_entity"),
    [("keyboard, laptop", "Computer_mouse"), ("cat, rat", "Mouse")],
)
def test_commonsense_context_keywords_disambiguate_entity(
    run_commonsense, context_keywords, expected_entity
):
    assert run_commonsense("mouse", context_keywords)["things"][0]["entity"] == expected_entity
    assert run_commonsense(context_keywords, "mouse")["things"][-1]["entity"] == expected_entity


def test_commonsense_classifies_keywords_as_object_room_or_neither(run_commonsense):
    results = run_commonsense(
        "--apart", "table, living_room, democracy, cat, hospital, smartphone"
    )["things"]
    assert [result["kind"] for result in results] == ["object", "room", *["neither"] * 3, "object"]
    assert [results[0]["type"], results[3]["type"]] == ["furniture", "animal"]
    assert [bool(result["located_at"]) for result in results] == [True, *[False] * 4, True]


def test_commonsense_predicts_locations_and_uses(run_commonsense):
    (knife,) = run_commonsense("knife")["things"]
    assert (knife["located_at"][0]["label"], knife["used_for"][0]["label"]) == (
        "kitchen",
        "Cutting",
    )
    assert run_commonsense("toothbrush, towel, soap")["place"][0]["label"] == "bathroom"


def test_commonsense_corpus_option_counts_only_asserted_posts(run_commonsense, ingest_posts):
    def get_garage_prediction(*options):
        predictions = run_commonsense("kettle", "--top", 50, *options)["things"][0]["located_at"]
        return next(prediction for prediction in predictions if prediction["label"] == "garage")

    posts = ["Ana stored the kettle in the garage.", "Bo placed a kettle in the garage."]
    ingest_posts([*posts, "Cy did not place the kettle in the garage."], nre="off")
    assert get_garage_prediction("--corpus")["texts"] == 2
    assert (
        get_garage_prediction("--corpus")["probability"]
        > 2 * get_garage_prediction()["probability"]
    )
    assert [result["keyword"] for result in run_commonsense("--corpus")["things"]] == ["kettle"]


def test_commonsense_rdf_exports_confident_triples_marked_inferred(run_commonsense, tmp_path):
    run_commonsense("oven, democracy", "--apart", "--rdf", tmp_path / "objects.ttl")
    triples = [
        (quad.predicate.value, quad.object.value) for quad in parse(path=tmp_path / "objects.ttl")
    ]
    deko = "http://ns.inria.fr/deko/ontology/deko.owl#"
    assert [triple for triple in triples if triple[0].startswith(deko)] == [
        (f"{deko}locatedAt", "http://dbpedia.org/resource/Kitchen"),
        (f"{deko}usedFor", "http://framebase.org/ns/frame-Cooking_creation"),
    ]
    assert triples.count(("urn:claimgraph:vocabulary:inferred", "true")) == 2


@pytest.mark.parametrize(
    "keyword", ["of", "the", "a of of b", "_x_", "日本", "\x1b[2J mug", "\udcff a"]
)
def test_commonsense_unusual_keyword_gives_printable_output(
    ingest_posts, embeddings, run_command, keyword
):
    output = run_command("commonsense", keyword)
    assert output.strip()
    assert output.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("keywords", "expected_message"),
    [(" , ", "specify a keyword"), ("mug " * 30, "exceeds 100"), (str([*range(2001)]), "too many")],
    ids=["none", "long", "many"],
)
def test_commonsense_invalid_keywords_raise_error(run_command, keywords, expected_message):
    with pytest.raises(ClaimgraphError, match=expected_message):
        run_command("commonsense", keywords)


def test_compute_object_key_spelling_variants_share_key():
    assert (
        compute_object_key("Coffee_cups")
        == compute_object_key("a coffee cup")
        == compute_object_key("coffee-cup")
    )


def test_fit_ranker_learns_labels_unrelated_to_cosine_similarity():
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(400, 2, 8)).astype("f"), rng.normal(size=(3, 8)).astype("f")
    gold_labels = features[:, 1, :3].argmax(1)
    targets = ranker.RegressionTargets(np.arange(300), np.eye(3, dtype="f")[gold_labels[:300]])
    scores = ranker.fit_ranker(features, [labels], targets).score_labels(features[300:])
    assert (scores.argmax(1) == gold_labels[300:]).mean() > 0.85
