"""Assignment of a text's pair scores to the bags of its resolved nodes.

Posts of one text on different days can resolve a name differently. The text's score is then in the
bag of each resolution.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from django.db.models import Count, QuerySet

from pipeline.models import Claim, PairScore, Post
from pipeline.store import bulk

type NodeIds = tuple[int | None, ...]  # by mention index; None for a mention without a row

_PAIR_FIELDS = ("text", "head_mention_index", "tail_mention_index")


def mark_bags_stale(pairs: Collection[Any] | QuerySet[Any]) -> None:
    """Mark the relation claims between `pairs`, which are (head, tail) node ids, as stale."""
    rows = ((True, head, tail, "nre") for head, tail in set(pairs))
    bulk.update_rows(Claim, ["is_stale"], rows, where=("subject", "object", "extractor"))


def _list_bags(resolutions: Collection[NodeIds], head: int, tail: int) -> set[tuple[Any, Any]]:
    return {(node_ids[head], node_ids[tail]) for node_ids in resolutions}


def find_unscored_texts(node_ids_by_text: Mapping[int, Collection[NodeIds]]) -> set[int]:
    """Return the ids of the texts that lack a score in a bag of one of their resolutions."""
    stored_bags = defaultdict(set)
    scores = PairScore.objects.filter(text__among=node_ids_by_text)
    for text_id, head, tail, *bag in scores.values_list(*_PAIR_FIELDS, "head", "tail"):
        stored_bags[text_id, head, tail].add(tuple(bag))
    return {
        text_id
        for (text_id, head, tail), bags in stored_bags.items()
        if not _list_bags(node_ids_by_text[text_id], head, tail) <= bags
    }


def find_ambiguous_texts(post_ids: Collection[int]) -> set[int]:
    """Return the ids of the texts of `post_ids` that have one score in several bags."""
    text_ids = Post.objects.filter(pk__among=post_ids).values("text")
    pairs = PairScore.objects.filter(text__in=text_ids).values_list(*_PAIR_FIELDS)
    return {row[0] for row in pairs.annotate(bag_count=Count("id")).filter(bag_count__gt=1)}


def move_pair_scores(node_ids_by_text: Mapping[int, Collection[NodeIds]]) -> None:
    """Put the scores of each text in the bags of all its resolutions, and in no other."""
    scores = PairScore.objects.filter(text__among=node_ids_by_text)
    columns = (*_PAIR_FIELDS, "analyzer_version_id", "logits", "head", "tail")
    stored_rows = list(scores.values_list(*columns))
    rows = [
        (*row[:-2], *bag)
        for (text_id, head, tail), row in {row[:3]: row for row in stored_rows}.items()
        for bag in _list_bags(node_ids_by_text[text_id], head, tail)
    ]
    scores.delete()
    bulk.insert_rows(PairScore, columns, rows)
    mark_bags_stale([row[-2:] for row in (*stored_rows, *rows)])
