import { dispatchRouteChange } from "./router.js";

let storeVersion = 0;

// A login in another tab replaces the cookie, so it is read for each request.
const getCsrfToken = () => document.cookie.match(/(?:^|; )claimgraph_csrf=(\w+)/)?.[1] ?? "";

async function sendRequest(path, options) {
  const response = await fetch(`/api/${path}`, options).catch((error) => {
    throw error.name === "AbortError"
      ? error
      : new Error("The server does not answer. Is claimgraph serve still running?");
  });
  if (response.status === 401) location.assign(`/login${location.search}`);
  if (response.ok) return response.json();
  const { error = `the server answered ${response.status}` } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error[0].toUpperCase() + error.slice(1).replace(/\.?$/, ".")), {
    status: response.status,
  });
}

export const fetchJson = (path, signal) => sendRequest(path, { signal });
export const sendJson = (method, path, body) =>
  sendRequest(path, { method, headers: { "X-CSRFToken": getCsrfToken() }, body: JSON.stringify(body) });

export function notifyStoreChanged() {
  storeVersion++;
  dispatchRouteChange();
}

/**
 * Returns a function that takes a key and calls `loadContent(key, signal)` unless that key is already loaded.
 * Each call aborts the previous one, so a slow response cannot overwrite a newer one.
 */
export function createLoader(element, loadContent, onError) {
  let loadedKey, abortController;
  return async (key) => {
    if (loadedKey === `${storeVersion} ${key}`) return;
    loadedKey = `${storeVersion} ${key}`;
    abortController?.abort();
    const { signal } = (abortController = new AbortController());
    element.setAttribute("aria-busy", "true");
    try {
      await loadContent(key, signal);
    } catch (error) {
      if (signal.aborted) return;
      loadedKey = null;
      onError(error);
    }
    if (!signal.aborted) element.setAttribute("aria-busy", "false");
  };
}
