"""Claim merging in the store, on the hand-built analysis."""

import json
import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from django.conf import settings
from django.db import connection

from pipeline.merging import blocks
from pipeline.models import Claim, Evidence, Variant
from pipeline.store import claim_merging, database
from pipeline.store.erasure import forget_posts
from pipeline.store.lookup import find_claim
from pipeline.store.refresh import open_graph
from pipeline.store.variants import list_wordings
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import compute_claim_id, compute_node_id, to_public_id

pytestmark = pytest.mark.usefixtures("hand_analyzer")
ARRESTS = ["Police arrested Voss.", "Kay says Police arrested Voss.", "Police detained Voss."]


def build_post(post_id, text, day=0):
    created_at = datetime(2024, 3, 1, 12, tzinfo=UTC) + timedelta(days=day)
    return {"id": str(post_id), "text": text, "created_at": created_at.isoformat()}


def build_posts(*texts_and_days):
    return [build_post(index, *row) for index, row in enumerate(texts_and_days)]


def list_claims():
    return sorted(Claim.objects.values_list("predicate", "reading", "weight"))


def compute_wording_id(subject, predicate, object_):
    return compute_claim_id(compute_node_id(subject), predicate, compute_node_id(object_))


@pytest.fixture
def ingest(ingest_posts):
    return lambda posts, name="posts.jsonl": ingest_posts(posts, name, nre="off")


def test_merging_paraphrase_and_denial_form_one_contested_claim(ingest):
    ingest([*ARRESTS, "Police did not detain Voss.", "Police arrested Voss. Kay left."])
    claim = Claim.objects.get(predicate="arrest")
    assert (claim.id, claim.reading) == (
        compute_wording_id("police", "arrest", "voss"),
        "contested",
    )
    wordings = list_wordings([claim.id])[claim.id]
    assert [(item.predicate, item.post_count) for item in wordings] == [
        ("arrest", 3),
        ("detain", 2),
    ]


def test_merging_post_with_two_wordings_counts_once_until_they_are_separated(ingest, run_command):
    ingest([*ARRESTS[:2], "Police arrested Voss. Police detained Voss."])
    assert list_claims() == [("arrest", "asserted", 3)]
    run_command("correct", "separate", "Police", "detain", "Voss")
    assert list_claims() == [("arrest", "asserted", 3), ("detain", "asserted", 1)]
    run_command("correct", "undo", 1)
    assert list_claims() == [("arrest", "asserted", 3)]


@pytest.mark.parametrize(
    ("assertion", "denial", "day", "is_contested"),
    [
        ("The gunman surrendered.", "The gunman did not surrender.", 2, True),
        ("The gunman surrendered.", "The gunman did not surrender.", 20, False),
        ("Voss visited Kelvo.", "Voss did not visit Kelvo.", 20, True),
        ("Voss visited Kelvo.", "Voss did not visit Kelvo.", 90, False),
        ("Orvik bought Kelvo.", "Orvik did not buy Kelvo.", 400, True),
        ("The vaccine causes autism.", "The vaccine does not cause autism.", 400, True),
        ("The storm causes chaos.", "The storm does not cause chaos.", 400, False),
    ],
)
def test_merging_later_denial_contests_only_same_occurrence(
    ingest, assertion, denial, day, is_contested
):
    ingest(build_posts((assertion, 0), (denial, day)))
    readings = [reading for _, reading, _ in list_claims()]
    assert readings == (["contested"] if is_contested else ["asserted", "denied"])


def test_merging_generic_claim_at_unrelated_places_stays_apart(ingest, hand_analyzer):
    hand_analyzer.types |= dict.fromkeys(("Glasgow", "Scotland", "Sydney"), "place")
    hand_analyzer.entities |= {name: name for name in hand_analyzer.types}
    ingest(
        [
            "The gunman surrendered. Glasgow waits.",
            "The gunman surrendered. Scotland waits.",
            "The gunman did not surrender. Sydney waits.",
        ]
    )
    claims = [row for row in list_claims() if row[0] == "surrender"]
    assert claims == [("surrender", "asserted", 2), ("surrender", "denied", 1)]


