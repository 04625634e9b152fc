// The story page: a story's origin, spread, sides, quantities and claims.
import { fetchJson } from "../api.js";
import { renderStoryCorrections } from "../corrections.js";
import {
  createElement,
  formatCount,
  formatDuration,
  formatNumber,
  formatPeriod,
  joinWithDots,
  setChildren,
} from "../dom.js";
import { cacheLabels } from "../filters.js";
import { describePeak } from "../histogram.js";
import { STANCES } from "../palette.js";
import {
  buildAddValueChanges,
  buildQuery,
  createLink,
  getRouteState,
  NO_DETAILS,
  NO_FILTERS,
  NO_POST_FILTERS,
  replaceRouteState,
  STORY_FILTERS,
} from "../router.js";
import { renderClaimGraph, renderCurve, renderQuantities } from "../stories/charts.js";
import { renderContestedTag } from "../stories/lists.js";
import { renderStoryPost } from "../stories/posts.js";
import { createNote, createPaginatedList, createTabs, fetchList, renderClaimRow } from "../widgets.js";

const POSTS_PER_PAGE = 4;
const ORDER_LABELS = { typical: "Most repeated", time: "Earliest" };
const STANCE_TEXTS = {
  support: { side: "Support", first: "First report", authors: "Amplified by", empty: "No post supports it." },
  deny: { side: "Deny", first: "First denial", authors: "Rebutted by", empty: "No post denies it." },
  query: { side: "Query", first: "First question" },
  comment: { side: "Comment" },
};

const createPageSection = (title, ...children) =>
  createElement("section", { "aria-label": title }, createElement("h3", title), children);

function renderEventLink(storyId) {
  const container = createElement("span");
  // Grouping events can take a moment, and the page is complete without this link.
  fetchJson(`events/${storyId}?count=1`).then(
    (event) => {
      cacheLabels("event", [event]);
      const changes = { ...NO_FILTERS, ...NO_DETAILS, page: null, list: null, event: event.id };
      if (event.story_count > 1) setChildren(container, " · Event: ", createLink("", changes, event.label));
    },
    (error) => setChildren(container, ` · ${error.message}`),
  );
  return container;
}

function renderSummary(story, overall) {
  return [
    createNote(
      renderContestedTag(story),
      joinWithDots(
        formatCount(story.posts, "post"),
        story.authors > 0 && formatCount(story.authors, "author"),
        story.first_seen ? `${formatPeriod(story.first_seen, story.last_seen)} UTC` : "undated",
      ),
    ),
    story.posts < overall.posts &&
      createElement(
        "p.notice",
        `${formatNumber(story.posts)} of its ${formatNumber(overall.posts)} posts pass the filters. `,
        createLink("", NO_POST_FILTERS, "Count them all"),
      ),
  ];
}

function renderSpread({ story, curve }) {
  const counts = STANCES.map((stance) =>
    createElement(
      "span",
      createElement(`i.swatch.${stance}`),
      createElement("b", formatNumber(story.counts[stance])),
      ` ${stance}`,
    ),
  );
  return createPageSection(
    "Spread",
    createElement("p.stance-legend", counts),
    curve && [
      renderCurve(curve),
      createNote(
        `${describePeak(curve)}. Click or drag to choose a time. `,
        curve.strays > 0 && createLink("", { since: story.first_seen }, "Show all times"),
      ),
    ],
  );
}

function renderOrigin({ story, first_posts }) {
  const posts = d3.sort(first_posts, (post) => Date.parse(post.created_at));
  const renderCard = (post, i) => {
    const delay = Date.parse(post.created_at) - Date.parse(posts[0].created_at);
    return createElement(
      "div",
      createElement(
        "h4",
        STANCE_TEXTS[post.stance].first,
        i > 0 && createElement("span.note", ` ${formatDuration(delay)} later`),
      ),
      createElement("ol", renderStoryPost(story.id, post)),
    );
  };
  const cards = posts.map(renderCard);
  return (
    cards.length > 0 &&
    createPageSection(
      "Origin",
      createNote("The earliest posts in this collection that closely match the story."),
      createElement("div.columns", cards),
    )
  );
}

