import csv
from datetime import UTC, datetime

import pytest

from pipeline.graph.filters import Selection
from pipeline.graph.querysets import select_claims
from pipeline.graph.subgraph import select_subgraph
from pipeline.graph.trends.emerging import detect_trends
from pipeline.models import Claim, Evidence
from pipeline.store.categories import CATEGORY_NAMES, Category, aggregate_categories
from pipeline.store.erasure import forget_posts

# Each text has a claim with this predicate, in this category.
EXAMPLES = {
    "Ida Brandt, the founder of Kelvo, resigned.": ("be founder of", "background"),
    "Reuters interviewed Microsoft's Ida Brandt.": ("have", "background"),
    "Maria Lopez is the mayor of Aveiro.": ("be mayor of", "news"),
    "Nordair has debts.": ("have", "news"),
    "Our thoughts are with the victims.": ("be with", "sentiment"),
    "My heart goes out to the families.": ("go out to", "sentiment"),
    "The president sent his condolences.": ("send", "sentiment"),
    "The bishop prayed for the miners.": ("pray for", "sentiment"),
    "The president sent troops.": ("send", "news"),
    "The heart pumps blood.": ("pump", "news"),
    "The school banned prayers.": ("ban", "news"),
}


def test_classify_statement_real_analysis_assigns_categories(ingest_posts):
    ingest_posts(list(EXAMPLES), nre="off")
    rows = Evidence.all_rows.values_list("post__body", "variant__predicate", "category")
    assert {(text, *example) for text, example in EXAMPLES.items()} <= {
        (text, predicate, CATEGORY_NAMES[category]) for text, predicate, category in rows
    }


def test_aggregate_categories_takes_majority_unless_contested():
    assert aggregate_categories({0: 1, 1: 2}, "asserted") == Category.BACKGROUND
    assert aggregate_categories({1: 2, 0: 2}, "asserted") == Category.NEWS
    assert aggregate_categories({1: 5}, "contested") == Category.NEWS


def build_posts(sentence, post_count, day=30):
    return [
        {"id": f"{sentence}{index}", "text": f"{sentence} {'Oh! ' * index}", "author": str(index)}
        | {"created_at": f"2024-03-{day:02}"}
        for index in range(post_count)
    ]


@pytest.fixture
def mixed_posts(ingest_posts, hand_analyzer):
    """Ingest claims whose support is the reverse of their categories' rank."""
    posts = build_posts("Holm blessed Aveiro.", 9) + build_posts("Zentra bought Kelvo.", 4)
    ingest_posts(posts + build_posts("Voss resigned in Aveiro, Portugal.", 6, day=1))


def list_predicates(claims):
    return [claim.predicate for claim in claims]


@pytest.mark.parametrize("since", [None, datetime(2024, 1, 1, tzinfo=UTC)])
def test_select_claims_puts_news_first_unless_sorted(mixed_posts, since):
    def select(sort="", **filters):
        return list_predicates(select_claims(Selection(since=since, **filters), sort=sort))

    assert select() == ["resign", "buy", "dbo:locatedInArea", "bless"]
    assert select(category=("sentiment", "background"), top=1) == ["dbo:locatedInArea"]
    assert select("-support", top=1) == ["bless"]
    assert list_predicates(select_subgraph(Selection(since=since, top=2))) == ["resign", "buy"]


def test_select_subgraph_prefers_longer_claim_to_its_repeated_part(mixed_posts):
    purchase = Claim.objects.get(predicate="buy")
    Claim.objects.filter(predicate="resign").update(
        subject=purchase.subject, predicate="buy kelvo for", support=2, object=purchase.subject
    )
    assert list_predicates(select_subgraph(Selection(top=1))) == ["buy kelvo for"]


def test_export_top_has_news_and_full_export_has_every_category(mixed_posts, run_command, tmp_path):
    def export_categories(*options):
        run_command("export", tmp_path / "claims.csv", *options)
        with (tmp_path / "claims.csv").open(encoding="utf-8-sig") as stream:
            return [row["category"] for row in csv.DictReader(stream)]

    assert export_categories() == ["news", "news", "background", "sentiment"]
    assert export_categories("--top", 2) == ["news", "news"]
    assert export_categories("--category", "sentiment") == ["sentiment"]


def test_detect_trends_lists_news_unless_category_is_given(ingest_posts, hand_analyzer):
    posts = build_posts("Holm blessed Aveiro.", 9) + build_posts("Zentra bought Kelvo.", 9)
    ingest_posts(posts + build_posts("Voss resigned.", 40, day=1), nre="off")

    def list_rising_predicates(*category):
        rows = detect_trends(Selection(category=category)).rising
        return {claim["predicate"] for row in rows for claim in row.get("claims", [row])}

    assert list_rising_predicates() == {"buy"}
    assert list_rising_predicates("sentiment") == {"bless"}


def test_claim_category_follows_erasure_of_its_denial(ingest_posts, hand_analyzer):
    ingest_posts(["Holm blessed Aveiro.", "Holm did not bless Aveiro."], nre="off")
    assert Claim.objects.get().category == Category.NEWS
    forget_posts(ids=["1"])
    assert Claim.objects.get().category == Category.SENTIMENT
