// An outlet is an element that shows one of several routes, and restores a route's scroll position and focus.
import { createLoader } from "./api.js";
import { setChildren } from "./dom.js";
import { buildQuery, getRouteState } from "./router.js";
import { preserveFocus, renderError } from "./widgets.js";

/**
 * Returns a function that takes a key of `routes` and renders that route in `element`, after `renderHeading(name)`.
 * A route has `render(signal)`, and the URL `parameters` that its content depends on. Its position is
 * reset when its `itemParameter` changes, which by default is the parameter with the route's name.
 */
export function createOutlet(element, routes, renderHeading = () => null) {
  const positionsByName = new Map();
  const getLinks = () => [...element.querySelectorAll("a")];
  let name, shownName;

  function showContent(content) {
    const linkIndex = getLinks().indexOf(document.activeElement);
    const hadFocus = element.contains(document.activeElement);
    if (shownName) Object.assign(positionsByName.get(shownName), { scrollTop: element.scrollTop, linkIndex });
    preserveFocus(element, () => setChildren(element, renderHeading(name), content));
    const itemId = getRouteState().get(routes[name].itemParameter ?? name);
    if (positionsByName.get(name)?.itemId !== itemId) positionsByName.set(name, { itemId, scrollTop: 0 });
    const position = positionsByName.get(name);
    element.scrollTop = position.scrollTop;
    if (hadFocus && name !== shownName) getLinks()[position.linkIndex]?.focus({ preventScroll: true });
    shownName = name;
  }

  const loadContent = createLoader(
    element,
    async (_, signal) => {
      const content = await routes[name].render(signal);
      if (!signal.aborted) showContent(content);
    },
    (error) => showContent(renderError(error)),
  );
  return (requestedName) => loadContent(`${(name = requestedName)} ${buildQuery(routes[name].parameters)}`);
}
