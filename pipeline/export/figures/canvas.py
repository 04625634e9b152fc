"""A Matplotlib page with coordinates in points, on which text never exceeds a given width."""

from collections.abc import Sequence
from itertools import pairwise
from typing import IO, Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Circle, PathPatch, Polygon, Rectangle
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from pipeline.export.figures.diagram import FONT_SIZE, LINE_HEIGHT, WIDTH
from pipeline.utils.terminal import strip_unprintable

type Point = tuple[float, float]

TEXT_COLOR, SECONDARY_COLOR, RULE_COLOR = "#1b1f24", "#59616a", "#d9dde1"
_MARGIN, _POINTS_PER_INCH, _PNG_DPI = 10, 72, 300
# Matplotlib bundles DejaVu Sans, so the result does not depend on the installed fonts.
_STYLE = [
    "default",
    {
        "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
        "text.parse_math": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "claimgraph",
        "pdf.fonttype": 42,
        "text.hinting": "no_hinting",  # so that the measured widths apply to a PNG too
    },
]
_DATE_KEYS = {"svg": "Date", "pdf": "CreationDate", "png": "Creation Time"}


def use_figure_style() -> Any:
    """Return a context in which the user's matplotlibrc does not apply."""
    return matplotlib.style.context(_STYLE)


def measure_text(text: str, size: float = FONT_SIZE, *, bold: bool = False) -> float:
    font = FontProperties(size=size, weight="bold" if bold else "normal")
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


class Canvas:
    def __init__(self) -> None:
        self._figure = Figure()
        self._axes = self._figure.add_axes((0, 0, 1, 1))
        self._axes.set_axis_off()

    def draw_text(
        self,
        lines: Sequence[str],
        position: Point,
        max_width: float,
        *,
        size: float = FONT_SIZE,
        color: str = TEXT_COLOR,
        align: str = "left",
        bold: bool = False,
    ) -> None:
        """Draw `lines` with the first baseline at `position`, shrunk to fit `max_width`."""
        lines = [strip_unprintable(" ".join(line.split())) for line in lines]
        width = max((measure_text(line, size, bold=bold) for line in lines), default=0)
        for index, line in enumerate(lines):
            self._axes.text(
                position[0],
                position[1] + index * LINE_HEIGHT * size / FONT_SIZE,
                line,
                fontsize=size * max_width / max(width, max_width),
                color=color,
                horizontalalignment=align,
                fontweight="bold" if bold else "normal",
            )

    def draw_path(self, points: Sequence[Point], color: str, width: float) -> None:
        """Draw a line through `points`, whose sloping segments are S-shaped curves."""
        vertices = [points[0]]
        for (start_x, start_y), (end_x, end_y) in pairwise(points):
            middle_x = (start_x + end_x) / 2
            vertices += [(middle_x, start_y), (middle_x, end_y), (end_x, end_y)]
        path = Path(vertices, [Path.MOVETO] + [Path.CURVE4] * (len(vertices) - 1))
        self._axes.add_artist(PathPatch(path, fill=False, color=color, linewidth=width, snap=False))

    def draw_circle(self, center: Point, radius: float, color: str) -> None:
        self._axes.add_artist(Circle(center, radius, facecolor=color, edgecolor="white", lw=0.5))

    def draw_arrowhead(self, tip: Point, length: float, color: str) -> None:
        corners = [(tip[0] - length, tip[1] + side * length * 0.45) for side in (-1, 1)]
        self._axes.add_artist(Polygon([tip, *corners], facecolor=color))

    def draw_rectangle(self, top_left: Point, width: float, height: float, color: str) -> None:
        self._axes.add_artist(Rectangle(top_left, width, height, facecolor=color))

    def finish_page(self, height: float) -> Figure:
        self._axes.set(xlim=(-_MARGIN, WIDTH + _MARGIN), ylim=(height + _MARGIN, -_MARGIN))
        self._figure.set_size_inches(
            (WIDTH + 2 * _MARGIN) / _POINTS_PER_INCH, (height + 2 * _MARGIN) / _POINTS_PER_INCH
        )
        return self._figure


def save_figure(figure: Figure, stream: IO[bytes], format_name: str, description: str) -> None:
    """Write `figure` without a creation date, so that equal figures give identical files."""
    description_key = "Subject" if format_name == "pdf" else "Description"
    metadata = {_DATE_KEYS[format_name]: None, description_key: description}
    figure.savefig(stream, format=format_name, dpi=_PNG_DPI, metadata=metadata)
