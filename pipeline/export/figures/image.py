"""The page of a figure, as SVG, PNG or PDF. Each `_draw` function returns the next free y."""

import json
import logging
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import IO

import numpy as np
from matplotlib.figure import Figure

from pipeline.export.figures.canvas import (
    RULE_COLOR,
    SECONDARY_COLOR,
    TEXT_COLOR,
    Canvas,
    Point,
    measure_text,
    save_figure,
    use_figure_style,
)
from pipeline.export.figures.captions import format_caption, format_subtitle
from pipeline.export.figures.content import FigureContent
from pipeline.export.figures.diagram import (
    COLUMN_BOUNDS,
    ENTITY_COLOR,
    FONT_SIZE,
    LINE_HEIGHT,
    WIDTH,
    Diagram,
    wrap_text,
)
from pipeline.graph.styles import DISPUTED_READINGS, READING_COLORS, STANCE_COLORS
from pipeline.graph.timeline import Timeline
from pipeline.models import Story
from pipeline.store.aggregation import timestamp_to_datetime
from pipeline.utils.counts import format_count
from pipeline.utils.durations import DAY, HOUR, MINUTE

_log = logging.getLogger(__name__)
_TITLE_SIZE, _HEADING_SIZE, _NOTE_SIZE = 12, 9, 6.5
_READING_DESCRIPTIONS = {
    "asserted": "asserted",
    "reported": "reported: attributed to a source",
    "hedged": "hedged",
    "denied": "denied",
    "contested": "contested: both affirmed and denied",
}
_STORY_LABEL_BOUNDS, _STORY_BAR_BOUNDS = (62, 296), (304, 384)
_STANCE_COLUMNS = (416, 444, 472, WIDTH)  # right edges, in the order of STANCE_COLORS
_CURVE_LEFT, _CURVE_HEIGHT, _CURVE_TICK_COUNT = 24, 90, 6


def _draw_title(canvas: Canvas, content: FigureContent) -> float:
    scale = _TITLE_SIZE / FONT_SIZE
    lines = wrap_text(content.title, WIDTH / scale / 1.1, max_lines=3)
    canvas.draw_text(lines, (0, _TITLE_SIZE), WIDTH, size=_TITLE_SIZE, bold=True)
    y = len(lines) * LINE_HEIGHT * scale + 11
    canvas.draw_text([format_subtitle(content)], (0, y), WIDTH, size=8.5, color=SECONDARY_COLOR)
    return y


def _draw_heading(canvas: Canvas, y: float, text: str, legend: Mapping[str, str]) -> float:
    """Draw a panel's heading, and under it the `legend`, which maps labels to colours."""
    canvas.draw_path([(0, y + 10), (WIDTH, y + 10)], RULE_COLOR, 0.6)
    canvas.draw_text([text], (0, y + 24), WIDTH, size=_HEADING_SIZE, bold=True)
    x = 0.0
    for label, color in legend.items():
        canvas.draw_circle((x + 3.5, y + 34.5), 3.5, color)
        canvas.draw_text([label], (x + 10, y + 37), WIDTH, size=7, color=SECONDARY_COLOR)
        x += measure_text(label, 7) + 22
    return y + (41 if legend else 26)


