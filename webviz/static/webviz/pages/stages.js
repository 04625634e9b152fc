// Shows each pipeline stage's output for a pasted post. The post is not stored or added to the URL.
import { sendJson } from "../api.js";
import { constants, createElement, createExternalLink, formatNumber, joinWithDots, setChildren } from "../dom.js";
import { createNote, createTypeDot, formatClaim, renderError, renderHighlightedText } from "../widgets.js";
import { renderArcDiagram, splitSentences } from "./arcs.js";

const EXAMPLE_POST =
  "Police say Zentra didn't buy Kelvo. Zentra is based in Paris and may cut 400 jobs in Lyon https://example.org/a1 #business";

const renderStage = (title, explanation, content) =>
  createElement("li", createElement("h3", title), createNote(explanation), content);
const renderList = (items, renderItem) =>
  items.length
    ? createElement(
        "ul.results",
        items.map((item) => createElement("li", renderItem(item))),
      )
    : createElement("p", "None.");
const renderStance = (extraction) => [
  createElement(`b.${extraction.reading}`, extraction.reading),
  extraction.modality !== "fact" && extraction.modality,
  extraction.speaker && `speaker: ${extraction.speaker}`,
  extraction.quantity && `quantity: ${extraction.quantity}`,
];

function renderTuple({ subject, relation, object }) {
  return createElement(
    "p",
    createElement("mark.subject", subject),
    " ",
    createElement("mark.relation", relation),
    " ",
    object && createElement("mark.object", object),
  );
}

function renderMention({ text, type, entity }) {
  const resource =
    entity && createExternalLink(`https://dbpedia.org/resource/${encodeURIComponent(entity)}`, `${entity} ↗`);
  return [
    createTypeDot({ type }),
    " ",
    joinWithDots(createElement("b", text), type, resource ?? createElement("span.note", "not linked")),
  ];
}

function renderCanonicalClaim({ claim: { subject, predicate, object }, reading, frame, roles }) {
  const elements = Object.entries(roles ?? {}).map(([argument, role]) => `${argument}: ${role}`);
  return [
    createElement("p", formatClaim(subject, predicate, object, reading)),
    frame && createNote(joinWithDots(`frame ${frame}`, elements)),
  ];
}

function renderStages(analysis) {
  const cleaningStage = renderStage(
    "Cleaned text",
    "Links, emoji and trailing tags go.",
    renderHighlightedText([{ text: analysis.cleaned || "Nothing is left." }]),
  );
  if (analysis.error || !analysis.english)
    return [
      cleaningStage,
      renderStage("Stopped", analysis.error ?? "This does not look like English, so it is not analysed."),
    ];
  const formatConfidence = (extraction) => `confidence ${extraction.confidence.toFixed(2)}`;
  const rankedTriples = d3.sort(analysis.triples, (triple) => -triple.tfidf);
  return [
    cleaningStage,
    renderStage(
      "Grammar",
      "Universal Dependencies tags and arcs.",
      splitSentences(analysis.words).map((words) =>
        createElement("div.scrollable", { tabindex: 0 }, renderArcDiagram(words)),
      ),
    ),
    renderStage(
      "Names",
      "Each is linked to DBpedia only where the linker is sure.",
      renderList(analysis.mentions, renderMention),
    ),
    renderStage(
      "Clauses",
      "What the post entails, in full.",
      renderList(analysis.clauses, (extraction) => [
        renderTuple(extraction),
        createNote(joinWithDots(renderStance(extraction))),
      ]),
    ),
    renderStage(
      "Triples",
      "The clauses shortened, and ranked by TF-IDF against the stored posts.",
      renderList(rankedTriples, (extraction) => [
        renderTuple(extraction),
        createNote(
          joinWithDots(
            renderStance(extraction),
            formatConfidence(extraction),
            `TF-IDF ${extraction.tfidf.toFixed(1)}, rank ${extraction.rank} in its sentence`,
          ),
        ),
      ]),
    ),
    renderStage(
      "Relations",
      "DBpedia properties that the relation extractor reads between two names.",
      renderList(analysis.relations, (extraction) => [
        createElement(
          "p",
          formatClaim(extraction.head.text, extraction.property, extraction.tail.text, extraction.reading),
        ),
        createNote(formatConfidence(extraction)),
      ]),
    ),
    renderStage(
      "Claims",
      "The triples made canonical, as the graph would hold them.",
      renderList(
        rankedTriples.filter((triple) => triple.claim),
        renderCanonicalClaim,
      ),
    ),
  ];
}

const textInput = createElement("textarea", {
  rows: 3,
  required: "",
  "aria-label": "A post",
  placeholder: "Paste a post in English",
});
const stageList = createElement("ol.stages", { "aria-live": "polite" });
let latestRequest;

async function analyzePost(event) {
  event.preventDefault();
  const length = [...textInput.value].length;
  if (length > constants.maxLength) {
    latestRequest = null;
    const message = `This text has ${formatNumber(length)} characters, and the limit here is ${formatNumber(constants.maxLength)}.`;
    return setChildren(stageList, renderError({ message }));
  }
  setChildren(stageList, createNote("Reading… The first post takes a few seconds, while the models load."));
  const request = (latestRequest = sendJson("POST", "analyse", { text: textInput.value })
    .then(renderStages)
    .catch(renderError));
  const content = await request;
  if (request === latestRequest) setChildren(stageList, content);
}

const form = createElement(
  "form",
  { onsubmit: analyzePost },
  textInput,
  createElement(
    "p.buttons",
    createElement("button.primary", "Analyse"),
    createElement("button", { onclick: () => (textInput.value = EXAMPLE_POST) }, "Use an invented example"),
  ),
);

export const renderStagesPage = () =>
  createElement(
    "div.page-content",
    createElement("h2", "Try a post"),
    createNote("See what each stage makes of it. Nothing is stored."),
    form,
    stageList,
  );
