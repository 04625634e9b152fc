// The page that compares groups of posts: a form, and a table of differences with their intervals.
import { fetchJson } from "../api.js";
import { createElement, formatCount, formatNumber } from "../dom.js";
import {
  buildOpenClaimChanges,
  buildOpenNodeChanges,
  buildOpenStoryChanges,
  buildQuery,
  createLink,
  getRouteState,
  navigateTo,
  POST_FILTERS,
} from "../router.js";
import { createNote, renderError } from "../widgets.js";

export const CONTRAST_PARAMETERS = [...POST_FILTERS, "by", "group", "kind", "keyword", "all", "count"];
const KIND_LABELS = { "": "Everything", story: "Stories", claim: "Claims", entity: "Entities" };
const OPEN_ITEM_CHANGES = { story: buildOpenStoryChanges, claim: buildOpenClaimChanges, entity: buildOpenNodeChanges };
const MAX_ROWS = 500;
const [PLOT_WIDTH, PLOT_HEIGHT] = [200, 16];

const formatRate = d3.format(".1%");
const formatPoints = (fraction) => d3.format("+.2f")(100 * fraction);
const createField = (label, control) => createElement("label", `${label} `, control);

function createSelect(name, labels, selectedValue, onchange) {
  const options = labels.map(([value, label]) =>
    createElement("option", { value, selected: value === selectedValue ? "" : null }, label),
  );
  return createElement("select", { id: `contrast-${name}`, onchange: ({ target }) => onchange(target.value) }, options);
}

function renderForm(groupings, by) {
  const state = getRouteState();
  const isSplit = by && !groupings.includes(by);
  const groupingLabels = ["", ...groupings, ...(isSplit ? [by] : [])].map((name) => [name, name || "Choose…"]);
  const setGrouping = (value) => navigateTo({ by: value, group: null });
  const createInput = (name, attributes, onchange) =>
    createElement("input", { id: `contrast-${name}`, ...attributes, onchange: ({ target }) => onchange(target) });
  return createElement(
    "div.buttons",
    { style: { gap: "0.5rem 1.2rem" } },
    createField("Group by", createSelect("by", groupingLabels, by, setGrouping)),
    createField(
      "or split at",
      createInput("split", { type: "date", value: isSplit ? by : null }, ({ value }) => value >= "1900" && setGrouping(value)),
    ),
    createField(
      "Test",
      createSelect("kind", Object.entries(KIND_LABELS), state.get("kind") ?? "", (kind) => navigateTo({ kind, keyword: null })),
    ),
    createField(
      "or keywords",
      createInput("keyword", { placeholder: "mask, vaccine", value: state.getAll("keyword").join(", ") }, ({ value }) =>
        navigateTo({ kind: null, keyword: value.split(",").map((keyword) => keyword.trim()) }),
      ),
    ),
    createElement(
      "label",
      createInput("all", { type: "checkbox", checked: state.has("all") ? "" : null }, ({ checked }) =>
        navigateTo({ all: checked && "1" }),
      ),
      " Also list what is not significant",
    ),
  );
}

function renderInterval(row, scale) {
  const svg = d3.create("svg").attr("width", PLOT_WIDTH).attr("height", PLOT_HEIGHT).attr("aria-hidden", true);
  const middle = PLOT_HEIGHT / 2;
  svg.style("display", "block").style("stroke", `var(--${row.significant ? "accent" : "muted"})`);
  svg.append("path").attr("d", `M${scale(0)} 0V${PLOT_HEIGHT}`).style("stroke", "var(--muted)");
  svg
    .append("path")
    .attr("d", `M${scale(row.difference_low)} ${middle}H${scale(row.difference_high)}`)
    .attr("stroke-width", 2);
  svg
    .append("circle")
    .attr("transform", `translate(${scale(row.difference)} ${middle})`)
    .attr("r", 4)
    .style("fill", `var(--${row.significant ? "accent" : "background"})`);
  return svg.node();
}

function renderLabel({ kind, id, label }) {
  const changes = kind === "keyword" ? { page: "table", text: label } : OPEN_ITEM_CHANGES[kind](id);
  return [createLink("", changes, label), " ", createElement("span.tag", kind)];
}

// Each column is [header, CSS class, cell renderer].
const COLUMNS = [
  ["Says more about", "text", renderLabel],
  ["Difference", "numeric", (row) => formatPoints(row.difference)],
  ["", "nowrap", renderInterval],
  ["95% interval", "numeric", (row) => `${formatPoints(row.difference_low)} to ${formatPoints(row.difference_high)}`],
  ["Rate", "numeric", (row) => formatRate(row.rate)],
  ["Others", "numeric", (row) => formatRate(row.other_rate)],
  ["Authors", "numeric", (row) => formatNumber(row.authors)],
  ["q", "numeric", (row) => d3.format(".2~g")(row.q_value) + (row.significant ? "" : " (not significant)")],
];

function renderGroup(group, rows, scale) {
  const renderRow = (row) =>
    createElement(
      "tr",
      COLUMNS.map(([, className, renderCell]) => createElement(`td.${className}`, renderCell(row, scale))),
    );
  const headers = COLUMNS.map(([name, className]) => createElement(`th.${className}`, { scope: "col" }, name));
  const table = createElement(
    "table.data",
    { "aria-label": group.name },
    createElement("thead", createElement("tr", headers)),
    createElement("tbody", rows.map(renderRow)),
  );
  return createElement(
    "section",
    createElement("h2", group.name),
    createNote(`${formatCount(group.authors, "author")}, ${formatCount(group.posts, "post")}`),
    rows.length > 0 && createElement("div.scrollable", { tabindex: 0 }, table),
  );
}

function renderContrast(contrast, query) {
  const bounds = contrast.rows.flatMap((row) => [row.difference_low, row.difference_high]);
  const scale = d3.scaleLinear(d3.extent([0, ...bounds]), [5, PLOT_WIDTH - 5]);
  const rowsByGroup = d3.group(contrast.rows, (row) => row.group);
  const createDownload = (suffix, label) => createElement("a.button", { href: `/api/contrast.${suffix}?${query}` }, label);
  return [
    createElement("p.notice", { role: "status" }, contrast.summary),
    createNote(contrast.notes.join(" ")),
    createElement("div.buttons", createDownload("csv", "Download the table"), createDownload("svg", "Download the chart")),
    contrast.groups.map((group) => renderGroup(group, rowsByGroup.get(group.name) ?? [], scale)),
    contrast.rows.length < Math.min(contrast.significant_count, MAX_ROWS) &&
      createElement("div.buttons", createLink("button", { count: MAX_ROWS }, "More rows")),
  ];
}

export async function renderContrastPage(signal) {
  const { groupings } = await fetchJson("groupings", signal);
  const by = getRouteState().get("by");
  const query = buildQuery(CONTRAST_PARAMETERS);
  // An error is shown below the form, so that the choice that caused it can be changed.
  const result = by && (await fetchJson(`contrast?${query}`, signal).then((data) => renderContrast(data, query), renderError));
  return createElement(
    "div.page-content.wide",
    createElement("h2", "What distinguishes groups"),
    createNote(
      "A rate is the percentage of an author's posts that have the item, averaged over authors, so one prolific account",
      " cannot cause a finding. Differences are in percentage points.",
    ),
    renderForm(groupings, by),
    result,
  );
}
