// UI components shared by the pages and panels.
import { fetchJson } from "./api.js";
import {
  constants,
  createElement,
  createExternalLink,
  formatCount,
  formatDateTime,
  formatNumber,
  formatPeriod,
  getElement,
  joinWithDots,
  setChildren,
} from "./dom.js";
import { READINGS, TYPE_COLORS } from "./palette.js";
import { buildOpenClaimChanges, createLink } from "./router.js";

export const SUPPORT_DEFINITION =
  "Support is the number of distinct texts, or of their authors if that is smaller. A text without an author counts as one author.";
const shownItemCounts = new Map();

const createDot = (color) => createElement("i.dot", { style: { background: color } });
export const createTypeDot = (node) => createDot(TYPE_COLORS[node.type] ?? TYPE_COLORS.other);
export const createNote = (...parts) => createElement("p.note", ...parts);
export const renderError = (error) => createElement("p.error", { role: "alert" }, error.message);
export const createSection = (title, ...children) => createElement("section", createElement("h3", title), ...children);
export const renderCommand = (text) => createElement("code", `claimgraph ${text}${constants.homeOption}`);
export const createMeter = (fraction) =>
  createElement("span.meter", createElement("i", { style: { width: `${100 * fraction}%` } }));

export const formatClaimText = (claim) =>
  [claim.subject.label, claim.label, claim.object?.label].filter(Boolean).join(" ");
export const formatWording = (variant) => formatClaimText({ ...variant, label: variant.predicate });
export const countPosts = (claim, reading) =>
  (claim.counts[reading]?.posts ?? 0) + (claim.counts[reading]?.reposts ?? 0);

export function showNotification(...message) {
  const toast = getElement("toast");
  setChildren(
    toast,
    createElement("span.grow", ...message),
    createElement("button", { onclick: () => setChildren(toast), "aria-label": "Dismiss" }, "×"),
  );
}

export function formatClaim(subject, predicate, object, reading) {
  const relation = createElement(`span.${reading}`, predicate, reading !== "asserted" && ` (${reading})`);
  return createElement(
    "span.claim-text",
    createElement("b", subject),
    " ",
    relation,
    object && [" ", createElement("b", object)],
  );
}

export const formatClaimRecord = (claim) =>
  formatClaim(claim.subject.label, claim.predicate, claim.object?.label, claim.reading);
export const renderClaimBadge = (claim) =>
  claim.extractor === "nre"
    ? createElement("span.tag", { title: "From the relation extractor" }, "◆ NRE")
    : claim.category !== "news" && createElement("span.tag", claim.category);

export function renderReadingBar(claim) {
  const readings = READINGS.filter((reading) => claim.counts[reading]);
  const title = readings.map((reading) => `${formatNumber(countPosts(claim, reading))} ${reading}`).join(", ");
  const segments = readings.map((reading) =>
    createElement(`i.${reading}`, { style: { "flex-grow": countPosts(claim, reading) } }),
  );
  return createElement("span.readings", { title, role: "img", "aria-label": title }, segments);
}

/** Returns the post counts of both sides of `claim`, with the period of those posts. */
export function renderSideCounts(claim) {
  return createNote(
    joinWithDots(
      `${formatNumber(countPosts(claim, "asserted") + countPosts(claim, "reported"))} affirm`,
      createElement("span.denied", `${formatNumber(countPosts(claim, "denied"))} deny`),
      claim.first_seen && formatPeriod(claim.first_seen, claim.last_seen),
    ),
  );
}

export function renderClaimRow(claim) {
  const support = createElement(
    "span.numeric",
    { title: `Support ${claim.support}, from ${formatCount(claim.weight, "post")}` },
    formatNumber(claim.support),
  );
  const claimText = createElement("span.grow", formatClaimRecord(claim), " ", renderClaimBadge(claim));
  return createElement(
    "li",
    createLink("row", buildOpenClaimChanges(claim.id), claimText, renderReadingBar(claim), support),
  );
}

