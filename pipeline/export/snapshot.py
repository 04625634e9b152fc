"""A consistent snapshot of the selected graph, which every format writer reads."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched
from tempfile import TemporaryFile
from typing import IO, Any

from django.db import connection, transaction
from django.db.models import Max, Min, QuerySet
from msgspec import msgpack

from pipeline.export import evidence
from pipeline.export.claims import iter_claim_records
from pipeline.export.columns import ClaimColumns
from pipeline.export.provenance import build_provenance
from pipeline.export.records import ClaimRecord, ExportOptions, NodeRecord
from pipeline.graph.date_outliers import get_timeline_range
from pipeline.graph.evidence import get_resource_uri
from pipeline.graph.filters import Selection
from pipeline.graph.post_filters import query_evidence
from pipeline.graph.styles import DISPUTED_READINGS
from pipeline.graph.variants import query_statements
from pipeline.models import Evidence, Node, PostMetadata
from pipeline.store.database import is_sqlite
from pipeline.utils.durations import DAY, HOUR

_BATCH_SIZE = 5000
_decode_claims = msgpack.Decoder(list[ClaimRecord]).decode


@dataclass(frozen=True)
class ExportCounts:
    node_count: int
    edge_count: int
    unary_claim_count: int  # claims without an object
    outlier_count: int  # evidence rows excluded from the timeline as date outliers


def _compute_step_seconds(dated_evidence: QuerySet[Evidence], options: ExportOptions) -> int:
    if options.step:
        return max(int(options.step.total_seconds()), 1)
    bounds = dated_evidence.aggregate(
        first=Min("timestamp", default=0), last=Max("timestamp", default=0)
    )
    return HOUR if bounds["last"] - bounds["first"] <= 7 * DAY else DAY


class GraphSnapshot:
    """The selected graph. Claims are spooled to disk; nodes and unary claims stay in memory."""

    def __init__(self, selection: Selection, options: ExportOptions, spool: IO[bytes]) -> None:
        self.options, self.provenance = options, build_provenance(selection, options)
        self.node_weights: Counter[int] = Counter()  # by node id, in order of first occurrence
        self.unary_claims: dict[int, list[str]] = defaultdict(list)
        self.disputed_counts: Counter[int] = Counter()  # denied and contested claims by subject id
        self._spool, self._batch_byte_lengths = spool, list[int]()
        self._evidence, self._statements = query_evidence(selection), query_statements(selection)
        self.step_seconds = self._outlier_count = 0
        if options.dynamic:
            self._time_range = get_timeline_range(self._evidence, selection)
            self.step_seconds = _compute_step_seconds(
                self._evidence.filter(timestamp__range=self._time_range), options
            )
        self._has_metadata = options.include_metadata and PostMetadata.objects.exists()
        self._metadata_fields: set[str] = set()
        self._long_post_keys: set[str] = set()
        claim_count = sum(
            self._add_batch(batch)
            for batch in batched(
                iter_claim_records(selection, options.sort), _BATCH_SIZE, strict=False
            )
        )
        unary_claim_count = sum(map(len, self.unary_claims.values()))
        self.counts = ExportCounts(
            len(self.node_weights),
            claim_count - unary_claim_count,
            unary_claim_count,
            self._outlier_count,
        )
        self.columns = ClaimColumns(sorted(self._metadata_fields), options)

    def _add_batch(self, batch: Sequence[ClaimRecord]) -> int:
        claims_by_id = {claim.id: claim for claim in batch}
        evidence.add_variants(claims_by_id, self._statements)
        if self._has_metadata:
            evidence.add_metadata_counts(claims_by_id, self._evidence)
        if self.step_seconds:
            self._outlier_count += evidence.add_step_counts(
                claims_by_id, self._evidence, self.step_seconds, self._time_range
            )
        if self.options.includes_posts:
            evidence.add_posts(claims_by_id, self._evidence, self.options)
        if self.options.include_text:
            evidence.add_post_texts(claims_by_id)
            if self.options.truncate_repeated_texts:
                evidence.truncate_repeated_texts(claims_by_id, self._long_post_keys)
        for claim in batch:
            self._metadata_fields.update(claim.metadata_counts)
            self.node_weights[claim.subject] += claim.weight
            if claim.reading in DISPUTED_READINGS:
                self.disputed_counts[claim.subject] += 1
            if claim.object is None:
                self.unary_claims[claim.subject].append(f"{claim.label} [{claim.weight}]")
            else:
                self.node_weights[claim.object] += claim.weight
        self._batch_byte_lengths.append(self._spool.write(msgpack.encode(batch)))
        return len(batch)

    def _iter_batches(self) -> Iterator[list[ClaimRecord]]:
        self._spool.seek(0)
        return (_decode_claims(self._spool.read(length)) for length in self._batch_byte_lengths)

    def _load_nodes(self, node_ids: Iterable[int]) -> dict[int, NodeRecord]:
        rows: Iterable[Any] = Node.objects.filter(pk__among=node_ids).values_list(
            "id", "label", "type", "entity", named=True
        )
        return {
            row.id: NodeRecord(
                row.id,
                row.label,
                row.type,
                get_resource_uri(row),
                self.node_weights[row.id],
                self.disputed_counts[row.id],
            )
            for row in rows
        }

    def iter_nodes(self) -> Iterator[NodeRecord]:
        for node_ids in batched(self.node_weights, _BATCH_SIZE, strict=False):
            yield from map(self._load_nodes(node_ids).__getitem__, node_ids)

    def iter_claims(self) -> Iterator[ClaimRecord]:
        """Iterate over the claims in the order of `options.sort`.

        All iterators share one file position, so exhaust each before starting another.
        """
        return (claim for batch in self._iter_batches() for claim in batch)

    def iter_edges(self) -> Iterator[tuple[ClaimRecord, int]]:
        return ((claim, claim.object) for claim in self.iter_claims() if claim.object is not None)

    def iter_claims_with_nodes(self) -> Iterator[tuple[NodeRecord, ClaimRecord, NodeRecord | None]]:
        for batch in self._iter_batches():
            node_ids = {
                node_id
                for claim in batch
                for node_id in (claim.subject, claim.object)
                if node_id is not None
            }
            nodes = self._load_nodes(node_ids)
            for claim in batch:
                yield (
                    nodes[claim.subject],
                    claim,
                    None if claim.object is None else nodes[claim.object],
                )


@contextmanager
def open_read_transaction() -> Iterator[None]:
    """Open a read transaction with snapshot isolation, which does not block a concurrent ingest."""
    with connection.cursor() as cursor:
        if is_sqlite():  # `atomic` would acquire SQLite's write lock
            cursor.execute("BEGIN DEFERRED")
            try:
                yield
            finally:
                connection.rollback()
        else:
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield


@contextmanager
def open_snapshot(selection: Selection, options: ExportOptions) -> Iterator[GraphSnapshot]:
    with open_read_transaction(), TemporaryFile() as spool:
        yield GraphSnapshot(selection, options, spool)
