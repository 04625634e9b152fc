// The graph viewport: layout, zoom and pointer events. A second canvas draws the highlight.
import { formatCount, formatPercent, getElement, joinWithDots, setChildren } from "../dom.js";
import { getPalette } from "../palette.js";
import {
  buildExpandChanges,
  buildOpenClaimChanges,
  buildOpenNodeChanges,
  getRouteState,
  navigateTo,
  NO_DETAILS,
  NO_OPEN_ITEM,
  replaceRouteState,
} from "../router.js";
import { createNote, formatClaimText } from "../widgets.js";
import { computeFitScales, layOutGraph } from "./layout.js";
import { buildGraph, getNeighborhood } from "./model.js";
import { drawScene } from "./rendering.js";
import { buildScene, findGraphElementAt } from "./scene.js";

// Above this edge count, a zoom gesture applies a CSS transform and the repaint is debounced.
const MAX_REPAINTED_EDGES = 250;
const MAX_DESCRIBED_STATEMENTS = 3;
const [REPAINT_DEBOUNCE_MS, FIRST_LAYOUT_MS, LAYOUT_STEP_MS, OVERSCAN] = [150, 400, 250, 250];

const [viewport, canvasLayers, tooltip] = ["viewport", "canvas-layers", "tooltip"].map(getElement);
const zoomBehavior = d3.zoom().scaleExtent([0.5, 60]).clickDistance(4);
let graph = buildGraph({});
let scales, scene, paintedTransform, selectedElement, hoveredElement, clickedElement, repaintTimer, animationFrameId;

const getViewportSize = () => [viewport.clientWidth, viewport.clientHeight];
const getZoomTransform = () => d3.zoomTransform(viewport);
const isLargeGraph = () => graph.edges.length > MAX_REPAINTED_EDGES;
const getAllGraphElements = () => ({ ...graph, statements: graph.nodes.flatMap((node) => node.statements) });

export const getRenderState = () => ({ graph, scene });

function drawHighlight() {
  if (!scene) return;
  const highlighted = hoveredElement ?? selectedElement;
  const graphElements = highlighted ? getNeighborhood(highlighted) : { nodes: [], edges: [], statements: [] };
  // Hovering over an edge does not dim the graph, since a moving pointer crosses many edges.
  viewport.dataset.highlight = hoveredElement?.edges ? "hovered" : selectedElement ? "selected" : "";
  viewport.style.cursor = hoveredElement ? "pointer" : "";
  const highlightedElements = new Set(Object.values(graphElements).flat());
  const fixedLabels = scene.labels.filter(({ graphElement }) => highlightedElements.has(graphElement));
  drawScene(
    getElement("highlight-canvas"),
    buildScene(graphElements, scene.size, scene.colors, { highlighted, fixedLabels }),
  );
}

export function repaintGraph() {
  clearTimeout(repaintTimer);
  scene = null;
  if (!viewport.clientWidth || !scales) return;
  paintedTransform = getZoomTransform();
  const radiusIncrement = Math.max(0, Math.min(Math.log2(paintedTransform.k), 3));
  for (const node of graph.nodes) {
    node.position = paintedTransform.apply([scales[0](node.x), scales[1](node.y)]);
    node.radius = node.size + radiusIncrement;
  }
  const margin = isLargeGraph() && paintedTransform.k > 1 ? OVERSCAN : 0;
  scene = buildScene(getAllGraphElements(), getViewportSize(), getPalette(), { margin });
  canvasLayers.style.setProperty("--margin", `${margin}px`);
  canvasLayers.style.transform = "";
  drawScene(getElement("graph-canvas"), scene, { margin });
  drawHighlight();
}

function scheduleRepaint() {
  cancelAnimationFrame(animationFrameId);
  animationFrameId = requestAnimationFrame(repaintGraph);
}

function fitGraphToViewport() {
  scales = computeFitScales(graph, getViewportSize());
  repaintGraph();
}

