// The prototypes page, and the panel that lists a prototype's posts.
import { fetchJson } from "../api.js";
import { createElement, formatCount, formatPercent } from "../dom.js";
import { buildQuery, createLink, getRouteState, NO_DETAILS } from "../router.js";
import { createMeter, createNote, createPaginatedList, paginateList, renderCommand, renderPost } from "../widgets.js";

const HIGHLIGHT_CLASSES = ["subject", "object"];

const formatFrameName = (prototype) => prototype.frame.replaceAll("_", " ");

function getHighlightClass(prototype, role) {
  const index = prototype.elements.findIndex((element) => element.role === role);
  return HIGHLIGHT_CLASSES[index] ?? (role === "relation" ? role : "other");
}

function renderFrameElements(prototype) {
  return createElement(
    "dl.elements",
    prototype.elements.map(({ role, label }) => [
      createElement("dt", role.replaceAll("_", " ")),
      createElement("dd", createElement(`mark.${getHighlightClass(prototype, role)}`, label)),
    ]),
  );
}

export async function renderPrototypesPage(signal) {
  const path = `prototypes?${buildQuery(["match"])}`;
  const response = await fetchJson(path, signal);
  if (!response.prototypes.length && getRouteState().has("match"))
    return createElement("div.empty", createElement("h2", "No prototype has these words"));
  if (!response.prototypes.length) {
    return createElement(
      "div.empty",
      createElement("h2", "No prototypes yet"),
      createElement("p", "They show what typically happens in the posts, such as police arresting protesters."),
      createElement(
        "p",
        "Run ",
        createElement("code", "claimgraph fetch"),
        " once, to download a dictionary and a model.",
      ),
      createElement("p", "Then run ", renderCommand("prototypes"), " and reload."),
    );
  }
  const maxSize = response.prototypes[0].size;
  const renderCard = (prototype) =>
    createElement(
      "li",
      createLink(
        "card",
        { ...NO_DETAILS, prototype: prototype.id },
        createElement("h3", formatFrameName(prototype)),
        renderFrameElements(prototype),
        createNote(createMeter(prototype.size / maxSize), " ", formatCount(prototype.size, "instance")),
      ),
    );
  const cards = createElement("ol.cards");
  return createElement(
    "div.page-content.wide",
    createElement("h2", "What typically happens"),
    createNote(
      "Differently worded statements, clustered by frame and by who takes part. Choose one to read its posts.",
    ),
    cards,
    paginateList(cards, path, response, "prototypes", renderCard),
  );
}

export async function renderPrototypePanel(signal) {
  const path = `prototypes/${encodeURIComponent(getRouteState().get("prototype"))}/posts?`;
  const response = await fetchJson(path, signal);
  const { prototype } = response;
  const renderItem = (post) =>
    renderPost(post, [`${formatPercent(post.similarity)} like the prototype`], (role) =>
      getHighlightClass(prototype, role),
    );
  return [
    createElement("h2", formatFrameName(prototype)),
    renderFrameElements(prototype),
    createNote(`${formatCount(prototype.size, "instance")}, the closest first`),
    createPaginatedList(path, response, "posts", renderItem),
  ];
}
