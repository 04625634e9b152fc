"""Evaluation of `emerging` on real events: python benchmarks/emerging.py DATA HOME

DATA contains posts/ as described in docs/training.md. health_news is ingested into the data
directory HOME if it is missing. Increasing samples of each CrisisLexT26 event's first day are then
ingested into a copy of that store, and the event is looked up in the top ten at the end of that
day.
"""

import csv
import gzip
import json
import os
import shutil
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

import django
from django.core.management import call_command
from django.db import connection
from django.db.models import Count, QuerySet

os.environ["DJANGO_SETTINGS_MODULE"] = "pipeline.settings"
django.setup()

from pipeline.graph.trends.emerging import detect_trends  # noqa: E402
from pipeline.models import Evidence, Mention, Post, SourcePost  # noqa: E402
from pipeline.store import bulk  # noqa: E402
from pipeline.store.database import open_store, write_transaction  # noqa: E402
from pipeline.utils.hashing import from_public_id  # noqa: E402

# An event's first day is the first UTC day with this many related posts. Collection often began
# days earlier, with a post or two.
MIN_ONSET_POSTS = 10
SAMPLE_SIZES = (5, 10, 20, None)
WINDOW_DAYS = (1, 7)
TOP_K = 10
HEALTH_NEWS_FILE = "health_news.jsonl.gz"


@dataclass(frozen=True)
class Event:
    name: str
    end_time: datetime  # the end of its first day
    first_day_posts: list[dict[str, Any]]  # related posts, shuffled
    collected_posts: list[dict[str, Any]]  # all posts up to `end_time`, related or not


def read_events(directory: Path) -> list[Event]:
    with gzip.open(directory / "labels/crisislex_t26.tsv.gz", "rt") as file:
        labels = {row["id"]: row for row in csv.DictReader(file, delimiter="\t")}
    posts_by_event = defaultdict(list)
    with gzip.open(directory / "crisislex_t26.jsonl.gz") as lines:
        for post in map(json.loads, lines):
            posts_by_event[labels[post["id"]]["event"]].append(post)
    events = []
    for name, posts in posts_by_event.items():
        posts_by_day = defaultdict(list)
        for post in posts:
            if labels[post["id"]]["informativeness"].startswith("Related"):
                posts_by_day[post["created_at"][:10]].append(post)
        day = min(
            day
            for day, related_posts in posts_by_day.items()
            if len(related_posts) >= MIN_ONSET_POSTS
        )
        end_time = datetime.fromisoformat(day).replace(tzinfo=UTC) + timedelta(days=1)
        collected_posts = [post for post in posts if post["created_at"][:10] <= day]
        events.append(
            Event(
                name,
                end_time,
                Random(0).sample(posts_by_day[day], len(posts_by_day[day])),
                collected_posts,
            )
        )
    return events


def is_about_event(event: Event, occurrences: QuerySet[Any]) -> bool:
    """Return whether most of the posts in `occurrences` belong to `event`."""
    post_ids = set(occurrences.values_list("post__external_id", flat=True))
    return 2 * len(post_ids & {post["id"] for post in event.collected_posts}) > len(post_ids)


def compute_ranks(event: Event, window_days: int) -> tuple[int | None, int | None]:
    """Return the best rank of `event` in `emerging`, and among the nodes with the most posts."""
    window = timedelta(days=window_days)
    time_filter = {
        "timestamp__gt": (event.end_time - window).timestamp(),
        "timestamp__lte": event.end_time.timestamp(),
    }
    mentions = Mention.objects.filter(**time_filter)
    evidence = Evidence.objects.filter(**time_filter)
    emerging_occurrences = [
        mentions.filter(node=row_id) if row["kind"] == "entity" else evidence.filter(claim=row_id)
        for row in detect_trends(at=event.end_time, window=window, top=TOP_K).rising
        for row_id in [from_public_id(row["id"])]
    ]
    node_counts = mentions.values_list("node").annotate(posts=Count("post", distinct=True))
    baseline_occurrences = [
        mentions.filter(node=node) for node, _ in node_counts.order_by("-posts", "node")[:TOP_K]
    ]
    emerging_rank, baseline_rank = (
        next((rank for rank, rows in enumerate(ranking, 1) if is_about_event(event, rows)), None)
        for ranking in (emerging_occurrences, baseline_occurrences)
    )
    return emerging_rank, baseline_rank


