"""Insertion, re-analysis and deletion of distinct texts, with their pair scores and term counts."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import batched, chain

from pipeline.models import Attribute, PairScore, Prototype, RejectedRecord, Term, Text
from pipeline.models.posts import NOT_ANALYZED
from pipeline.schema.analysis import Analysis
from pipeline.schema.mentions import MentionSpan
from pipeline.schema.stored_analysis import (
    StoredAnalysis,
    build_stored_analysis,
    decode_analysis,
    encode_analysis,
)
from pipeline.store import bulk
from pipeline.store.derivation import (
    rebuild_derived_rows,
    resolve_mention_node_ids,
)
from pipeline.store.pair_scores import mark_bags_stale
from pipeline.utils.batching import QUERY_BATCH_SIZE
from pipeline.utils.hashing import compute_id

# The placeholder text of every post whose source marks it as not English.
NON_ENGLISH_TEXT_ID = compute_id(None)
_TERM_PATTERN = re.compile(r"\w+")


def extract_terms(text: str) -> list[str]:
    """Return the case-folded words of `text`, as the `Term` table counts them."""
    return _TERM_PATTERN.findall(text.casefold())


def _update_document_counts(texts: Iterable[str], increment: int) -> None:
    counts = Counter(chain.from_iterable({"", *extract_terms(text)} for text in texts))
    rows = ((word, increment * count) for word, count in counts.items())
    bulk.insert_rows(Term, ("word", "document_count"), rows, increment_fields=["document_count"])
    if increment < 0:
        for batch in batched(counts, QUERY_BATCH_SIZE, strict=False):
            Term.objects.filter(pk__in=batch, document_count=0).delete()


def _insert_pair_scores(analyses: Mapping[int, Analysis], version_id: int) -> None:
    node_ids_by_text = resolve_mention_node_ids(
        {text_id: analysis for text_id, analysis in analyses.items() if analysis.pairs}
    )
    rows = [
        (
            node_ids[pair.head],
            node_ids[pair.tail],
            text_id,
            version_id,
            pair.head,
            pair.tail,
            pair.logits,
        )
        for text_id, node_ids in node_ids_by_text.items()
        for pair in analyses[text_id].pairs
    ]
    columns = (
        "head",
        "tail",
        "text",
        "analyzer_version_id",
        "head_mention_index",
        "tail_mention_index",
        "logits",
    )
    bulk.insert_rows(PairScore, columns, rows)
    mark_bags_stale([row[:2] for row in rows])


def _delete_pair_scores(text_ids: Collection[int]) -> None:
    scores = PairScore.objects.filter(text__among=text_ids)
    mark_bags_stale(scores.values_list("head", "tail"))
    scores.delete()


def _compute_failure_id(text_id: int) -> int:
    return compute_id("failure", text_id)


def _record_failures(cleaned_texts: Mapping[int, str], analyses: Mapping[int, Analysis]) -> None:
    rows = (
        (
            _compute_failure_id(text_id),
            "a stored post, which the next run tries again",
            analysis.error,
            cleaned_texts[text_id],
        )
        for text_id, analysis in analyses.items()
        if analysis.error
    )
    bulk.insert_rows(RejectedRecord, ("id", "location", "reason", "record"), rows)


def add_texts(
    cleaned_texts: Mapping[int, str], analyses: Mapping[int, Analysis], version_id: int
) -> dict[int, StoredAnalysis]:
    """Insert the `cleaned_texts` that are not stored, and return the stored analyses of all.

    One without a successful analysis is stored as not analysed.
    """
    stored_rows = Text.objects.filter(pk__among=cleaned_texts).values_list(
        "id", "serialized_analysis"
    )
    stored_analyses = {text_id: decode_analysis(analysis) for text_id, analysis in stored_rows}
    new_texts = {
        text_id: text for text_id, text in cleaned_texts.items() if text_id not in stored_analyses
    }
    analyses = {text_id: analyses[text_id] for text_id in new_texts if text_id in analyses}
    rows = []
    for text_id, text in new_texts.items():
        if (analysis := analyses.get(text_id)) and not analysis.error:
            stored_analyses[text_id] = build_stored_analysis(analysis)
            state = analysis.is_english, version_id
        else:
            stored_analyses[text_id], state = StoredAnalysis(), (True, NOT_ANALYZED)
        rows.append((text_id, text, *state, encode_analysis(stored_analyses[text_id]), False))
    bulk.insert_rows(
        Text,
        ("id", "cleaned", "is_english", "analyzer_version_id", "serialized_analysis", "is_stale"),
        rows,
    )
    _update_document_counts(new_texts.values(), 1)
    _insert_pair_scores(analyses, version_id)
    _record_failures(new_texts, analyses)
    return stored_analyses


def _find_matching_mention(mention: MentionSpan, mentions: list[MentionSpan]) -> int | None:
    """Return the index in `mentions` of the one that replaces `mention`, if there is one."""
    distances = [
        (abs(candidate.start - mention.start) + abs(candidate.end - mention.end), index)
        for index, candidate in enumerate(mentions)
        if candidate.overlaps(mention)
    ]
    return min(distances)[1] if distances else None


def _move_attributes(
    previous_analyses: Mapping[int, bytes | memoryview],
    stored_analyses: Mapping[int, StoredAnalysis],
) -> None:
    """Update the mention indexes of attributes. Delete those whose mention no longer exists."""
    attributes = Attribute.objects.filter(post__text__among=stored_analyses)
    rows = []
    for attribute_id, text_id, index in attributes.values_list("id", "post__text", "mention_index"):
        mention = decode_analysis(previous_analyses[text_id]).mentions[index]
        rows.append(
            (_find_matching_mention(mention, stored_analyses[text_id].mentions), attribute_id)
        )
    bulk.update_rows(Attribute, ["mention_index"], (row for row in rows if row[0] is not None))
    deleted_ids = [attribute_id for index, attribute_id in rows if index is None]
    Attribute.objects.filter(pk__among=deleted_ids).delete()


def replace_analyses(analyses: Mapping[int, Analysis], version_id: int) -> None:
    """Replace stored analyses and their derived rows.

    A text whose new analysis failed keeps its previous one, and is marked for a retry.
    """
    cleaned_texts = dict(Text.objects.filter(pk__among=analyses).values_list("id", "cleaned"))
    _record_failures(cleaned_texts, {text_id: analyses[text_id] for text_id in cleaned_texts})
    valid_analyses = {
        text_id: analyses[text_id] for text_id in cleaned_texts if not analyses[text_id].error
    }
    Text.objects.filter(pk__among=cleaned_texts.keys() - valid_analyses.keys()).update(
        analyzer_version_id=NOT_ANALYZED
    )
    previous_analyses = dict(
        Text.objects.filter(pk__among=valid_analyses).values_list("id", "serialized_analysis")
    )
    stored_analyses = {
        text_id: build_stored_analysis(analysis) for text_id, analysis in valid_analyses.items()
    }
    _move_attributes(previous_analyses, stored_analyses)
    rows = (
        (analysis.is_english, version_id, encode_analysis(stored_analyses[text_id]), text_id)
        for text_id, analysis in valid_analyses.items()
    )
    bulk.update_rows(Text, ("is_english", "analyzer_version_id", "serialized_analysis"), rows)
    RejectedRecord.objects.filter(pk__among=map(_compute_failure_id, valid_analyses)).delete()
    _delete_pair_scores(valid_analyses)
    _insert_pair_scores(valid_analyses, version_id)
    rebuild_derived_rows(valid_analyses)


def delete_orphaned_texts(text_ids: Collection[int]) -> None:
    """Delete the texts in `text_ids` that no post references."""
    for batch in batched(text_ids, QUERY_BATCH_SIZE, strict=False):
        orphaned_texts = dict(
            Text.objects.filter(pk__among=batch, posts=None).values_list("id", "cleaned")
        )
        if orphaned_texts:
            _update_document_counts(orphaned_texts.values(), -1)
            _delete_pair_scores(orphaned_texts)
            RejectedRecord.objects.filter(
                pk__among=map(_compute_failure_id, orphaned_texts)
            ).delete()
            Text.objects.filter(pk__among=orphaned_texts).delete()
            Prototype.objects.filter(members=None).delete()