export function renderHighlightedText(segments, getRoleClass = (role) => role) {
  const parts = segments.map(({ text, role }) =>
    role ? createElement(`mark.${getRoleClass(role)}`, { title: role }, text) : text,
  );
  return createElement("p.body", { dir: "auto" }, parts);
}

/** Returns a list item for `post`, with `details` below its text. `getRoleClass` maps a role to a CSS class. */
export function renderPost(post, details = [], getRoleClass = undefined) {
  const heading = joinWithDots(
    post.author && createElement("b", post.author),
    post.created_at && formatDateTime(post.created_at),
    post.repost && "repost",
    post.url && createExternalLink(post.url, "original ↗"),
  );
  return createElement(
    "li.post",
    createNote(heading),
    renderHighlightedText(post.pieces, getRoleClass),
    createNote(joinWithDots(...details)),
  );
}

/** Fetches the list at `path` with as many items as were shown before, so that a reload keeps the position. */
export async function fetchList(path, itemsKey, signal) {
  const response = await fetchJson(path, signal);
  while (response.next !== null && response.next < shownItemCounts.get(path)) {
    const page = await fetchJson(`${path}&start=${response.next}`, signal);
    Object.assign(response, { [itemsKey]: [...response[itemsKey], ...page[itemsKey]], next: page.next });
  }
  return response;
}

/** Appends the items of `response[itemsKey]` to `list`, and returns a button that fetches the next page of `path`. */
export function paginateList(list, path, response, itemsKey, renderItem) {
  const button = createElement("button.load-more");
  const errorContainer = createElement("div");
  let nextOffset;
  const appendPage = (page) => {
    const items = page[itemsKey].map(renderItem);
    list.append(...items);
    shownItemCounts.set(path, list.children.length);
    nextOffset = page.next;
    if (document.activeElement === button) items[0]?.querySelector("a")?.focus({ preventScroll: true });
    Object.assign(button, { hidden: nextOffset === null, textContent: `More ${itemsKey}` });
  };
  const showError = (error) => {
    setChildren(errorContainer, renderError(error));
    button.textContent = "Try again";
  };
  button.addEventListener("click", async () => {
    if (button.ariaBusy === "true") return;
    button.ariaBusy = "true";
    setChildren(errorContainer);
    await fetchJson(`${path}&start=${nextOffset}`).then(appendPage, showError);
    button.ariaBusy = "false";
  });
  appendPage(response);
  return [errorContainer, button];
}

export function createPaginatedList(path, response, itemsKey, renderItem) {
  const list = createElement("ol");
  return [list, paginateList(list, path, response, itemsKey, renderItem)];
}

/** Returns a <details> element that calls `loadContent` when it is first opened. */
export function createLazyDetails(summary, loadContent, isOpen = false) {
  const details = createElement("details", { open: isOpen ? "" : null }, createElement("summary", summary));
  const appendContent = async () => details.append(createElement("div", await loadContent().catch(renderError)));
  details.addEventListener("toggle", appendContent, { once: true });
  return details;
}

export function createTabs(parameterName, labels, selectedKey) {
  const [defaultKey] = Object.keys(labels);
  const createTab = ([key, label]) => {
    const element = createLink("", { [parameterName]: key === defaultKey ? null : key }, label);
    element.ariaCurrent = key === selectedKey ? "page" : null;
    element.id = `${parameterName}-${key}`;
    return element;
  };
  return Object.entries(labels).map(createTab);
}

/** Calls `updateContent`. If that removes the focused element, focuses the one with the same id, or else `element`. */
export function preserveFocus(element, updateContent) {
  const focusedElement = element.contains(document.activeElement) && document.activeElement;
  updateContent();
  if (focusedElement && !focusedElement.isConnected)
    (document.getElementById(focusedElement.id) ?? element).focus({ preventScroll: true });
}
