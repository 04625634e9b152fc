// Graph layout. Each connected component is laid out separately, then the components are packed.
import { createForceSimulation } from "./force_simulation.js";
import { packBoxes } from "./packing.js";
import { minimizeStress } from "./stress.js";

// Up to this node count, the layout reserves space for every label.
export const MAX_LABELED_NODES = 250;
// In pixels.
const [CHARACTER_WIDTH, AREA_PER_NODE, MARGIN, PATH_COLUMN_WIDTH] = [6.3, 14_000, 12, 230];
const TICKS_PER_STEP = 6;

const getNeighbors = (node) => node.edges.flatMap(({ source, target }) => [source, target]);

/** Returns a map from each node reachable from `startNode` to its distance in edges. */
function computeHopDistances(startNode) {
  const distances = new Map([[startNode, 0]]);
  for (const [node, distance] of distances)
    for (const neighbor of getNeighbors(node)) if (!distances.has(neighbor)) distances.set(neighbor, distance + 1);
  return distances;
}

function buildLinks(nodes, isLabeled) {
  return [
    ...d3
      .group(
        nodes.flatMap((node) => node.edges),
        (edge) => edge.pairKey,
      )
      .values(),
  ].map((parallelEdges) => {
    const { source, target } = parallelEdges[0];
    const cappedDegree = Math.min(Math.max(source.edges.length, target.edges.length), 40);
    const labelLength =
      0.9 * CHARACTER_WIDTH * d3.max(parallelEdges, (edge) => edge.lines[0].length) + 55 + source.size + target.size;
    return { source, target, length: isLabeled ? Math.max(labelLength, 100 + 5 * cappedDegree) : 24 + cappedDegree };
  });
}

function findConnectedComponents(nodes, isLabeled) {
  const visited = new Set();
  return nodes.flatMap((startNode) => {
    if (visited.has(startNode)) return [];
    const componentNodes = [...computeHopDistances(startNode).keys()];
    componentNodes.forEach((node, index) => visited.add(Object.assign(node, { index })));
    return { nodes: componentNodes, links: buildLinks(componentNodes, isLabeled) };
  });
}

function assignNodeBounds(node, isLabeled) {
  const lines = node.statements.slice(0, 3);
  const characterCount = Math.max(1.1 * node.caption.length, ...lines.map((line) => 0.9 * line.caption.length));
  const labelBounds = {
    halfWidth: Math.max((CHARACTER_WIDTH * characterCount) / 2, node.size) + 8,
    extentAbove: node.size + 22,
    extentBelow: node.size + 7 + 15 * (lines.length || 1),
  };
  Object.assign(node, isLabeled ? labelBounds : { halfWidth: 16, extentAbove: 16, extentBelow: 16 });
}

/** Rotates a component so that its principal axis is horizontal and its edges mostly point right. */
function rotateComponent({ nodes, links }) {
  const [x, y] = ["x", "y"].map((axis) => d3.mean(nodes, (node) => node[axis]));
  const computeMoment = (computeTerm) => d3.sum(nodes, (node) => computeTerm(node.x - x, node.y - y));
  let angle =
    Math.atan2(
      2 * computeMoment((dx, dy) => dx * dy),
      computeMoment((dx, dy) => dx * dx - dy * dy),
    ) / 2;
  const projectOntoAxis = (node) => (node.x - x) * Math.cos(angle) + (node.y - y) * Math.sin(angle);
  if (d3.sum(links, ({ source, target }) => projectOntoAxis(target) - projectOntoAxis(source)) < 0) angle += Math.PI;
  for (const node of nodes)
    [node.x, node.y] = [projectOntoAxis(node), (node.y - y) * Math.cos(angle) - (node.x - x) * Math.sin(angle)];
}

/** Translates `components` so that they do not overlap, and returns their total [width, height]. */
function packComponents(components, aspectRatio) {
  const boxes = components.map(({ nodes }) => {
    const [left, top] = [
      d3.min(nodes, (node) => node.x - node.halfWidth),
      d3.min(nodes, (node) => node.y - node.extentAbove),
    ];
    return {
      nodes,
      left,
      top,
      width: d3.max(nodes, (node) => node.x + node.halfWidth) - left,
      height: d3.max(nodes, (node) => node.y + node.extentBelow) - top,
    };
  });
  const { positions, extent } = packBoxes(boxes, aspectRatio);
  for (const [{ nodes, left, top }, [x, y]] of positions) {
    for (const node of nodes) [node.x, node.y] = [node.x - left + x, node.y - top + y];
  }
  return extent;
}

function* runSimulation(simulation) {
  while (simulation.alpha() > 0.004) yield simulation.tick();
}

/** Lays out `graph` from left to right, with one column per distance from `graph.pathStart`. */
function layOutPaths(graph) {
  const columns = d3
    .groups(computeHopDistances(graph.pathStart), ([, distance]) => distance)
    .map(([, column]) => column.map(([node]) => node));
  columns.forEach((column, i) => {
    const getMeanNeighborY = (node) =>
      d3.mean(
        getNeighbors(node).filter((neighbor) => columns[i - 1]?.includes(neighbor)),
        (neighbor) => neighbor.y,
      );
    d3.sort(column, getMeanNeighborY).forEach((node, j) =>
      Object.assign(node, { x: i * PATH_COLUMN_WIDTH, y: 90 * (j - (column.length - 1) / 2) }),
    );
  });
  graph.extent = packComponents([graph], 1);
}

