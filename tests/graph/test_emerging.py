import json
import math
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipeline.graph.filters import Selection
from pipeline.graph.occurrences import OccurrenceColumns
from pipeline.graph.trends.burst_statistics import (
    compute_negative_log_p_value,
    count_occurrences,
)
from pipeline.graph.trends.emerging import detect_trends
from pipeline.models import Alias, Claim
from pipeline.store import corrections
from pipeline.store.lookup import find_node

pytestmark = pytest.mark.usefixtures("hand_analyzer")


END_TIME = datetime(2024, 6, 1, tzinfo=UTC)
# Sentences without mentions, which make texts distinct without adding nodes.
FILLER_SENTENCES = [
    f"{start} {end}."
    for start in ("That is", "It is", "This is", "It was", "That was", "This was")
    for end in ("sad", "odd", "bad", "awful", "true", "strange", "grim", "clear")
]
BASELINE_SENTENCES = ("The council opened a library.", "The bank raised its fees.")
id_counter = count()


def build_posts(
    sentence, ages_in_days, get_author=lambda i: f"user{i}", get_suffix=FILLER_SENTENCES.__getitem__
):
    return [
        {
            "id": str(next(id_counter)),
            "text": f"{sentence} {get_suffix(i)}",
            "author": get_author(i),
            "created_at": (END_TIME - timedelta(days=age)).isoformat(),
        }
        for i, age in enumerate(ages_in_days)
    ]


def spread_over_week(post_count):
    return [6 * i / post_count for i in range(post_count)]


@pytest.fixture
def ingest_and_list_rising(ingest_posts):
    """Ingest baseline posts. Return a function that ingests more and returns the rising labels."""
    ingest_posts(
        [
            post
            for sentence in BASELINE_SENTENCES
            for post in build_posts(sentence, range(0, 60, 2))
        ],
        nre="off",
    )

    def ingest_and_list(new_posts, **options):
        ingest_posts(new_posts, f"more{next(id_counter)}.jsonl", nre="off")
        return [row["label"] for row in detect_trends(**options).rising]

    return ingest_and_list


def test_emerging_reports_new_claim_and_omits_baseline_claims(ingest_and_list_rising, run_command):
    ingest_and_list_rising(build_posts("The flood destroyed the bridge.", spread_over_week(8)))
    (row,) = json.loads(run_command("emerging", "--json"))
    assert [row[name] for name in ("subject", "predicate", "object", "texts", "baseline")] == [
        "flood",
        "destroy",
        "bridge",
        8,
        0,
    ]
    assert row["score"] > 2
    assert (
        json.loads(run_command("emerging", "--json", "--at", "2024-05-20", "--window", "7d")) == []
    )


def test_emerging_rising_entity_lists_claims_with_readings(ingest_and_list_rising, run_command):
    verbs = ("bought copper", "sold wheat", "banned plastic", "closed schools", "hired nurses")
    assertions = [
        post for i, verb in enumerate(verbs) for post in build_posts(f"Germany {verb}.", [i], str)
    ]
    assertions = [post | {"author": post["id"]} for post in assertions]
    denials = build_posts("Germany did not sign the treaty.", [1, 2, 3])
    assert ingest_and_list_rising(assertions + denials)[0] == "Germany"
    claims = detect_trends().rising[0]["claims"]
    assert (len(claims), claims[0]["reading"]) == (3, "denied")
    assert "Germany sign (denied) treaty [3]" in run_command("emerging")


@pytest.mark.parametrize(
    "post_options",
    [
        {"get_author": lambda i: "bot"},
        {"get_author": lambda i: "bot" if i else "passer_by"},
        {"get_suffix": lambda i: f"{i} @user{i}"},
        {"get_suffix": lambda i: "", "get_author": lambda i: None},
    ],
)
def test_emerging_single_author_or_duplicate_text_reports_no_burst(
    ingest_and_list_rising, post_options
):
    assert (
        ingest_and_list_rising(
            build_posts("The flood destroyed the bridge.", spread_over_week(40), **post_options)
        )
        == []
    )


