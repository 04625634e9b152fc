// Client-side routing. The URL's query parameters are the only state, and a change re-renders their dependents.
import { constants, createElement } from "./dom.js";

export const FILTERS = constants.filters;
export const POST_FILTERS = constants.postFilters;
// The story page applies these. Another story or an event would hide posts of the open story.
export const STORY_FILTERS = POST_FILTERS.filter((name) => !["story", "event"].includes(name));
export const NO_POST_FILTERS = Object.fromEntries(POST_FILTERS.map((name) => [name, null]));
export const NO_POST_SUBSET = { stance: null, variant: null, quantity: null };
export const NO_OPEN_ITEM = { claim: null, node: null, prototype: null, ...NO_POST_SUBSET };
// `preview` is a node whose neighbourhood is drawn while the details of a list item are open. It is not a filter.
export const NO_DETAILS = { ...NO_OPEN_ITEM, preview: null };
export const NO_SUBGRAPH = { around: null, depth: null, expand: null, from: null, to: null };
export const NO_FILTERS = { ...Object.fromEntries(FILTERS.map((name) => [name, null])), ...NO_SUBGRAPH, span: null };
export const GRAPH_PARAMETERS = [...FILTERS, "top", "expand", "from", "to"];

export const getRouteState = () => new URLSearchParams(location.search);
export const getCurrentPage = () => getRouteState().get("page") ?? "graph";

function applyChanges(parameters, changes) {
  for (const [name, value] of Object.entries(changes)) {
    parameters.delete(name);
    for (const item of [value].flat()) if (item) parameters.append(name, item);
  }
  return parameters;
}

/** Returns a query string of the route parameters in `names`, with `overrides` applied. */
export function buildQuery(names, overrides = {}) {
  return applyChanges(
    new URLSearchParams([...getRouteState()].filter(([name]) => names.includes(name))),
    overrides,
  ).toString();
}

/** Returns the query string of the drawn claims, with `overrides` applied. */
export function buildGraphQuery(overrides = {}) {
  const preview = getRouteState().get("preview");
  return buildQuery(GRAPH_PARAMETERS, { ...(preview && { around: preview }), fallback: "stories", ...overrides });
}

function buildUrl(changes) {
  const changesPreview = "preview" in changes && changes.preview !== getRouteState().get("preview");
  const changesGraph = changesPreview || Object.keys(changes).some((name) => GRAPH_PARAMETERS.includes(name));
  const parameters = applyChanges(getRouteState(), changesGraph ? { zoom: null, ...changes } : changes);
  return parameters.size ? `/?${parameters}` : "/";
}

export const dispatchRouteChange = () => dispatchEvent(new Event("routechange"));

export function navigateTo(changes) {
  if (buildUrl(changes) !== location.pathname + location.search) history.pushState(null, "", buildUrl(changes));
  dispatchRouteChange();
}

/** Applies `changes` to the URL without a re-render or a new history entry. */
export const replaceRouteState = (changes) => history.replaceState(null, "", buildUrl(changes));

export function createLink(classes, changes, ...children) {
  const onclick = (event) => {
    event.currentTarget.href = buildUrl(changes);
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigateTo(changes);
  };
  return createElement(classes ? `a.${classes}` : "a", { href: buildUrl(changes), onclick }, ...children);
}

export const buildAddValueChanges = (name, value) => ({
  [name]: [...new Set([...getRouteState().getAll(name), value])],
});
export const buildOpenClaimChanges = (id) => ({ ...NO_OPEN_ITEM, claim: id });
export const buildOpenNodeChanges = (id) => ({ ...NO_OPEN_ITEM, node: id });
export const buildOpenStoryChanges = (id) => ({ ...NO_DETAILS, page: "story", id });
export const buildFocusChanges = (id) => ({ ...NO_SUBGRAPH, match: null, preview: null, around: id });
export const buildExpandChanges = (id) => ({
  page: null,
  expand: [...getRouteState().getAll("expand"), id],
  ...(getRouteState().has("preview") && { around: getRouteState().get("preview"), preview: null }),
});
