"""JSON Lines writers: a claim with all its evidence, or a table row, on each line."""

import json
from collections.abc import Iterable, Iterator
from typing import IO, Any

from msgspec.structs import asdict

from pipeline.export.columns import COUNT_COLUMNS, SCALAR_COLUMNS, get_scalar_values
from pipeline.export.records import Table
from pipeline.export.row_columns import build_base_row
from pipeline.export.snapshot import GraphSnapshot


def _write_records(
    records: Iterable[dict[str, Any]], provenance: dict[str, Any], stream: IO[str]
) -> int:
    record_count = 0
    for record in records:
        if not record_count:
            record["provenance"] = provenance
        # Escape non-ASCII characters, so that no reader splits on a Unicode line separator.
        stream.write(json.dumps(record) + "\n")
        record_count += 1
    return record_count


def _iter_claim_records(graph: GraphSnapshot) -> Iterator[dict[str, Any]]:
    for subject_node, claim, object_node in graph.iter_claims_with_nodes():
        record: dict[str, Any] = build_base_row(subject_node, claim, object_node)
        record.update(zip(SCALAR_COLUMNS, get_scalar_values(claim), strict=True))
        record.update(zip(COUNT_COLUMNS, claim.counts, strict=True))
        record["variants"] = [*map(asdict, claim.variants)]
        record["quantities"] = dict(claim.quantities)
        record["fields"] = {name: dict(counts) for name, counts in claim.metadata_counts.items()}
        record["evidence"] = [
            {name: value for name, value in asdict(post).items() if value is not None}
            for post in claim.posts
        ]
        yield record


def write_jsonl(graph: GraphSnapshot, stream: IO[str]) -> None:
    _write_records(_iter_claim_records(graph), graph.provenance, stream)


def write_jsonl_table(table: Table, stream: IO[str]) -> int:
    """Write `table` to `stream`, and return the row count."""
    records = ({name: row.get(name) for name in table.columns} for row in table.rows)
    return _write_records(records, table.provenance, stream)
