import csv
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import sparse, stats

from pipeline.graph.contrast.comparison import CONTRAST_COLUMNS, compare_groups
from pipeline.graph.contrast.statistics import GroupCounts, compare_rates
from pipeline.graph.filters import Selection
from pipeline.models import Source
from pipeline.sources.options import ReadingOptions
from pipeline.utils.errors import ClaimgraphError

pytestmark = pytest.mark.usefixtures("hand_analyzer")

FILLERS = ["Storms damaged the bridge.", "The doctor praised the school.", "Cats chased mice."]
PURCHASE, DENIAL = "Zentra bought Kelvo.", "Zentra did not buy Kelvo."


def build_posts(party, texts, author_count=8, **fields):
    return [
        {"text": text, "author": f"{party}{index}", "party": party, **fields}
        for index in range(author_count)
        for text in (*FILLERS, *texts)
    ]


@pytest.fixture
def ingest_groups(ingest_posts):
    def ingest(posts, name="posts.jsonl"):
        records = [{"id": f"{name}{index}", **post} for index, post in enumerate(posts)]
        ingest_posts(records, name, nre="off", reading=ReadingOptions(keep_field=("party",)))

    return ingest


def list_findings(by, kind="claim", **options):
    return {
        (row["group"], row["label"]) for row in compare_groups(by, kinds=[kind], **options).rows
    }


def build_counts(item_counts, text_counts):
    return GroupCounts(sparse.csr_array(item_counts.astype(float)), text_counts.astype(float))


def simulate_counts(generator, author_count, item_count=300):
    """Return skewed counts: authors differ widely in activity and in their favourite items."""
    text_counts = np.ceil(generator.lognormal(3, 1.5, author_count)).astype(int)
    rates = generator.lognormal(-4.5, 1.2, item_count) * generator.gamma(
        0.5, 2, (author_count, item_count)
    )
    return generator.binomial(text_counts[:, None], np.minimum(rates, 1)), text_counts


@pytest.mark.parametrize(
    ("author_count", "group_size", "kept_fraction"), [(50, 25, 1), (200, 10, 1), (60, 30, 0.1)]
)
def test_compare_rates_shuffled_authors_controls_false_discoveries(
    author_count, group_size, kept_fraction
):
    generator = np.random.default_rng(0)
    item_counts, text_counts = simulate_counts(generator, author_count)
    shuffles_with_findings = 0
    for _ in range(100):
        is_member = generator.permutation(author_count) < group_size
        # Sampling one group's texts makes it less active, and changes no author's expected rate.
        sizes = np.ceil(text_counts * kept_fraction).astype(int) * is_member
        sampled_counts = generator.hypergeometric(
            item_counts, text_counts[:, None] - item_counts, sizes[:, None]
        )
        other = build_counts(item_counts * ~is_member[:, None], text_counts * ~is_member)
        p_values = compare_rates(build_counts(sampled_counts, sizes), other).p_values
        q_values = stats.false_discovery_control(np.r_[p_values, 1 - p_values])
        shuffles_with_findings += (q_values <= 0.05).any()
    assert shuffles_with_findings <= 5


def test_compare_rates_known_difference_is_covered_and_detected():
    generator = np.random.default_rng(1)
    text_counts = generator.integers(5, 200, 60)
    is_member = np.arange(60) < 30
    rates = np.where(is_member, 0.2, 0.1)[:, None] * generator.gamma(8, 1 / 8, (60, 1000))
    item_counts = generator.binomial(text_counts[:, None], rates)
    result = compare_rates(
        *(
            build_counts(item_counts * mask[:, None], text_counts * mask)
            for mask in (is_member, ~is_member)
        )
    )
    coverage = np.mean(abs(result.rates - result.other_rates - 0.1) <= result.margins)
    assert 0.94 <= coverage <= 0.98
    assert np.mean(result.p_values < 0.025) > 0.95


def test_compare_rates_equal_activity_matches_scipy():
    generator = np.random.default_rng(2)
    first = generator.integers(100, 600, (12, 5))
    second = first + generator.integers(-90, 120, (12, 5))
    sizes, zeros = np.full(12, 1000), np.zeros_like(first)
    paired = compare_rates(build_counts(first, sizes), build_counts(second, sizes))
    expected = stats.ttest_rel(first, second, alternative="greater").pvalue
    assert paired.p_values == pytest.approx(expected)
    unpaired = compare_rates(
        build_counts(np.r_[first, zeros], np.r_[sizes, 0 * sizes]),
        build_counts(np.r_[zeros, second], np.r_[0 * sizes, sizes]),
    )
    statistics = stats.ttest_ind(first, second, equal_var=False).statistic
    assert unpaired.p_values == pytest.approx(stats.t.sf(statistics, 11))


def test_compare_groups_assertion_and_denial_are_separate_findings(ingest_groups):
    ingest_groups(build_posts("red", [PURCHASE], 14) + build_posts("blue", [DENIAL], 14))
    expected = {("red", "Zentra buy Kelvo"), ("blue", "Zentra buy Kelvo (denied)")}
    assert list_findings("party") == expected
    assert list_findings("party", "entity") == set()
    row = compare_groups("party", kinds=["claim"]).rows[0]
    assert (row["rate"], row["other_rate"]) == pytest.approx((0.25, 0))
    assert (row["authors"], row["posts"], row["other_authors"]) == (14, 14, 0)
    assert 0 < row["difference_low"] < 0.25 < row["difference_high"]


