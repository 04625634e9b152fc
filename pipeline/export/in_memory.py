"""Conversion of tables to pandas, and of the graph to NetworkX."""

from collections.abc import Iterable, Sequence
from itertools import batched
from typing import TYPE_CHECKING

from pipeline.export.columns import NODE_COLUMNS, get_node_values
from pipeline.export.records import TIMESTAMP_COLUMNS, CellValue, Row, Table
from pipeline.export.snapshot import GraphSnapshot
from pipeline.utils.hashing import to_public_id
from pipeline.utils.optional_dependencies import require_extra

if TYPE_CHECKING:
    from networkx import MultiDiGraph
    from pandas import DataFrame

_BATCH_SIZE = 20_000
# Nullable types, so that a column's dtype does not depend on the selected rows.
_DTYPES = {str: "str", int: "Int64", float: "float64", bool: "boolean"}


def build_data_frame(table: Table) -> DataFrame:
    require_extra("notebook", ["pandas"], needed_by="a data frame")
    import pandas

    dtypes = {
        name: "datetime64[us, UTC]" if name in TIMESTAMP_COLUMNS else _DTYPES[column_type]
        for name, column_type in table.columns.items()
    }

    def convert_rows(rows: Sequence[Row]) -> DataFrame:
        return pandas.DataFrame(
            {
                name: pandas.Series([row.get(name) for row in rows], dtype=dtype)
                for name, dtype in dtypes.items()
            }
        )

    batches = [*map(convert_rows, batched(table.rows, _BATCH_SIZE, strict=False))]
    frame = pandas.concat(batches or [convert_rows([])], ignore_index=True)
    frame.attrs["provenance"] = table.provenance
    return frame


def _build_attributes(names: Iterable[str], values: Iterable[CellValue]) -> Row:
    """Omit empty values, which NetworkX's file writers refuse."""
    return {name: value for name, value in zip(names, values, strict=True) if value is not None}


def build_networkx_graph(snapshot: GraphSnapshot) -> MultiDiGraph:
    from networkx import MultiDiGraph

    graph, columns = MultiDiGraph(), snapshot.columns
    for node in snapshot.iter_nodes():
        values = get_node_values(node, snapshot.unary_claims.get(node.id, ()))
        attributes = _build_attributes(NODE_COLUMNS, values)
        graph.add_node(to_public_id(node.id), label=node.label, **attributes)
    for claim, object_id in snapshot.iter_edges():
        attributes = _build_attributes(columns.types, columns.get_values(claim))
        ids = map(to_public_id, (claim.subject, object_id, claim.id))
        graph.add_edge(*ids, label=claim.label, weight=claim.weight, **attributes)
    return graph