@pytest.mark.parametrize("author", [lambda i: f"desk{i % 9}", lambda i: None])
def test_emerging_multiple_or_unknown_authors_reports_burst(ingest_and_list_rising, author):
    new_posts = build_posts("The flood destroyed the bridge.", spread_over_week(30), author)
    assert ingest_and_list_rising(new_posts) == ["flood destroy bridge"]


def test_emerging_filtered_to_single_author_reports_burst(ingest_and_list_rising):
    new_posts = build_posts(BASELINE_SENTENCES[0], range(1, 60, 2), lambda i: "mayor")
    new_posts += build_posts(
        "The flood destroyed the bridge.", spread_over_week(10), lambda i: "mayor"
    )
    assert ingest_and_list_rising(new_posts) == []
    assert ingest_and_list_rising([], selection=Selection(author=("mayor",))) == [
        "flood destroy bridge"
    ]


def test_emerging_uniform_volume_increase_reports_no_burst(ingest_and_list_rising):
    batches = (
        build_posts(sentence, spread_over_week(18), get_suffix=lambda i: FILLER_SENTENCES[30 + i])
        for sentence in BASELINE_SENTENCES
    )
    assert ingest_and_list_rising([post for batch in batches for post in batch]) == []


def test_emerging_ignores_posts_after_window_end(ingest_and_list_rising):
    ingest_and_list_rising(build_posts("Zentra destroyed the bridge.", spread_over_week(8)))
    original_report = detect_trends(at=END_TIME)
    assert [row["reading"] for row in original_report.rising] == ["asserted"]
    ingest_and_list_rising(build_posts("ZENTRA did not destroy the bridge.", [-1] * 12))
    report = detect_trends(at=END_TIME)
    # Later posts take part in grouping, so they can change which earlier posts form a story.
    assert replace(report, stories=[]) == replace(original_report, stories=[])
    assert report.stories
    assert all(datetime.fromisoformat(row["last_seen"]) <= END_TIME for row in report.stories)
    assert not any("ZENTRA" in row["label"] for row in report.stories)
    assert [row["label"] for row in detect_trends().contested] == [
        "ZENTRA destroy (contested) bridge"
    ]


def test_emerging_ranks_contested_claims_by_minimum_support(ingest_and_list_rising, run_command):
    new_posts = build_posts("The dam collapsed.", [1] * 5) + build_posts(
        "The dam did not collapse.", [2]
    )
    new_posts += build_posts("The mayor resigned.", [20, 21]) + build_posts(
        "The mayor did not resign.", [1] * 3
    )
    ingest_and_list_rising(
        new_posts
        + build_posts("The school did not close.", [1])
        + build_posts("The school may close.", [1])
    )
    rows = json.loads(run_command("emerging", "--contested", "--json"))
    assert [(row["subject"], row["affirming"], row["denying"]) for row in rows] == [
        ("mayor", 2, 3),
        ("dam", 5, 1),
    ]


def test_emerging_excludes_hidden_nodes(ingest_and_list_rising):
    ingest_and_list_rising(build_posts("The flood destroyed the bridge.", spread_over_week(8)))
    corrections.hide_node(find_node("bridge"))
    assert ingest_and_list_rising([]) == ["flood"]


def test_emerging_excludes_part_of_longer_rising_name(ingest_and_list_rising):
    ingest_and_list_rising(build_posts("The flood destroyed the bridge.", spread_over_week(8)))
    Claim.objects.update(weight=0)
    assert sorted(ingest_and_list_rising([])) == ["bridge", "flood"]
    Alias.objects.filter(label="bridge").update(label="flood barrier")
    assert ingest_and_list_rising([]) == ["flood barrier"]