/** Applies the `zoom` URL parameter: the scale, then the centre point as fractions of the viewport size. */
function restoreZoomFromUrl() {
  const [k, x, y] = (getRouteState().get("zoom") ?? "").split("_").map(Number);
  const [width, height] = getViewportSize();
  const requestedTransform =
    k > 0 &&
    isFinite(x + y + k) &&
    d3.zoomIdentity
      .translate(width / 2, height / 2)
      .scale(k)
      .translate(-x * width, -y * height);
  d3.select(viewport)
    .interrupt()
    .property("__zoom", requestedTransform || d3.zoomIdentity);
}

function saveZoomToUrl() {
  const { k, x, y } = getZoomTransform();
  const center = getZoomTransform()
    .invert(getViewportSize().map((length) => length / 2))
    .map((coordinate, i) => coordinate / getViewportSize()[i]);
  replaceRouteState({ zoom: k === 1 && !x && !y ? null : [k, ...center].map((value) => +value.toFixed(3)).join("_") });
}

/** Lays out and draws `nextGraph`, with intermediate frames if it is large. Resolves on convergence. */
export async function displayGraph(nextGraph) {
  const [width, height] = getViewportSize();
  const steps = layOutGraph(nextGraph, graph, width / height || 1);
  [graph, scene, hoveredElement] = [nextGraph, null, null];
  tooltip.hidden = true;
  restoreZoomFromUrl();
  updateSelection();
  for (let budgetMs = FIRST_LAYOUT_MS; graph === nextGraph; budgetMs = LAYOUT_STEP_MS) {
    const deadline = performance.now() + budgetMs;
    let hasConverged;
    do hasConverged = steps.next().done;
    while (!hasConverged && performance.now() < deadline);
    fitGraphToViewport();
    if (hasConverged) break;
    await new Promise(requestAnimationFrame);
  }
}

/** Highlights the element named by the `claim` or `node` URL parameter. */
export function updateSelection() {
  const getClaimElements = () => [...graph.edges, ...getAllGraphElements().statements];
  const id = getRouteState().get("claim");
  selectedElement = id
    ? getClaimElements().find((graphElement) => graphElement.claim?.id === id)
    : graph.nodesById.get(getRouteState().get("node"));
  // Do not highlight the `around` node, since the whole neighbourhood is adjacent to it.
  if (selectedElement?.edges && selectedElement.isRequested && !graph.pathStart) selectedElement = null;
  drawHighlight();
}

export function describeGraphElement(graphElement) {
  if (graphElement.suggestion) {
    const { subject, predicate, object, probability } = graphElement.suggestion;
    return [
      `${subject.label} ${predicate} ${object.label}?`,
      `suggested at ${formatPercent(probability)}; no post says so`,
    ];
  }
  if (graphElement.claim)
    return [
      formatClaimText(graphElement.claim),
      `support ${graphElement.claim.support}`,
      formatCount(graphElement.claim.weight, "post"),
    ];
  return [
    graphElement.label,
    graphElement.type,
    `${formatCount(graphElement.edges.filter((edge) => edge.claim).length + graphElement.statements.length, "claim")} drawn`,
    ...graphElement.statements.slice(0, MAX_DESCRIBED_STATEMENTS).map(({ claim }) => formatClaimText(claim)),
  ];
}

export function setHoveredElement(graphElement, position) {
  tooltip.hidden = !(graphElement && position);
  if (!tooltip.hidden) {
    const [title, ...details] = describeGraphElement(graphElement);
    setChildren(tooltip, title, createNote(joinWithDots(details)));
    const [x, y] = [tooltip.offsetWidth, tooltip.offsetHeight].map((length, i) =>
      position[i] + length + 24 > getViewportSize()[i] ? position[i] - length - 12 : position[i] + 16,
    );
    tooltip.style.translate = `${Math.max(x, 0)}px ${y}px`;
  }
  if (graphElement === hoveredElement) return;
  hoveredElement = graphElement;
  drawHighlight();
}