def test_merging_later_state_is_no_dispute(ingest):
    ingest(["Voss holds Kelvo.", "Voss no longer holds Kelvo."])
    assert list_claims() == [("hold", "asserted", 1), ("hold", "denied", 1)]


@pytest.mark.parametrize(
    ("denial", "denial_day", "is_contested"),
    [
        ("Orvik has not visited Kelvo.", -0.1, False),
        ("Orvik will not visit Kelvo.", -3, False),
        ("Orvik failed to visit Kelvo.", -3, False),
        ("Orvik has not visited Kelvo.", 0.1, True),
        ("Orvik did not visit Kelvo.", -0.1, True),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_merging_provisional_denial_disputes_only_earlier_report(
    ingest, denial, denial_day, is_contested, step
):
    for post in build_posts(("Orvik visited Kelvo.", 0), (denial, denial_day))[::step]:
        ingest([post], f"{post['id']}.jsonl")
    readings = [reading for _, reading, _ in list_claims()]
    assert readings == (["contested"] if is_contested else ["asserted", "denied"])


def test_merging_provisional_denial_after_speculation_is_no_dispute(ingest):
    texts = ("Orvik may visit Kelvo.", "Orvik will not visit Kelvo.", "Orvik visited Kelvo.")
    ingest(build_posts(*zip(texts, range(3), strict=True)))
    assert "contested" not in [reading for _, reading, _ in list_claims()]


def test_find_claim_old_ids_lead_to_merged_claim(ingest, run_command):
    ingest([ARRESTS[2], "Cops arrested Voss."])
    old_ids = list(Claim.objects.values_list("id", flat=True))
    ingest(ARRESTS[:2], "later.jsonl")
    run_command("correct", "merge", "Cops", "Police")
    claim = Claim.objects.get()
    assert claim.id not in old_ids
    assert [find_claim(claim_id) for claim_id in (*old_ids, 1)] == [claim, claim, None]


def test_correct_join_includes_later_paraphrases_and_can_be_undone(ingest, run_command):
    ingest(["Police arrested Voss.", "Police grill Voss."])
    output = run_command("correct", "join", "Police | arrest | Voss", "Police | grill | Voss")
    assert output == "Correction 1: joined Police arrest Voss to Police grill Voss.\n"
    ingest([build_post("a", ARRESTS[2]), build_post("b", f"Kay says {ARRESTS[2]}")], "later.jsonl")
    assert list_claims() == [("grill", "asserted", 4)]
    run_command("correct", "undo", 1)
    assert list_claims() == [("detain", "asserted", 3), ("grill", "asserted", 1)]
    run_command("correct", "redo", 1)
    assert list_claims() == [("grill", "asserted", 4)]


def test_correct_join_two_occurrences_leaves_third(ingest, run_command):
    ingest(build_posts(*(("The dam leaked.", day) for day in (0, 50, 100))))
    with pytest.raises(ClaimgraphError, match=r"several claims.*\(2024-04-20\)"):
        run_command("correct", "join", "dam | leak", "dam | leak")
    first, second, third = Claim.objects.order_by("first_seen")
    run_command("correct", "join", to_public_id(third.id), to_public_id(first.id))
    assert dict(Claim.objects.values_list("id", "weight")) == {first.id: 2, second.id: 1}


def test_correct_hide_merged_claim_hides_every_wording(ingest, run_command):
    ingest(ARRESTS)
    run_command("correct", "hide", "Police", "detain", "Voss")
    assert list_claims() == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["separate", "Voss", "protest"], "only wording"),
        (["separate", "Voss", "sing"], "there is no claim Voss sing"),
        (["join", "Police | detain | Voss", "Police | arrest | Voss"], "one claim already"),
        (["join", "Voss protests", "Voss | protest"], "neither a claim's id"),
        (["join", "0" * 16, "Voss | protest"], "no claim has the id"),
    ],
)
def test_correct_invalid_claim_raises_error(ingest, run_command, arguments, message):
    ingest([*ARRESTS, "Voss protests."])
    with pytest.raises(ClaimgraphError, match=message):
        run_command("correct", *arguments)


