import { fetchJson } from "./api.js";
import { createElement, getElement, setChildren } from "./dom.js";
import { buildExportScene } from "./graph/page.js";
import { renderPng, renderSvg } from "./graph/rendering.js";
import { buildGraphQuery, buildQuery, FILTERS, getCurrentPage, getRouteState, STORY_FILTERS } from "./router.js";
import { createNote, renderCommand, showNotification } from "./widgets.js";

const FORMATS = { gexf: "GEXF", csv: "CSV", graphml: "GraphML", jsonl: "JSON Lines", ttl: "Turtle" };
const menu = getElement("downloads");

function downloadBlob(blob, suffix) {
  const href = URL.createObjectURL(blob);
  createElement("a", { href, download: `claimgraph.${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function createDownloadLink(suffix, name, parameters) {
  const attributes = { href: `/api/download.${suffix}?${parameters}`, download: "" };
  // A browser does not show the error of a failed download, so the session and the filters are checked first.
  const onclick = (event) => {
    event.preventDefault();
    fetchJson(`claims?${parameters}&count=1`).then(
      () => createElement("a", attributes).click(),
      (error) => showNotification(error.message),
    );
  };
  return createElement("a.button", { ...attributes, onclick }, name);
}

const createDownloadLinks = (parameters) =>
  Object.entries(FORMATS).map(([suffix, name]) => createDownloadLink(suffix, name, parameters));
const createMenuGroup = (title, ...items) =>
  createElement("section", { "aria-label": title }, createElement("h2", title), createElement("p.buttons", items));

menu.addEventListener("beforetoggle", () =>
  setChildren(
    menu,
    getCurrentPage() === "graph" && [
      createMenuGroup(
        "This image",
        createElement("button", { onclick: () => downloadBlob(renderSvg(buildExportScene()), "svg") }, "SVG"),
        createElement(
          "button",
          { onclick: async () => downloadBlob(await renderPng(buildExportScene()), "png") },
          "PNG",
        ),
      ),
      createMenuGroup("The claims drawn", createDownloadLinks(buildGraphQuery({ scope: "drawn" }))),
    ],
    getCurrentPage() === "story"
      ? createMenuGroup(
          "The claims of this story",
          createDownloadLinks(buildQuery(STORY_FILTERS, { story: getRouteState().get("id") })),
        )
      : createMenuGroup("All claims that pass the filters", createDownloadLinks(buildQuery([...FILTERS, "sort"]))),
    getCurrentPage() === "story" &&
      createNote("For a figure, run ", renderCommand(`export figure.svg --story ${getRouteState().get("id")}`)),
    createNote("GEXF opens in Gephi. Files hold neither the posts' text nor lists of authors."),
  ),
);
menu.addEventListener("click", ({ target }) => target.closest("a, button") && menu.hidePopover());