export function openDetails(graphElement) {
  if (graphElement?.claim) navigateTo(buildOpenClaimChanges(graphElement.claim.id));
  else navigateTo(graphElement ? buildOpenNodeChanges((graphElement.source ?? graphElement).id) : NO_DETAILS);
}

/** Adds the neighbours of a node, and closes the details if they cover the graph. */
export function expandNode(id) {
  const coversGraph = getComputedStyle(getElement("panel")).position === "fixed";
  navigateTo({ ...buildExpandChanges(id), ...(coversGraph && NO_OPEN_ITEM) });
}

const createTransition = () =>
  d3
    .select(viewport)
    .transition()
    .duration(matchMedia("(prefers-reduced-motion)").matches ? 0 : 200);
export const zoomBy = (factor) => createTransition().call(zoomBehavior.scaleBy, factor);
export const zoomToFit = () => createTransition().call(zoomBehavior.transform, d3.zoomIdentity);
export const panBy = (x, y) =>
  d3.select(viewport).call(zoomBehavior.translateBy, x / getZoomTransform().k, y / getZoomTransform().k);

export function panIntoView({ position }) {
  if (position.some((coordinate, i) => coordinate < 20 || coordinate > getViewportSize()[i] - 20))
    createTransition().call(zoomBehavior.translateTo, ...paintedTransform.invert(position));
}

const findEventTarget = (event) =>
  scene && !canvasLayers.style.transform ? findGraphElementAt(scene, d3.pointer(event, viewport)) : null;

zoomBehavior
  .on("zoom", ({ transform }) => {
    tooltip.hidden = true;
    if (!isLargeGraph()) return scheduleRepaint();
    const k = transform.k / paintedTransform.k;
    canvasLayers.style.transform = `translate(${transform.x - k * paintedTransform.x}px, ${transform.y - k * paintedTransform.y}px) scale(${k})`;
    clearTimeout(repaintTimer);
    repaintTimer = setTimeout(repaintGraph, REPAINT_DEBOUNCE_MS);
  })
  .on("end", saveZoomToUrl);

const dragBehavior = d3
  .drag()
  .container(viewport)
  .clickDistance(4)
  .subject(({ sourceEvent }) => {
    const node = findEventTarget(sourceEvent.touches?.[0] ?? sourceEvent);
    return node?.edges && !isLargeGraph() ? { node, x: node.position[0], y: node.position[1] } : null;
  })
  .on("drag", ({ subject: { node }, x, y }) => {
    [node.x, node.y] = getZoomTransform()
      .invert([x, y])
      .map((coordinate, i) => scales[i].invert(coordinate));
    tooltip.hidden = true;
    scheduleRepaint();
  });

d3.select(viewport)
  .call(dragBehavior)
  .call(zoomBehavior)
  .on("dblclick.zoom", null)
  .on("pointermove", (event) => event.buttons || setHoveredElement(findEventTarget(event), d3.pointer(event, viewport)))
  .on("pointerleave", () => setHoveredElement(null))
  .on("click", (event) => openDetails((clickedElement = findEventTarget(event))));

// On a narrow screen the details open under the pointer, so the second click of a double click can land on them.
addEventListener(
  "click",
  (event) => {
    const node = event.detail === 2 && clickedElement?.edges && clickedElement;
    clickedElement = null;
    if (!node) return;
    event.preventDefault();
    event.stopPropagation();
    expandNode(node.id);
  },
  { capture: true },
);

new ResizeObserver(() => scales && `${getViewportSize()}` !== `${scene?.size}` && fitGraphToViewport()).observe(
  viewport,
);
getElement("zoom-in").addEventListener("click", () => zoomBy(1.6));
getElement("zoom-out").addEventListener("click", () => zoomBy(1 / 1.6));
getElement("zoom-fit").addEventListener("click", zoomToFit);
