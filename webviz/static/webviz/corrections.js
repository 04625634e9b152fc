// Correction controls. A correction can be undone and redone from its notification or the history page.
import { notifyStoreChanged, sendJson } from "./api.js";
import { createClaimSource, createPicker, createStorySource, NODE_SOURCE } from "./autocomplete.js";
import { createElement } from "./dom.js";
import { buildOpenClaimChanges, getRouteState, NO_DETAILS, NO_POST_SUBSET, replaceRouteState } from "./router.js";
import { createNote, formatWording, showNotification } from "./widgets.js";

let isBusy = false;

async function submitChange(sendChange, onSuccess, getErrorAction = () => null) {
  if (isBusy) return;
  isBusy = true;
  showNotification("Updating the graph…");
  try {
    onSuccess(await sendChange());
    notifyStoreChanged();
  } catch (error) {
    showNotification(error.message, " ", getErrorAction(error));
  }
  isBusy = false;
}

/** Returns a button that undoes `correction`, or redoes it if `isUndone`. */
export function createUndoButton(correction, isUndone, attributes = {}) {
  const sendChange = () =>
    isUndone
      ? sendJson("POST", `corrections/${correction.id}/redo`)
      : sendJson("DELETE", `corrections/${correction.id}`);
  const showResult = () =>
    showNotification(
      `${isUndone ? "Redone" : "Undone"}: ${correction.description}. `,
      createUndoButton(correction, !isUndone),
    );
  // The second click of a double click may land on the button that replaces this one.
  const onclick = (event) => event.detail <= 1 && submitChange(sendChange, showResult);
  return createElement("button", { onclick, ...attributes }, isUndone ? "Redo" : "Undo");
}

/** Returns route changes that replace the id of `node` with `replacementId`, or remove it if that is undefined. */
function buildReplaceNodeChanges(node, replacementId) {
  const replaceIds = (name) =>
    getRouteState()
      .getAll(name)
      .map((id) => (id === node.id ? replacementId : id));
  const removesPathEndpoint = !replacementId && ["from", "to"].some((name) => getRouteState().get(name) === node.id);
  const changes = Object.fromEntries(
    ["node", "preview", "around", "expand", "from", "to"].map((name) => [name, replaceIds(name)]),
  );
  return removesPathEndpoint ? { ...changes, from: null, to: null } : changes;
}

function submitCorrection(requestBody, routeChanges) {
  const showResult = ({ correction }) => {
    showNotification(`Done: ${correction.description}. `, createUndoButton(correction, false));
    replaceRouteState(routeChanges);
  };
  const confirmLink = () => submitCorrection({ ...requestBody, confirmed: "true" }, routeChanges);
  const getErrorAction = (error) =>
    error.status === 409 && createElement("button", { onclick: confirmLink }, "Link anyway");
  return submitChange(() => sendJson("POST", "corrections", requestBody), showResult, getErrorAction);
}

const createForm = (label, field, onSubmit) =>
  createElement(
    "form.inline",
    { onsubmit: (event) => (event.preventDefault(), onSubmit()) },
    field,
    createElement("button", label),
  );

/** Returns a form that calls `onSubmit(item)` with the item of `source` that the user has chosen. */
function createPickerForm(label, placeholder, source, onSubmit) {
  let selectedItem;
  const onSelect = (item, input) => ([selectedItem, input.value] = [item, source.formatItem(item)]);
  const picker = createPicker(placeholder, onSelect, source);
  picker.addEventListener("input", () => (selectedItem = null));
  return createForm(label, picker, () =>
    selectedItem ? onSubmit(selectedItem) : showNotification("Choose from the list first."),
  );
}

export function renderClaimCorrections(claim, variants) {
  const variantSelect = createElement(
    "select",
    { "aria-label": "Wording to separate" },
    variants.toReversed().map((variant) => createElement("option", { value: variant.id }, formatWording(variant))),
  );
  const hideClaim = () => submitCorrection({ action: "hide", claim: claim.id }, { claim: null, ...NO_POST_SUBSET });
  return createElement(
    "details.corrections",
    createElement("summary", "Correct this claim"),
    createNote("Corrections persist across later runs, and can be undone under History."),
    variants.length > 1 &&
      createForm("Separate", variantSelect, () =>
        submitCorrection({ action: "separate", variant: variantSelect.value }, NO_POST_SUBSET),
      ),
    claim.extractor !== "nre" &&
      createPickerForm("Join", "Join to another claim", createClaimSource(claim.id), ({ id }) =>
        submitCorrection({ action: "join", claim: claim.id, into: id }, buildOpenClaimChanges(id)),
      ),
    createElement("p.buttons", createElement("button", { onclick: hideClaim }, "Hide this claim")),
  );
}

export function renderStoryCorrections(story) {
  const submitAction = (action, fields, routeChanges = {}) =>
    submitCorrection({ action, story: story.id, ...fields }, routeChanges);
  const labelInput = createElement("input", { required: "", value: story.label, "aria-label": "New label" });
  const wordsLabel = "Words of the posts to split off";
  const wordsInput = createElement("input", { required: "", placeholder: wordsLabel, "aria-label": wordsLabel });
  const otherEventIds = getRouteState()
    .getAll("event")
    .filter((id) => id !== story.id);
  const hideStory = () => submitAction("hide", {}, { ...NO_DETAILS, page: null, story: null, event: otherEventIds });
  return createElement(
    "details.corrections",
    createElement("summary", "Correct this story"),
    createNote("Corrections persist across later runs, and can be undone under History."),
    createForm("Rename", labelInput, () => submitAction("rename", { label: labelInput.value })),
    createPickerForm("Merge", "Merge into another story", createStorySource(story.id), ({ id }) =>
      submitAction("merge", { into: id }, { id }),
    ),
    createForm("Split off", wordsInput, () => submitAction("split", { words: wordsInput.value })),
    createElement("p.buttons", createElement("button", { onclick: hideStory }, "Hide this story")),
  );
}

export function renderNodeCorrections(node, aliases) {
  const submitAction = (action, fields, replacementId) =>
    submitCorrection({ action, node: node.id, ...fields }, buildReplaceNodeChanges(node, replacementId));
  const resourceInput = createElement("input", {
    required: "",
    placeholder: "DBpedia resource or Wikipedia address",
    "aria-label": "DBpedia resource",
  });
  const splittableAliases = aliases.length > 1 ? aliases.filter((alias) => alias.can_split) : [];
  const aliasSelect = createElement(
    "select",
    { "aria-label": "Name to split off" },
    splittableAliases.map(({ written }) => createElement("option", { value: written }, written)),
  );
  return createElement(
    "details.corrections",
    createElement("summary", "Correct this node"),
    createNote("Corrections persist across later runs, and can be undone under History."),
    createPickerForm("Merge", "Merge into another node", NODE_SOURCE, ({ id }) =>
      submitAction("merge", { into: id }, id),
    ),
    splittableAliases.length > 0 &&
      createForm("Split off", aliasSelect, () => submitAction("split", { name: aliasSelect.value }, node.id)),
    createForm("Link", resourceInput, () =>
      submitAction("link", { resource: resourceInput.value, confirmed: "false" }),
    ),
    createElement(
      "p.buttons",
      node.uri && createElement("button", { onclick: () => submitAction("unlink") }, "Unlink from DBpedia"),
      createElement("button", { onclick: () => submitAction("hide") }, "Hide with its claims"),
    ),
  );
}
