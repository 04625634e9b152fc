// Builds a scene: the shapes and labels to render, independent of the output format.
import {
  computeCurve,
  computeCurveDistance,
  computeSegmentDistance,
  getPointOnCurve,
  getTangentAngle,
  mayIntersectBox,
  translatePoint,
} from "./geometry.js";
import { placeLabels } from "./labels.js";

export const DASH_PATTERNS = { denied: [7, 4], hedged: [3, 3], suggested: [0.1, 5] };
const [MAX_SPARSE_NODES, HUB_DEGREE] = [500, 10];
const HIT_TOLERANCE = 6;

const formatPoint = ([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`;
const buildPolygonPath = (vertices) => `M${vertices.map(formatPoint).join("L")}Z`;

export const buildLinePath = (from, to) => `M${formatPoint(from)}L${formatPoint(to)}`;
export const buildCirclePath = ([x, y], r) =>
  `M${formatPoint([x - r, y])}a${r},${r} 0 1,0 ${2 * r},0a${r},${r} 0 1,0 ${-2 * r},0Z`;
export const buildDiamondPath = (position, angle) =>
  buildPolygonPath(
    [
      [6, 0],
      [0, 4.5],
      [-6, 0],
      [0, -4.5],
    ].map((vertex) => translatePoint(position, angle, ...vertex)),
  );

const getLabelEndpoints = ({ position, angle, width }) =>
  [-1, 1].map((side) => translatePoint(position, angle, side * (width / 2 - 2)));

function buildEdgeShapes(edge, curve, colors, { isDense, isHighlighted }) {
  const color = colors[edge.edgeType];
  const angle = getTangentAngle(curve, 1);
  const arrowSize = isDense ? 0 : 6 + 1.2 * edge.width;
  const tip = translatePoint(curve.to, angle, -edge.target.radius - 1.5);
  const isAsserted = edge.edgeType === "asserted";
  const opacity = isHighlighted ? 1 : isDense ? (isAsserted ? 0.22 : 0.5) : isAsserted ? 0.5 : 0.8;
  const end = formatPoint(translatePoint(tip, angle, -0.8 * arrowSize));
  const shapes = [
    {
      path: `M${formatPoint(curve.from)}${edge.curvature ? `Q${formatPoint(curve.control)} ` : "L"}${end}`,
      stroke: color,
      width: isDense ? edge.width * 0.7 : edge.width + (isHighlighted ? 0.6 : 0),
      dash: DASH_PATTERNS[edge.edgeType],
      opacity,
    },
  ];
  const addArrowhead = (position, direction) =>
    shapes.push({
      path: buildPolygonPath([
        position,
        translatePoint(position, direction, -arrowSize, 0.42 * arrowSize),
        translatePoint(position, direction, -arrowSize, -0.42 * arrowSize),
      ]),
      fill: color,
      opacity: Math.max(opacity, 0.75),
    });
  if (arrowSize) addArrowhead(tip, angle);
  // Arrowheads overlap at a hub node, so draw a second arrowhead near the source.
  if (arrowSize && edge.target.edges.length > HUB_DEGREE && edge.source.edges.length <= HUB_DEGREE) {
    const t = Math.min((edge.source.radius + 28) / curve.length, 0.3);
    addArrowhead(getPointOnCurve(curve, t), getTangentAngle(curve, t));
  }
  if (arrowSize && edge.claim?.extractor === "nre") {
    const t = Math.min((edge.source.radius + 10) / curve.length, 0.5);
    shapes.push({ path: buildDiamondPath(getPointOnCurve(curve, t), getTangentAngle(curve, t)), fill: color });
  }
  return shapes;
}

function buildNodeShape({ position, radius, color, strength, isRequested }, colors) {
  const path = buildCirclePath(position, +radius.toFixed(1));
  if (!strength) return { path, fill: colors.background, stroke: colors.suggested, width: 1.5 };
  if (isRequested) return { path, fill: color, stroke: colors.foreground, width: 2 };
  return { path, fill: color, ...(radius > 3 && { stroke: colors.background, width: 1.2 }) };
}

/** Returns the scene of the `graphElements` that are within `margin` pixels of a viewport of `size`. */
export function buildScene(graphElements, size, colors, { margin = 0, highlighted = null, fixedLabels = [] } = {}) {
  const bounds = [[-margin - 20, -margin - 20], size.map((length) => length + margin + 20)];
  const edges = graphElements.edges
    .map((edge) => [edge, computeCurve(edge)])
    .filter(([, curve]) => mayIntersectBox(curve, bounds));
  const nodes = graphElements.nodes.filter(({ position }) =>
    position.every((coordinate, i) => coordinate >= bounds[0][i] && coordinate <= bounds[1][i]),
  );
  const renderOptions = {
    isDense: !highlighted && nodes.length > MAX_SPARSE_NODES,
    isHighlighted: Boolean(highlighted),
    fixedLabels,
  };
  const shapes = [
    ...edges.toReversed().flatMap(([edge, curve]) => buildEdgeShapes(edge, curve, colors, renderOptions)),
    ...nodes.toReversed().map((node) => buildNodeShape(node, colors)),
  ];
  if (highlighted && !highlighted.source)
    shapes.push({
      path: buildCirclePath(highlighted.position, Math.round(highlighted.radius + 3)),
      stroke: colors.foreground,
      width: 1.5,
    });
  const labels = placeLabels(graphElements, size, colors, renderOptions);
  // Mask the edge behind each label, or it would be visible between the words.
  const labelMasks = labels
    .filter(({ graphElement }) => graphElement.target)
    .map((label) => ({ path: buildLinePath(...getLabelEndpoints(label)), stroke: colors.background, width: 7 }));
  return { size, colors, shapes: [...shapes, ...labelMasks], nodes, edges, labels };
}

/** Returns the node, edge or statement at `position`, or null. */
export function findGraphElementAt({ nodes, labels, edges }, position) {
  const getDistanceToNode = (node) =>
    Math.hypot(node.position[0] - position[0], node.position[1] - position[1]) - node.radius;
  const node = d3.least(nodes, getDistanceToNode);
  if (node && getDistanceToNode(node) < 3) return node;
  const isLabelHit = (label) => computeSegmentDistance(position, ...getLabelEndpoints(label)) < label.size / 2 + 1;
  const label = labels.find(isLabelHit);
  if (label) return label.graphElement;
  const candidateEdges = edges.filter(([, curve]) =>
    mayIntersectBox(curve, [position.map((x) => x - HIT_TOLERANCE), position.map((x) => x + HIT_TOLERANCE)]),
  );
  const [edge, distance] =
    d3.least(
      candidateEdges.map(([candidate, curve]) => [candidate, computeCurveDistance(position, curve)]),
      (pair) => pair[1],
    ) ?? [];
  return distance < HIT_TOLERANCE ? edge : null;
}
