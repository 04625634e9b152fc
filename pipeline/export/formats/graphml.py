"""GraphML writer, for igraph, Cytoscape, yEd, Neo4j and NetworkX."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import IO

from pipeline.export.columns import NODE_COLUMNS, get_node_values
from pipeline.export.records import CellValue
from pipeline.export.snapshot import GraphSnapshot
from pipeline.export.style import GraphStyle, get_edge_color, get_node_color
from pipeline.export.xml_encoding import XML_DECLARATION, build_element_formatter
from pipeline.utils.hashing import to_public_id

_GRAPHML_TYPES = {str: "string", int: "int", float: "double"}
_COLOR_COLUMNS = dict.fromkeys("rgb", int)


def _declare_keys(
    element_type: str, columns: Mapping[str, type], stream: IO[str]
) -> Callable[[Iterable[CellValue]], str]:
    """Write a <key> for each of `columns`. Return a function that formats their <data> elements."""
    key_ids = {name: f"{element_type}_{name}" for name in columns}
    if element_type == "edge":
        # Neo4j reads the relationship type from an edge's first <data>, if its key is `label`.
        key_ids["label"] = "label"
    stream.writelines(
        f'<key id="{key_ids[name]}" for="{element_type}"'
        f' attr.name="{name}" attr.type="{_GRAPHML_TYPES[column_type]}"/>\n'
        for name, column_type in columns.items()
    )
    return build_element_formatter('<data key="{}">', key_ids.values(), "</data>")


def write_graphml(graph: GraphSnapshot, stream: IO[str]) -> None:
    style, columns = GraphStyle(graph), graph.columns
    stream.write(f'{XML_DECLARATION}<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
    style_columns = _COLOR_COLUMNS | dict.fromkeys(("size", "x", "y"), float)
    format_graph_data = _declare_keys("graph", {"provenance": str}, stream)
    format_node_data = _declare_keys(
        "node", {"label": str, **NODE_COLUMNS, **style_columns}, stream
    )
    format_edge_data = _declare_keys(
        "edge", {"label": str, "weight": float, **columns.types, **_COLOR_COLUMNS}, stream
    )
    provenance = format_graph_data([json.dumps(graph.provenance)])
    stream.write(f'<graph edgedefault="directed">\n{provenance}\n')
    for node in graph.iter_nodes():
        attribute_values = get_node_values(node, graph.unary_claims.get(node.id, ()))
        position = style.positions.get(node.id, (None, None))
        values = (
            node.label,
            *attribute_values,
            *get_node_color(node.type),
            style.get_radius(node.id),
            *position,
        )
        stream.write(f'<node id="{to_public_id(node.id)}">{format_node_data(values)}</node>\n')
    for claim, target_id in graph.iter_edges():
        values = (
            claim.label,
            claim.weight,
            *columns.get_values(claim),
            *get_edge_color(claim.reading),
        )
        stream.write(
            f'<edge id="{to_public_id(claim.id)}" source="{to_public_id(claim.subject)}"'
            f' target="{to_public_id(target_id)}">{format_edge_data(values)}</edge>\n'
        )
    stream.write("</graph>\n</graphml>\n")
