// Lists of stories and events for the side panel.
import { createElement, formatCount, formatDate, formatNumber, formatPeriod, joinWithDots } from "../dom.js";
import { cacheLabels } from "../filters.js";
import { renderSparkline } from "../histogram.js";
import { STANCES } from "../palette.js";
import { buildOpenStoryChanges, buildQuery, createLink, FILTERS, getRouteState } from "../router.js";
import { createNote, createPaginatedList, fetchList } from "../widgets.js";

const SPARKLINE_SIZE = [90, 30];

export const renderContestedTag = (story) => story.contested && createElement("span.tag.contested", "contested");

const renderStanceLegend = () =>
  createElement(
    "p.note.stance-legend",
    "Posts over time:",
    STANCES.map((stance) => createElement("span", createElement(`i.swatch.${stance}`), stance)),
  );

/** Returns a list item for `story`. `details` replace its counts. */
export function renderStoryRow(story, details) {
  const sideCounts = ["support", "deny"].map((stance) =>
    createElement(`span.${stance}`, `${formatNumber(story.counts[stance])} ${stance}`),
  );
  return createElement(
    "li.trend",
    createLink(
      "row.story",
      buildOpenStoryChanges(story.id),
      createElement(
        "span.grow",
        createElement("span.story-label", { dir: "auto" }, story.label),
        createNote(
          renderContestedTag(story),
          joinWithDots(
            details ?? [
              story.contested ? sideCounts : formatCount(story.posts, "post"),
              story.first_seen && createElement("span.date", formatDate(story.first_seen)),
            ],
          ),
        ),
      ),
      story.curve && renderSparkline(story.curve, SPARKLINE_SIZE),
    ),
  );
}

const renderRow = (story) => renderStoryRow(story);

function renderEvent(event) {
  if (event.story_count === 1) return createElement("li.event", createElement("ol", event.stories.map(renderRow)));
  const next = event.story_count > event.stories.length ? event.stories.length : null;
  const link = createLink("", { event: event.id }, event.label);
  link.title = "Show only this event";
  return createElement(
    "li.event",
    createElement("h3", link),
    createNote(
      joinWithDots(
        `${formatNumber(event.story_count)} stories`,
        event.first_seen && formatPeriod(event.first_seen, event.last_seen),
      ),
    ),
    createPaginatedList(`events/${event.id}?${buildQuery(FILTERS)}&count=10`, { ...event, next }, "stories", renderRow),
  );
}

/** Returns the list of the stories that pass the filters and `parameters`, or null if there is none. */
export async function loadStoryList(signal, parameters = {}) {
  const path = `stories?${buildQuery(FILTERS, parameters)}`;
  const response = await fetchList(path, "stories", signal);
  return response.stories.length ? createPaginatedList(path, response, "stories", renderRow) : null;
}

async function loadEventList(signal) {
  const path = `events?${buildQuery(FILTERS)}`;
  const response = await fetchList(path, "events", signal);
  cacheLabels("event", response.events);
  return response.events.length ? createPaginatedList(path, response, "events", renderEvent) : null;
}

export async function renderStories(signal) {
  const isUngrouped = ["match", "event", "story"].some((name) => getRouteState().has(name));
  const list = await (isUngrouped ? loadStoryList : loadEventList)(signal);
  if (list) return [renderStanceLegend(), list];
  return createNote(buildQuery(FILTERS) ? "No story matches the search and the filters." : "There are no stories yet.");
}
