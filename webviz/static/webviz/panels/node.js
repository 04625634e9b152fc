// The node panel: aliases, claims, attribute values and suggested links of one node.
import { fetchJson } from "../api.js";
import { createPicker } from "../autocomplete.js";
import { renderNodeCorrections } from "../corrections.js";
import { createElement, createExternalLink, formatCount, formatNumber, formatPercent, joinWithDots } from "../dom.js";
import { cacheLabels } from "../filters.js";
import { expandNode } from "../graph/viewport.js";
import {
  buildFocusChanges,
  buildQuery,
  createLink,
  FILTERS,
  getRouteState,
  navigateTo,
  NO_DETAILS,
  NO_SUBGRAPH,
  POST_FILTERS,
} from "../router.js";
import {
  createLazyDetails,
  createNote,
  createPaginatedList,
  createSection,
  createTypeDot,
  fetchList,
  renderClaimRow,
  renderPost,
} from "../widgets.js";

const MAX_LISTED_ALIASES = 12;

async function loadPostList(path, getPostDetails = () => []) {
  return createPaginatedList(path, await fetchJson(path), "posts", (post) => renderPost(post, getPostDetails(post)));
}

function renderAttribute(path, { name, value, posts: postCount, confidence }) {
  const renderImageCount = (post) =>
    post.pictures.length > 0 &&
    createElement(
      "span",
      { title: post.pictures.join("\n") },
      `${formatCount(post.pictures.length, "image")} looked at`,
    );
  return createLazyDetails(
    [
      `${name}: `,
      createElement("b", value),
      createElement("span.note", ` ${formatCount(postCount, "post")}, up to ${formatPercent(confidence)}`),
    ],
    () =>
      loadPostList(`${path}/posts?${buildQuery(POST_FILTERS, { attribute: name, value })}`, (post) => [
        post.inferred ? createElement("b.suggested", "inferred, not stated") : "stated",
        `confidence ${formatPercent(post.confidence)}`,
        renderImageCount(post),
      ]),
  );
}

function renderSuggestions(suggestions) {
  const renderRow = ({ subject, predicate, object, probability }) =>
    createElement(
      "li.row.suggested",
      createElement("span.grow", `${subject.label} ${predicate} ${object.label}?`),
      createElement("span.numeric", formatPercent(probability)),
    );
  return createElement(
    "details",
    createElement("summary", "Suggested links"),
    createNote("A model's predictions. No post says these."),
    createElement("ol", suggestions.map(renderRow)),
  );
}

export async function renderNodePanel(signal) {
  const id = getRouteState().get("node");
  const path = `nodes/${encodeURIComponent(id)}`;
  const claimsPath = `claims?${buildQuery(FILTERS, { ...buildFocusChanges(id), count: 15 })}`;
  const [details, claims] = await Promise.all([
    fetchJson(`${path}?${buildQuery(POST_FILTERS)}`, signal),
    fetchList(claimsPath, "claims", signal),
  ]);
  const { node, aliases, attributes, suggestions } = details;
  cacheLabels("node", [node]);
  const findPath = (targetNode) =>
    navigateTo({ ...NO_SUBGRAPH, ...NO_DETAILS, page: null, match: null, from: id, to: targetNode.id, list: "drawn" });
  return [
    createElement("h2", createTypeDot(node), " ", node.label),
    createNote(
      joinWithDots(
        node.type,
        formatCount(details.mentions, "mention"),
        node.uri ? createExternalLink(node.uri, "DBpedia ↗") : "not linked to DBpedia",
      ),
    ),
    createElement(
      "div.inline",
      createLink("button", buildFocusChanges(id), "Focus"),
      createElement("button", { onclick: () => expandNode(id) }, "Expand"),
      createPicker("Find a path to…", findPath),
    ),
    createSection(
      buildQuery(POST_FILTERS) ? "Names, in all posts" : "Names",
      createElement(
        "p.tags",
        aliases
          .slice(0, MAX_LISTED_ALIASES)
          .map((alias) =>
            createElement("span.tag", alias.written, " ", createElement("span.note", formatNumber(alias.mentions))),
          ),
      ),
    ),
    attributes.length > 0 &&
      createSection(
        "Attributes",
        attributes.map((attribute) => renderAttribute(path, attribute)),
      ),
    createSection(
      "Claims",
      claims.claims.length
        ? createPaginatedList(claimsPath, claims, "claims", renderClaimRow)
        : createNote("None passes the filters."),
    ),
    suggestions.length > 0 && renderSuggestions(suggestions),
    createLazyDetails(
      "Posts that name it",
      () => loadPostList(`${path}/posts?${buildQuery(POST_FILTERS)}`),
      !claims.claims.length,
    ),
    renderNodeCorrections(node, aliases),
  ];
}
