"""The GEXF of authors and stories, with one edge for each stance that an author takes in one."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from django.db.models import Count, Max, Min, Q

from pipeline.export.formats import gexf
from pipeline.export.layout import compute_layout
from pipeline.export.provenance import build_provenance
from pipeline.export.records import CellValue, ExportOptions
from pipeline.export.snapshot import open_read_transaction
from pipeline.export.story_tables import build_story_row
from pipeline.export.style import MAX_LAYOUT_EDGES, parse_color
from pipeline.export.xml_encoding import escape_xml
from pipeline.graph.filters import Selection
from pipeline.graph.stories import query_story_posts, select_stories
from pipeline.graph.styles import READING_COLORS, STANCE_COLORS
from pipeline.schema.stance import STANCES
from pipeline.store.aggregation import timestamp_to_datetime
from pipeline.store.output_paths import check_output_path
from pipeline.utils.atomic_write import open_atomic_writer
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import compute_id, to_public_id
from pipeline.utils.timestamps import format_timestamp

_TIME_COLUMNS = dict.fromkeys(("first_seen", "last_seen"), str)
_NODE_COLUMNS = {
    "type": str,
    **dict.fromkeys((*STANCES, "posts", "contested"), int),
    **_TIME_COLUMNS,
}
_EDGE_COLUMNS = {"stance": str, "reposts": int, **_TIME_COLUMNS}
_MIN_RADIUS, _MAX_RADIUS = 4, 60


class _Node(NamedTuple):
    label: str
    color: str
    values: Mapping[str, CellValue]  # by name in _NODE_COLUMNS
    post_count: int


def _build_author_nodes(edges: list[Any]) -> dict[int, _Node]:
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    names: dict[int, str] = {}
    for edge in edges:
        counts[edge.author_hash][edge.stance] += edge.post_count
        names.setdefault(edge.author_hash, edge.name)
    nodes = {}
    for key, stance_counts in counts.items():
        # By default Gephi draws an edge in the colour of its source, so that must fit every edge.
        first_stance, *other_stances = stance_counts
        color = STANCE_COLORS["comment" if other_stances else first_stance]
        post_count = stance_counts.total()
        values: dict[str, CellValue] = {stance: stance_counts[stance] for stance in STANCES}
        nodes[key] = _Node(
            names[key], color, values | {"type": "author", "posts": post_count}, post_count
        )
    return nodes


def _format_nodes(nodes: Mapping[int, _Node], edges: list[Any]) -> Iterator[str]:
    max_count = max((node.post_count for node in nodes.values()), default=1)
    scale = min(3, (_MAX_RADIUS - _MIN_RADIUS) / max_count**0.5)
    radii = [round(_MIN_RADIUS + scale * node.post_count**0.5, 1) for node in nodes.values()]
    positions = [""] * len(nodes)
    if len(edges) <= MAX_LAYOUT_EDGES:
        indexes = {key: index for index, key in enumerate(nodes)}
        pairs = [(indexes[edge.author_hash], indexes[edge.story]) for edge in edges]
        positions = [
            f'<viz:position x="{point.real:.1f}" y="{point.imag:.1f}" z="0.0"/>'
            for point in compute_layout(radii, pairs).tolist()
        ]
    format_values = gexf.build_attvalue_formatter(_NODE_COLUMNS)
    for (key, node), radius, position in zip(nodes.items(), radii, positions, strict=True):
        yield (
            f'<node id="{to_public_id(key)}" label="{escape_xml(node.label)}">'
            f"<attvalues>{format_values(map(node.values.get, _NODE_COLUMNS))}</attvalues>"
            f'{gexf.format_color(parse_color(node.color))}<viz:size value="{radius}"/>{position}'
            "</node>\n"
        )


def _format_edges(edges: list[Any]) -> Iterator[str]:
    format_values = gexf.build_attvalue_formatter(_EDGE_COLUMNS)
    for edge in edges:
        times = (format_timestamp(timestamp_to_datetime(time)) for time in (edge.first, edge.last))
        edge_id = to_public_id(compute_id(edge.author_hash, edge.story, edge.stance))
        yield (
            f'<edge id="{edge_id}" source="{to_public_id(edge.author_hash)}"'
            f' target="{to_public_id(edge.story)}" label="{edge.stance}" kind="{edge.stance}"'
            f' weight="{edge.post_count}">'
            f"<attvalues>{format_values((edge.stance, edge.repost_count, *times))}</attvalues>"
            f"{gexf.format_color(parse_color(STANCE_COLORS[edge.stance]))}</edge>\n"
        )


def export_author_graph(
    selection: Selection, path: Path, options: ExportOptions
) -> tuple[int, int]:
    """Write the stories that match `selection` and their authors. Return the count of each."""
    if not options.include_authors:
        raise ClaimgraphError("the graph of authors names them, so it needs --with-authors")
    check_output_path(path)
    with open_read_transaction():
        stories = {story.id: story for story in select_stories(selection) if story.author_count}
        members = query_story_posts(selection, stories).filter(author_hash__isnull=False)
        edges: list[Any] = list(
            members.values("story", "author_hash", "stance")
            .annotate(
                name=Min("post__author"),
                post_count=Count("id"),
                repost_count=Count("id", filter=Q(is_repost=True)),
                first=Min("timestamp"),
                last=Max("timestamp"),
            )
            .order_by("story_id", "author_hash", "stance")
            .values_list(
                *("story", "author_hash", "stance", "name", "post_count", "repost_count"),
                *("first", "last"),
                named=True,
            )
        )
        provenance = build_provenance(selection, options)
    nodes = {}
    for story in stories.values():
        row = build_story_row(story, options)
        row.update(type="story", contested=int(story.is_contested))
        color = READING_COLORS["contested" if story.is_contested else "asserted"]
        nodes[story.id] = _Node(str(row["label"]), color, row, story.post_count)
    nodes |= _build_author_nodes(edges)
    with open_atomic_writer(path) as stream:
        stream.write(gexf.format_preamble(provenance, 'mode="static"'))
        stream.write(gexf.format_attribute_declarations("node", _NODE_COLUMNS))
        stream.write(gexf.format_attribute_declarations("edge", _EDGE_COLUMNS))
        stream.writelines(("<nodes>\n", *_format_nodes(nodes, edges), "</nodes>\n<edges>\n"))
        stream.writelines((*_format_edges(edges), "</edges>\n</graph>\n</gexf>\n"))
    return len(stories), len(nodes) - len(stories)
