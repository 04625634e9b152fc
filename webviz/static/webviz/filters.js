// The filter form, and the chips that list the active filters.
import { createLoader, fetchJson } from "./api.js";
import { createElement, formatDate, formatDateTime, getElement, parseUtc, setChildren } from "./dom.js";
import { buildAddValueChanges, createLink, getCurrentPage, getRouteState, navigateTo, NO_FILTERS } from "./router.js";
import { preserveFocus, renderError } from "./widgets.js";

const filterForm = getElement("filters");
const toggleButton = getElement("show-filters");
const labels = new Map();
let pageFilters = [];

const formatTimeFilter = (text) =>
  isNaN(parseUtc(text)) ? text : (parseUtc(text) % 86_400_000 ? formatDateTime : formatDate)(parseUtc(text));
const getNodeLabel = (id) => labels.get(`node ${id}`) ?? (/^[0-9a-f]{16}$/.test(id) ? "a node" : id);
const FILTER_FORMATTERS = {
  match: (value) => `matching “${value}”`,
  text: (value) => `posts with “${value}”`,
  story: (value) => `story: ${getStoryLabel("story", value)}`,
  event: (value) => `event: ${getStoryLabel("event", value)}`,
  author: (value) => `by ${value}`,
  field: (value) => value.replace("=", ": "),
  since: (value) => `from ${formatTimeFilter(value)}`,
  until: (value) => `before ${formatTimeFilter(value)}`,
  category: (value) => value,
  reading: (value) => value,
  novelty: (value) => `DBpedia: ${value}`,
  support: (value) => `support ≥ ${value}`,
  confidence: (value) => `confidence ≥ ${value}`,
  depth: (value) => `${value} steps`,
  around: (value) => `around ${getNodeLabel(value)}`,
  expand: (value) => `expanded ${getNodeLabel(value)}`,
};

/** Caches the labels of `items` for the chips. `type` is node, story or event. */
export function cacheLabels(type, items) {
  for (const { id, label } of items) labels.set(`${type} ${id}`, label);
  renderChips();
}

/** Returns the label of a story or an event, or its id until the label has been fetched. */
function getStoryLabel(type, id) {
  if (!labels.has(`${type} ${id}`)) {
    labels.set(`${type} ${id}`, id);
    fetchJson(`${type === "story" ? "stories" : "events"}/${encodeURIComponent(id)}?count=1`).then(
      (response) => cacheLabels(type, [{ id, label: (response.overall ?? response).label }]),
      () => {}, // The page shows the same error.
    );
  }
  return labels.get(`${type} ${id}`);
}

function createChip(text, removalChanges) {
  const element = createLink(
    "chip",
    removalChanges,
    createElement("span", text),
    createElement("span", { "aria-hidden": true }, "×"),
  );
  element.ariaLabel = `Remove: ${text}`;
  return createElement("li", element);
}

function renderChips() {
  const routeState = getRouteState();
  const chips = pageFilters.flatMap((name) =>
    [...new Set(routeState.getAll(name))].map((value) =>
      createChip(FILTER_FORMATTERS[name]?.(value) ?? `${name}: ${value}`, {
        [name]: routeState.getAll(name).filter((otherValue) => otherValue !== value),
        ...(name === "around" && { depth: null }),
      }),
    ),
  );
  if (routeState.has("from") && getCurrentPage() === "graph") {
    chips.push(
      createChip(`paths from ${getNodeLabel(routeState.get("from"))} to ${getNodeLabel(routeState.get("to"))}`, {
        from: null,
        to: null,
      }),
    );
  }
  if (routeState.has("span") && pageFilters.includes("around"))
    chips.push(createChip("zoomed timeline", { span: null }));
  preserveFocus(getElement("chips"), () =>
    setChildren(
      getElement("chips"),
      chips,
      chips.length > 1 && createElement("li", createLink("note", NO_FILTERS, "Clear all")),
    ),
  );
}

