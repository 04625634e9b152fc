"""Tests of node resolution in the store: order independence, erasure, cost and corrections."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import batched

import pytest

from pipeline.graph.nodes import list_aliases
from pipeline.merging import names
from pipeline.models import Claim, Correction, Mention, NameCount, Node, PairScore
from pipeline.store import corrections, database, derivation, node_resolution
from pipeline.store.erasure import forget_posts
from pipeline.store.lookup import find_node
from pipeline.store.refresh import open_graph
from pipeline.utils.hashing import compute_node_id, to_public_id

PEOPLE = ["Brandt", "Ida Brandt", "Tom Brandt", "Thomas Brandt", "Ida Marie Brandt", "Orla"]
PLACES = ["Texas", "TEXAS", "TX", "Lyon"]
OTHER_NAMES = ["Typhoon Orla", "Super Typhoon Orla", "HPSB", "Harbor Pilots Safety Board"]
START = datetime(2024, 3, 1, 12, tzinfo=UTC)


@pytest.fixture(autouse=True)
def configure_analyzer(hand_analyzer):
    hand_analyzer.types |= dict.fromkeys(PEOPLE, "person") | dict.fromkeys(PLACES, "place")
    hand_analyzer.entities["Texas"] = "Texas"


def build_post(post_id, text, day=0):
    timestamp = {} if day is None else {"created_at": (START + timedelta(day)).isoformat()}
    return {"id": post_id, "text": text} | timestamp


def build_full_name_posts(name="Ida Brandt", day=0):
    return [build_post(f"{name}-{day}-{i}", f"{name} visited Lyon.", day) for i in range(4)]


def get_subject_key(post_id):
    return Mention.objects.get(post__external_id=post_id, mention_index=0).node.key


SURNAME_POST = build_post("short", "Brandt visited Lyon.")


def generate_posts(generator, post_count):
    subjects = [*PEOPLE, *OTHER_NAMES, "The quake", "The earthquake"]
    weights = [generator.choice([0, 1, 1, 8]) + 0.01 for _ in subjects]
    weights[:2] = 5, 10
    return [
        build_post(
            f"p{index}",
            generator.choice(["{} visited {}.", "{} was born in {}."]).format(
                *generator.choices(subjects, weights), generator.choice(PLACES)
            ),
            generator.choice([0, 0, 1, 3, 6, 33, 70, 70, None]),
        )
        for index in range(post_count)
    ]


@pytest.mark.parametrize("seed", range(5))
def test_resolution_any_order_batches_and_erasure_equal_fresh_store(
    seed, ingest_posts, dump_tables, open_empty_store, tmp_path, monkeypatch
):
    if seed % 2:  # as in a large run, whose stale counts are resolved in parts
        monkeypatch.setattr(node_resolution, "_MAX_STALE_ROWS", 3)
    generator = random.Random(seed)
    posts = generate_posts(generator, 90)
    for index, batch in enumerate(batched(generator.sample(posts, 90), 15, strict=True)):
        ingest_posts(list(batch))
        if index == 3:
            corrections.hide_node(find_node("Lyon"))
            corrections.merge_nodes(find_node("Texas"), Node.objects.filter(type="person")[0])
    assert NameCount.objects.exclude(resolution=None).exists()
    generator.shuffle(posts)
    for batch in batched(posts[:30], 10, strict=True):
        forget_posts(ids=[post["id"] for post in batch])
    tables, stored_corrections = dump_tables(), list(Correction.objects.all())
    open_empty_store(tmp_path / "fresh")
    Correction.objects.bulk_create(stored_corrections)
    ingest_posts(posts[30:])
    assert tables == dump_tables()


def test_resolution_later_full_name_merges_and_second_bearer_separates(ingest_posts):
    ingest_posts([SURNAME_POST])
    assert get_subject_key("short") == "brandt"
    ingest_posts(build_full_name_posts())
    assert get_subject_key("short") == "idabrandt"
    assert Claim.objects.get(predicate="visit").weight == 5
    ingest_posts([build_post("other", "Tom Brandt visited Lyon.", 2)])
    assert get_subject_key("short") == "brandt"


def test_forget_full_name_leaves_no_trace_in_resolved_posts(ingest_posts, dump_tables):
    ingest_posts([SURNAME_POST])
    tables = dump_tables()
    ingest_posts(posts := build_full_name_posts())
    forget_posts(ids=[post["id"] for post in posts])
    assert dump_tables() == tables


def test_find_node_old_id_or_name_gives_resolved_node_with_aliases(ingest_posts):
    ingest_posts([SURNAME_POST, *build_full_name_posts(), build_post("q", "The quake hit Lyon.")])
    node = find_node("Ida Brandt")
    assert find_node("Brandt") == find_node(to_public_id(compute_node_id("brandt"))) == node
    aliases = [(alias.written, alias.mentions, alias.can_split) for alias in list_aliases(node, 9)]
    assert aliases == [("Ida Brandt", 4, False), ("Brandt", 1, True)]
    assert find_node("quake") == find_node("earthquake") == Node.objects.get(key="earthquake")


def test_pair_scores_one_text_with_two_resolutions_is_in_both_bags(ingest_posts):
    text = "Brandt was born in Lyon."
    posts = [build_post("early", text), build_post("late", text, 90)]
    ingest_posts([*posts, *build_full_name_posts(), *build_full_name_posts("Tom Brandt", 90)])
    relations = Claim.objects.filter(extractor="nre", weight__gt=0)
    assert sorted(relations.values_list("subject__key", flat=True)) == ["idabrandt", "tombrandt"]
    forget_posts(ids=["late"])
    assert PairScore.objects.get(text__cleaned=text).head == compute_node_id("idabrandt")


def test_resolution_small_run_derives_only_its_posts(ingest_posts, monkeypatch):
    surname_posts = [build_post(f"s{i}", "Brandt visited Lyon.", i % 3) for i in range(20)]
    ingest_posts([*surname_posts, *build_full_name_posts(), *build_full_name_posts(day=200)])
    calls = Counter()

    def count_calls(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: calls.update([name]) or function(*args))

    count_calls(derivation._DerivedRows, "add_post")
    count_calls(names.NameResolver, "resolve_spelling")
    ingest_posts([build_post("new", "Ida Brandt hired Corin.", 1)])
    # Ida Brandt on two days, Brandt on three, and Corin.
    assert calls == {"add_post": 1, "resolve_spelling": 6}


def test_split_resolved_name_separates_it_until_undone(ingest_posts, hand_analyzer):
    ingest_posts([SURNAME_POST, *build_full_name_posts()])
    correction = corrections.split_name(find_node("Ida Brandt"), "Brandt")
    assert get_subject_key("short") == "brandt"
    # The split outlasts a change of the node that it was made on.
    hand_analyzer.entities["Ida Brandt"] = "Ida_Brandt"
    ingest_posts([build_post(f"l{i}", "Ida Brandt hired Corin.") for i in range(4)])
    assert get_subject_key("short") == "brandt"
    corrections.set_correction_undone(correction.id, True)
    assert get_subject_key("short") == "dbr:Ida_Brandt"


def test_split_synonym_separates_it(ingest_posts):
    ingest_posts([build_post(noun, f"The {noun} hit Lyon.") for noun in ("quake", "earthquake")])
    corrections.split_name(find_node("earthquake"), "quake")
    assert [*map(get_subject_key, ("quake", "earthquake"))] == ["quake", "earthquake"]


@pytest.mark.parametrize("operation", ["merge", "merge_into", "hide", "link"])
def test_correction_before_resolution_wins(ingest_posts, operation):
    ingest_posts([SURNAME_POST, build_post("other", "Corin visited Lyon.")])
    node, other_node = find_node("Brandt"), find_node("Corin")
    make_correction, expected_key = {
        "merge": (lambda: corrections.merge_nodes(node, other_node), "corin"),
        "merge_into": (lambda: corrections.merge_nodes(other_node, node), "brandt"),
        "hide": (lambda: corrections.hide_node(node), "hidden:idabrandt"),
        "link": (lambda: corrections.link_node(node, "Arvo", is_confirmed=True), "dbr:Arvo"),
    }[operation]
    correction = make_correction()
    ingest_posts(build_full_name_posts())
    assert get_subject_key("short") == expected_key
    assert get_subject_key("Ida Brandt-0-0") == "idabrandt"
    corrections.set_correction_undone(correction.id, True)
    assert get_subject_key("short") == "idabrandt"


def test_correction_selects_only_the_mentions_on_its_node(ingest_posts):
    late_post = build_post("late", "Brandt hired Corin.", 90)
    ingest_posts([SURNAME_POST, late_post, *build_full_name_posts()])
    correction = corrections.hide_node(Node.objects.get(key="brandt"))
    assert [*map(get_subject_key, ("short", "late"))] == ["idabrandt", "hidden:brandt"]
    corrections.set_correction_undone(correction.id, True)
    corrections.hide_node(find_node("Ida Brandt"))
    assert [*map(get_subject_key, ("short", "late"))] == ["hidden:idabrandt", "brandt"]


def test_open_graph_changed_rules_resolve_again(ingest_posts, monkeypatch):
    ingest_posts([SURNAME_POST, *build_full_name_posts()])
    monkeypatch.setattr(names, "_MIN_BEARER_MENTIONS", 8)
    for module in (database, node_resolution):
        monkeypatch.setattr(module, "compute_merging_version", lambda: "changed")
    open_graph()
    assert get_subject_key("short") == "brandt"
