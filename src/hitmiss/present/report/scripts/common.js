// Helpers that the other modules share.

export const byId = (id) => document.getElementById(id);
export const dataOf = (id) => JSON.parse(byId(id)?.textContent ?? "null");
export const searchable = (text) => text.normalize("NFC").toLowerCase();
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const texts = dataOf("texts");
export const say = (key, values = {}) => texts[key].replace(/{(\w+)}/g, (_, name) => values[name]);

// Python rounds an exact half, such as 1/32, to the even digit, and toFixed rounds it up.
const formatOf = (options) => new Intl.NumberFormat("en", { roundingMode: "halfEven", ...options }).format;
const asHalf = formatOf({ minimumFractionDigits: 4, maximumFractionDigits: 4 });
export const asRate = (value) => (Number.isInteger(value * 32) ? asHalf(value) : value.toFixed(4));
export const asCount = formatOf({ maximumFractionDigits: 2 });

// Children that are strings become text, never markup.
export function element(tag, attributes = {}, ...children) {
  const isSvg = ["svg", "g", "path", "image", "rect", "title"].includes(tag);
  const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// After Back, a browser puts the old values in the controls without a change event. They hold all of the state.
export function whenShown(show) {
  show();
  window.addEventListener("pageshow", () => setTimeout(show));
}