/** Copies node positions from `previousGraph`. A new node starts near an existing neighbour. */
function reusePositions(graph, previousGraph) {
  const getPreviousNode = (node) => previousGraph.nodesById.get(node.id);
  graph.extent = previousGraph.extent;
  graph.nodes.forEach((node, i) => {
    const { x, y } =
      getPreviousNode(node) ?? getNeighbors(node).map(getPreviousNode).find(Boolean) ?? previousGraph.nodes[0];
    const offset = getPreviousNode(node) ? 0 : 70;
    Object.assign(node, { x: x + offset * Math.cos(i), y: y + offset * Math.sin(i) });
  });
}

function* layOutLabeledGraph(graph, aspectRatio, isIncremental) {
  if (!isIncremental) {
    const components = findConnectedComponents(graph.nodes, true);
    for (const component of components) {
      minimizeStress(component.nodes, component.links);
      rotateComponent(component);
    }
    graph.extent = packComponents(components, aspectRatio);
  }
  const width = Math.sqrt(aspectRatio * AREA_PER_NODE * (graph.nodes.length + 4));
  const extent = [width, width / aspectRatio];
  const [scaleX, scaleY] = extent.map(
    (length, i) => (coordinate) =>
      length / 2 + (coordinate - graph.extent[i] / 2) * Math.min(length / graph.extent[i], 1.3),
  );
  for (const node of graph.nodes) [node.x, node.y] = [scaleX(node.x), scaleY(node.y)];
  graph.extent = extent;
  yield* runSimulation(createForceSimulation(graph.nodes, buildLinks(graph.nodes, true), extent));
  graph.extent = packComponents([graph], aspectRatio);
}

/** Runs a force layout on copies of the nodes, since packing translates the originals between steps. */
function* layOutLargeGraph(graph, aspectRatio, isIncremental) {
  const components = findConnectedComponents(graph.nodes, false).map(({ nodes, links }) => {
    const simulationNodes = nodes.map(({ x, y }) => (isIncremental ? { x, y } : {}));
    const simulation = d3
      .forceSimulation(simulationNodes)
      .stop()
      .alpha(isIncremental ? 0.2 : 1)
      .alphaDecay(0.05);
    const [x, y] = ["x", "y"].map((axis) => d3.mean(simulationNodes, (simulationNode) => simulationNode[axis]));
    const simulationLinks = links.map(({ source, target, length }) => ({
      source: source.index,
      target: target.index,
      length,
    }));
    simulation.force(
      "link",
      d3.forceLink(simulationLinks).distance((link) => link.length),
    );
    if (nodes.length > 2) {
      simulation
        .force("charge", d3.forceManyBody().strength(-50).theta(1.5))
        .force("x", d3.forceX(x).strength(0.06))
        .force("y", d3.forceY(y).strength(0.06 * Math.min(aspectRatio, 2)));
    }
    return { nodes, simulationNodes, simulation };
  });
  while (components[0].simulation.alpha() > 0.004) {
    for (const { nodes, simulationNodes, simulation } of components) {
      simulation.tick(TICKS_PER_STEP);
      nodes.forEach((node, i) => Object.assign(node, { x: simulationNodes[i].x, y: simulationNodes[i].y }));
    }
    yield (graph.extent = packComponents(components, aspectRatio));
  }
}

/** Returns a generator that updates the node positions of `graph` on each iteration. */
export function* layOutGraph(graph, previousGraph, aspectRatio) {
  const isLabeled = graph.nodes.length <= MAX_LABELED_NODES;
  for (const node of graph.nodes) assignNodeBounds(node, isLabeled);
  if (!graph.nodes.length) return;
  if (graph.pathStart) return layOutPaths(graph);
  const retainedCount = graph.nodes.filter((node) => previousGraph.nodesById.has(node.id)).length;
  const isIncremental =
    retainedCount >= 0.9 * previousGraph.nodes.length &&
    retainedCount >= 0.6 * graph.nodes.length &&
    !previousGraph.pathStart;
  if (isIncremental) reusePositions(graph, previousGraph);
  if (isIncremental && retainedCount === graph.nodes.length) return;
  yield* (isLabeled ? layOutLabeledGraph : layOutLargeGraph)(graph, aspectRatio, isIncremental);
}

/** Returns the x and y scales that fit the whole layout into a viewport of `size`. */
export function computeFitScales({ extent = [1, 1] }, size) {
  const maxScales = extent.map((length, i) => Math.max(size[i] - 2 * MARGIN, 50) / length);
  const scales = [Math.min(maxScales[0], 1.7 * maxScales[1], 1.9), Math.min(maxScales[1], 1.5 * maxScales[0], 1.6)];
  return extent.map((length, i) =>
    d3.scaleLinear([length / 2, length / 2 + 1], [size[i] / 2, size[i] / 2 + scales[i]]),
  );
}
