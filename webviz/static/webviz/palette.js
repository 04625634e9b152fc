// The colours used in exports, with their lightness adjusted for text contrast in each theme.
import { constants, getElement } from "./dom.js";

const root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const BASE_COLORS = { ...constants.readings, ...constants.stances, suggested: "#0f9488" };

export const READINGS = ["asserted", "reported", "denied", "hedged"];
export const STANCES = Object.keys(constants.stances);
export const TYPE_COLORS = constants.types;
export const COMMUNITY_COLORS = d3.schemeTableau10.slice(0, 9);
export const NO_COMMUNITY_COLOR = "#b4bcc5";

function getTextColor(isDark, name) {
  const color = d3.hcl(BASE_COLORS[name]);
  color.l = isDark ? Math.max(color.l, 68) : Math.min(color.l, 47);
  return color.formatHex();
}

const isDarkTheme = () => (root.style.colorScheme ? root.style.colorScheme === "dark" : prefersDark.matches);

/** Returns the current theme's colours and font for a canvas, which cannot use CSS properties. */
export function getPalette() {
  const { color, backgroundColor, fontFamily } = getComputedStyle(document.body);
  const textColors = Object.keys(BASE_COLORS).map((name) => [name, getTextColor(isDarkTheme(), name)]);
  return { foreground: color, background: backgroundColor, fontFamily, ...Object.fromEntries(textColors) };
}

for (const name of Object.keys(BASE_COLORS)) {
  root.style.setProperty(`--${name}`, `light-dark(${getTextColor(false, name)}, ${getTextColor(true, name)})`);
}
for (const [name, color] of Object.entries(constants.stances)) root.style.setProperty(`--${name}-fill`, color);
root.style.colorScheme = localStorage.getItem("theme") ?? "";
const dispatchThemeChange = () => dispatchEvent(new Event("themechange"));
prefersDark.addEventListener("change", dispatchThemeChange);
getElement("theme").addEventListener("click", () => {
  localStorage.setItem("theme", (root.style.colorScheme = isDarkTheme() ? "light" : "dark"));
  dispatchThemeChange();
});
