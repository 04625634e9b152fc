// Edge geometry. An edge is a quadratic Bézier curve between the screen positions of its nodes.
const PARALLEL_EDGE_SPACING = 30;
const MAX_PARALLEL_SPREAD = 170;

export function computeCurve({ source, target, curvature, parallelCount }) {
  const [[x1, y1], [x2, y2]] = [source.position, target.position];
  const length = Math.hypot(x2 - x1, y2 - y1) || 1;
  const offsetRatio =
    (curvature * Math.min(PARALLEL_EDGE_SPACING, (2 * Math.min(MAX_PARALLEL_SPREAD, length)) / parallelCount)) / length;
  const [cx, cy] = [(x1 + x2) / 2 - (y2 - y1) * offsetRatio, (y1 + y2) / 2 + (x2 - x1) * offsetRatio];
  return { from: source.position, control: [cx, cy], to: target.position, length };
}

export function getPointOnCurve({ from, control, to }, t) {
  return [0, 1].map((i) => (1 - t) ** 2 * from[i] + 2 * t * (1 - t) * control[i] + t ** 2 * to[i]);
}

export function getTangentAngle({ from, control, to }, t) {
  const [dx, dy] = [0, 1].map((i) => (1 - t) * (control[i] - from[i]) + t * (to[i] - control[i]));
  return Math.atan2(dy, dx);
}

export const translatePoint = ([x, y], angle, parallelOffset, normalOffset = 0) => [
  x + parallelOffset * Math.cos(angle) - normalOffset * Math.sin(angle),
  y + parallelOffset * Math.sin(angle) + normalOffset * Math.cos(angle),
];

export function mayIntersectBox({ from, control, to }, [min, max]) {
  return [0, 1].every(
    (i) => Math.max(from[i], control[i], to[i]) >= min[i] && Math.min(from[i], control[i], to[i]) <= max[i],
  );
}

export function projectOntoSegment([x, y], [x1, y1], [x2, y2]) {
  const projection = ((x - x1) * (x2 - x1) + (y - y1) * (y2 - y1)) / ((x2 - x1) ** 2 + (y2 - y1) ** 2 || 1);
  const t = Math.max(0, Math.min(projection, 1));
  return [x1 + t * (x2 - x1), y1 + t * (y2 - y1)];
}

export function computeSegmentDistance(point, ...endpoints) {
  const [x, y] = projectOntoSegment(point, ...endpoints);
  return Math.hypot(point[0] - x, point[1] - y);
}

export function computeCurveDistance(point, curve) {
  const vertices = d3.range(9).map((i) => getPointOnCurve(curve, i / 8));
  return d3.min(d3.pairs(vertices), (endpoints) => computeSegmentDistance(point, ...endpoints));
}
