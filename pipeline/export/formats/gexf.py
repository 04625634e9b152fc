"""GEXF 1.3 writer, whose output Gephi, Gephi Lite and NetworkX all read without loss."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import IO, Any

from pipeline.export.columns import NODE_COLUMNS, get_node_values
from pipeline.export.records import CellValue, ClaimRecord
from pipeline.export.snapshot import GraphSnapshot
from pipeline.export.style import GraphStyle, get_edge_color, get_node_color
from pipeline.export.timeline import SpellFormatter
from pipeline.export.xml_encoding import XML_DECLARATION, build_element_formatter, escape_xml
from pipeline.graph.styles import DISPUTED_READINGS
from pipeline.utils.hashing import to_public_id

_GEXF_TYPES = {str: "string", int: "integer", float: "double"}


@cache
def format_color(color: tuple[int, ...]) -> str:
    return '<viz:color r="{}" g="{}" b="{}"/>'.format(*color)


def format_attribute_declarations(
    element_class: str, columns: Mapping[str, type], mode: str = "static"
) -> str:
    declarations = "".join(
        f'<attribute id="{name}" title="{name}" type="{_GEXF_TYPES[column_type]}"/>\n'
        for name, column_type in columns.items()
    )
    return f'<attributes class="{element_class}" mode="{mode}">\n{declarations}</attributes>\n'


def build_attvalue_formatter(columns: Mapping[str, type]) -> Callable[[Iterable[CellValue]], str]:
    return build_element_formatter('<attvalue for="{}" value="', columns, '"/>')


def format_preamble(provenance: Mapping[str, Any], mode: str) -> str:
    """Return the start of a document, up to its <graph> tag with the XML attributes `mode`."""
    return (
        f"{XML_DECLARATION}"
        '<gexf xmlns="http://gexf.net/1.3" xmlns:viz="http://gexf.net/1.3/viz" version="1.3">\n'
        f"<meta>\n<creator>{provenance['creator']}</creator>\n"
        f"<description>{escape_xml(json.dumps(provenance))}</description>\n</meta>\n"
        f'<graph defaultedgetype="directed" {mode}>\n'
    )


def _format_header(graph: GraphSnapshot) -> str:
    is_dynamic = graph.options.dynamic
    mode = 'mode="dynamic" timeformat="dateTime"' if is_dynamic else 'mode="static"'
    return (
        f"{format_preamble(graph.provenance, mode)}"
        f"{format_attribute_declarations('node', NODE_COLUMNS)}"
        # Gephi Lite reads only the last block of a class, so the static one must be last.
        f"{format_attribute_declarations('edge', {'posts_in_step': int}, 'dynamic') * is_dynamic}"
        f"{format_attribute_declarations('edge', graph.columns.types)}"
    )


def _format_nodes(graph: GraphSnapshot, timeline: SpellFormatter | None) -> Iterator[str]:
    style, format_attvalues = GraphStyle(graph), build_attvalue_formatter(NODE_COLUMNS)
    for node in graph.iter_nodes():
        values = format_attvalues(get_node_values(node, graph.unary_claims.get(node.id, ())))
        coordinates = style.positions.get(node.id)
        position = (
            f'<viz:position x="{coordinates[0]}" y="{coordinates[1]}" z="0.0"/>'
            if coordinates
            else ""
        )
        spells = timeline.format_node_spells(node.id) if timeline else ""
        # By default Gephi ignores an edge's colour and uses that of its source, or of both nodes.
        color = format_color(
            get_edge_color("denied") if node.disputed_count else get_node_color(node.type)
        )
        yield (
            f'<node id="{to_public_id(node.id)}" label="{escape_xml(node.label)}">'
            f"<attvalues>{values}</attvalues>{spells}{color}"
            f'<viz:size value="{style.get_radius(node.id)}"/>{position}</node>\n'
        )


def _number_parallel_edges(graph: GraphSnapshot) -> Iterator[tuple[ClaimRecord, int, int]]:
    """Yield each edge's claim, its target id, and its number among the edges of its node pair.

    Gephi draws parallel edges over each other in file order, so the disputed ones come last.
    """
    # A hash collision only skips a number, and a hash takes less memory than the pair.
    edge_counts: Counter[int] = Counter()
    disputed_edges = []
    for claim, target_id in graph.iter_edges():
        edge_counts[pair_hash := hash(frozenset((claim.subject, target_id)))] += 1
        edge = claim, target_id, edge_counts[pair_hash]
        if claim.reading in DISPUTED_READINGS:
            disputed_edges.append(edge)
        else:
            yield edge
    yield from sorted(disputed_edges, key=lambda edge: edge[0].reading == "denied")


def _format_edges(graph: GraphSnapshot, timeline: SpellFormatter | None) -> Iterator[str]:
    format_attvalues = build_attvalue_formatter(graph.columns.types)
    for claim, target_id, edge_number in _number_parallel_edges(graph):
        label, values = escape_xml(claim.label), format_attvalues(graph.columns.get_values(claim))
        dynamic_values = timeline.format_step_counts(claim) if timeline else ""
        spells = timeline.format_edge_spells(claim) if timeline else ""
        # Gephi merges parallel edges unless their `kind` differs. It allocates memory for each
        # distinct kind and fails above 65,534 of them, so the label cannot be the kind.
        yield (
            f'<edge id="{to_public_id(claim.id)}" source="{to_public_id(claim.subject)}"'
            f' target="{to_public_id(target_id)}" label="{label}" kind="{edge_number}"'
            f' weight="{claim.weight}"><attvalues>{values}{dynamic_values}</attvalues>{spells}'
            f"{format_color(get_edge_color(claim.reading))}</edge>\n"
        )


def write_gexf(graph: GraphSnapshot, stream: IO[str]) -> None:
    timeline = SpellFormatter(graph) if graph.options.dynamic else None
    stream.write(f"{_format_header(graph)}<nodes>\n")
    stream.writelines(_format_nodes(graph, timeline))
    stream.write("</nodes>\n<edges>\n")
    stream.writelines(_format_edges(graph, timeline))
    stream.write("</edges>\n</graph>\n</gexf>\n")
