// A force simulation that distributes an initial layout over a rectangle, to make space for labels.
import { projectOntoSegment } from "./geometry.js";

const EDGE_CLEARANCE = 38;

/** Returns a d3 force that keeps nodes `EDGE_CLEARANCE` pixels from non-incident edges. */
function forceEdgeClearance(simulationNodes, links) {
  return (alpha) => {
    for (const { source, target } of links) {
      const endpoints = [
        [source.x, source.y],
        [target.x, target.y],
      ];
      const [left, right] = [
        Math.min(source.x, target.x) - EDGE_CLEARANCE,
        Math.max(source.x, target.x) + EDGE_CLEARANCE,
      ];
      for (const simulationNode of simulationNodes) {
        if (
          simulationNode.x < left ||
          simulationNode.x > right ||
          simulationNode === source ||
          simulationNode === target
        )
          continue;
        const [x, y] = projectOntoSegment([simulationNode.x, simulationNode.y], ...endpoints);
        const distance = Math.hypot(simulationNode.x - x, simulationNode.y - y) || 1;
        if (distance >= EDGE_CLEARANCE) continue;
        const magnitude = ((EDGE_CLEARANCE - distance) / distance) * Math.min(4 * alpha, 0.6);
        const [dx, dy] = [(simulationNode.x - x) * magnitude, (simulationNode.y - y) * magnitude];
        for (const [affectedNode, weight] of [
          [simulationNode, 1],
          [source, -0.4],
          [target, -0.4],
        ]) {
          affectedNode.vx += weight * dx;
          affectedNode.vy += weight * dy;
        }
      }
    }
  };
}

function forceBounds(simulationNodes, [width, height]) {
  const clampValue = (value, min, max) => Math.max(min, Math.min(value, max));
  return () => {
    for (const simulationNode of simulationNodes) {
      simulationNode.vx =
        clampValue(simulationNode.x + simulationNode.vx, simulationNode.halfWidth, width - simulationNode.halfWidth) -
        simulationNode.x;
      simulationNode.vy =
        clampValue(
          simulationNode.y + simulationNode.vy,
          simulationNode.extentAbove,
          height - simulationNode.extentBelow,
        ) - simulationNode.y;
    }
  };
}

/**
 * Returns a stopped simulation within `extent`.
 * Each of `simulationNodes` has its label bounds in `halfWidth`, `extentAbove` and `extentBelow`.
 */
export function createForceSimulation(simulationNodes, links, extent) {
  return d3
    .forceSimulation(simulationNodes)
    .stop()
    .alpha(0.35)
    .alphaDecay(0.03)
    .force(
      "link",
      d3
        .forceLink(links)
        .distance((link) => link.length)
        .strength(0.7),
    )
    .force("charge", d3.forceManyBody().strength(-230).distanceMax(260))
    .force(
      "collide",
      d3.forceCollide((simulationNode) => 0.35 * simulationNode.halfWidth + 0.7 * simulationNode.extentBelow + 6),
    )
    .force("edgeClearance", forceEdgeClearance(simulationNodes, links))
    .force("bounds", forceBounds(simulationNodes, extent));
}