def test_emerging_short_time_span_uses_shorter_window(ingest_posts):
    baseline_posts = build_posts(BASELINE_SENTENCES[0], [i / 8 for i in range(40)])
    ingest_posts(
        baseline_posts + build_posts("The dam collapsed.", [i / 20 for i in range(10)]), nre="off"
    )
    report = detect_trends()
    assert report.at - report.window_start == timedelta(days=1)
    assert [row["label"] for row in report.rising] == ["dam collapse"]
    assert "try a shorter one" in detect_trends(window=timedelta(days=7)).empty_reason


def test_emerging_since_is_inclusive_and_until_is_exclusive(ingest_posts):
    ingest_posts(
        build_posts("The dam collapsed.", [0, 1, 2]) + build_posts("The dam did not collapse.", [0])
    )
    day = timedelta(days=1)
    earlier_report = detect_trends(Selection(since=END_TIME - day, until=END_TIME))
    assert (earlier_report.window_texts, earlier_report.contested) == (1, [])
    assert len(detect_trends(Selection(since=END_TIME)).contested) == 1
    later_report = detect_trends(Selection(since=END_TIME + day))
    assert (later_report.window_texts, later_report.contested) == (0, [])


def test_emerging_accepts_minimum_timestamp(ingest_posts, run_command):
    earliest_post = {"text": "The mayor resigned.", "created_at": "0001-01-01T00:00:00Z"}
    ingest_posts([earliest_post, *build_posts("The dam collapsed.", [0])], nre="off")
    assert detect_trends().window_texts == 1
    assert run_command("emerging", "--json", "--at", "0001-01-01") == "[]\n"


def test_emerging_undated_posts_prints_reason(ingest_posts, run_command):
    ingest_posts(["The dam collapsed."], nre="off")
    assert run_command("emerging", "--json") == "[]\n"
    assert "no dated posts" in run_command("emerging")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 60), st.integers(0, 60), st.floats(0.01, 0.99))
def test_burst_score_matches_binomial_tail(window_count, baseline_count, fraction):
    n = window_count + baseline_count
    tail_probability = sum(
        math.comb(n, k) * fraction**k * (1 - fraction) ** (n - k)
        for k in range(window_count, n + 1)
    )
    expected = -math.log10(tail_probability) if window_count > n * fraction else 0
    assert compute_negative_log_p_value(window_count, baseline_count, fraction) == pytest.approx(
        expected, abs=1e-6
    )


def test_burst_score_large_counts_is_finite():
    assert 1000 < compute_negative_log_p_value(200_000, 500_000, 0.1) < math.inf


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(*[st.integers(0, top) for top in (2, 29, 2, 15)]), max_size=80))
def test_count_occurrences_matches_brute_force(rows):
    first_occurrences = {
        (item, text): (time, author) for item, time, author, text in sorted(rows, reverse=True)
    }
    daily_counts = Counter(
        (item, author, (29 - time) // 10) for (item, _), (time, author) in first_occurrences.items()
    )
    counts_by_item = {item: Counter() for item, _ in first_occurrences}
    for (item, author, _), text_count in daily_counts.items():
        counts_by_item[item][author] += min(text_count, 2)
    item_ids, timestamps, authors, texts = np.array(rows, np.int64).reshape(-1, 4).T
    actual_counts = count_occurrences(
        OccurrenceColumns.from_columns(item_ids, timestamps, authors + 1, texts, texts)[0],
        end_timestamp=29,
        cap_interval=10,
        author_cap=2,
    )
    assert actual_counts.item_ids.tolist() == sorted(counts_by_item)
    for item, counts in counts_by_item.items():
        highest, second_highest, *_ = *sorted(counts.values(), reverse=True), 0
        actual = actual_counts.get_counts(item)
        assert (actual.text_count, actual.author_count, actual.top_author_margin) == (
            counts.total(),
            len(counts),
            highest - second_highest,
        )
