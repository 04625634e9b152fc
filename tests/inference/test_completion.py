import json
import random
import sqlite3
from contextlib import closing
from itertools import permutations, product

import numpy as np
import pytest

from pipeline.kb.facts import CREATE_FACTS_TABLE_SQL
from pipeline.models import Claim, Suggestion
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import compute_node_id

pytest.importorskip("tensorflow")

from PIL import Image

from pipeline.inference.completion import ranking, suggestions
from pipeline.inference.completion.dataset import SPLITS, build_graph, filter_by_degree
from pipeline.inference.completion.facts import ObjectType, TypedTriple, read_facts
from pipeline.inference.completion.graph_features import LinkIndex
from pipeline.inference.completion.network import _generate_batches
from pipeline.inference.completion.scorers import ComplEx


@pytest.fixture
def write_facts_file(tmp_path):
    def write_rows(rows):
        (path := tmp_path / "facts.tsv").write_text("\n".join("\t".join(row) for row in rows))
        return path

    return write_rows


@pytest.fixture
def run_complete(ingest_posts, run_command):
    return lambda *options: json.loads(run_command("complete", "--json", *options))


def test_complete_docs_example_predicts_expected_answers(
    inference_extra, run_docs_example, run_complete
):
    report, towns, year = run_docs_example("completion.md")
    assert "held-out links" in report
    probability, town = towns.splitlines()[0].split("  ")
    assert town == "Town 0"
    assert float(probability) > 0.5
    assert 1940 <= int(year) < 1950

    ask_options = ("--model", "facts.npz", "--ask")
    assert (
        run_complete(*ask_options, "town 0", "LIVES IN", "--inverse")["answers"][0]["object"]
        == "Person 0"
    )
    answered_result = run_complete(*ask_options, "Person 1", "lives in")
    assert "no sign" in answered_result["note"]
    assert "Town 1" not in [answer["object"] for answer in answered_result["answers"]]
    with pytest.raises(ClaimgraphError, match="did you mean 'lives in'"):
        run_complete(*ask_options, "Person 0", "live in")


def test_complete_predicts_number_text_and_image_literals(
    pretrained_models, run_complete, write_facts_file, tmp_path
):
    trades = {"bakes bread": "red", "flies planes": "blue", "grows trees": "green"}
    trades |= {"mends shoes": "yellow", "paints walls": "black", "sings songs": "white"}
    rows = []
    for i, (group, (trade, color)) in product(range(40), enumerate(trades.items())):
        name = f"p{group}-{i}"
        rows += [(name, "in", f"guild{group}"), (name, "at", f"hall{group}")]
        if i:
            Image.new("RGB", (8, 8), color).save(tmp_path / f"{color}.png")
            rows += [(name, "wage", str(10**group)), (name, "badge", f"{color}.png")]
            rows += [(name, "bio", f"Someone who {trade} for a living, {i} days a year")]
    rows.append(("p0-1", "badge", "absent.png"))
    report = run_complete("--triples", write_facts_file(rows), "--scorers", "complex")
    assert all(
        report["literals"][object_type]["beats_baseline"]
        for object_type in ("number", "text", "picture")
    )

    def get_top_answer(relation):
        return run_complete("--ask", "p2-0", relation)["answers"][0]["object"]

    assert get_top_answer("wage") == 100
    assert "grows trees" in get_top_answer("bio")
    assert get_top_answer("badge") == str(tmp_path / "green.png")


def test_complete_random_graph_returns_no_answers(inference_extra, run_complete, write_facts_file):
    randrange = random.Random(0).randrange
    rows = [
        (f"a{randrange(150)}", "likes", f"b{min(randrange(30), randrange(30))}") for _ in range(500)
    ]
    result = run_complete(
        "--triples", write_facts_file(rows), "--scorers", "complex", "--ask", *rows[0][:2]
    )
    assert result["answers"] == []
    assert "Nothing is suggested" in result["note"]


def test_complete_small_database_reports_too_few_links(
    pretrained_models, ingest_posts, run_complete
):
    ingest_posts(["Zentra buys Kelvo"])
    assert "too small" in run_complete()["note"]
    with pytest.raises(ClaimgraphError, match="train one with"):
        run_complete("--ask", "Zentra", "buy")


def test_complete_stores_suggestions_without_changing_claims(
    pretrained_models, ingest_posts, run_complete, dump_tables
):
    firms = [
        f"{a}{b} Corp"
        for a, b in product(
            "Zen Kel Osk Bre Vun Tar".split(), "tra vo rel dix mon lix gar sun pek".split()
        )
    ]
    goods = [("steel", "coal", "Porto"), ("bread", "flour", "Lyon"), ("paper", "wood", "Oslo")]
    goods += [
        ("wine", "grapes", "Madrid"),
        ("cheese", "milk", "Berlin"),
        ("shirts", "cotton", "Rome"),
    ]
    posts = []
    for i, firm in enumerate(firms):
        sold, bought, city = goods[i % 6]
        posts += [f"{firm} sells {sold}.", f"{firm} exports {sold}.", f"{firm} visits {city}."]
        posts += [f"{firm} leaves {city}.", *[f"{firm} buys {bought}."] * (i > 1)]
    ingest_posts(
        [*posts, f"{firms[1]} did not steal flour.", f"{firms[2]} may sell coal."], nre="off"
    )
    tables_before = dump_tables()
    training_pairs = {
        (fact.relation, fact.object) for fact in suggestions.load_training_facts(5000)
    }
    assert not any(relation == "steal" for relation, _ in training_pairs)

    report = run_complete("--scorers", "complex")
    suggested = {
        (suggestion.subject.label, suggestion.predicate, suggestion.object.label)
        for suggestion in Suggestion.objects.all()
    }
    assert report["suggestions"] == len(suggested)
    assert (firms[0], "buy", "coal") in suggested
    assert (firms[1], "buy", "flour") not in suggested
    assert suggested.isdisjoint(
        Claim.objects.values_list("subject__label", "predicate", "object__label")
    )
    assert dump_tables() == tables_before
    assert run_complete("--ask", firms[0], "buy")["answers"][0]["object"] == "coal"
    assert "flour" not in [
        answer["object"] for answer in run_complete("--ask", firms[1], "buy")["answers"]
    ]


