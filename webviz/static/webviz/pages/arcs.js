// Renders a dependency tree as an arc diagram.
import { measureTextWidth } from "../graph/labels.js";
import { getPalette } from "../palette.js";

const [LEVEL_HEIGHT, WORD_GAP] = [20, 20];

/** Returns the arcs of `words`, each one level above the highest arc that it spans. */
function layOutArcs(words) {
  const arcs = words.flatMap(({ head, dep }, i) =>
    head === null || dep === "punct" ? [] : [{ head, i, dep, left: Math.min(head, i), right: Math.max(head, i) }],
  );
  const placedArcs = [];
  for (const arc of d3.sort(arcs, ({ left, right }) => right - left)) {
    const nestedArcs = placedArcs.filter(({ left, right }) => left >= arc.left && right <= arc.right);
    placedArcs.push({ ...arc, level: 1 + (d3.max(nestedArcs, (nestedArc) => nestedArc.level) ?? 0) });
  }
  return placedArcs;
}

/** Splits `words` at each boundary that no arc spans. Head indices become relative to their sentence. */
export function splitSentences(words) {
  const isSpanned = (boundary) => words.some(({ head }, i) => head !== null && head < boundary !== i < boundary);
  return d3
    .pairs(d3.range(words.length + 1).filter((boundary) => !isSpanned(boundary)))
    .map(([start, end]) =>
      words.slice(start, end).map((word) => ({ ...word, head: word.head === null ? null : word.head - start })),
    );
}

export function renderArcDiagram(words) {
  const { fontFamily } = getPalette();
  const widths = words.map(
    ({ text }) => Math.max(measureTextWidth({ text, size: 14, weight: 600 }, fontFamily), 40) + WORD_GAP,
  );
  const centers = d3.cumsum(widths).map((end, i) => end - widths[i] / 2);
  const arcs = layOutArcs(words);
  const baseline = LEVEL_HEIGHT * (d3.max(arcs, (arc) => arc.level) ?? 0) + 10;
  const svg = d3
    .create("svg")
    .attr("class", "arcs")
    .attr("width", d3.sum(widths))
    .attr("height", baseline + 38)
    .attr("role", "img")
    .attr("aria-label", arcs.map(({ i, dep, head }) => `${words[i].text} is ${dep} of ${words[head].text}`).join("; "));
  for (const { head, i, dep, level } of arcs) {
    const [from, to, top, cornerOffset] = [
      centers[head] + 5 * Math.sign(i - head),
      centers[i],
      baseline - level * LEVEL_HEIGHT,
      6 * Math.sign(i - head),
    ];
    svg
      .append("path")
      .attr(
        "d",
        `M${from},${baseline}V${top + 6}q0,-6 ${cornerOffset},-6H${to - cornerOffset}q${cornerOffset},0 ${cornerOffset},6V${baseline}m-3,-5l3,5l3,-5`,
      );
    svg
      .append("text")
      .attr("class", "dep")
      .attr("x", (from + to) / 2)
      .attr("y", top + 3)
      .text(dep);
  }
  words.forEach(({ text, pos }, i) => {
    svg
      .append("text")
      .attr("class", "word")
      .attr("x", centers[i])
      .attr("y", baseline + 16)
      .text(text);
    svg
      .append("text")
      .attr("class", "dep")
      .attr("x", centers[i])
      .attr("y", baseline + 31)
      .text(pos);
  });
  return svg.node();
}