def test_open_graph_changed_merging_version_merges_again_without_analysis(
    ingest, monkeypatch, hand_analyzer
):
    with monkeypatch.context() as patch:
        patch.setattr("pipeline.merging.clustering.MIN_PROBABILITY", 2)
        ingest(ARRESTS)
    open_graph()
    assert len(list_claims()) == 2
    monkeypatch.setattr(database, "compute_merging_version", lambda: "next")
    monkeypatch.delattr(type(hand_analyzer), "analyze_text")
    open_graph()
    assert list_claims() == [("arrest", "asserted", 3)]


def generate_posts(rng, count):
    subjects = ["Police", "The gunman", "The shooter", "The attacker", "The guard"]
    verbs = ["arrest", "detain", "nab", "attack", "assault"]
    objects = ["Voss", "the teen", "the teenager", "the child", "the kid"]

    def generate_sentence():
        negation = rng.choice(["", "", "did not "])
        return f"{rng.choice(subjects)} {negation}{rng.choice(verbs)} {rng.choice(objects)}."

    posts = []
    for index in range(count):
        sentences = [generate_sentence() for _ in range(rng.randint(1, 3))]
        sentences += rng.choice([[], [], ["Oslo waits."], ["Lyon waits."]])
        post = build_post(index, " ".join(sentences), rng.choice([0, 1, 3, 9, 15, 70, 200]))
        posts.append(post | ({"created_at": None} if rng.random() < 0.1 else {}))
    return posts


@pytest.mark.parametrize("max_block_size", [3, 12, 400])
@pytest.mark.parametrize("seed", range(2))
def test_merging_any_order_and_erasure_equals_fresh_store(
    ingest, dump_tables, dump_fresh_store, hand_analyzer, monkeypatch, seed, max_block_size
):
    monkeypatch.setattr(claim_merging, "MAX_BLOCK_SIZE", max_block_size)
    hand_analyzer.types |= {"Oslo": "place", "Lyon": "place"}
    rng = random.Random(seed)
    posts = generate_posts(rng, 60)
    for start in range(0, len(posts), 12):
        ingest(posts[start : start + 12], f"{start}.jsonl")
    assert Claim.objects.count() < Variant.objects.count()
    rng.shuffle(posts)
    tables = dump_tables()
    assert tables == dump_fresh_store(posts, nre="off")
    forget_posts(ids=[post["id"] for post in posts[15:]])
    keys = list(Evidence.objects.values_list("post", "claim", "reading"))
    assert len(keys) == len(set(keys))
    tables = dump_tables()
    assert tables == dump_fresh_store(posts[:15], nre="off")


def test_forget_leader_leaves_no_trace_of_its_wording(ingest):
    ingest(["Police nab Voss.", "Kay says Police nab Voss.", ARRESTS[2]])
    assert list_claims() == [("nab", "asserted", 3)]
    forget_posts(ids=["0", "1"])
    assert list_claims() == [("detain", "asserted", 1)]
    connection.close()
    with closing(sqlite3.connect(settings.DATA_HOME / database.STORE_FILE)) as store:
        dump = json.dumps(list(store.iterdump()))
    assert "'detain'" in dump
    assert "'nab'" not in dump
    assert str(compute_wording_id("police", "nab", "voss")) not in dump


def test_merging_one_new_post_clusters_bounded_number_of_variants(ingest, monkeypatch):
    monkeypatch.setattr(claim_merging, "MAX_BLOCK_SIZE", 20)
    ingest(build_posts(*(("The dam leaked.", 5 * index) for index in range(200))))
    sizes, cluster_variants = [], blocks.cluster_variants

    def record_size(records, **options):
        sizes.append(len(records))
        return cluster_variants(records, **options)

    monkeypatch.setattr(blocks, "cluster_variants", record_size)
    ingest([build_post("new", "The dam leaked.", 501)], "later.jsonl")
    assert 0 < sum(sizes) <= 20
