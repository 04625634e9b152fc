// The table of all claims that match the filters. Sorting is server-side, so it covers every page.
import { fetchJson } from "../api.js";
import { createElement, formatCount, formatDate, formatNumber } from "../dom.js";
import { cacheLabels } from "../filters.js";
import { renderEmptyState } from "../graph/page.js";
import { NOVELTY_LABELS } from "../panels/claim.js";
import {
  buildOpenClaimChanges,
  buildOpenNodeChanges,
  buildQuery,
  createLink,
  FILTERS,
  getRouteState,
  navigateTo,
} from "../router.js";
import { createNote, createTypeDot, fetchList, paginateList, renderClaimBadge, renderReadingBar } from "../widgets.js";

const renderNodeLink = (node) =>
  node && createLink("", buildOpenNodeChanges(node.id), createTypeDot(node), " ", node.label);

// Each column is [header, initial sort order, CSS class, cell renderer].
const COLUMNS = [
  ["Subject", "subject", "text", (claim) => renderNodeLink(claim.subject)],
  [
    "Predicate",
    "predicate",
    "text",
    (claim) => [createLink(claim.reading, buildOpenClaimChanges(claim.id), claim.label), " ", renderClaimBadge(claim)],
  ],
  ["Object", "object", "text", (claim) => renderNodeLink(claim.object)],
  ["Readings", null, "nowrap", renderReadingBar],
  ["Support", "-support", "numeric", (claim) => formatNumber(claim.support)],
  ["Posts", "-weight", "numeric", (claim) => formatNumber(claim.weight)],
  ["Confidence", "-confidence", "numeric", (claim) => claim.confidence.toFixed(2)],
  ["First seen", "-first_seen", "numeric", (claim) => claim.first_seen && formatDate(claim.first_seen)],
  ["Last seen", "-last_seen", "numeric", (claim) => claim.last_seen && formatDate(claim.last_seen)],
  ["Frame", null, "nowrap", (claim) => claim.frame],
  [
    "DBpedia",
    null,
    "nowrap",
    (claim) =>
      claim.novelty !== "unchecked" &&
      createElement(`span.tag.${claim.novelty}`, { title: NOVELTY_LABELS[claim.novelty] }, claim.novelty),
  ],
];

function renderColumnHeader([name, initialSort, className]) {
  if (!initialSort) return createElement(`th.${className}`, { scope: "col" }, name);
  const sort = getRouteState().get("sort");
  const key = initialSort.replace("-", "");
  const order = { [key]: "ascending", [`-${key}`]: "descending" }[sort];
  // A third click restores the default order, news first.
  const nextSort = !order
    ? initialSort
    : sort === initialSort
      ? { ascending: `-${key}`, descending: key }[order]
      : null;
  return createElement(
    `th.${className}`,
    { scope: "col", "aria-sort": order },
    Object.assign(createLink("", { sort: nextSort }, name), { id: `sort-${key}` }),
  );
}

function renderRow(claim) {
  const onclick = ({ target }) => target.closest("a") || navigateTo(buildOpenClaimChanges(claim.id));
  return createElement(
    "tr",
    { onclick },
    COLUMNS.map(([, , className, renderCell]) => createElement(`td.${className}`, renderCell(claim))),
  );
}

export async function renderTablePage(signal) {
  const path = `claims?${buildQuery([...FILTERS, "sort"])}`;
  const response = await fetchList(path, "claims", signal);
  if (!response.claims.length)
    return createElement("div.empty", renderEmptyState(await fetchJson("graph?top=1", signal)));
  cacheLabels(
    "node",
    response.claims.flatMap((claim) => [claim.subject, claim.object ?? []].flat()),
  );
  const body = createElement("tbody");
  const total = createElement("span", { role: "status" }, "Counting…");
  // Counting under a post filter can be slow, so the rows do not wait for it.
  fetchJson(`claims/count?${buildQuery(FILTERS)}`).then(
    ({ count }) => (total.textContent = formatCount(count, "claim")),
    (error) => (total.textContent = error.message),
  );
  return [
    createElement("div.table-total", createNote(total)),
    createElement(
      "table.data.claims",
      { "aria-label": "Claims" },
      createElement("thead", createElement("tr", COLUMNS.map(renderColumnHeader))),
      body,
    ),
    paginateList(body, path, response, "claims", renderRow),
  ];
}
