// Renders a scene to a canvas, a PNG file or an SVG file.
import { formatFont } from "./labels.js";

const HALO_WIDTH = 3.5;
const PNG_SCALE = 3;
const INVALID_XML_CHARACTERS = /[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g;

export function drawScene(canvas, { size, shapes, labels, colors }, { margin = 0, scale = devicePixelRatio } = {}) {
  [canvas.width, canvas.height] = size.map((length) => Math.round((length + 2 * margin) * scale));
  const context = canvas.getContext("2d");
  context.setTransform(scale, 0, 0, scale, margin * scale, margin * scale);
  context.lineJoin = context.lineCap = "round";
  for (const { path, fill, stroke, width, dash = [], opacity = 1 } of shapes) {
    const outline = new Path2D(path);
    context.globalAlpha = opacity;
    if (fill) {
      context.fillStyle = fill;
      context.fill(outline);
    }
    if (stroke) {
      Object.assign(context, { strokeStyle: stroke, lineWidth: width }).setLineDash(
        dash.map((dashLength) => dashLength * Math.max(1, width / 2)),
      );
      context.stroke(outline);
    }
  }
  Object.assign(context, {
    globalAlpha: 1,
    textAlign: "center",
    textBaseline: "middle",
    strokeStyle: colors.background,
    lineWidth: HALO_WIDTH,
  }).setLineDash([]);
  for (const label of labels) {
    context.save();
    Object.assign(context, { font: formatFont(label, colors.fontFamily), fillStyle: label.color }).translate(
      ...label.position,
    );
    context.rotate(label.angle);
    context.strokeText(label.text, 0, 0);
    context.fillText(label.text, 0, 0);
    context.restore();
  }
}

const getShapesWithBackground = (scene) => [
  { path: `M0,0H${scene.size[0]}V${scene.size[1]}H0Z`, fill: scene.colors.background },
  ...scene.shapes,
];

export function renderPng(scene) {
  const canvas = document.createElement("canvas");
  drawScene(canvas, { ...scene, shapes: getShapesWithBackground(scene) }, { scale: PNG_SCALE });
  return new Promise((resolve) => canvas.toBlob(resolve));
}

export function renderSvg(scene) {
  const { size, labels, colors } = scene;
  const svg = d3
    .create("svg")
    .attr("width", size[0])
    .attr("height", size[1])
    .attr("viewBox", [0, 0, ...size])
    .attr("stroke-linejoin", "round")
    .attr("stroke-linecap", "round")
    .attr("text-anchor", "middle")
    .attr("font-family", colors.fontFamily);
  svg
    .append("g")
    .selectAll("path")
    .data(getShapesWithBackground(scene))
    .join("path")
    .attr("d", (shape) => shape.path)
    .attr("fill", (shape) => shape.fill ?? "none")
    .attr("opacity", (shape) => shape.opacity)
    .attr("stroke", (shape) => shape.stroke)
    .attr("stroke-width", (shape) => shape.width?.toFixed(1))
    .attr("stroke-dasharray", ({ dash, width }) =>
      dash?.map((dashLength) => (dashLength * Math.max(1, width / 2)).toFixed(1)),
    );
  const addLabels = (group) =>
    group
      .selectAll("text")
      .data(labels)
      .join("text")
      .attr(
        "transform",
        ({ position, angle }) =>
          `translate(${position.map((x) => x.toFixed(1))}) rotate(${((angle * 180) / Math.PI).toFixed(1)})`,
      )
      .attr("dy", "0.35em")
      .attr("font-size", (label) => label.size)
      .attr("font-weight", (label) => label.weight)
      .attr("font-style", (label) => (label.italic ? "italic" : null))
      .text((label) => label.text.replace(INVALID_XML_CHARACTERS, ""));
  // Halos are a separate layer, since vector editors ignore paint-order.
  addLabels(svg.append("g").attr("id", "halos").attr("stroke", colors.background).attr("stroke-width", HALO_WIDTH));
  addLabels(svg.append("g").attr("id", "labels")).attr("fill", (label) => label.color);
  return new Blob([new XMLSerializer().serializeToString(svg.node())], { type: "image/svg+xml" });
}
