// The timeline of the graph and the table: statements over time, stacked by reading.
import { createLoader, fetchJson } from "./api.js";
import { createElement, formatPeriod, getElement, setChildren } from "./dom.js";
import { formatBinRate, formatOutlierNote, getTimelinePeriod, renderHistogram } from "./histogram.js";
import { buildQuery, createLink, FILTERS, getRouteState } from "./router.js";
import { createNote, renderError } from "./widgets.js";

const HEIGHT = 66;
const container = getElement("timeline");
let currentTimeline, loadError;

function drawTimeline() {
  const routeState = getRouteState();
  const resetZoomLink = routeState.has("span") && createLink("", { span: null }, "Show all times");
  if (!currentTimeline) {
    const emptyNote = resetZoomLink && createNote("No statement is in the zoomed period.", resetZoomLink);
    return setChildren(container, loadError ? renderError(loadError) : emptyNote);
  }
  const span = `${routeState.get("since") ?? ""}~${routeState.get("until") ?? ""}`;
  const action =
    span === "~"
      ? "Click or drag to choose a time"
      : span !== routeState.get("span") && createLink("", { span }, "Zoom to this time");
  setChildren(
    container,
    createElement(
      "p.note",
      createElement(
        "span.grow",
        `Statements ${formatBinRate(currentTimeline)}, ${formatPeriod(...getTimelinePeriod(currentTimeline))}${formatOutlierNote(currentTimeline)}`,
      ),
      action,
      resetZoomLink,
    ),
    renderHistogram(currentTimeline, [container.parentElement.clientWidth, HEIGHT], "Statements"),
  );
}

const loadTimeline = createLoader(
  container,
  async (key, signal) => {
    [currentTimeline, loadError] = [(await fetchJson(`timeline?${key}`, signal)).timeline, null];
  },
  (error) => ([currentTimeline, loadError] = [null, error]),
);

export async function renderTimeline() {
  const [since, until] = getRouteState().get("span")?.split("~") ?? [];
  await loadTimeline(buildQuery(FILTERS, { since, until, fallback: "stories" }));
  drawTimeline();
}

new ResizeObserver(drawTimeline).observe(container.parentElement);
