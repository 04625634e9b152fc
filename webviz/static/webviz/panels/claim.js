// The claim panel: counts per reading, wordings, authors, timeline and posts of one claim.
import { fetchJson } from "../api.js";
import { renderClaimCorrections } from "../corrections.js";
import {
  createElement,
  createExternalLink,
  formatCount,
  formatNumber,
  formatPercent,
  formatPeriod,
  joinWithDots,
} from "../dom.js";
import { updateSelection } from "../graph/viewport.js";
import { describePeak, renderSparkline } from "../histogram.js";
import { READINGS } from "../palette.js";
import {
  buildAddValueChanges,
  buildOpenNodeChanges,
  buildQuery,
  createLink,
  getRouteState,
  NO_POST_FILTERS,
  NO_POST_SUBSET,
  POST_FILTERS,
  replaceRouteState,
} from "../router.js";
import {
  countPosts,
  createMeter,
  createNote,
  createPaginatedList,
  createSection,
  fetchList,
  formatWording,
  renderPost,
  renderSideCounts,
  SUPPORT_DEFINITION,
} from "../widgets.js";

export const NOVELTY_LABELS = {
  known: "Known to DBpedia",
  new: "New to DBpedia",
  conflict: "Conflicts with DBpedia",
  unchecked: "Not checked against DBpedia",
};
const READING_LABELS = { asserted: "Asserted by", reported: "Reported by", denied: "Denied by", hedged: "Hedged by" };
const MAX_VISIBLE_ROWS = 5;

function renderTitle(claim) {
  const renderNodeLink = (node) => createLink("", buildOpenNodeChanges(node.id), node.label);
  return createElement(
    "h2.claim",
    renderNodeLink(claim.subject),
    " ",
    createElement(`span.${claim.reading}`, claim.label),
    claim.object && [" ", renderNodeLink(claim.object)],
  );
}

function renderProvenance(claim) {
  const elements = ["subject", "object"]
    .filter((argument) => claim[`${argument}_role`] && claim[argument])
    .map((argument) => `${claim[`${argument}_role`].replaceAll("_", " ")}: ${claim[argument].label}`);
  const frame =
    claim.frame &&
    createExternalLink(
      `https://framenet2.icsi.berkeley.edu/fnReports/data/frame/${encodeURIComponent(claim.frame)}.xml`,
      claim.frame.replaceAll("_", " "),
    );
  const property =
    claim.dbpedia_property &&
    claim.extractor !== "nre" &&
    ` as ${claim.dbpedia_property.replace(/^\^(.*)/, "$1, reversed")}`;
  return [
    createElement(
      "p.tags",
      createElement(
        `span.tag.${claim.novelty}`,
        { title: "This is about the bare triple, whether posts affirm or deny it" },
        NOVELTY_LABELS[claim.novelty],
        property,
      ),
      createElement("span.tag", claim.extractor === "nre" ? "◆ Relation extractor" : "OpenIE"),
      claim.category !== "news" && createElement("span.tag", claim.category),
      createElement("span.tag", `confidence ${claim.confidence.toFixed(2)}`),
      createElement("span.tag", { title: SUPPORT_DEFINITION }, `support ${formatNumber(claim.support)}`),
    ),
    frame &&
      createElement(
        "p.frame",
        createElement("span.note", "Frame "),
        frame,
        elements.length > 0 && ` (${elements.join(", ")})`,
      ),
  ];
}

const hasAuthors = (claim) => Object.values(claim.counts).some(({ authors }) => authors);

function renderCountsTable(claim) {
  const columns = hasAuthors(claim) ? ["posts", "authors", "reposts"] : ["posts", "reposts"];
  const maxPostCount = d3.max(READINGS, (reading) => countPosts(claim, reading));
  const renderRow = (reading) => {
    const counts = claim.counts[reading];
    const name = counts
      ? Object.assign(createLink("", { ...NO_POST_SUBSET, stance: reading }, reading), {
          id: `stance-${reading}`,
          title: "Read only these posts",
        })
      : reading;
    return createElement(
      `tr.${counts ? reading : "none"}`,
      createElement("th", { scope: "row" }, name),
      createElement("td.proportion", counts && createMeter(countPosts(claim, reading) / maxPostCount)),
      columns.map((column) => createElement("td", formatNumber(counts?.[column] ?? 0))),
    );
  };
  return createElement(
    "table.counts",
    createElement(
      "tr",
      createElement("td"),
      createElement("td"),
      columns.map((name) => createElement("th", { scope: "col" }, name)),
    ),
    READINGS.map(renderRow),
  );
}

function renderAttribution({ claim, authors, speakers }) {
  const renderPostCount = (postCount) => postCount > 1 && createElement("span.note", ` ×${formatNumber(postCount)}`);
  const joinWithCommas = (items) => items.flatMap((item, i) => (i ? [", ", item] : [item]));
  const rows = READINGS.filter((reading) => authors[reading]?.length).map((reading) => {
    const omittedCount = claim.counts[reading].authors - authors[reading].length;
    const names = authors[reading].map(({ name, posts: postCount }) => [
      createLink("", buildAddValueChanges("author", name), name),
      renderPostCount(postCount),
    ]);
    return [
      createElement(`dt.${reading}`, READING_LABELS[reading]),
      createElement("dd", joinWithCommas(names), omittedCount > 0 && ` and ${formatNumber(omittedCount)} more`),
    ];
  });
  const speakerItems = speakers.map(({ name, reading, posts: postCount }) => [
    name,
    reading !== "reported" && createElement(`span.${reading}`, ` (${reading})`),
    renderPostCount(postCount),
  ]);
  return createElement(
    "dl.attribution",
    rows,
    speakerItems.length > 0 && [createElement("dt", "Speakers"), createElement("dd", joinWithCommas(speakerItems))],
  );
}

