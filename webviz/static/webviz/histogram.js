// Stacked histograms of a `timeline` of the API, whose series are readings or stances.
import { formatCount, formatIsoTime, formatNumber, formatPeriod, parseUtc } from "./dom.js";
import { READINGS, STANCES } from "./palette.js";
import { getRouteState, navigateTo } from "./router.js";

const [AXIS_HEIGHT, SIDE_MARGIN] = [18, 16];
// Counted from the axis: a small series is easier to read if it does not sit on a large one.
const SERIES_ORDER = [...READINGS, "deny", ...STANCES.filter((stance) => stance !== "deny")];

function buildBins({ start, width, counts }) {
  const series = SERIES_ORDER.filter((name) => name in counts);
  const bins = counts[series[0]].map((_, i) => ({
    from: new Date(1000 * (start + i * width)),
    to: new Date(1000 * (start + (i + 1) * width)),
    total: d3.sum(series, (name) => counts[name][i]),
    ...Object.fromEntries(series.map((name) => [name, counts[name][i]])),
  }));
  return Object.assign(bins, { series });
}

function formatBinWidth(seconds) {
  const [unit, size] = [
    ["week", 604_800],
    ["day", 86_400],
    ["hour", 3600],
    ["minute", 60],
    ["second", 1],
  ].find(([, size]) => seconds % size === 0);
  return seconds === size ? unit : formatCount(seconds / size, unit);
}

function formatTick(time) {
  const [, format] = [
    [d3.utcDay, "%H:%M"],
    [d3.utcMonth, "%-d %b"],
    [d3.utcYear, "%b"],
  ].find(([unit]) => unit(time) < time) ?? [null, "%Y"];
  return d3.utcFormat(format)(time);
}

export const formatBinRate = (timeline) => `per ${formatBinWidth(timeline.width)}`;
export const formatOutlierNote = ({ strays: outlierCount }) =>
  outlierCount ? ` (leaves out ${formatNumber(outlierCount)} dated far from the rest)` : "";

function addBars(svg, bins, x, height) {
  const y = d3.scaleLinear([0, d3.max(bins, (bin) => bin.total)], [height, 2]);
  // A non-empty bin is at least 1.5 pixels high.
  const getBarTop = (bin, count) => height - (count / bin.total) * Math.max(height - y(bin.total), 1.5);
  const binWidth = x(bins[0].to) - x(bins[0].from);
  svg
    .append("g")
    .selectAll("g")
    .data(d3.stack().keys(bins.series)(bins))
    .join("g")
    .attr("class", (series) => `bars ${series.key}`)
    .selectAll("rect")
    .data((series) => series.filter(([low, high]) => high > low))
    .join("rect")
    .attr("x", ({ data }) => x(data.from))
    .attr("width", Math.max(1, binWidth - (binWidth > 3 ? 1 : 0)))
    .attr("y", (segment) => getBarTop(segment.data, segment[1]))
    .attr("height", (segment) => getBarTop(segment.data, segment[0]) - getBarTop(segment.data, segment[1]));
}

export const getTimelinePeriod = (timeline) => [1000 * timeline.start, buildBins(timeline).at(-1).to - 1];

const formatBinPeriod = ({ from, to }) => formatPeriod(from, to - from < 86_400_000 ? from : to - 1);

export function describePeak(timeline) {
  const peak = d3.greatest(buildBins(timeline), (bin) => bin.total);
  return `Posts ${formatBinRate(timeline)}${formatOutlierNote(timeline)}. Peak: ${formatNumber(peak.total)}, ${formatBinPeriod(peak)}`;
}

/** Returns a histogram without axes that scales with its container. It has room for at least `minBinCount` bins. */
export function renderSparkline(timeline, [width, height], minBinCount = 12) {
  const bins = buildBins(timeline);
  const svg = d3.create("svg").attr("class", "sparkline").attr("viewBox", [0, 0, width, height]);
  const barsWidth = width * Math.min(1, bins.length / minBinCount);
  addBars(svg, bins, d3.scaleUtc([bins[0].from, bins.at(-1).to], [0, barsWidth]), height);
  return svg.attr("role", "img").attr("aria-label", describePeak(timeline)).node();
}

