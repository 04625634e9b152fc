// The legend of the current graph's colours and line styles.
import { constants, createElement, getElement, setChildren } from "../dom.js";
import { COMMUNITY_COLORS, TYPE_COLORS } from "../palette.js";
import { measureTextWidth } from "./labels.js";
import { buildCirclePath, buildDiamondPath, buildLinePath, DASH_PATTERNS } from "./scene.js";

const [SWATCH_WIDTH, ROW_HEIGHT] = [22, 20];

/** Returns [name, createShape] pairs. `createShape(position)` returns the entry's swatch. */
function buildLegendEntries({ nodes, edges, communities, nodesById }, colors) {
  const createLineSwatch =
    (edgeType) =>
    ([x, y]) => ({
      path: buildLinePath([x - 9, y], [x + 9, y]),
      stroke: colors[edgeType],
      width: 2,
      dash: DASH_PATTERNS[edgeType],
    });
  const createDotSwatch = (color) => (position) => ({ path: buildCirclePath(position, 5), fill: color });
  const getCommunityLabel = (memberIds) =>
    d3.greatest(
      memberIds.map((id) => nodesById.get(id)),
      (node) => node.strength,
    ).caption;
  return [
    ...Object.keys(constants.readings).map((reading) => [reading, createLineSwatch(reading)]),
    edges.some((edge) => edge.claim?.extractor === "nre") && [
      "relation extractor",
      (position) => ({ path: buildDiamondPath(position, 0), fill: colors.asserted }),
    ],
    edges.some((edge) => edge.suggestion) && ["suggested: no post says so", createLineSwatch("suggested")],
    ...(communities
      ? communities
          .slice(0, COMMUNITY_COLORS.length)
          .map((memberIds, i) => [getCommunityLabel(memberIds), createDotSwatch(COMMUNITY_COLORS[i])])
      : Object.keys(TYPE_COLORS)
          .filter((type) => nodes.some((node) => node.type === type))
          .map((type) => [type, createDotSwatch(TYPE_COLORS[type])])),
  ].filter(Boolean);
}

export function renderLegend(graph, colors) {
  setChildren(
    getElement("legend"),
    graph.nodes.length > 0 &&
      buildLegendEntries(graph, colors).map(([name, createShape]) => {
        const shape = createShape([SWATCH_WIDTH / 2, 6]);
        const svg = d3.create("svg").attr("width", SWATCH_WIDTH).attr("height", 12).attr("aria-hidden", true);
        svg
          .append("path")
          .attr("d", shape.path)
          .attr("fill", shape.fill)
          .attr("stroke", shape.stroke)
          .attr("stroke-width", shape.width)
          .attr("stroke-dasharray", shape.dash)
          .attr("stroke-linecap", "round");
        return createElement("li", svg.node(), name);
      }),
  );
}

/** Returns a copy of `scene` with the legend below it, for image export. */
export function addLegendToScene(scene, graph) {
  const {
    size: [width, height],
    colors,
  } = scene;
  const shapes = [...scene.shapes];
  const labels = [...scene.labels];
  const swatches = [];
  let [x, y] = [SWATCH_WIDTH, height + ROW_HEIGHT];
  for (const [text, createShape] of buildLegendEntries(graph, colors)) {
    const label = { text, size: 12, weight: 400, angle: 0, color: colors.foreground };
    const textWidth = measureTextWidth(label, colors.fontFamily);
    if (x + textWidth + SWATCH_WIDTH > width) [x, y] = [SWATCH_WIDTH, y + ROW_HEIGHT];
    swatches.push(createShape([x, y]));
    labels.push({ ...label, position: [x + 14 + textWidth / 2, y] });
    x += textWidth + 2 * SWATCH_WIDTH;
  }
  shapes.push({ path: `M0,${height}H${width}V${y + ROW_HEIGHT}H0Z`, fill: colors.background }, ...swatches);
  return { ...scene, size: [width, y + ROW_HEIGHT], shapes, labels };
}
