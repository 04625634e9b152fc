// Greedy label placement in priority order. A label overlaps no other label and no node.
import { computeCurve, getPointOnCurve, getTangentAngle, mayIntersectBox, translatePoint } from "./geometry.js";

const CELL_SIZE = 3;
const [MAX_LINES_PER_NODE, LINE_HEIGHT] = [3, 16];
const [MAX_NODE_LABELS, MAX_DENSE_LABELS, MAX_EDGE_LABELS, MAX_SPARSE_EDGES] = [500, 120, 250, 60];
// In a dense graph, nodes up to this radius may be covered. Otherwise no label would fit.
const MIN_OBSTACLE_RADIUS = 7;
const measurementContext = document.createElement("canvas").getContext("2d");
const widthCache = new Map();

export const formatFont = ({ weight, size, italic }, family) =>
  `${italic ? "italic " : ""}${weight} ${size}px ${family}`;

export function measureTextWidth(style, family) {
  const key = formatFont(style, "") + style.text;
  if (!widthCache.has(key)) {
    measurementContext.font = formatFont(style, family);
    widthCache.set(key, measurementContext.measureText(style.text).width);
  }
  return widthCache.get(key);
}

/** The occupied cells of the viewport. A box is [centerX, centerY, halfWidth, halfHeight]. */
class OccupancyGrid {
  constructor([width, height]) {
    [this.columnCount, this.rowCount] = [Math.ceil(width / CELL_SIZE), Math.ceil(height / CELL_SIZE)];
    this.cells = new Uint8Array(this.columnCount * this.rowCount);
  }

  #getCellRange([x, y, halfWidth, halfHeight]) {
    return [x - halfWidth, x + halfWidth, y - halfHeight, y + halfHeight].map((coordinate) =>
      Math.floor(coordinate / CELL_SIZE),
    );
  }

  isFree(box) {
    const [left, right, top, bottom] = this.#getCellRange(box);
    if (left < 0 || top < 0 || right >= this.columnCount || bottom >= this.rowCount) return false;
    for (let row = top; row <= bottom; row++) {
      for (let column = left; column <= right; column++) if (this.cells[row * this.columnCount + column]) return false;
    }
    return true;
  }

  markOccupied(box) {
    const [left, right, top, bottom] = this.#getCellRange(box);
    const [from, to] = [Math.max(left, 0), Math.min(right + 1, this.columnCount)];
    for (let row = Math.max(top, 0); from < to && row <= bottom; row++)
      this.cells.fill(1, row * this.columnCount + from, row * this.columnCount + to);
  }
}

function computeBoundingBoxes({ position, angle, width, size }) {
  if (!angle) return [[...position, width / 2 + 1, size / 2]];
  const boxCount = Math.ceil(width / (0.6 * size));
  return d3
    .range(boxCount)
    .map((i) => [...translatePoint(position, angle, width * ((i + 0.5) / boxCount - 0.5)), 0.42 * size, 0.42 * size]);
}

/** Returns label positions above, below and beside `node`, starting on the side with fewer edges. */
function getNodeLabelCandidates(node, { width, size }) {
  const [x, y] = node.position;
  const [offsetY, offsetX] = [node.radius + size / 2 + 4, node.radius + width / 2 + 6];
  const verticalBias = d3.sum(node.edges, ({ source, target }) =>
    Math.sign(source.position[1] + target.position[1] - 2 * y),
  );
  const side = verticalBias < 0 && !node.statements.length ? 1 : -1;
  const offsets = [
    [0, side * offsetY],
    [0, -side * offsetY],
    [offsetX, 0],
    [-offsetX, 0],
    [width / 2, side * offsetY],
    [-width / 2, side * offsetY],
  ];
  return offsets.map(([dx, dy]) => [x + dx, y + dy]);
}

function getEdgeLabelCandidates(curve) {
  return [0.5, 0.56, 0.44, 0.62, 0.38, 0.68, 0.32].map((t) => {
    const angle = getTangentAngle(curve, t);
    return { position: getPointOnCurve(curve, t), angle: Math.cos(angle) < 0 ? angle + Math.PI : angle };
  });
}