function addBrush(svg, x, binEdges, height) {
  const getPointerPosition = (event) => d3.pointer(event.changedTouches?.[0] ?? event, svg.node())[0];
  let startPosition;

  /** Returns the bin edges nearest to `positions`, or else those of the bins that `positions` are in. */
  function snapToBins(positions) {
    const times = positions.map((position) => +x.invert(position));
    const [first, last] = times.map((time) => d3.bisectCenter(binEdges, time));
    if (first < last) return [binEdges[first], binEdges[last]];
    const [firstBin, lastBin] = times.map((time) => d3.bisectRight(binEdges, time, 1, binEdges.length - 1) - 1);
    return [binEdges[firstBin], binEdges[lastBin + 1]];
  }

  const brush = d3
    .brushX()
    .extent([
      [x.range()[0], 0],
      [x.range()[1], height],
    ])
    .on("start", ({ sourceEvent }) => sourceEvent && (startPosition = getPointerPosition(sourceEvent)))
    .on("end", ({ selection, sourceEvent }) => {
      if (!sourceEvent) return;
      const position = getPointerPosition(sourceEvent);
      const isClick = !selection || position === startPosition;
      const [since, until] = snapToBins(isClick ? [position, position] : selection).map(formatIsoTime);
      navigateTo({ since, until });
    });
  const group = svg.append("g").call(brush);
  const selectedRange = ["since", "until"].map(
    (name, i) => +parseUtc(getRouteState().get(name) ?? "") || binEdges.at(-i),
  );
  if (getRouteState().has("since") || getRouteState().has("until"))
    group.call(brush.move, selectedRange.map(x.copy().clamp(true)));
}

function addCountAxis(svg, bins, x, height) {
  const y = d3.scaleLinear([0, d3.max(bins, (bin) => bin.total)], [height, 2]);
  const [left, right] = x.range();
  const axis = d3.axisLeft(y).tickValues(y.ticks(3).filter(Number.isInteger)).tickFormat(d3.format("~s"));
  svg
    .append("g")
    .attr("class", "axis grid")
    .attr("transform", `translate(${left},0)`)
    .call(axis.tickSize(left - right).tickSizeOuter(0));
}

/** Returns a histogram with a time axis. A click or a drag on it sets the time filter. */
export function renderHistogram(timeline, [width, height], noun, { hasCountAxis = false } = {}) {
  const bins = buildBins(timeline);
  const barsHeight = height - AXIS_HEIGHT;
  const x = d3.scaleUtc([bins[0].from, bins.at(-1).to], [SIDE_MARGIN * (hasCountAxis ? 2 : 1), width - SIDE_MARGIN]);
  const svg = d3
    .create("svg")
    .attr("class", "histogram")
    .attr("width", width)
    .attr("height", height)
    .attr("role", "img")
    .attr(
      "aria-label",
      `${noun} from ${formatPeriod(...x.domain())}. The filters From and Before set a time by keyboard.`,
    );
  if (hasCountAxis) addCountAxis(svg, bins, x, barsHeight);
  addBars(svg, bins, x, barsHeight);
  const timeAxis = d3.axisBottom(x).ticks(width / 110);
  svg
    .append("g")
    .attr("class", "axis")
    .attr("transform", `translate(0,${barsHeight})`)
    .call(timeAxis.tickFormat(formatTick).tickSize(3).tickSizeOuter(0));
  addBrush(svg, x, [...bins.map((bin) => +bin.from), +bins.at(-1).to], barsHeight);
  const title = svg.append("title");
  svg.on("pointermove", (event) => {
    const bin = bins.find(({ to }) => to > x.invert(d3.pointer(event)[0])) ?? bins.at(-1);
    const counts = bins.series.filter((name) => bin[name]).map((name) => `${formatNumber(bin[name])} ${name}`);
    title.text(`${formatBinPeriod(bin)}: ${counts.join(", ") || "none"}`);
  });
  return svg.node();
}
