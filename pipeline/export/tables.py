"""The flat tables of `export --table`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from pipeline.export.columns import NODE_COLUMNS, get_node_values
from pipeline.export.post_tables import build_evidence_table, build_posts_table
from pipeline.export.records import ExportOptions, Row, Table
from pipeline.export.row_columns import ENDPOINT_COLUMNS, LEADING_COLUMNS, build_base_row
from pipeline.export.snapshot import GraphSnapshot, open_read_transaction, open_snapshot
from pipeline.export.story_tables import build_stories_table, build_story_posts_table
from pipeline.graph.filters import Selection
from pipeline.utils.hashing import to_public_id


def build_claims_table(graph: GraphSnapshot) -> Table:
    def iter_rows() -> Iterator[Row]:
        for subject_node, claim, object_node in graph.iter_claims_with_nodes():
            row = build_base_row(subject_node, claim, object_node)
            row.update(zip(graph.columns.types, graph.columns.get_values(claim), strict=True))
            yield row

    columns = LEADING_COLUMNS | graph.columns.types | ENDPOINT_COLUMNS
    return Table(columns, iter_rows(), graph.provenance)


def _build_nodes_table(graph: GraphSnapshot) -> Table:
    columns = {"id": str, "label": str, **NODE_COLUMNS}

    def iter_rows() -> Iterator[Row]:
        for node in graph.iter_nodes():
            values = get_node_values(node, graph.unary_claims.get(node.id, ()))
            yield dict(zip(columns, (to_public_id(node.id), node.label, *values), strict=True))

    return Table(columns, iter_rows(), graph.provenance)


type _TableOpener = Callable[[Selection, ExportOptions], AbstractContextManager[Table]]


def _read_from_snapshot(build_table: Callable[[GraphSnapshot], Table]) -> _TableOpener:
    @contextmanager
    def open_table(selection: Selection, options: ExportOptions) -> Iterator[Table]:
        with open_snapshot(selection, options) as graph:
            yield build_table(graph)

    return open_table


def _read_from_store(build_table: Callable[[Selection, ExportOptions], Table]) -> _TableOpener:
    @contextmanager
    def open_table(selection: Selection, options: ExportOptions) -> Iterator[Table]:
        with open_read_transaction():
            yield build_table(selection, options)

    return open_table


# Each value opens a read transaction, inside which the table's rows must be consumed.
TABLES: dict[str, _TableOpener] = {
    "claims": _read_from_snapshot(build_claims_table),
    "nodes": _read_from_snapshot(_build_nodes_table),
    "evidence": _read_from_store(build_evidence_table),
    "posts": _read_from_store(build_posts_table),
    "stories": _read_from_store(build_stories_table),
    "story_posts": _read_from_store(build_story_posts_table),
}
