// Builds the graph model from a response of /api/graph.
import { formatPercent } from "../dom.js";
import { COMMUNITY_COLORS, NO_COMMUNITY_COLOR, TYPE_COLORS } from "../palette.js";
import { MAX_LABELED_NODES } from "./layout.js";

function truncateText(text, maxLength) {
  const characters = [...text];
  return characters.length > maxLength
    ? `${characters
        .slice(0, maxLength - 1)
        .join("")
        .trimEnd()}…`
    : text;
}

// Only the predicate is truncated, never the reading.
const getCaptionLines = (claim) =>
  [truncateText(claim.predicate, 24), claim.label.slice(claim.predicate.length + 1)].filter(Boolean);
const createCaption = (lines) => ({ lines, caption: lines.join(" ") });

/** Gives parallel `edges` different curvatures, so that each is visible and clickable. */
function assignCurvatures(edges) {
  for (const parallelEdges of d3.group(edges, (edge) => edge.pairKey).values()) {
    parallelEdges.forEach((edge, i) => {
      edge.curvature = (i - (parallelEdges.length - 1) / 2) * (edge.source.id < edge.target.id ? 1 : -1);
      edge.parallelCount = parallelEdges.length;
    });
  }
}

export function buildGraph({ claims = [], suggestions = [], communities, around = [], ends = [] }) {
  const nodesById = new Map();
  const getOrCreateNode = (endpoint) => {
    if (!nodesById.has(endpoint.id))
      nodesById.set(endpoint.id, {
        ...endpoint,
        caption: truncateText(endpoint.label, 28),
        strength: 0,
        edges: [],
        statements: [],
      });
    return nodesById.get(endpoint.id);
  };
  const edges = [];
  const addEdge = (edge, { subject, object }) => {
    Object.assign(edge, {
      source: getOrCreateNode(subject),
      target: getOrCreateNode(object),
      pairKey: [subject.id, object.id].sort().join(),
    });
    for (const list of [edges, edge.source.edges, edge.target.edges]) list.push(edge);
  };
  for (const claim of claims) {
    const graphElement = { claim, edgeType: claim.reading, ...createCaption(getCaptionLines(claim)) };
    if (claim.object) addEdge(graphElement, claim);
    else
      getOrCreateNode(claim.subject).statements.push(
        Object.assign(graphElement, { source: getOrCreateNode(claim.subject) }),
      );
    for (const endpoint of [claim.subject, claim.object])
      if (endpoint) getOrCreateNode(endpoint).strength += claim.support;
  }
  for (const suggestion of suggestions) {
    addEdge(
      {
        suggestion,
        edgeType: "suggested",
        ...createCaption([`${truncateText(suggestion.predicate, 24)}?`, formatPercent(suggestion.probability)]),
      },
      suggestion,
    );
  }
  assignCurvatures(edges);

  const communityByNodeId = new Map(communities?.flatMap((memberIds, i) => memberIds.map((id) => [id, i])));
  const isRequested = (node) => [...around, ...ends].some(({ id }) => id === node.id);
  const nodes = d3.sort(
    nodesById.values(),
    (node) => !isRequested(node),
    (node) => -node.strength,
  );
  const radiusScale = d3.scaleSqrt(
    [0, Math.max(8, d3.max(nodes, (node) => node.strength) ?? 0)],
    nodes.length > 1500 ? [0.6, 11] : nodes.length > MAX_LABELED_NODES ? [1.5, 13] : [3, 17],
  );
  for (const node of nodes) {
    node.radius = node.size = radiusScale(node.strength);
    node.isRequested = isRequested(node);
    node.color = communities
      ? (COMMUNITY_COLORS[communityByNodeId.get(node.id)] ?? NO_COMMUNITY_COLOR)
      : (TYPE_COLORS[node.type] ?? TYPE_COLORS.other);
  }
  const widthScale = d3.scaleSqrt([1, Math.max(4, d3.max(claims, (claim) => claim.support) ?? 0)], [1, 4]);
  for (const edge of edges) edge.width = edge.claim ? widthScale(edge.claim.support) : 1.8;
  return { nodes, edges, nodesById, communities, pathStart: nodesById.get(ends[0]?.id) };
}

/** Returns the nodes, edges and statements to highlight: `graphElement` and those adjacent to it. */
export function getNeighborhood(graphElement) {
  if (graphElement.source) {
    const nodes = [graphElement.source, graphElement.target].filter(Boolean);
    return {
      nodes,
      edges: graphElement.target ? [graphElement] : [],
      statements: graphElement.target ? [] : [graphElement],
    };
  }
  const nodes = [...new Set([graphElement, ...graphElement.edges.flatMap((edge) => [edge.source, edge.target])])];
  return { nodes, edges: graphElement.edges, statements: graphElement.statements };
}
