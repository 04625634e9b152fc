"""Benchmark of a large export: python benchmarks/export.py HOME [EDGES] [SUFFIX...]

An empty data directory HOME is first populated by SQL with EDGES synthetic claims between half as
many nodes. The claims have no posts, since a default GEXF, GraphML or CSV export reads none.
"""

import os
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import batched
from pathlib import Path
from random import Random

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "pipeline.settings"
django.setup()

from measuring import CLAIMGRAPH_COMMAND, measure_command  # noqa: E402

from pipeline import models  # noqa: E402
from pipeline.store import bulk  # noqa: E402
from pipeline.store.database import open_store, write_transaction  # noqa: E402

FRAME_COLUMNS = {"frame": "Commerce_buy", "subject_role": "Buyer", "object_role": "Goods"}


def insert_rows(model: type[django.db.models.Model], row_count: int, **columns: object) -> None:
    """Insert `row_count` rows.

    Each value in `columns` is a constant or a function of the row index.
    """
    for row_indices in batched(range(row_count), 50_000, strict=False):
        rows = ([v(n) if callable(v) else v for v in columns.values()] for n in row_indices)
        bulk.insert_rows(model, list(columns), rows)


def populate_store(edge_count: int) -> None:
    random, start = Random(0), datetime(2024, 1, 1, tzinfo=UTC)
    # Real ids are hashes, so reading one table in order reads the others at random.
    node_ids, claim_ids = (
        [random.getrandbits(63) for _ in range(n)] for n in (edge_count // 2, edge_count)
    )
    get_node_id, get_claim_id = node_ids.__getitem__, claim_ids.__getitem__
    format_name = "Invented name {}".format

    def compute_timestamp(index: int) -> datetime:
        return start + timedelta(seconds=30 * index)

    insert_rows(
        models.Node,
        len(node_ids),
        id=get_node_id,
        key=format_name,
        label=format_name,
        type="other",
        is_stale=False,
    )
    insert_rows(
        models.Claim, edge_count, id=get_claim_id,
        subject=lambda n: get_node_id(int(random.random() ** 3 * n) // 2),
        predicate=lambda n: f"buy lot {n % 5000} of", object=lambda n: get_node_id(n // 2 - 1),
        extractor="openie", **FRAME_COLUMNS, confidence=lambda _: round(random.random(), 3),
        weight=1, distinct_texts=1, support=1, reading="asserted",
        first_seen=compute_timestamp, last_seen=compute_timestamp,
        counts={"asserted": {"posts": 1, "reposts": 0, "authors": 1}}, is_stale=False,
    )  # fmt: skip


def main(data_directory: str, edge_count: str = "1000000", *suffixes: str) -> None:
    open_store(Path(data_directory), create=True)
    if not models.Claim.objects.exists():
        with write_transaction():
            populate_store(int(edge_count))
    for suffix in suffixes or ["gexf"]:
        with tempfile.TemporaryDirectory(dir=data_directory) as directory:
            output_path = Path(directory, f"graph.{suffix}")
            usage = measure_command(
                [*CLAIMGRAPH_COMMAND, "export", str(output_path)], Path(data_directory)
            )
            print(f"{suffix}: {usage}, {output_path.stat().st_size / 1e6:.0f} MB written")


if __name__ == "__main__":
    main(*sys.argv[1:])