/** Returns a section of `items`, each [value of the route parameter `name`, text, post count]. */
function renderPostSubsets(title, name, items) {
  const renderItem = ([value, text, postCount], i) => {
    const link = createLink(
      "row",
      { ...NO_POST_SUBSET, [name]: value },
      createElement("span.grow", { dir: "auto" }, text),
      createMeter(postCount / items[0][2]),
      createElement("span.numeric", formatNumber(postCount)),
    );
    const ariaCurrent = getRouteState().get(name) === value ? "true" : null;
    return createElement(
      "li",
      Object.assign(link, { id: `${name}-${i}`, title: "Read only these posts", ariaCurrent }),
    );
  };
  const rows = items.map(renderItem);
  const otherRows = rows.splice(MAX_VISIBLE_ROWS);
  return createSection(
    title,
    createElement("ol.subsets", rows),
    otherRows.length > 0 &&
      createElement(
        "details",
        { open: otherRows.some((row) => row.firstChild.ariaCurrent) ? "" : null },
        createElement("summary.note", `${formatNumber(otherRows.length)} more`),
        createElement("ol.subsets", otherRows),
      ),
  );
}

function renderVariants({ variants, quantities }) {
  const wordingItems = variants.map((variant) => [variant.id, formatWording(variant), variant.posts]);
  const quantityItems = quantities.map(({ quantity, posts }) => [quantity, quantity, posts]);
  return [
    variants.length > 1 && renderPostSubsets("Wordings", "variant", wordingItems),
    quantities.length > 0 && renderPostSubsets("Quantities", "quantity", quantityItems),
  ];
}

function renderEvidencePost(post) {
  return renderPost(post, [
    createElement(`b.${post.reading}`, post.reading),
    post.modality !== "fact" && `${post.negated ? "negated, " : ""}${post.modality}`,
    post.speaker && `speaker: ${post.speaker}`,
    post.quantity && `quantity: ${post.quantity}`,
    post.attention !== null
      ? createElement(
          "span",
          { title: "How much this sentence counted in the relation extractor's decision" },
          "attention ",
          createMeter(post.attention),
          ` ${formatPercent(post.attention)}`,
        )
      : createElement(
          "span",
          { title: "The tuple's score, and its place among the tuples of its sentence" },
          `TF-IDF ${post.tfidf.toFixed(1)}, rank ${post.rank}`,
        ),
  ]);
}

export async function renderClaimPanel(signal) {
  const path = `claims/${encodeURIComponent(getRouteState().get("claim"))}`;
  const postsPath = `${path}/posts?${buildQuery([...POST_FILTERS, ...Object.keys(NO_POST_SUBSET)])}`;
  const [details, posts] = await Promise.all([
    fetchJson(`${path}?${buildQuery(POST_FILTERS)}`, signal),
    fetchList(postsPath, "posts", signal),
  ]);
  const { claim, overall, timeline, variants } = details;
  // The address can have the id of a claim that has since been merged into this one.
  if (!signal.aborted && getRouteState().get("claim") !== overall.id) {
    replaceRouteState({ claim: overall.id });
    updateSelection();
  }
  const clearFiltersLink = createLink("", NO_POST_FILTERS, "Count them all");
  if (!claim)
    return [
      renderTitle(overall),
      createNote(`None of its ${formatCount(overall.weight, "post")} passes the filters. `, clearFiltersLink),
    ];
  const variant = variants.find(({ id }) => id === getRouteState().get("variant"));
  const subsetName =
    getRouteState().get("stance") ?? getRouteState().get("quantity") ?? (variant && formatWording(variant));
  return [
    renderTitle(claim),
    renderProvenance(claim),
    claim.weight < overall.weight &&
      createElement(
        "p.notice",
        `${formatNumber(claim.weight)} of its ${formatNumber(overall.weight)} posts pass the filters. Over all of them it is `,
        createElement(`b.${overall.reading}`, overall.reading),
        ". ",
        clearFiltersLink,
      ),
    claim.reading === "contested" && renderSideCounts(claim),
    renderCountsTable(claim),
    !hasAuthors(claim) &&
      Object.values(claim.counts).some(({ posts }) => posts) &&
      createNote("These posts name no author, so support counts their distinct texts."),
    renderVariants(details),
    renderAttribution(details),
    timeline &&
      createSection(
        formatPeriod(claim.first_seen, claim.last_seen),
        claim.first_seen !== claim.last_seen && [
          renderSparkline(timeline, [360, 40]),
          createNote(describePeak(timeline)),
        ],
      ),
    renderClaimCorrections(claim, variants),
    createSection(
      subsetName ? joinWithDots(`Posts: ${subsetName}`, createLink("", NO_POST_SUBSET, "show all")) : "Posts",
      createNote(
        createElement("mark.subject", "subject"),
        " ",
        createElement("mark.relation", "predicate"),
        " ",
        createElement("mark.object", "object"),
      ),
      createPaginatedList(postsPath, posts, "posts", renderEvidencePost),
    ),
  ];
}
