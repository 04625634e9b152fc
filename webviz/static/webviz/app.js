// Entry point. Renders the page and the side panel that the URL selects.
import { attachAutocomplete } from "./autocomplete.js";
import { createElement, getElement, setChildren } from "./dom.js";
import "./downloads.js";
import { renderFilters } from "./filters.js";
import { getGraphResponse, renderGraphPage } from "./graph/page.js";
import { createOutlet } from "./outlet.js";
import { CONTRAST_PARAMETERS, renderContrastPage } from "./pages/contrast.js";
import { renderHistoryPage } from "./pages/history.js";
import { renderPrototypePanel, renderPrototypesPage } from "./pages/prototypes.js";
import { renderStagesPage } from "./pages/stages.js";
import { renderStoryPage } from "./pages/story.js";
import { renderTablePage } from "./pages/table.js";
import { renderClaimPanel } from "./panels/claim.js";
import { renderNodePanel } from "./panels/node.js";
import { renderOverviewPanel } from "./panels/overview.js";
import {
  buildFocusChanges,
  buildOpenNodeChanges,
  createLink,
  FILTERS,
  getCurrentPage,
  getRouteState,
  GRAPH_PARAMETERS,
  navigateTo,
  NO_DETAILS,
  NO_POST_SUBSET,
  NO_SUBGRAPH,
  POST_FILTERS,
  replaceRouteState,
  STORY_FILTERS,
} from "./router.js";
import { renderTimeline } from "./timeline.js";
import { createTabs, preserveFocus } from "./widgets.js";

const CLAIM_PANELS = ["claim", "node"];
// A page with a `title` is in the navigation. `filters` are shown as chips, and `panels` can open beside it.
const PAGES = {
  graph: { title: "Explore", filters: [...FILTERS, "expand"], panels: CLAIM_PANELS },
  table: {
    title: "Table",
    render: renderTablePage,
    parameters: [...FILTERS, "sort"],
    filters: FILTERS,
    panels: CLAIM_PANELS,
  },
  story: {
    render: renderStoryPage,
    parameters: [...STORY_FILTERS, "id", "order"],
    itemParameter: "id",
    filters: STORY_FILTERS,
    panels: CLAIM_PANELS,
  },
  contrast: {
    title: "Compare",
    render: renderContrastPage,
    parameters: CONTRAST_PARAMETERS,
    filters: POST_FILTERS,
    panels: CLAIM_PANELS,
  },
  prototypes: {
    title: "Prototypes",
    render: renderPrototypesPage,
    parameters: ["match"],
    filters: ["match"],
    panels: ["prototype"],
  },
  try: { title: "Try a post", render: renderStagesPage, parameters: [] },
  history: { title: "History", render: renderHistoryPage, parameters: [] },
};
const PANELS = {
  claim: { render: renderClaimPanel, parameters: [...FILTERS, "claim", ...Object.keys(NO_POST_SUBSET)] },
  node: { render: renderNodePanel, parameters: [...FILTERS, "node"] },
  prototype: { render: renderPrototypePanel, parameters: ["prototype"] },
  overview: { render: renderOverviewPanel, parameters: [...GRAPH_PARAMETERS, "list", "window"], itemParameter: "list" },
};
const PAGE_TITLES = Object.fromEntries(
  Object.entries(PAGES).flatMap(([name, { title }]) => (title ? [[name, title]] : [])),
);
const [panel, otherPage, searchInput] = ["panel", "other-page", "search"].map(getElement);
const isClaimsPage = () => ["graph", "table"].includes(getCurrentPage());

let shownView = { listScrollY: 0 };
const renderPage = createOutlet(otherPage, PAGES);
const renderPanel = createOutlet(
  panel,
  PANELS,
  (name) => name !== "overview" && createLink("back", NO_DETAILS, getCurrentPage() === "graph" ? "← Lists" : "× Close"),
);

/** Opens a page at its top and keeps the position of the lists, on a narrow screen where the window scrolls. */
async function updateWindowScroll(page, showsLists, previousScrollY, panelRendering) {
  const previousView = shownView;
  shownView = { page, showsLists, listScrollY: previousView.showsLists ? previousScrollY : previousView.listScrollY };
  if (page !== previousView.page) scrollTo(0, 0);
  if (!showsLists || previousView.showsLists) return;
  await panelRendering;
  scrollTo(0, shownView.listScrollY);
}

function renderApp() {
  if (!Object.hasOwn(PAGES, getCurrentPage())) replaceRouteState({ page: null });
  const page = (document.body.dataset.page = getCurrentPage());
  const [focusedElement, previousScrollY] = [document.activeElement, scrollY];
  const { filters = [], panels = [] } = PAGES[page];
  const detailsPanel = panels.find((name) => getRouteState().has(name));
  if (page !== "story" && getRouteState().has("id")) replaceRouteState({ id: null, order: null });
  if (!detailsPanel && getRouteState().has("preview")) replaceRouteState({ preview: null });
  preserveFocus(getElement("pages"), () => setChildren(getElement("pages"), createTabs("page", PAGE_TITLES, page)));
  getElement("graph-page").hidden = page !== "graph";
  otherPage.hidden = page === "graph";
  panel.hidden = !detailsPanel && page !== "graph";
  panel.classList.toggle("details", Boolean(detailsPanel));
  renderFilters(filters);
  // A link that changes the page hides itself, which would leave the keyboard focus nowhere.
  if (focusedElement.isConnected && !focusedElement.checkVisibility())
    (page === "graph" ? panel : otherPage).focus({ preventScroll: true });
  if (page === "graph") renderGraphPage();
  else renderPage(page);
  const panelRendering = panel.hidden ? null : renderPanel(detailsPanel ?? "overview");
  updateWindowScroll(page, page === "graph" && !detailsPanel, previousScrollY, panelRendering);
  // Request the timeline after the graph response, so that it does not delay the graph.
  if (isClaimsPage()) Promise.allSettled([getGraphResponse()]).then(renderTimeline);
}

function applySearch(changes) {
  searchInput.value = "";
  navigateTo({ ...(!isClaimsPage() && { page: null }), ...changes });
}

attachAutocomplete(
  searchInput,
  (node) => applySearch({ ...buildFocusChanges(node.id), ...buildOpenNodeChanges(node.id) }),
  (text) => {
    const createOption = (label, changes) => [
      createElement("span", `${label} `, createElement("b", text)),
      () => applySearch({ ...NO_SUBGRAPH, ...NO_DETAILS, ...changes }),
    ];
    return [
      ...(getCurrentPage() === "prototypes"
        ? [createOption("Prototypes with", { match: text, page: "prototypes" })]
        : []),
      createOption("Stories and claims matching", { match: text }),
      createOption("Posts with", { text }),
    ];
  },
);

addEventListener("keydown", (event) => {
  if (event.defaultPrevented || document.querySelector(":popover-open")) return;
  const field = event.target.closest("input:not([type=checkbox]), textarea");
  // Escape must not discard text that the user has typed.
  if (event.key === "Escape" && !field?.value) navigateTo(NO_DETAILS);
  if (event.key === "/" && !field) {
    event.preventDefault();
    searchInput.focus();
  }
});
addEventListener("popstate", renderApp);
addEventListener("routechange", renderApp);
renderApp();
