"""The items that a comparison tests, with the posts in which each occurs."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from django.db.models import QuerySet

from pipeline.graph.filters import Selection
from pipeline.graph.hidden_names import get_hidden_names
from pipeline.graph.post_filters import apply_post_filters
from pipeline.graph.search import search_posts
from pipeline.graph.sql_expressions import IntArray, concatenate_column, parse_int_array
from pipeline.graph.stories import query_story_posts
from pipeline.models import Claim, Evidence, Mention, Node, Story
from pipeline.stories.descriptions import DENIAL_SUFFIX

ITEM_KINDS = ("story", "claim", "entity")


class Item(NamedTuple):
    kind: str  # one of ITEM_KINDS, or "keyword"
    id: int  # for a keyword, its index
    is_denied: bool


@dataclass(frozen=True)
class Occurrences:
    """Pairs of a post and an item. Denials are separate items, so that they are never pooled."""

    kind: str
    is_denied: bool
    post_ids: IntArray
    item_ids: IntArray


def _read_pairs(rows: QuerySet[Any], item_field: str) -> tuple[IntArray, IntArray]:
    columns = rows.aggregate(
        post_ids=concatenate_column("post"), item_ids=concatenate_column(item_field)
    )
    return parse_int_array(columns["post_ids"]), parse_int_array(columns["item_ids"])


def iter_occurrences(selection: Selection, kinds: Collection[str]) -> Iterator[Occurrences]:
    if "story" in kinds:
        members = query_story_posts(selection)
        yield Occurrences("story", False, *_read_pairs(members.exclude(stance="deny"), "story"))
        yield Occurrences("story", True, *_read_pairs(members.filter(stance="deny"), "story"))
    if "claim" in kinds:
        evidence = apply_post_filters(Evidence.objects.filter(claim__weight__gt=0), selection)
        yield Occurrences("claim", False, *_read_pairs(evidence.exclude(reading="denied"), "claim"))
        yield Occurrences("claim", True, *_read_pairs(evidence.filter(reading="denied"), "claim"))
    if "entity" in kinds:
        mentions = apply_post_filters(Mention.objects.filter(node__hidden=False), selection)
        yield Occurrences("entity", False, *_read_pairs(mentions, "node"))


def iter_keyword_occurrences(keywords: Collection[str]) -> Iterator[Occurrences]:
    for index, keyword in enumerate(keywords):
        post_ids = np.array(search_posts(keyword), np.int64)
        yield Occurrences("keyword", False, post_ids, np.full_like(post_ids, index))


def get_item_labels(items: Collection[Item], keywords: Collection[str]) -> dict[Item, list[str]]:
    """Return each item's label, and a summary that quotes no post.

    An item that a concurrent run has deleted is omitted.
    """
    ids = [item.id for item in items]
    claim_rows = Claim.objects.filter(pk__among=ids).values_list(
        "id", "subject__label", "predicate", "object__label"
    )
    node_rows = Node.objects.filter(pk__among=ids).values_list("id", "label")
    story_rows = Story.objects.filter(pk__among=ids).values_list("id", "label", "summary")
    redact_summary = get_hidden_names().redact_summary
    labels: dict[str, dict[int, list[str]]] = {
        "story": {
            story_id: [label, redact_summary(summary)] for story_id, label, summary in story_rows
        },
        "claim": {claim_id: [" ".join(filter(None, parts))] * 2 for claim_id, *parts in claim_rows},
        "entity": {node_id: [label] * 2 for node_id, label in node_rows},
        "keyword": {index: [keyword] * 2 for index, keyword in enumerate(keywords)},
    }
    return {
        item: [
            text.removesuffix(DENIAL_SUFFIX) + DENIAL_SUFFIX if item.is_denied else text
            for text in labels[item.kind][item.id]
        ]
        for item in items
        if item.id in labels[item.kind]
    }
