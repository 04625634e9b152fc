// The graph page. Fetches the graph for the route state, and shows a message if it is empty.
import { createLoader, fetchJson } from "../api.js";
import {
  announceToScreenReader,
  constants,
  createElement,
  formatCount,
  formatNumber,
  getElement,
  setChildren,
} from "../dom.js";
import { bindForm, cacheLabels } from "../filters.js";
import { getPalette } from "../palette.js";
import {
  buildGraphQuery,
  buildQuery,
  createLink,
  FILTERS,
  getRouteState,
  NO_FILTERS,
  NO_SUBGRAPH,
  replaceRouteState,
} from "../router.js";
import { renderCommand, renderError } from "../widgets.js";
import "./keyboard.js";
import { addLegendToScene, renderLegend } from "./legend.js";
import { buildGraph } from "./model.js";
import { displayGraph, getRenderState, repaintGraph, updateSelection } from "./viewport.js";

const CLAIM_LIMITS = [20, constants.defaultClaims, 80, 200, 500, 1500, 5000];
const MOBILE_BREAKPOINT = 600;
const optionsForm = getElement("graph-options");
const syncOptionsForm = bindForm(optionsForm);
const emptyNotice = getElement("empty-graph");
let graphResponse, drawnClaimIds;

/** Returns the promise of the current /api/graph response, which the overview panel also uses. */
export const getGraphResponse = () => graphResponse;
export const buildExportScene = () => addLegendToScene(getRenderState().scene, getRenderState().graph);

/** Returns a button that clears the filters. A requested path stays, unless nothing else is left to clear. */
function createClearFiltersLink() {
  const path = buildQuery(FILTERS) && { from: getRouteState().get("from"), to: getRouteState().get("to") };
  const changes = { ...NO_FILTERS, ...path, preview: null, top: null };
  return createElement("p", createLink("button", changes, "Clear the filters"));
}

export function renderEmptyState({ has_posts, has_unfiltered_path, ends = [] }) {
  if (!has_posts)
    return [
      createElement("h2", "No posts yet"),
      createElement("p", "Add some with ", renderCommand("ingest posts.jsonl"), ", then reload."),
      createElement("p", "Or see what claimgraph makes of one: ", createLink("", { page: "try" }, "try a post"), "."),
    ];
  if (has_unfiltered_path)
    return [
      createElement("h2", "No path passes these filters"),
      createElement("p", `Claims connect ${ends[0].label} and ${ends[1].label}, but the filters exclude some of them.`),
      createClearFiltersLink(),
    ];
  if (ends.length)
    return [
      createElement("h2", "No path"),
      createElement("p", `No chain of up to six claims was found between ${ends[0].label} and ${ends[1].label}.`),
      createElement("p", createLink("button", NO_SUBGRAPH, "Back to the graph")),
    ];
  if (buildQuery(FILTERS))
    return [
      createElement("h2", "No claim passes these filters"),
      createElement("p", "Remove one above, or search for the start of a word."),
      createClearFiltersLink(),
    ];
  return [
    createElement("h2", "No claims yet"),
    createElement(
      "p",
      "The stored posts gave none. Only English statements do: ",
      createLink("", { page: "try" }, "try a post"),
      " to see why.",
    ),
  ];
}

function announceChange(claims, summary) {
  const addedCount = claims.filter(({ id }) => !drawnClaimIds?.has(id)).length;
  if (drawnClaimIds) announceToScreenReader(`${formatCount(addedCount, "claim")} added. The graph has ${summary}.`);
  drawnClaimIds = new Set(claims.map(({ id }) => id));
}

function renderResponse(response, message) {
  const graph = buildGraph(response);
  emptyNotice.hidden = !message;
  setChildren(emptyNotice, message);
  renderLegend(graph, getPalette());
  if (response.is_fallback)
    getElement("legend").append(
      createElement("li", "No claim has all these words, so the best matching stories are drawn."),
    );
  if (response.suggestions?.length === 0)
    getElement("legend").append(
      createElement("li", "No suggested links here. ", renderCommand("complete"), " makes them."),
    );
  const summary = `${formatCount(response.claims?.length ?? 0, "claim")} about ${formatCount(graph.nodes.length, "node")}`;
  getElement("viewport").ariaLabel = summary;
  announceChange(response.claims ?? [], summary);
  return displayGraph(graph);
}

const loadGraph = createLoader(
  getElement("viewport"),
  async (key, signal) => {
    const response = await (graphResponse = fetchJson(`graph?${key}`));
    if (signal.aborted) return;
    cacheLabels("node", [
      ...response.around,
      ...response.ends,
      ...response.claims.flatMap((claim) => [claim.subject, claim.object ?? []].flat()),
    ]);
    await renderResponse(response, !response.claims.length && renderEmptyState(response));
  },
  (error) => renderResponse({}, [renderError(error), createClearFiltersLink()]),
);

export function renderGraphPage() {
  const limits = d3.sort(new Set([...CLAIM_LIMITS, +getRouteState().get("top") || constants.defaultClaims]));
  setChildren(
    optionsForm.elements.top,
    limits.map((limit) =>
      createElement(
        "option",
        { value: limit === constants.defaultClaims ? "" : limit },
        `${formatNumber(limit)} claims`,
      ),
    ),
  );
  optionsForm.elements.depth.hidden = !getRouteState().has("around");
  syncOptionsForm();
  updateSelection();
  loadGraph(`${buildGraphQuery()}&${buildQuery(["colour", "suggested"])}`);
}

if (innerWidth < MOBILE_BREAKPOINT && !getRouteState().has("top")) replaceRouteState({ top: CLAIM_LIMITS[0] });
addEventListener("themechange", () => {
  renderLegend(getRenderState().graph, getPalette());
  repaintGraph();
});
