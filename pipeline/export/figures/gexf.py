"""A figure's diagram as GEXF that Gephi's default settings draw like the image."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import IO

from pipeline.export.columns import NODE_COLUMNS, get_node_values
from pipeline.export.figures.content import FigureContent
from pipeline.export.figures.diagram import MAX_RADIUS, Diagram, DiagramNode
from pipeline.export.formats.gexf import (
    build_attvalue_formatter,
    format_attribute_declarations,
    format_color,
    format_preamble,
)
from pipeline.export.records import CellValue, ClaimRecord
from pipeline.export.style import parse_color
from pipeline.export.xml_encoding import escape_xml

# On import, Gephi stretches the node sizes to this range, and a label's size follows its node's.
_GEPHI_MIN_SIZE, _GEPHI_MAX_SIZE = 4, 100
# Preview's font size is 2.4 times the node's size, and a character is about 0.55 as wide.
_CHARACTER_WIDTH_PER_SIZE = 2.4 * 0.55


def _compute_spacing(diagram: Diagram) -> float:
    """Return the factor, at least 1, by which positions must spread to keep labels apart.

    Gephi does not wrap labels.
    """
    rows: dict[float, list[DiagramNode]] = defaultdict(list)
    for node in diagram.nodes:
        rows[node.y].append(node)
    factors = (
        (len(left.label) * left.radius + len(right.label) * right.radius)
        * (_CHARACTER_WIDTH_PER_SIZE / 2)
        / (right.x - left.x)
        for row in rows.values()
        for left, right in pairwise(row)
    )
    return max([1, *factors])


def _format_viz(color: str, size: float, x: float, y: float) -> str:
    return (
        f'{format_color(parse_color(color))}<viz:size value="{size:.1f}"/>'
        f'<viz:position x="{x:.1f}" y="{-y:.1f}" z="0.0"/>'
    )


def _format_nodes(content: FigureContent, columns: dict[str, type]) -> Iterator[str]:
    graph, format_attvalues = content.graph, build_attvalue_formatter(columns)
    size_scale = _GEPHI_MAX_SIZE / max(node.radius for node in content.diagram.nodes)
    position_scale = size_scale * _compute_spacing(content.diagram)
    for node in content.diagram.nodes:
        values: dict[str, CellValue] = {"role": node.role}
        if isinstance(record := node.record, ClaimRecord):
            values["posts"] = record.weight
            values.update(zip(graph.columns.types, graph.columns.get_values(record), strict=True))
        else:
            statements = graph.unary_claims.get(record.id, ())
            values.update(zip(NODE_COLUMNS, get_node_values(record, statements), strict=True))
        viz = _format_viz(
            node.color, node.radius * size_scale, node.x * position_scale, node.y * position_scale
        )
        yield (
            f'<node id="{node.id}" label="{escape_xml(node.label)}">'
            f"<attvalues>{format_attvalues(map(values.get, columns))}</attvalues>{viz}</node>\n"
        )
    # With a node of the smallest size, the stretching keeps the other nodes' proportions.
    viz = _format_viz("#ffffff", _GEPHI_MIN_SIZE, content.diagram.nodes[0].x * position_scale, 0)
    yield f'<node id="size-reference" label="size reference">{viz}</node>\n'


def write_figure_gexf(content: FigureContent, stream: IO[str]) -> None:
    columns = {"role": str, "posts": int, **NODE_COLUMNS, **content.graph.columns.types}
    stream.write(format_preamble(content.provenance, 'mode="static"'))
    stream.write(f"{format_attribute_declarations('node', columns)}<nodes>\n")
    stream.writelines(_format_nodes(content, columns))
    stream.write("</nodes>\n<edges>\n")
    # Preview draws an edge as thick as its weight.
    stream.writelines(
        f'<edge id="{index}" source="{edge.source.id}" target="{edge.target.id}"'
        f' weight="{edge.width * _GEPHI_MAX_SIZE / MAX_RADIUS / 2:.1f}">'
        f"{format_color(parse_color(edge.color))}</edge>\n"
        for index, edge in enumerate(content.diagram.edges)
    )
    stream.write("</edges>\n</graph>\n</gexf>\n")
