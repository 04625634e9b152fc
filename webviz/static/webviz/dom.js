// DOM and formatting helpers. Strings are always inserted as text, so a post cannot inject markup.

export const getElement = (id) => document.getElementById(id);
export const constants = JSON.parse(getElement("constants").textContent);

const flattenChildren = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** Returns a new element: `createElement("a.note", { href, onclick }, "text", child)`. Attributes are optional. */
export function createElement(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style")
      for (const declaration of Object.entries(value)) element.style.setProperty(...declaration);
    else if (value !== null && value !== undefined) element.setAttribute(key, value);
  }
  return setChildren(element, children);
}

export function setChildren(element, ...children) {
  element.replaceChildren(...flattenChildren(children));
  return element;
}

export const joinWithDots = (...parts) => flattenChildren(parts).flatMap((part, i) => (i ? [" · ", part] : [part]));
export const createExternalLink = (href, text) =>
  createElement("a", { href, target: "_blank", rel: "noreferrer" }, text);
export const announceToScreenReader = (text) => (getElement("live-region").textContent = text);

export const formatNumber = d3.format(",");
export const formatPercent = d3.format(".0%");
export const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
// JavaScript parses a timestamp without a zone as local time, but the server parses it as UTC.
export const parseUtc = (text) => new Date(/T[\d:.]+$/.test(text) ? `${text}Z` : text);
export const formatDate = (timestamp) => d3.utcFormat("%-d %b %Y")(new Date(timestamp));
export const formatDateTime = (timestamp) => d3.utcFormat("%-d %b %Y, %H:%M")(new Date(timestamp));
export const formatIsoTime = (timestamp) =>
  new Date(timestamp).toISOString().replace(/(T00:00:00)?\.000Z$/, (_, midnight) => (midnight ? "" : "Z"));

export function formatPeriod(first, last) {
  if (formatDate(first) !== formatDate(last)) return `${formatDate(first)} to ${formatDate(last)}`;
  return formatDateTime(first) === formatDateTime(last)
    ? formatDateTime(first)
    : `${formatDateTime(first)} to ${formatDateTime(last).slice(-5)}`;
}

export function formatDuration(milliseconds) {
  const minutes = Math.round(milliseconds / 60_000);
  if (minutes < 120) return formatCount(minutes, "minute");
  return minutes < 2880
    ? formatCount(Math.round(minutes / 60), "hour")
    : formatCount(Math.round(minutes / 1440), "day");
}
