"""Conversion of the selected claims to export records."""

import json
from collections.abc import Iterator
from functools import lru_cache
from operator import attrgetter
from typing import Any

from django.db.models import TextField
from django.db.models.functions import Cast

from pipeline.export.columns import COUNT_COLUMNS
from pipeline.export.records import ClaimRecord
from pipeline.graph.filters import Selection
from pipeline.graph.querysets import DEFAULT_ORDERING, query_candidate_claims, select_claims
from pipeline.graph.styles import format_edge_label
from pipeline.store.categories import CATEGORY_NAMES

# In the order of ClaimRecord's fields.
_RAW_FIELDS = (
    *("id", "subject_id", "object_id", "weight", "predicate", "reading", "frame", "extractor"),
    *("novelty", "dbpedia_property", "confidence", "distinct_texts", "support"),
    *("subject_role", "object_role", "category"),
)
_TEXT_CAST_FIELDS = ("first_seen", "last_seen", "counts")
_get_raw_values = attrgetter(*_RAW_FIELDS)


def _iter_claim_rows(selection: Selection, sort: str) -> Iterator[tuple[Any, ...]]:
    if selection.has_post_filters or selection.around or sort:
        for claim in select_claims(selection, sort=sort):
            timestamps = (
                timestamp and str(timestamp) for timestamp in (claim.first_seen, claim.last_seen)
            )
            yield *_get_raw_values(claim), *timestamps, json.dumps(claim.counts)
    else:
        # Fast path: building models, datetimes and JSON for a million claims takes almost a minute.
        text_columns = (Cast(name, TextField()) for name in _TEXT_CAST_FIELDS)
        rows = (
            query_candidate_claims(selection)
            .order_by(*DEFAULT_ORDERING)
            .values_list(*_RAW_FIELDS, *text_columns)
        )
        yield from rows[: selection.top].iterator()


def _reformat_timestamp(timestamp: str | None) -> str | None:
    return timestamp and f"{timestamp[:10]}T{timestamp[11:19]}Z"


@lru_cache(maxsize=10_000)
def _parse_counts(counts_json: str) -> tuple[int, ...]:
    counts = json.loads(counts_json)
    return tuple(
        counts[reading][count_key] if reading in counts else 0
        for reading, count_key in COUNT_COLUMNS.values()
    )


def iter_claim_records(selection: Selection, sort: str = "") -> Iterator[ClaimRecord]:
    for row in _iter_claim_rows(selection, sort):
        category, first_seen, last_seen, counts = row[-4:]
        values: Any = (
            *row[:-4],
            CATEGORY_NAMES[category],
            _reformat_timestamp(first_seen),
            _reformat_timestamp(last_seen),
            _parse_counts(counts),
        )
        claim: Any = ClaimRecord(*values)
        claim.label = format_edge_label(claim)
        yield claim
