"""Tests of `nre prepare`, `nre train` and `nre evaluate`, and of their input files."""

import gzip
import json
import re
from itertools import product
from random import Random

import numpy as np
import pytest

from nre.datasets import RelationExample
from nre.schema import Relation
from pipeline.models import Claim
from pipeline.training.relations.augmentation import LabeledText, add_noise, fix_punctuation_spacing
from pipeline.training.relations.datasets import read_dataset_rows
from pipeline.utils.errors import ClaimgraphError

PEOPLE = ["Barack Obama", "Angela Merkel", "Bill Gates", "Taylor Swift", "Vladimir Putin"]
PEOPLE += ["Hillary Clinton", "Lionel Messi", "Oprah Winfrey", "Nelson Mandela", "Steve Jobs"]
PLACES = ["Nairobi", "Tokyo", "Madrid", "Toronto", "Moscow", "Beijing", "Oslo", "Dublin"]
ROW = {"text": "Ida likes Oslo", "h": {"pos": [0, 3]}, "t": {"pos": [10, 14]}, "relation": "likes"}


def test_nre_model_trained_on_store_extracts_custom_relation(
    ingest_posts, add_dbpedia_facts, run_command, tmp_path, require_tensorflow
):
    posts, facts_by_subject = [], {person.replace(" ", "_"): [] for person in PEOPLE}
    for (i, person), (j, place) in product(enumerate(PEOPLE), enumerate(PLACES)):
        posts.append(f"{person} talked about {place}.")
        if (i + j) % 2:
            posts.append(f"{person} keeps bees in {place}.")
            facts_by_subject[person.replace(" ", "_")].append(f"dbo:apiary {place}")
    ingest_posts(posts, nre="off")
    with pytest.raises(ClaimgraphError, match="no DBpedia facts"):
        run_command("nre", "prepare", tmp_path / "bags")
    add_dbpedia_facts(facts_by_subject)
    run_command("nre", "prepare", tmp_path / "bags", "--seed=1")  # The next run replaces its files.
    summary = json.loads(run_command("nre", "prepare", tmp_path / "bags", "--json"))
    assert summary["relations"] == {"dbo:apiary": 40, "NA": 40}
    splits = [
        {frozenset(row.pair) for row in read_dataset_rows([path])}
        for path in tmp_path.glob("bags/*l")
    ]
    assert (len(splits), sum(map(len, splits)), len(set().union(*splits))) == (3, 80, 80)

    model_path, plot_path = tmp_path / "mine", tmp_path / "curve.svg"
    run_command("nre", "train", tmp_path / "bags", "--out", model_path, "--window=6", "--epochs=12")
    output = run_command(
        "nre", "evaluate", tmp_path / "bags", model_path, "--plot", plot_path, "--json"
    )
    assert (
        json.loads(output)[str(model_path)].items()
        >= {"pr_auc": 1, "f1": 1, "p_at_100": None}.items()
    )
    assert "<svg" in plot_path.read_text()
    with pytest.raises(ClaimgraphError, match="has a relation that cnn supports"):
        run_command("nre", "evaluate", tmp_path / "bags", "cnn")

    run_command("reprocess", "--nre", model_path, "--workers=1")
    ingest_posts(
        [{"id": "new", "text": "Ida Brandt keeps bees in Lima."}], "new.jsonl", nre=str(model_path)
    )
    edges = Claim.objects.filter(extractor="nre", weight__gt=0)
    assert edges.count() == 41
    assert edges.get(subject__label="Ida Brandt").predicate == "dbo:apiary"


def test_read_dataset_rows_all_record_formats_give_same_example(tmp_path):
    records = [
        ROW,
        ROW | {"token": ["Ida", "likes", "Oslo"], "h": {"pos": [0, 1]}, "t": {"pos": [2, 3]}},
        {
            "text": ROW["text"],
            "relation": "likes",
            "head": {"start": 0, "end": 3},
            "tail": ROW["t"],
        },
    ]
    path = tmp_path / "rows.GZ"
    path.write_bytes(gzip.compress("\r\n\r\n".join(map(json.dumps, records)).encode("utf-8-sig")))
    assert (
        read_dataset_rows([path])
        == [RelationExample(ROW["text"], (0, 3), (10, 14), ("ida", "oslo"), "likes")] * 3
    )


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("", "has no rows"),
        ("text,relation", "line 1: expected one JSON object per line"),
        ("[1]", "line 1: expected one JSON object per line"),
        (json.dumps(ROW | {"t": {}}), "line 1: missing key 'start'"),
        (json.dumps(ROW | {"t": {"pos": [10, 99]}}), "10, 99 is not within the text"),
        (json.dumps(ROW | {"t": {"pos": [3, 4]}}), "is blank"),
        (json.dumps(ROW | {"text": "a" * 10_001}), "longer than 10,000"),
    ],
)
def test_read_dataset_rows_invalid_file_raises_error(tmp_path, line, expected_message):
    (tmp_path / "rows.txt").write_text(line)
    with pytest.raises(ClaimgraphError, match=expected_message):
        read_dataset_rows([tmp_path / "rows.txt"])


def test_compute_metrics_counts_gold_facts_of_unknown_relations(require_tensorflow):
    from nre.evaluation import Ranking, compute_metrics

    probabilities = np.array([[0.9], [0.8], [0.3], [0.1]], np.float32)
    gold = np.array([[True], [False], [True], [False]])
    metrics = compute_metrics(
        Ranking(probabilities, gold, probabilities > 0, np.array([1, 0, 1, 1])), [0.5]
    )
    expected = {"precision": 0.5, "recall": 0.333, "f1": 0.4, "roc_auc": 0.75, "pr_auc": 0.528}
    assert metrics.items() >= expected.items()


def test_fit_thresholds_meets_precision_and_penalizes_noisy_relation(require_tensorflow):
    from nre.thresholds import RelationPrediction, fit_thresholds

    rng = np.random.default_rng(0)
    predictions = [
        RelationPrediction(r, p, rng.random() < p ** (1 + 2 * r))
        for p in rng.random(900)
        for r in (0, 1)
    ]
    tuned_relations = fit_thresholds(
        [Relation(name, None, (), ()) for name in "ab"], predictions, 700, 0.8
    )
    accepted_correctness = [
        prediction.is_correct
        for prediction in predictions
        if prediction.probability >= tuned_relations[prediction.relation].threshold
    ]
    assert np.mean(accepted_correctness) == pytest.approx(0.8, abs=0.01)
    assert tuned_relations[0].threshold < tuned_relations[1].threshold


def test_augmentation_keeps_spans_aligned_with_entities():
    text = 'The poet Ida Brandt ( born 1950 ) was in " Lima " , a well - known city , for a year .'
    example = fix_punctuation_spacing(LabeledText(text, [((9, 19), (43, 47), "P551")]))
    assert (
        example.text
        == 'The poet Ida Brandt (born 1950) was in "Lima", a well-known city, for a year.'
    )
    for seed in range(200):
        augmented = add_noise(example, ["Lovely weather today"], Random(seed))
        ((head, tail, _),) = augmented.pairs
        assert augmented.text[slice(*tail)] == "Lima"
        assert re.fullmatch(r"[#@]IdaBrandt|\w+ Brandt", augmented.text[slice(*head)])