def test_compare_groups_prolific_account_is_no_finding(ingest_groups):
    flood = [{"text": f"Zentra bought Kelvo in {year}.", "party": "red"} for year in range(200)]
    posts = build_posts("red", [PURCHASE]) + build_posts("blue", [PURCHASE])
    ingest_groups(posts + [post | {"author": "RED0"} for post in flood])
    contrast = compare_groups("party")
    assert contrast.item_count
    assert contrast.rows == []
    assert [group.authors for group in contrast.groups] == [8, 8]


def test_compare_groups_no_authors_counts_distinct_texts(ingest_groups):
    ingest_groups(
        {"text": f"{text} in {year}.", "party": party}
        for party, text in (("red", "Zentra bought Kelvo"), ("blue", "Cats chased mice"))
        for year in [*range(10), *range(10)]
    )
    contrast = compare_groups("party", kinds=["claim"])
    assert [(group.authors, group.posts) for group in contrast.groups] == [(10, 20), (10, 20)]
    assert contrast.notes == ["Posts without an author, each counted as one author: 40."]
    assert contrast.significant_count == 2


def test_compare_groups_three_groups_each_against_the_rest(ingest_groups):
    posts = [post for party in ("blue", "green") for post in build_posts(party, [], 14)]
    ingest_groups(posts + build_posts("red", [PURCHASE], 14) + build_posts("tiny", [PURCHASE], 2))
    assert list_findings("party") == {("red", "Zentra buy Kelvo")}
    assert "tiny" in compare_groups("party").notes[-1]
    assert list_findings("party", groups=["blue", "green"]) == set()
    selection = Selection(field=(("party", "red"), ("party", "blue")))
    assert [group.name for group in compare_groups("party", selection).groups] == ["blue", "red"]


def test_compare_groups_periods_and_sources_pair_authors(ingest_groups):
    ingest_groups(build_posts("red", [], 14, created_at="2023-12-31T23:59:59Z"), "a.jsonl")
    ingest_groups(build_posts("red", [PURCHASE], 14, created_at="2024-01-01T00:00:00Z"), "b.jsonl")
    for by, group in {
        "year": "2024",
        "post.quarter": "2024-Q1",
        "week": "week of 2024-01-01",
        "2024-01-01": "from 2024-01-01",
        "2025-01-01, 2024-01-01": "2024-01-01 to 2025-01-01",
    }.items():
        assert list_findings(by) == {(group, "Zentra buy Kelvo")}
    assert [group[-7:] for group, _ in list_findings("source")] == ["b.jsonl"]
    assert compare_groups("year").notes[0].endswith("compared with themselves: 14.")


def test_compare_groups_keywords_are_listed_even_if_not_significant(ingest_groups):
    ingest_groups(build_posts("red", ["Please #MaskUp"]) + build_posts("blue", ["Good morning"]))
    rows = compare_groups("party", keywords=["mask", "bridge"]).rows
    assert (rows[0]["group"], rows[0]["label"], rows[0]["significant"]) == ("red", "mask", True)
    assert {(row["label"], row["significant"]) for row in rows[1:]} == {("bridge", False)}


def test_compare_groups_invalid_argument_raises_error(ingest_groups):
    ingest_groups(build_posts("red", []) + build_posts("blue", []))
    for options, message in [
        ({"by": "prty"}, "one of party, source"),
        ({"by": "source"}, "needs two groups"),
        ({"by": "year"}, "needs two groups"),
        ({"selection": Selection(text="absent")}, "needs two groups"),
        ({"selection": Selection(match="storm")}, "only filters on posts"),
        ({"groups": ["rde"]}, "the groups are: blue, red"),
        ({"kinds": ["word"]}, "kind: 'word'"),
        ({"keywords": ["absent"]}, "no post contains"),
        ({"fdr": float("nan")}, "fdr"),
    ]:
        with pytest.raises(ClaimgraphError, match=message):
            compare_groups(**{"by": "party"} | options)


def test_contrast_command_outputs_agree_and_escape_names(ingest_groups, run_command, tmp_path):
    party = "=<b>&\x1b[31m"
    ingest_groups(build_posts(party, [PURCHASE], 14) + build_posts("blue", [], 14))
    table, chart = tmp_path / "table.csv", tmp_path / "chart.svg"
    assert "\x1b" not in run_command("contrast", "--by=party", "--out", table, "--out", chart)
    rows = json.loads(run_command("contrast", "--by=party", "--json"))["rows"]
    written_rows = list(csv.DictReader(table.open(encoding="utf-8-sig")))
    assert list(rows[0]) == list(CONTRAST_COLUMNS)
    assert [float(row["q_value"]) for row in written_rows] == [row["q_value"] for row in rows]
    assert written_rows[0]["group"].startswith("'=")
    root = ElementTree.parse(chart).getroot()
    assert len(root.findall("{*}circle")) == len(rows)
    assert "=<b>&" in "".join(root.itertext())
    with pytest.raises(ClaimgraphError, match="input file"):
        run_command("contrast", "--by=party", "--out", tmp_path / "posts.jsonl")


def test_contrast_chart_by_source_has_index_name_without_host(ingest_groups, run_command, tmp_path):
    ingest_groups(build_posts("red", [PURCHASE], 14), "a.jsonl")
    ingest_groups(build_posts("blue", [], 14), "b.jsonl")
    index_name = "council_meeting_posts_from_the_northern_district"
    Source.objects.filter(name="a.jsonl").update(name=f"https://search.example:9200/{index_name}")
    run_command("contrast", "--by=source", "--out", chart := tmp_path / "chart.svg")
    assert f">{index_name[:40]}… (14 authors)<" in chart.read_text(encoding="utf-8")
    assert "search.example" not in chart.read_text(encoding="utf-8")