def _draw_story_row(canvas: Canvas, y: float, label: str, story: Story, date_format: str) -> float:
    (label_left, label_right), (bar_x, bar_right) = _STORY_LABEL_BOUNDS, _STORY_BAR_BOUNDS
    counts, label_width = story.counts or {}, label_right - label_left
    lines = wrap_text(label, label_width / (1.1 if story.is_contested else 1), max_lines=3)
    date = story.first_seen.strftime(date_format).lstrip("0") if story.first_seen else "undated"
    canvas.draw_text([date], (0, y), label_left - 6, size=7, color=SECONDARY_COLOR)
    canvas.draw_text(lines, (label_left, y), label_width, bold=story.is_contested)
    points_per_post = (bar_right - bar_x) / sum(counts.values())
    segment_x = float(bar_x)
    for (stance, color), column_x in zip(STANCE_COLORS.items(), _STANCE_COLUMNS, strict=True):
        canvas.draw_rectangle((segment_x, y - 6.5), counts[stance] * points_per_post, 8, color)
        segment_x += counts[stance] * points_per_post
        is_emphasized = story.is_contested and stance == "deny"
        canvas.draw_text(
            [f"{counts[stance]:,}"],
            (column_x, y),
            26,
            color=color if is_emphasized else TEXT_COLOR if counts[stance] else ENTITY_COLOR,
            align="right",
            bold=is_emphasized,
        )
    return y + len(lines) * LINE_HEIGHT + 5


def _draw_stories(canvas: Canvas, y: float, stories: Sequence[tuple[str, Story]]) -> float:
    y = _draw_heading(canvas, y, "Leading stories, and the stance of their posts", STANCE_COLORS)
    for stance, x in zip(STANCE_COLORS, _STANCE_COLUMNS, strict=True):
        _draw_note(canvas, stance, (x, y + 9), "right")
    has_contested = any(story.is_contested for _, story in stories)
    _draw_note(canvas, "first post", (0, y + 9))
    _draw_note(
        canvas, "story" + " (bold: contested)" * has_contested, (_STORY_LABEL_BOUNDS[0], y + 9)
    )
    _draw_note(canvas, "share of posts", (_STORY_BAR_BOUNDS[0], y + 9))
    timestamps = [story.first_seen.timestamp() for _, story in stories if story.first_seen]
    is_short = max(timestamps, default=0) - min(timestamps, default=0) < 7 * DAY
    y += 22
    for label, story in stories:
        y = _draw_story_row(canvas, y, label, story, "%d %b %H:%M" if is_short else "%d %b %Y")
    return y - LINE_HEIGHT - 3


def _draw_note(canvas: Canvas, text: str, position: Point, align: str = "left") -> None:
    canvas.draw_text([text], position, WIDTH, size=_NOTE_SIZE, color=SECONDARY_COLOR, align=align)