def evaluate_ebola() -> None:
    for day in ("05-07", "05-14", "05-21", "05-28", "06-01", "08-04"):
        rising = detect_trends(at=datetime.fromisoformat(f"2014-{day}T00:00Z"), top=1000).rising
        ranks = [rank for rank, row in enumerate(rising, 1) if "ebola" in row["label"].lower()]
        print(f"Week to 2014-{day}: {len(rising)} rising; Ebola at ranks {ranks}")


def evaluate_crises(events: list[Event], data_directory: Path) -> None:
    print(f"Of {len(events)} events, in the top ten (in first place):")
    print("| posts of the first day | window | emerging | plain counting | missed by emerging |")
    for sample_size in SAMPLE_SIZES:
        posts = [
            post
            for event in events
            for post in (
                event.first_day_posts[:sample_size] if sample_size else event.collected_posts
            )
        ]
        (data_directory / "crises.jsonl").write_text(
            "".join(json.dumps(post) + "\n" for post in posts)
        )
        with open(os.devnull, "w") as devnull:
            call_command(
                "ingest",
                str(data_directory / "crises.jsonl"),
                home=data_directory,
                workers=1,
                stdout=devnull,
            )
        for window_days in WINDOW_DAYS:
            emerging_ranks, baseline_ranks = zip(
                *(compute_ranks(event, window_days) for event in events), strict=True
            )
            scores = (
                f"{sum(map(bool, event_ranks))} ({event_ranks.count(1)})"
                for event_ranks in (emerging_ranks, baseline_ranks)
            )
            missed = [
                event.name for event, rank in zip(events, emerging_ranks, strict=True) if not rank
            ]
            print(
                f"| {sample_size or 'all'} | {window_days}d | {' | '.join(scores)}"
                f" | {', '.join(missed)} |"
            )


def evaluate_false_positives() -> None:
    """Print the mean number of rising rows per week, with real and with shuffled timestamps.

    Shuffling each author's timestamps preserves the posting volume and removes every real trend.
    """
    weeks = [datetime(2014, 1, 6, tzinfo=UTC) + timedelta(weeks=week) for week in range(52)]
    real_count = sum(len(detect_trends(at=end_time, top=1000).rising) for end_time in weeks)
    posts_by_author = defaultdict(list)
    health_posts = Post.objects.filter(
        source_links__source__name=HEALTH_NEWS_FILE, created_at__isnull=False
    )
    for post_id, author, timestamp in health_posts.order_by("id").values_list(
        "id", "author", "created_at"
    ):
        posts_by_author[author].append((timestamp and int(timestamp.timestamp()), post_id))
    shuffled_rows = [
        (timestamp, post_id)
        for posts in posts_by_author.values()
        for (timestamp, _), (_, post_id) in zip(
            Random(0).sample(posts, len(posts)), posts, strict=True
        )
    ]
    with write_transaction():
        for model in (Mention, Evidence):
            model.objects.update(timestamp=None)
            bulk.update_rows(model, ["timestamp"], shuffled_rows, where=["post"])
    shuffled_count = sum(len(detect_trends(at=end_time, top=1000).rising) for end_time in weeks)
    print(
        f"Rows a week in 2014: {real_count / 52:.1f};"
        f" with shuffled times, {shuffled_count / 52:.1f}"
    )


def main(dataset_directory: Path, data_directory: Path) -> None:
    open_store(data_directory, create=True)
    if not SourcePost.objects.filter(source__name=HEALTH_NEWS_FILE).exists():
        call_command(
            "ingest", str(dataset_directory / "posts" / HEALTH_NEWS_FILE), home=data_directory
        )
    evaluate_ebola()
    connection.close()
    with tempfile.TemporaryDirectory() as temp_directory:
        evaluate_crises(
            read_events(dataset_directory / "posts"),
            shutil.copytree(data_directory, Path(temp_directory, "home")),
        )
        evaluate_false_positives()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
