// A combobox that autocompletes node names, claims or stories.
import { fetchJson } from "./api.js";
import { createElement, formatCount, formatDate, setChildren } from "./dom.js";
import { createTypeDot, formatClaimRecord, formatClaimText } from "./widgets.js";

const DEBOUNCE_MS = 120;
let comboboxCount = 0;

export const NODE_SOURCE = {
  fetchItems: async (text) => (await fetchJson(`nodes?name=${encodeURIComponent(text)}`)).nodes,
  renderItem: (node) => [
    createTypeDot(node),
    createElement("b.grow", node.label),
    createElement("span.note", formatCount(node.weight, "statement")),
  ],
  formatItem: (node) => node.label,
  emptyMessage: "No node has such a name.",
};

export const createClaimSource = (excludedId) => ({
  fetchItems: async (text) => {
    const { claims } = await fetchJson(`claims?extractor=openie&count=8&match=${encodeURIComponent(text)}`);
    return claims.filter(({ id }) => id !== excludedId);
  },
  renderItem: (claim) => [
    createElement("span.grow", formatClaimRecord(claim)),
    createElement(
      "span.note",
      formatCount(claim.weight, "post"),
      claim.first_seen && `, ${formatDate(claim.first_seen)}`,
    ),
  ],
  formatItem: formatClaimText,
  emptyMessage: "No other claim has these words.",
});

export const createStorySource = (excludedId) => ({
  fetchItems: async (text) => {
    const { stories } = await fetchJson(`stories?count=8&match=${encodeURIComponent(text)}`);
    return stories.filter(({ id }) => id !== excludedId);
  },
  renderItem: (story) => [
    createElement("span.grow", { dir: "auto" }, story.label),
    createElement(
      "span.note",
      formatCount(story.posts, "post"),
      story.first_seen && `, ${formatDate(story.first_seen)}`,
    ),
  ],
  formatItem: (story) => story.label,
  emptyMessage: "No other story matches these words.",
});

/**
 * Makes `input` a combobox that calls `onSelect(item)` with an item of `source`.
 * `getExtraOptions(text)` returns [content, action] pairs to list before the items.
 */
export function attachAutocomplete(input, onSelect, getExtraOptions = () => [], source = NODE_SOURCE) {
  const listbox = createElement("ul.options", {
    id: `options-${++comboboxCount}`,
    role: "listbox",
    "aria-label": "Matches",
    hidden: "",
  });
  let options = [];
  let activeIndex = 0;
  let timer;
  input.after(listbox);
  Object.assign(input, { role: "combobox", autocomplete: "off", ariaAutoComplete: "list", ariaExpanded: "false" });
  input.setAttribute("aria-controls", listbox.id);

  function showOptions(newOptions, index = 0) {
    [options, activeIndex] = [newOptions, index];
    const onmousedown = (event) => event.preventDefault();
    setChildren(
      listbox,
      options.map(([content], i) =>
        createElement(
          "li.row",
          {
            id: `${listbox.id}-${i}`,
            role: "option",
            "aria-selected": i === activeIndex,
            onmousedown,
            onclick: () => selectOption(i),
          },
          content,
        ),
      ),
    );
    listbox.hidden = !options.length;
    input.ariaExpanded = !listbox.hidden;
    input.setAttribute("aria-activedescendant", listbox.children[activeIndex]?.id ?? "");
  }

  function closeListbox() {
    clearTimeout(timer);
    timer = null;
    showOptions([]);
  }

  function selectOption(index) {
    const [, action] = options[index];
    closeListbox();
    action();
  }

  const createItemOption = (item) => [source.renderItem(item), () => onSelect(item)];

  input.addEventListener("input", () => {
    closeListbox();
    const text = input.value.trim();
    if (!text) return;
    showOptions(getExtraOptions(text));
    const requestTimer = (timer = setTimeout(async () => {
      const items = await source.fetchItems(text).catch(() => []);
      if (requestTimer !== timer) return;
      const newOptions = [...getExtraOptions(text), ...items.map(createItemOption)];
      showOptions(
        newOptions.length ? newOptions : [[createElement("span.note", source.emptyMessage), () => {}]],
        activeIndex,
      );
    }, DEBOUNCE_MS));
  });
  input.addEventListener("blur", closeListbox);
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: options.length - 1 }[event.key];
    if (!options.length || event.isComposing) return;
    if (step !== undefined) showOptions(options, (activeIndex + step) % options.length);
    else if (event.key === "Enter") selectOption(activeIndex);
    else if (event.key === "Escape") closeListbox();
    else return;
    event.preventDefault();
  });
}

export function createPicker(label, onSelect, source = NODE_SOURCE) {
  const input = createElement("input", { placeholder: label, "aria-label": label });
  const container = createElement("div.search", input);
  attachAutocomplete(input, (item) => onSelect(item, input), undefined, source);
  return container;
}
