// The history page: row counts of the store, runs and corrections.
import { fetchJson } from "../api.js";
import { createUndoButton } from "../corrections.js";
import { createElement, formatDateTime, formatNumber } from "../dom.js";
import { createNote, paginateList, renderCommand } from "../widgets.js";

const MAX_LISTED_SOURCES = 3;

const formatCounterName = (name) => name.replace("not_english", "not English").replaceAll("_", " ");

function renderRunStatus(run) {
  if (run.error) return createElement("span.denied", `Failed: ${run.error}`);
  if (!run.finished_at) return createElement("span.hedged", "Running, or killed");
  const seconds = (new Date(run.finished_at) - new Date(run.started_at)) / 1000;
  return `Done in ${seconds < 120 ? `${Math.round(seconds)} s` : `${formatNumber(Math.round(seconds / 60))} min`}`;
}

function renderRunCells(run) {
  const omittedCount = run.sources.length - MAX_LISTED_SOURCES;
  return [
    formatDateTime(run.started_at),
    run.command,
    [run.sources.slice(0, MAX_LISTED_SOURCES).join(", "), omittedCount > 0 && ` and ${omittedCount} more`],
    Object.entries(run.counts)
      .map(([name, count]) => `${formatNumber(count)} ${formatCounterName(name)}`)
      .join(", "),
    renderRunStatus(run),
  ];
}

function renderCorrectionCells(correction) {
  const { description, made_at, undone_at } = correction;
  return [
    formatDateTime(made_at),
    undone_at
      ? [createElement("s", description), createElement("span.note", ` undone ${formatDateTime(undone_at)}`)]
      : description,
    createUndoButton(correction, Boolean(undone_at), {
      "aria-label": `${undone_at ? "Redo" : "Undo"}: ${description}`,
    }),
  ];
}

function createTable(name, response, headings, renderCells, query = "") {
  const body = createElement("tbody");
  const renderRow = (item) =>
    createElement(
      "tr",
      renderCells(item).map((cell, i) => createElement(i ? "td" : "td.nowrap", cell)),
    );
  return [
    createElement(
      "table.data",
      createElement(
        "thead",
        createElement(
          "tr",
          headings.map((text) => createElement("th", { scope: "col" }, text)),
        ),
      ),
      body,
    ),
    paginateList(body, `${name}?${query}`, response, name, renderRow),
  ];
}

export async function renderHistoryPage(signal) {
  const [status, runs, corrections] = await Promise.all(
    ["status", "runs", "corrections?all=1"].map((path) => fetchJson(path, signal)),
  );
  return createElement(
    "div.page-content",
    createElement("h2", "The store"),
    createElement(
      "ul.totals",
      Object.entries(status).map(([name, count]) =>
        createElement("li", createElement("b", formatNumber(count)), formatCounterName(name)),
      ),
    ),
    status.rejected > 0 && createNote(renderCommand("rejects"), " lists the rejected records and why."),
    createElement("h2", "Runs"),
    runs.runs.length
      ? createTable("runs", runs, ["Started (UTC)", "Command", "Sources", "Counts", "Outcome"], renderRunCells)
      : createNote("None yet. Start one with ", renderCommand("ingest posts.jsonl"), "."),
    createElement("h2", "Corrections"),
    corrections.corrections.length
      ? createTable("corrections", corrections, ["Made (UTC)", "What", "Action"], renderCorrectionCells, "all=1")
      : createNote("None yet. Open a node to merge, split, link or hide it."),
  );
}
