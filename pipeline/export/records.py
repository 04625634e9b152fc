"""Export options, and format-independent records of nodes, claims and evidence."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from msgspec import Struct

from pipeline.utils.timestamps import format_timestamp as format_timestamp

CellValue = str | int | float | None
Row = dict[str, CellValue]
# The columns of ISO 8601 strings that become timestamps in Parquet and pandas.
TIMESTAMP_COLUMNS = {"created_at", "first_seen", "last_seen"}


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    """Optional content of an export, in addition to its nodes and edges."""

    include_ids: bool = False
    include_authors: bool = False
    include_text: bool = False
    include_metadata: bool = True
    include_sources: bool = True
    # Set for the formats that list every post of a claim.
    truncate_repeated_texts: bool = False
    dynamic: bool = False
    # The timeline interval. The default depends on the posts' time span.
    step: timedelta | None = None
    sort: str = ""  # the order of the claims, as in `select_claims`

    @property
    def includes_posts(self) -> bool:
        return self.include_ids or self.include_authors or self.include_text


class EvidenceRecord(Struct, array_like=True, gc=False):
    """One occurrence of a claim in a post. The field names are keys in JSON Lines and Turtle."""

    key: str
    id: str | None  # the external id on the post's platform
    platform: str
    created_at: str | None
    is_repost: bool
    reading: str
    author: str | None
    url: str | None
    quantity: str | None = None
    text: str | None = None
    text_truncated: bool | None = None  # True if an earlier record has the complete text


class VariantRecord(Struct, array_like=True, gc=False):
    """One wording of a claim. The field names are keys in JSON Lines."""

    subject: str
    predicate: str
    object: str | None
    posts: int


class ClaimRecord(Struct, array_like=True, gc=False):
    id: int
    subject: int
    object: int | None
    weight: int
    predicate: str
    reading: str
    frame: str | None
    extractor: str
    novelty: str
    dbpedia_property: str | None
    confidence: float
    distinct_texts: int
    support: int
    subject_role: str | None
    object_role: str | None
    category: str
    first_seen: str | None
    last_seen: str | None
    counts: tuple[int, ...]  # in the order of COUNT_COLUMNS
    label: str = ""
    variants: list[VariantRecord] = []  # empty unless the claim has several wordings
    quantities: list[tuple[str, int]] = []  # with post counts, most common first
    # For each metadata field: (value, post count) pairs, most common first.
    metadata_counts: dict[str, list[tuple[str, int]]] = {}
    # (step index, post count) for each timeline step in which the claim occurs.
    step_counts: list[tuple[int, int]] = []
    posts: list[EvidenceRecord] = []  # originals before reposts, each oldest first


class NodeRecord(Struct, gc=False):
    id: int
    label: str
    type: str
    dbpedia_uri: str | None
    weight: int  # total weight of the node's exported claims
    disputed_count: int  # exported claims with this subject that are denied or contested


@dataclass(frozen=True)
class Table:
    """A flat table. A row may omit a column, whose cell is then empty, or have extra keys."""

    columns: Mapping[str, type]
    rows: Iterator[Row]
    provenance: dict[str, Any]
