"""A forest plot of a comparison, in SVG: each row is a difference with its confidence interval."""

import math
import textwrap
from collections.abc import Callable, Iterator, Mapping
from itertools import cycle
from typing import Any

from pipeline.export.xml_encoding import escape_xml
from pipeline.graph.contrast.comparison import Contrast

# From Okabe and Ito's palette, which readers with colour blindness can tell apart.
_GROUP_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_NOTE_STYLE = 'fill="#59636e" font-size="11"'
_END_ALIGNED = 'text-anchor="end"'
_WIDTH, _MARGIN, _LINE_HEIGHT, _ROW_GAP = 960, 20, 15, 7
_KIND_X, _LABEL_X, _PLOT_LEFT, _PLOT_RIGHT, _RATES_X, _Q_VALUE_X = 20, 72, 490, 745, 868, 940
_GROUP_CHARACTERS, _LABEL_CHARACTERS, _NOTE_CHARACTERS = 40, 56, 150
_CAPTION = (
    "A rate is the percentage of an author's posts that have the item, averaged over authors. Dots"
    " show the group's rate less that of the others, with 95% confidence intervals; a hollow dot"
    " is not significant."
)


def _render_text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escape_xml(text)}</text>'


def _compute_ticks(low: float, high: float) -> list[float]:
    """Return up to seven round values that span the range from `low` to `high`."""
    min_step = (high - low) / 5
    magnitude = 10 ** math.floor(math.log10(min_step))
    step = next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude >= min_step)
    return [index * step for index in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _render_estimate(
    row: Mapping[str, Any], y: float, color: str, to_x: Callable[[float], float]
) -> Iterator[str]:
    low, center, high = (
        to_x(row[name]) for name in ("difference_low", "difference", "difference_high")
    )
    fill = color if row["significant"] else "white"
    yield _render_text(_KIND_X, y, row["kind"], _NOTE_STYLE)
    yield f'<path d="M{low:.1f} {y - 4}H{high:.1f}" stroke="{color}" stroke-width="2"/>'
    yield f'<circle cx="{center:.1f}" cy="{y - 4}" r="4" fill="{fill}" stroke="{color}"/>'
    yield _render_text(_RATES_X, y, f"{row['rate']:.1%} vs {row['other_rate']:.1%}", _END_ALIGNED)
    yield _render_text(_Q_VALUE_X, y, f"{row['q_value']:.2g}", _END_ALIGNED)


def _render_plot(contrast: Contrast, top: int) -> tuple[list[str], int]:
    """Return the elements of the rows and the axis, and the y coordinate below them."""
    ticks = _compute_ticks(
        min(0, *(row["difference_low"] for row in contrast.rows)),
        max(0.001, *(row["difference_high"] for row in contrast.rows)),
    )

    def to_x(value: float) -> float:
        fraction = (value - ticks[0]) / (ticks[-1] - ticks[0])
        return _PLOT_LEFT + fraction * (_PLOT_RIGHT - _PLOT_LEFT)

    elements = [
        _render_text(_PLOT_LEFT, top, "difference in percentage points", _NOTE_STYLE),
        _render_text(_RATES_X, top, "group vs others", f"{_NOTE_STYLE} {_END_ALIGNED}"),
        _render_text(_Q_VALUE_X, top, "q", f"{_NOTE_STYLE} {_END_ALIGNED}"),
    ]
    y = top
    for group, color in zip(contrast.groups, cycle(_GROUP_COLORS)):
        if not (rows := [row for row in contrast.rows if row["group"] == group.name]):
            continue
        y += 2 * _LINE_HEIGHT
        name = group.name[:_GROUP_CHARACTERS] + "…" * (len(group.name) > _GROUP_CHARACTERS)
        heading = f"{name} ({group.authors:,} authors)"
        elements.append(_render_text(_MARGIN, y, heading, f'fill="{color}" font-weight="bold"'))
        for row in rows:
            y += _ROW_GAP
            elements += _render_estimate(row, y + _LINE_HEIGHT, color, to_x)
            lines = textwrap.wrap(row["label"], _LABEL_CHARACTERS, max_lines=3, placeholder="…")
            for line in lines or [""]:
                y += _LINE_HEIGHT
                elements.append(_render_text(_LABEL_X, y, line))
    y += _LINE_HEIGHT
    axis = []
    for tick in ticks:
        stroke = "#d8dee4" if tick else "#59636e"
        axis += [
            f'<path d="M{to_x(tick):.1f} {top + 8}V{y}" stroke="{stroke}"/>',
            _render_text(
                to_x(tick), y + 14, f"{100 * tick:g}", f'{_NOTE_STYLE} text-anchor="middle"'
            ),
        ]
    return axis + elements, y + 2 * _LINE_HEIGHT


def render_contrast_chart(contrast: Contrast) -> str:
    title = f"What distinguishes the groups by {contrast.by}"
    elements, y = _render_plot(contrast, 62) if contrast.rows else ([], 40)
    caption = " ".join([*[_CAPTION] * bool(contrast.rows), contrast.summary, *contrast.notes])
    for line in textwrap.wrap(caption, _NOTE_CHARACTERS):
        y += _LINE_HEIGHT
        elements.append(_render_text(_MARGIN, y, line, _NOTE_STYLE))
    height = y + _MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}"'
            f' viewBox="0 0 {_WIDTH} {height}" font-family="Helvetica, Arial, sans-serif"'
            ' font-size="13" fill="#1f2328" role="img">',
            f"<title>{escape_xml(title)}</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            _render_text(_MARGIN, 32, title, 'font-size="17" font-weight="bold"'),
            *elements,
            "</svg>\n",
        ]
    )
