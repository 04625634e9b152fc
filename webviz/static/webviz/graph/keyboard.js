// Keyboard navigation of the graph. Each step is announced to screen readers.
import { announceToScreenReader, getElement } from "../dom.js";
import {
  describeGraphElement,
  expandNode,
  getRenderState,
  openDetails,
  panBy,
  panIntoView,
  setHoveredElement,
  zoomBy,
  zoomToFit,
} from "./viewport.js";

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const PAN_STEP = 80;
const viewport = getElement("viewport");
let nodeId, claimIndex, hasMovedFocusToPanel;

const getCurrentNode = () => getRenderState().graph.nodesById.get(nodeId) ?? getRenderState().graph.nodes[0];
const getNodeClaims = (node) => [...node.edges, ...node.statements];
const getCurrentGraphElement = () => getNodeClaims(getCurrentNode())[claimIndex] ?? getCurrentNode();

function focusNode(node, index) {
  [nodeId, claimIndex] = [node.id, index];
  panIntoView(node);
  setHoveredElement(getCurrentGraphElement());
  announceToScreenReader(describeGraphElement(getCurrentGraphElement()).join(", "));
}

function findNearestNode(origin, [dx, dy]) {
  const computeCost = ({ position }) => {
    const [x, y] = [position[0] - origin.position[0], position[1] - origin.position[1]];
    const forwardDistance = x * dx + y * dy;
    return forwardDistance > 0 ? forwardDistance + 2 * Math.abs(x * dy - y * dx) : NaN;
  };
  return d3.least(getRenderState().graph.nodes, computeCost) ?? origin;
}

function cycleClaims(step) {
  const claimCount = getNodeClaims(getCurrentNode()).length;
  focusNode(getCurrentNode(), ((claimIndex ?? (step > 0 ? -1 : 0)) + step + claimCount) % claimCount);
}

const KEY_ACTIONS = {
  n: () => cycleClaims(1),
  p: () => cycleClaims(-1),
  e: () => expandNode(getCurrentNode().id),
  Enter: () => {
    openDetails(getCurrentGraphElement());
    getElement("panel").focus();
    hasMovedFocusToPanel = true;
  },
  "+": () => zoomBy(1.6),
  "=": () => zoomBy(1.6),
  "-": () => zoomBy(1 / 1.6),
  0: zoomToFit,
};

viewport.addEventListener("keydown", (event) => {
  const direction = DIRECTIONS[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey || !getCurrentNode() || !(direction || KEY_ACTIONS[event.key]))
    return;
  event.preventDefault();
  if (!direction) KEY_ACTIONS[event.key]();
  else if (event.shiftKey) panBy(-PAN_STEP * direction[0], -PAN_STEP * direction[1]);
  else focusNode(findNearestNode(getCurrentNode(), direction));
});
viewport.addEventListener(
  "focus",
  () => viewport.matches(":focus-visible") && getCurrentNode() && focusNode(getCurrentNode()),
);
getElement("panel").addEventListener("keydown", ({ key }) => {
  if (key !== "Escape" || !hasMovedFocusToPanel) return;
  hasMovedFocusToPanel = false;
  viewport.focus();
});
viewport.addEventListener("blur", () => setHoveredElement(null));