const createOptions = (values) => values.map((value) => createElement("option", { value }, value));
const loadFilterValues = createLoader(
  filterForm,
  async (_, signal) => {
    const filterValues = await fetchJson("filters", signal);
    setChildren(
      filterForm.elements.source,
      createElement("option", { value: "" }, "add a source"),
      createOptions(filterValues.source),
    );
    setChildren(getElement("author-options"), createOptions(filterValues.author));
    setChildren(getElement("frame-options"), createOptions(filterValues.frame));
    setChildren(
      getElement("metadata-fields"),
      Object.entries(filterValues.field).map(([name, values], i) => [
        createElement(
          "label",
          name,
          createElement("input", { name: "field", list: `field-options-${i}`, "data-adds": `${name}=` }),
        ),
        createElement("datalist", { id: `field-options-${i}` }, createOptions(values)),
      ]),
    );
  },
  (error) => setChildren(getElement("metadata-fields"), renderError(error)),
);

/** Returns the URL value of the filter that `controls` edit: one control, or a date and an optional time. */
const readValue = (controls) =>
  controls
    .map((control) => control.value.trim())
    .filter(Boolean)
    .join("T");

function findInputProblem(controls) {
  const invalidControl = controls.find((control) => !control.validity.valid);
  if (invalidControl) return invalidControl.validationMessage;
  return controls[1]?.value && !controls[0].value ? "A time needs a date." : null;
}

/** Shows `problem` after the field of `control`, or removes the previous one if `problem` is null. */
function showInputProblem(control, problem) {
  const field = control.closest(".time-bound, .two-columns, label") ?? control;
  const message = field.parentElement.querySelector(`.error[data-name=${control.name}]`);
  if (!problem) return message?.remove();
  const text = `Not applied. ${problem}`;
  if (message) message.textContent = text;
  else field.after(createElement("p.error", { role: "alert", "data-name": control.name }, text));
}

/** Updates the route state when a control of `form` changes. Returns a function that syncs the controls to it. */
export function bindForm(form) {
  const getControls = ({ name }) => [...form.querySelectorAll(`[name=${name}]`)];
  const isTimeBound = (control) => ["date", "time"].includes(control.type);
  function validateControl(control) {
    const problem = findInputProblem(isTimeBound(control) ? getControls(control) : [control]);
    showInputProblem(control, problem);
    return !problem;
  }
  form.addEventListener("submit", (event) => event.preventDefault());
  // An incomplete date or a malformed number fires no change event.
  form.addEventListener("focusout", ({ target }) => target.name && validateControl(target));
  form.addEventListener("keydown", ({ key, target }) => key === "Enter" && target.name && validateControl(target));
  form.addEventListener("change", ({ target }) => {
    // A date fires this event for each digit of its year.
    if ((isTimeBound(target) && target.validity.rangeUnderflow) || !validateControl(target)) return;
    const value = readValue(isTimeBound(target) ? getControls(target) : [target]);
    if (target.type === "checkbox") navigateTo({ [target.name]: new FormData(form).getAll(target.name) });
    else if (!("adds" in target.dataset)) navigateTo({ [target.name]: value });
    else if (value) {
      target.value = "";
      navigateTo(buildAddValueChanges(target.name, target.dataset.adds + value));
    }
  });
  return () => {
    for (const control of form.querySelectorAll("[name]:not([data-adds])")) {
      const value = getRouteState().get(control.name) ?? "";
      if (control.type === "checkbox") control.checked = getRouteState().getAll(control.name).includes(control.value);
      else if (!isTimeBound(control)) control.value = value;
      else if (!control.parentElement.contains(document.activeElement)) {
        const [date = "", time = ""] = parseUtc(value).toJSON()?.slice(0, 16).split("T") ?? [];
        control.value = control.type === "date" ? date : time.replace("00:00", "");
      } else continue;
      showInputProblem(control, null);
    }
  };
}

const syncFilterForm = bindForm(filterForm);

/** Shows the form and the chips of `names`, the filters that the current page applies. */
export function renderFilters(names = pageFilters) {
  pageFilters = names;
  toggleButton.hidden = !names.includes("since");
  filterForm.hidden = toggleButton.hidden || toggleButton.ariaExpanded !== "true";
  getElement("claim-filters").hidden = !names.includes("reading");
  syncFilterForm();
  renderChips();
  if (!filterForm.hidden) loadFilterValues("");
}

toggleButton.addEventListener("click", () => {
  toggleButton.ariaExpanded = filterForm.hidden;
  renderFilters();
});
