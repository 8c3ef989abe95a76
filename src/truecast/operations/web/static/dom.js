// Users' text enters the page only as text nodes and DOM properties, never as markup.
export const $ = (id) => document.getElementById(id);

export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const createButton = (text, ariaLabel, onclick, properties = {}) =>
  createElement("button", { ariaLabel, title: ariaLabel, onclick, ...properties }, text);

export function formatLabel(key) {
  const text = key.replaceAll("_", " ").trim();
  return text.charAt(0).toUpperCase() + text.slice(1);
}
