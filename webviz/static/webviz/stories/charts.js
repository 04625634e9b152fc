// The charts of the story page: its curve, its quantities over time, and its claims as a small graph.
import { createElement, formatCount, formatPeriod, setChildren } from "../dom.js";
import { computeFitScales, layOutGraph } from "../graph/layout.js";
import { buildGraph } from "../graph/model.js";
import { drawScene } from "../graph/rendering.js";
import { buildScene, findGraphElementAt } from "../graph/scene.js";
import { openDetails } from "../graph/viewport.js";
import { renderHistogram } from "../histogram.js";
import { getPalette } from "../palette.js";
import { buildOpenClaimChanges, createLink } from "../router.js";
import { createNote } from "../widgets.js";

const CURVE_HEIGHT = 150;

/** Calls `draw([width, height])` when `element` is first shown, when it is resized and when the theme changes. */
function drawResponsively(element, draw) {
  const redraw = () => element.clientWidth && draw([element.clientWidth, element.clientHeight]);
  new ResizeObserver(redraw).observe(element);
  element.classList.add("themed");
  element.addEventListener("themechange", redraw);
  return element;
}

addEventListener("themechange", () => {
  for (const element of document.querySelectorAll(".themed")) element.dispatchEvent(new Event("themechange"));
});

export function renderCurve(curve) {
  const container = createElement("div.curve", { style: { height: `${CURVE_HEIGHT}px` } });
  return drawResponsively(container, (size) =>
    setChildren(container, renderHistogram(curve, size, "Posts", { hasCountAxis: true })),
  );
}

function renderQuantityRow(row, timeScale) {
  const [start, end] = [row.first_seen, row.last_seen].map((timestamp) => timeScale(new Date(timestamp)));
  const changes = { ...buildOpenClaimChanges(row.claim_id), quantity: row.quantity };
  return createElement(
    "tr",
    createElement("th", { scope: "row", dir: "auto" }, createLink("", changes, row.quantity)),
    createElement(
      "td.period",
      row.first_seen && createElement("i", { style: { left: `${start}%`, width: `${end - start}%` } }),
    ),
    createElement("td.numeric", formatCount(row.posts, "post")),
    createElement("td.note", row.first_seen && formatPeriod(row.first_seen, row.last_seen)),
  );
}

/** Returns a table for each claim of `quantities`, whose bars span the first and last post with each quantity. */
export function renderQuantities(quantities) {
  const timestamps = quantities.flatMap((row) => (row.first_seen ? [row.first_seen, row.last_seen] : []));
  const timeScale = d3.scaleUtc(
    d3.extent(timestamps, (timestamp) => new Date(timestamp)),
    [0, 100],
  );
  return [
    timestamps.length > 0 && createNote("A bar runs from the first to the last post that gives the figure."),
    createElement(
      "table.quantities",
      d3
        .groups(quantities, (row) => row.claim_id)
        .map(([, rows]) =>
          createElement(
            "tbody",
            createElement("tr", createElement("th.quantity-claim", { colspan: 4, scope: "rowgroup" }, rows[0].claim)),
            rows.map((row) => renderQuantityRow(row, timeScale)),
          ),
        ),
    ),
  ];
}

export function renderClaimGraph(claims) {
  const canvas = createElement("canvas.story-graph", { role: "img", "aria-label": "The listed claims as a graph" });
  let scene;
  const findTarget = (event) => scene && findGraphElementAt(scene, d3.pointer(event));
  canvas.addEventListener("click", (event) => openDetails(findTarget(event)));
  canvas.addEventListener("pointermove", (event) => (canvas.style.cursor = findTarget(event) ? "pointer" : ""));
  return drawResponsively(canvas, (size) => {
    const graph = buildGraph({ claims });
    Array.from(layOutGraph(graph, buildGraph({}), size[0] / size[1]));
    const [scaleX, scaleY] = computeFitScales(graph, size);
    for (const node of graph.nodes) node.position = [scaleX(node.x), scaleY(node.y)];
    scene = buildScene({ ...graph, statements: graph.nodes.flatMap((node) => node.statements) }, size, getPalette());
    drawScene(canvas, scene);
  });
}