def _format_duration(seconds: int) -> str:
    units = ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"), (1, "second"))
    length, name = next(unit for unit in units if seconds % unit[0] == 0)
    return format_count(seconds // length, name).removeprefix("1 ")


def _draw_curve(canvas: Canvas, y: float, curve: Timeline) -> float:
    legend = {
        f"{stance} [{sum(curve.counts[stance]):,}]": color
        for stance, color in STANCE_COLORS.items()
    }
    heading = f"Posts per {_format_duration(curve.width)}, by stance"
    if curve.strays:
        heading += f" (without {format_count(curve.strays, 'post')} outside this period)"
    top = _draw_heading(canvas, y, heading, legend) + 8
    bottom = top + _CURVE_HEIGHT
    # Denials are stacked first, so that their heights can be compared.
    stances = sorted(STANCE_COLORS, key=lambda stance: stance != "deny")
    totals = np.cumsum([curve.counts[stance] for stance in stances], axis=0)
    bin_count, max_count = totals.shape[1], int(totals.max())
    bin_width = (WIDTH - _CURVE_LEFT) / max(bin_count, _CURVE_TICK_COUNT)
    for count, line_y in ((0, bottom), (max_count, top)):
        canvas.draw_path([(_CURVE_LEFT, line_y), (WIDTH, line_y)], RULE_COLOR, 0.5)
        _draw_note(canvas, f"{count:,}", (_CURVE_LEFT - 3, line_y + 2), "right")
    for stance, stance_totals in zip(stances, totals, strict=True):
        for index in np.flatnonzero(curve.counts[stance]).tolist():
            canvas.draw_rectangle(
                (
                    _CURVE_LEFT + (index + 0.06) * bin_width,
                    bottom - stance_totals[index] / max_count * _CURVE_HEIGHT,
                ),
                0.88 * bin_width,
                curve.counts[stance][index] / max_count * _CURVE_HEIGHT,
                STANCE_COLORS[stance],
            )
    date_format = "%d %b %H:%M" if curve.width < DAY else "%d %b %Y"
    for index in range(0, bin_count, math.ceil(bin_count / _CURVE_TICK_COUNT)):
        if (x := _CURVE_LEFT + index * bin_width) < WIDTH - 45:
            timestamp = timestamp_to_datetime(curve.start + index * curve.width)
            canvas.draw_rectangle((x, bottom), 0.5, 3, SECONDARY_COLOR)
            _draw_note(canvas, f"{timestamp:{date_format}}".lstrip("0"), (x, bottom + 11))
    return bottom + 11


def _draw_diagram(canvas: Canvas, y: float, diagram: Diagram) -> float:
    readings = {node.reading for node in diagram.nodes}
    legend = {
        description: READING_COLORS[reading]
        for reading, description in _READING_DESCRIPTIONS.items()
        if reading in readings
    }
    top = _draw_heading(canvas, y, "Leading claims: subject, predicate [posts], object", legend)
    for edge in diagram.edges:
        source, target = edge.source, edge.target
        points = [
            (source.x, top + source.y),
            (COLUMN_BOUNDS[source.role][1], top + source.y),
            (COLUMN_BOUNDS[target.role][0], top + target.y),
            (target.x - (target.radius + 4) * (target.role == "object"), top + target.y),
        ]
        # Several edges share the segment at an entity, so it has no reading's colour.
        is_from_subject = source.role == "subject"
        canvas.draw_path(points[:2] if is_from_subject else points[2:], ENTITY_COLOR, 0.9)
        canvas.draw_path(points[1:] if is_from_subject else points[:3], edge.color, edge.width)
    for node in diagram.nodes:
        if node.role == "object":
            canvas.draw_arrowhead((node.x - node.radius, top + node.y), 5, ENTITY_COLOR)
        canvas.draw_circle((node.x, top + node.y), node.radius, node.color)
        left, right = COLUMN_BOUNDS[node.role]
        is_disputed = node.reading in DISPUTED_READINGS
        canvas.draw_text(
            node.lines,
            (node.x, top + node.y - 6.8 - (len(node.lines) - 1) * LINE_HEIGHT),
            right - left,
            color=node.color if is_disputed else TEXT_COLOR,
            align="center",
            bold=is_disputed,
        )
    return top + diagram.height


def _draw_caption(canvas: Canvas, y: float, caption: str) -> float:
    lines = wrap_text(caption, WIDTH * FONT_SIZE / _NOTE_SIZE, max_lines=6)
    canvas.draw_path([(0, y + 10), (WIDTH, y + 10)], RULE_COLOR, 0.6)
    canvas.draw_text(lines, (0, y + 21), WIDTH, size=_NOTE_SIZE, color=SECONDARY_COLOR)
    return y + 15 + len(lines) * LINE_HEIGHT * _NOTE_SIZE / FONT_SIZE


def draw_figure(content: FigureContent) -> Figure:
    canvas = Canvas()
    y = _draw_title(canvas, content)
    if content.curve:
        y = _draw_curve(canvas, y, content.curve)
    if content.stories:
        y = _draw_stories(canvas, y, content.stories)
    if content.diagram.nodes:
        y = _draw_diagram(canvas, y, content.diagram)
    return canvas.finish_page(_draw_caption(canvas, y, format_caption(content)))


def write_image(content: FigureContent, stream: IO[bytes], format_name: str) -> None:
    with use_figure_style(), warnings.catch_warnings(record=True, action="always") as caught:
        save_figure(draw_figure(content), stream, format_name, json.dumps(content.provenance))
    # An SVG viewer substitutes another font.
    if format_name != "svg" and any("missing from font" in str(item.message) for item in caught):
        _log.warning("the figure's font lacks some characters of its labels; an .svg has them")
