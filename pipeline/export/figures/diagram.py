"""Layout of claims in three columns, one row each: subject, predicate, object.

A claim is a node, so parallel claims and those without an object need no special case, and rows
keep labels apart. Lengths are in points, and y increases downwards.
"""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from pipeline.export.columns import COUNT_COLUMNS
from pipeline.export.records import ClaimRecord, NodeRecord
from pipeline.graph.styles import READING_COLORS
from pipeline.store.readings import READINGS
from pipeline.utils.hashing import to_public_id

type Role = Literal["subject", "claim", "object"]
type Statement = tuple[NodeRecord, ClaimRecord, NodeRecord | None]

WIDTH = 510  # 180 mm, the text width of a journal page
FONT_SIZE, LINE_HEIGHT = 7.5, 9
COLUMN_BOUNDS: dict[Role, tuple[int, int]] = {
    "subject": (0, 134),
    "claim": (162, 342),
    "object": (376, WIDTH),
}
ENTITY_COLOR = "#b4bac1"
MIN_RADIUS, MAX_RADIUS = 2.8, 4.4
_MIN_EDGE_WIDTH, _MAX_EDGE_WIDTH = 0.5, 3.0
_MEAN_CHARACTER_WIDTH = 0.53 * FONT_SIZE
_MAX_LINES, _MAX_PREDICATE_LENGTH, _ROW_PADDING = 4, 60, 13
# A contested claim with a smaller fraction of denials is drawn with its most common reading.
_MIN_DENIAL_FRACTION = 0.05
_NO_BREAK_SPACE = "\xa0"


@dataclass(frozen=True)
class DiagramNode:
    id: str
    role: Role
    record: NodeRecord | ClaimRecord
    label: str
    lines: list[str]  # `label`, wrapped to the column's width
    x: float
    y: float
    radius: float
    color: str
    reading: str | None  # None for a subject or an object


@dataclass(frozen=True)
class DiagramEdge:
    source: DiagramNode
    target: DiagramNode
    width: float
    color: str


@dataclass(frozen=True)
class Diagram:
    nodes: list[DiagramNode]
    edges: list[DiagramEdge]
    height: float

    @property
    def claim_count(self) -> int:
        return sum(node.role == "claim" for node in self.nodes)


def wrap_text(text: str, width: float, max_lines: int) -> list[str]:
    """Return `text` as up to `max_lines` lines of about `width` points at FONT_SIZE."""
    character_count = int(width / _MEAN_CHARACTER_WIDTH)
    return textwrap.wrap(text, character_count, max_lines=max_lines, placeholder=" …")


def _wrap_label(label: str, role: Role) -> list[str]:
    left, right = COLUMN_BOUNDS[role]
    return wrap_text(label, right - left, _MAX_LINES)


def _describe_claim(claim: ClaimRecord) -> tuple[str, str]:
    """Return the reading to draw, and a label such as `send (contested) [6, 2 denying]`."""
    columns = dict(zip(COUNT_COLUMNS, claim.counts, strict=True))
    counts = {name: columns[name] + columns[f"{name}_reposts"] for name in READINGS}
    reading, denials = claim.reading, ""
    if reading == "contested":
        denials = f", {counts['denied']:,} denying"
        if counts["denied"] < _MIN_DENIAL_FRACTION * claim.weight:
            reading = max(counts, key=counts.__getitem__)
    suffix = f"({reading}) " * (reading != "asserted") + f"[{claim.weight:,}{denials}]"
    is_long = len(claim.predicate) > _MAX_PREDICATE_LENGTH
    predicate = claim.predicate[:_MAX_PREDICATE_LENGTH] + "…" * is_long
    return reading, f"{predicate} {suffix.replace(' ', _NO_BREAK_SPACE)}"


def _order_rows(statements: Sequence[Statement]) -> list[Statement]:
    """Group `statements` by subject, and put subjects that share an object next to each other."""
    groups: dict[int, list[Statement]] = defaultdict(list)
    for statement in statements:
        groups[statement[0].id].append(statement)
    rows: list[Statement] = []
    while groups:
        object_rows = {claim.object: index for index, (_, claim, node) in enumerate(rows) if node}
        subject_id = max(
            groups,
            key=lambda node_id: max(object_rows.get(row[1].object, -1) for row in groups[node_id]),
        )
        rows += sorted(groups.pop(subject_id), key=lambda row: row[1].object not in object_rows)
    return rows


def build_diagram(statements: Sequence[Statement]) -> Diagram:
    """Lay out `statements`, which are in order of importance."""
    max_weight = max((claim.weight for _, claim, _ in statements), default=1)
    nodes: dict[str, DiagramNode] = {}
    edges, y = [], 0.0

    def scale_weight(weight: int, minimum: float, maximum: float) -> float:
        return round(minimum + (maximum - minimum) * float(min(weight / max_weight, 1) ** 0.5), 2)

    for subject, claim, object_ in _order_rows(statements):
        reading, claim_label = _describe_claim(claim)
        color = READING_COLORS[reading]
        cells: list[tuple[Role, NodeRecord | ClaimRecord, str]] = [
            ("subject", subject, subject.label),
            ("claim", claim, claim_label),
        ]
        if object_:
            cells.append(("object", object_, object_.label))
        cells_by_id = {f"{cell[0]}-{to_public_id(cell[1].id)}": cell for cell in cells}
        new_cells = {node_id: cell for node_id, cell in cells_by_id.items() if node_id not in nodes}
        line_count = max(len(_wrap_label(label, role)) for role, _, label in new_cells.values())
        y += _ROW_PADDING + LINE_HEIGHT * line_count
        for node_id, (role, record, label) in new_cells.items():
            nodes[node_id] = DiagramNode(
                node_id,
                role,
                record,
                label.replace(_NO_BREAK_SPACE, " "),
                _wrap_label(label, role),
                x=sum(COLUMN_BOUNDS[role]) / 2,
                y=y,
                radius=scale_weight(record.weight, MIN_RADIUS, MAX_RADIUS),
                color=color if role == "claim" else ENTITY_COLOR,
                reading=reading if role == "claim" else None,
            )
        edge_width = scale_weight(claim.weight, _MIN_EDGE_WIDTH, _MAX_EDGE_WIDTH)
        edges += [
            DiagramEdge(nodes[source_id], nodes[target_id], edge_width, color)
            for source_id, target_id in pairwise(cells_by_id)
        ]
    return Diagram(list(nodes.values()), edges, y + MAX_RADIUS)