def test_dbpedia_facts_are_used_for_training_and_filter_suggestions(
    pretrained_models, ingest_posts, tmp_path
):
    cities = ("Berlin", "Munich", "Hamburg")
    ingest_posts([f"Zentra visits {city}. Kelvo visits {city}." for city in cities], nre="off")
    with closing(sqlite3.connect(tmp_path / "home/sparql.sqlite3")) as database, database:
        database.execute(CREATE_FACTS_TABLE_SQL)
        database.executemany("INSERT INTO facts VALUES (?, 'dbo:country Germany')", zip(cities))
    assert TypedTriple(
        "dbr:Berlin", "dbo:country", "dbr:Germany"
    ) in suggestions.load_training_facts(5000)
    suggestion_filter = suggestions._SuggestionFilter(["dbr:Berlin"])
    berlin = compute_node_id("dbr:Berlin")
    france = compute_node_id("dbr:France")
    assert not suggestion_filter.is_allowed(berlin, "dbo:country", france)
    assert suggestion_filter.is_allowed(berlin, "trade with", france)


def test_read_facts_infers_object_types(write_facts_file, tmp_path):
    rows = [("1", "knows", "2"), ("2", "knows", "1"), ("1", "height", "1.8")]
    rows += [("1", "born", "-0399-01-01"), ("1", "face", "a.JPG"), ("1", "bio", "word " * 8)]
    facts = read_facts(write_facts_file([("Head", "Predicate", "Tail"), *rows]))
    assert facts == read_facts(write_facts_file(rows))
    assert [fact.object_type for fact in facts] == "entity entity number date picture text".split()
    assert facts[4].object == str(tmp_path / "a.JPG")


@pytest.mark.parametrize(
    ("rows", "expected_message"),
    [
        (["a b c d"], "needs the columns"),
        (
            ["a height 1", "b height 2", "c height tall"],
            r"\(c, height, tall\) is not a valid number",
        ),
        (["subject relation object kind", "a b c sound"], "kind 'sound'"),
        (["subject relation object split", "a b c later"], "split 'later'"),
    ],
)
def test_read_facts_invalid_file_raises_error(write_facts_file, rows, expected_message):
    with pytest.raises(ClaimgraphError, match=expected_message):
        read_facts(write_facts_file(map(str.split, rows)))


def test_filter_by_degree_keeps_highest_degree_entities():
    expected_facts = [TypedTriple(a, "near", b) for a, b in ("ab", "bc", "ca")]
    assert (
        filter_by_degree(
            [
                *expected_facts,
                *expected_facts,
                TypedTriple("a", "near", "d"),
                TypedTriple("a", "age", "3", ObjectType.NUMBER),
            ],
            3,
        )
        == expected_facts
    )


def test_compute_filtered_ranks_masks_known_answers_and_averages_ties():
    known_links = LinkIndex(np.array([[0, 0, 1], [0, 0, 2]], np.int32), 5)
    scores = np.array([[9, 8, 5, 5, 1]], np.float32)
    assert ranking.compute_filtered_ranks(
        lambda *_: scores, known_links.triples[1:], known_links
    ) == [2.5]


def test_generate_batches_yields_each_triple_once():
    rng = np.random.default_rng(0)
    triples = np.unique(rng.zipf(1.3, (5000, 3)) % [300, 4, 300], axis=0).astype(np.int32)
    batches = _generate_batches(triples, rng)
    batch_triples = [
        np.c_[subjects[rows], relations[rows], objects]
        for subjects, relations, rows, objects in batches
    ]
    assert sorted(np.concatenate(batch_triples).tolist()) == triples.tolist()


def test_complex_scorer_matches_complex_multiplication():
    a, b = np.random.default_rng(0).normal(size=(2, 1, 6)).astype(np.float32)
    expected = (a[:, :3] + 1j * a[:, 3:]) * (b[:, :3] + 1j * b[:, 3:])
    assert np.allclose(ComplEx()(a, b), np.c_[expected.real, expected.imag], atol=1e-6)


def test_fit_logistic_regression_calibrates_overconfident_logits():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=5000) * 2
    labels = rng.random(5000) < 1 / (1 + np.exp(-logits))
    [slope] = ranking.fit_logistic_regression(3 * logits[:, None], labels, np.ones(1))
    uncalibrated, calibrated = (1 / (1 + np.exp(-3 * logits * scale)) for scale in (1, slope))
    assert ranking.compute_calibration_error(calibrated, labels) < 0.03
    assert ranking.compute_calibration_error(uncalibrated, labels) > 0.1


def test_build_graph_links_between_same_entities_share_split():
    pairs = permutations(map(str, range(20)), 2)
    graph = build_graph(
        TypedTriple(subject, relation, object_name)
        for (subject, object_name), relation in product(pairs, ("meet", "sue"))
    )
    pair_splits = {
        (frozenset((subject, object_id)), split)
        for (subject, _, object_id), split in zip(graph.triples.tolist(), graph.splits, strict=True)
    }
    assert len(pair_splits) == 20 * 19 // 2
    assert set(graph.splits) == set(SPLITS)
