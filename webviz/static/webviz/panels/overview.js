// The default side panel: lists of stories, emerging items, contested claims and the claims in the graph.
import { fetchJson } from "../api.js";
import { createElement, formatCount, formatIsoTime, formatPeriod, joinWithDots } from "../dom.js";
import { getGraphResponse } from "../graph/page.js";
import {
  buildOpenClaimChanges,
  buildOpenNodeChanges,
  buildQuery,
  createLink,
  FILTERS,
  getRouteState,
  navigateTo,
} from "../router.js";
import { loadStoryList, renderStories, renderStoryRow } from "../stories/lists.js";
import {
  createMeter,
  createNote,
  createPaginatedList,
  createSection,
  createTabs,
  fetchList,
  formatClaim,
  formatClaimRecord,
  renderClaimRow,
  renderError,
  renderSideCounts,
  SUPPORT_DEFINITION,
} from "../widgets.js";

const LIST_TITLES = { stories: "Stories", emerging: "Emerging", contested: "Contested", drawn: "Drawn" };
const WINDOW_LABELS = {
  "": "automatic",
  "1h": "1 hour",
  "6h": "6 hours",
  "1d": "1 day",
  "7d": "7 days",
  "30d": "30 days",
  "1y": "1 year",
};
const [SHORT_LIST_LENGTH, MAX_LISTED_CLAIMS] = [8, 300];

const formatClaimRow = (row) => formatClaim(row.subject, row.predicate, row.object, row.reading);

const describeBurst = (row) => [
  `${formatCount(row.texts, "text")}, ${row.baseline ? `${row.expected} expected` : "none before"}`,
  row.authors > 0 && formatCount(row.authors, "author"),
];

function renderRisingItem(row, maxScore) {
  const isClaim = row.kind === "claim";
  const routeChanges = isClaim
    ? { ...buildOpenClaimChanges(row.id), preview: row.subject_id }
    : { ...buildOpenNodeChanges(row.id), preview: row.id };
  const statistics = joinWithDots(describeBurst(row), row.novelty === "new" && "new to DBpedia");
  const scoreMeter = createElement("span", { title: `Score ${row.score}` }, createMeter(row.score / maxScore));
  return createElement(
    "li.trend",
    createLink(
      "row",
      routeChanges,
      createElement("span.grow", isClaim ? formatClaimRow(row) : createElement("b", row.label), createNote(statistics)),
      scoreMeter,
    ),
    row.claims
      ?.slice(0, 2)
      .map((claim) =>
        createLink("row.nested", { ...buildOpenClaimChanges(claim.id), preview: row.id }, formatClaimRow(claim)),
      ),
  );
}

function renderContestedItem(claim) {
  return createElement(
    "li.trend",
    createLink(
      "row",
      { ...buildOpenClaimChanges(claim.id), preview: claim.subject.id },
      createElement("span.grow", formatClaimRecord(claim), renderSideCounts(claim)),
    ),
  );
}

function createWindowSelect() {
  const options = Object.entries(WINDOW_LABELS).map(([value, name]) => createElement("option", { value }, name));
  const select = createElement(
    "select",
    { id: "window", "aria-label": "Window", onchange: () => navigateTo({ window: select.value }) },
    options,
  );
  select.value = getRouteState().get("window") ?? "";
  return select;
}

async function renderEmerging(signal) {
  const response = await fetchJson(`emerging?${buildQuery([...FILTERS, "window"], { fallback: "stories" })}`, signal);
  if (!response.at) return createNote(response.why_empty);
  const [start, end] = [response.window_start, response.at].map((timestamp) => Date.parse(timestamp) + 1000);
  const periodLink = createLink(
    "",
    { since: formatIsoTime(start), until: formatIsoTime(end) },
    formatPeriod(start, response.at),
  );
  periodLink.title = "Filter by this period";
  const stories = response.stories.slice(0, SHORT_LIST_LENGTH).map((row) => renderStoryRow(row, describeBurst(row)));
  const rising = response.rising.map((row) => renderRisingItem(row, response.rising[0].score));
  return [
    createElement("div.inline", createElement("span.grow.note", periodLink), createWindowSelect()),
    stories.length > 0 && createSection("Stories", createElement("ol", stories)),
    rising.length > 0 && createSection("Names and claims", createElement("ol", rising)),
    createNote(!stories.length && response.why_empty, " Choose a time on the timeline to see what rose then."),
  ];
}

async function renderContested(signal) {
  const path = `contested?${buildQuery(FILTERS)}`;
  const [stories, response] = await Promise.all([
    loadStoryList(signal, { contested: 1, count: SHORT_LIST_LENGTH }),
    fetchList(path, "claims", signal),
  ]);
  return [
    createSection("Stories", stories ?? createNote("The selected posts do not both support and deny any story.")),
    createSection(
      "Claims",
      response.claims.length
        ? [
            createPaginatedList(path, response, "claims", renderContestedItem),
            createElement("p", createLink("", { reading: "contested", list: "drawn" }, "Draw every contested claim")),
          ]
        : createNote("The selected posts do not both affirm and deny any claim."),
    ),
  ];
}

async function renderGraphClaims() {
  const { claims, paths } = await getGraphResponse();
  if (paths.length) {
    const claimsById = d3.index(claims, (claim) => claim.id);
    return paths.map((claimIds, i) =>
      createSection(
        `Path ${i + 1}: ${formatCount(claimIds.length, "step")}`,
        createElement(
          "ol",
          claimIds.map((id) => renderClaimRow(claimsById.get(id))),
        ),
      ),
    );
  }
  return [
    createNote(claims.length ? `The figure is support. ${SUPPORT_DEFINITION}` : "Nothing is drawn."),
    createElement("ol", claims.slice(0, MAX_LISTED_CLAIMS).map(renderClaimRow)),
    claims.length > 0 && createElement("p", createLink("", { page: "table" }, "See them all in the table")),
  ];
}

export async function renderOverviewPanel(signal) {
  const listName = Object.hasOwn(LIST_TITLES, getRouteState().get("list")) ? getRouteState().get("list") : "stories";
  const renderers = {
    stories: renderStories,
    emerging: renderEmerging,
    contested: renderContested,
    drawn: renderGraphClaims,
  };
  const content = await renderers[listName](signal).catch(renderError);
  return [
    createElement("h2.visually-hidden", LIST_TITLES[listName]),
    createElement("nav.tabs", { "aria-label": "Lists" }, createTabs("list", LIST_TITLES, listName)),
    content,
  ];
}