/** Returns the labels that fit in a viewport of `size`. `fixedLabels` are already placed and do not move. */
export function placeLabels({ nodes, edges, statements }, size, colors, { isDense, fixedLabels }) {
  const [grid, labels] = [new OccupancyGrid(size), [...fixedLabels]];
  for (const box of fixedLabels.flatMap(computeBoundingBoxes)) grid.markOccupied(box);
  const visibleNodes = nodes.filter(({ position }) =>
    position.every((coordinate, i) => coordinate >= 0 && coordinate <= size[i]),
  );
  for (const { position, radius } of visibleNodes)
    if (!isDense || radius > MIN_OBSTACLE_RADIUS) grid.markOccupied([...position, radius, radius]);

  function createLabel(graphElement, style) {
    const label = {
      graphElement,
      text: graphElement.caption,
      angle: 0,
      weight: 400,
      size: 11.5,
      color: colors[graphElement.edgeType],
      ...style,
    };
    return { ...label, width: measureTextWidth(label, colors.fontFamily) };
  }

  /** Places the first of `candidates` (each a list of lines) whose cells are all free. */
  function placeFirstFit(candidates) {
    if (fixedLabels.some(({ graphElement }) => graphElement === candidates[0]?.[0].graphElement)) return true;
    const lines = candidates.find((candidate) =>
      candidate.flatMap(computeBoundingBoxes).every((box) => grid.isFree(box)),
    );
    const padding = isDense ? 9 : 0;
    for (const [x, y, halfWidth, halfHeight] of lines?.flatMap(computeBoundingBoxes) ?? [])
      grid.markOccupied([x, y, halfWidth + padding, halfHeight + padding]);
    return lines && labels.push(...lines);
  }

  function placeNodeLabel(node) {
    const label = createLabel(node, { size: node.size > 11 ? 14 : 12.5, weight: 600, color: colors.foreground });
    const candidates = getNodeLabelCandidates(node, label).map((position) => [{ ...label, position }]);
    if (node.edges.length || !node.statements.length) return placeFirstFit(candidates);
    // A node without edges says nothing by itself, so its name is placed only together with its first claim.
    const statement = createLabel(node.statements[0], { italic: true });
    const block = { width: Math.max(label.width, statement.width), size: label.size + LINE_HEIGHT };
    const [x, y] = node.position;
    return placeFirstFit([
      [...candidates[0], { ...statement, position: [x, y + node.radius + 10] }],
      ...getNodeLabelCandidates(node, block).map(([blockX, blockY]) =>
        [label, statement].map((line, i) => ({ ...line, position: [blockX, blockY + (i - 0.5) * LINE_HEIGHT] })),
      ),
    ]);
  }

  function placeStatementLabel(statement) {
    const {
      position: [x, y],
      radius,
    } = statement.source;
    if (labels.some(({ graphElement }) => graphElement === statement)) return;
    const label = createLabel(statement, { italic: true });
    // Keep the label adjacent to its subject's other lines, so that it is not attributed to another node.
    const subjectLabels = labels.filter(
      ({ graphElement, position }) =>
        position[0] === x &&
        position[1] > y &&
        [graphElement, !graphElement.target && graphElement.source].includes(statement.source),
    );
    if (subjectLabels.length < MAX_LINES_PER_NODE)
      placeFirstFit([[{ ...label, position: [x, y + radius + 10 + LINE_HEIGHT * subjectLabels.length] }]]);
  }

  /** Places the label of `edge` on one line, or with the reading on a second line if the edge is too short. */
  function placeEdgeLabel(edge, isAcrossEdge) {
    if (labels.some(({ graphElement }) => graphElement === edge)) return;
    const curve = computeCurve(edge);
    if (!mayIntersectBox(curve, [[0, 0], size])) return;
    const availableLength = curve.length - edge.source.radius - edge.target.radius - 22;
    const variants = [
      [createLabel(edge)],
      edge.lines.map((text, i) => createLabel(edge, { text, ...(i && { size: 10.5 }) })),
    ];
    const buildCandidates = (lines) =>
      getEdgeLabelCandidates(curve).map(({ position, angle }) => {
        const lineAngle = isAcrossEdge ? 0 : angle;
        return lines.map((line, i) => ({
          ...line,
          angle: lineAngle,
          position: translatePoint(position, lineAngle, 0, 12 * i),
        }));
      });
    const fitsEdge = (lines) => isAcrossEdge || lines.every((line) => line.width < availableLength);
    placeFirstFit(variants.filter(fitsEdge).flatMap(buildCandidates));
  }

  const labeledNodes = new Set(
    visibleNodes.slice(0, isDense ? MAX_DENSE_LABELS : MAX_NODE_LABELS).filter(placeNodeLabel),
  );
  // Place the statements of hub nodes last, so that they do not displace edge labels.
  const [leafStatements, hubStatements] = [true, false].map((isLeaf) =>
    statements.filter(({ source }) => labeledNodes.has(source) && source.edges.length < 3 === isLeaf),
  );
  if (isDense) return labels;
  leafStatements.forEach(placeStatementLabel);
  const labeledEdges = edges
    .filter((edge) => labeledNodes.has(edge.source) || labeledNodes.has(edge.target))
    .slice(0, MAX_EDGE_LABELS);
  for (const edge of labeledEdges) placeEdgeLabel(edge, false);
  hubStatements.forEach(placeStatementLabel);
  // A label that does not fit along its edge is placed horizontally across it, where there is room.
  if (edges.length <= MAX_SPARSE_EDGES) for (const edge of labeledEdges) placeEdgeLabel(edge, true);
  return labels;
}