function renderAuthor({ name, posts, reposts, responses }) {
  const counts = [
    posts > 0 && formatCount(posts, "post"),
    reposts > 0 && formatCount(reposts, "repost"),
    responses > 0 && `drew ${formatCount(responses, "response")}`,
  ];
  const link = createLink("", buildAddValueChanges("author", name), createElement("bdi", name));
  link.title = "Show only this author's posts";
  return createElement("li", link, " ", createElement("span.note", counts.filter(Boolean).join(", ")));
}

async function loadSide({ story, authors }, stance, order, signal) {
  const texts = STANCE_TEXTS[stance];
  const heading = createElement(
    `h4.${stance}`,
    `${texts.side} `,
    createElement("span.note", formatCount(story.counts[stance], "post")),
  );
  const createSide = (...children) => createElement("section.side", { "aria-label": texts.side }, heading, children);
  if (!story.counts[stance]) return texts.empty && createSide(createNote(texts.empty));
  const path = `stories/${story.id}/posts?${buildQuery(STORY_FILTERS, { stance, order, count: POSTS_PER_PAGE })}`;
  const response = await fetchList(path, "posts", signal);
  return createSide(
    authors[stance]?.length > 0 && [
      createNote(texts.authors),
      createElement("ol.authors", authors[stance].map(renderAuthor)),
    ],
    createPaginatedList(path, response, "posts", (post) => renderStoryPost(story.id, post)),
  );
}

async function loadSides(details, signal) {
  const order = getRouteState().get("order") === "time" ? "time" : "typical";
  const sides = await Promise.all(STANCES.map((stance) => loadSide(details, stance, order, signal)));
  return createPageSection(
    "Sides",
    createElement(
      "div.inline",
      createElement("span.grow.note", "Stances are a model's judgement. The words behind each are marked."),
      createElement("nav.order", { "aria-label": "Order of posts" }, createTabs("order", ORDER_LABELS, order)),
    ),
    createElement("div.sides", sides),
  );
}

function renderClaims({ story, claims }) {
  const changes = { ...NO_DETAILS, match: null, event: null, story: story.id };
  return createPageSection(
    "Claims",
    createNote("Counted over the posts of this story. The figure is support."),
    createElement("div.story-claims", renderClaimGraph(claims), createElement("ol", claims.map(renderClaimRow))),
    createElement(
      "p.buttons",
      createLink("button", { ...changes, page: null, list: "drawn" }, "Open in the graph"),
      createLink("button", { ...changes, page: "table" }, "Open in the table"),
    ),
  );
}

export async function renderStoryPage(signal) {
  const id = encodeURIComponent(getRouteState().get("id"));
  const details = await fetchJson(`stories/${id}?${buildQuery(STORY_FILTERS)}`, signal);
  const { story, overall } = details;
  const sides = story && (await loadSides(details, signal));
  // The URL can have the id of a story that has since been merged into this one.
  if (!signal.aborted) replaceRouteState({ id: overall.id });
  cacheLabels("story", [overall]);
  return createElement(
    "article.page-content.story-page",
    createElement(
      "p.breadcrumbs",
      createLink("", { ...NO_DETAILS, page: null }, "← Stories"),
      renderEventLink(overall.id),
    ),
    createElement("h2", { dir: "auto" }, overall.label),
    story
      ? [
          renderSummary(story, overall),
          renderSpread(details),
          renderOrigin(details),
          details.quantities.length > 1 && createPageSection("Quantities", renderQuantities(details.quantities)),
          sides,
          details.claims.length > 0 && renderClaims(details),
        ]
      : createNote(
          `None of its ${formatCount(overall.posts, "post")} passes the filters. `,
          createLink("", NO_POST_FILTERS, "Count them all"),
        ),
    renderStoryCorrections(overall),
  );
}
