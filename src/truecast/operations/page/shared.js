"use strict";
// Users' text enters the page only as text nodes, never as markup.
const $ = (id) => document.getElementById(id);
const pageData = JSON.parse($("data").textContent);
const formatNumber = (n) => n.toLocaleString("en");

function createElement(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

const createCard = (colorClass, label, valueText, note) =>
  createElement("div", `card ${colorClass}`, label, createElement("b", "", valueText), createElement("span", "", note));
const createBlock = (title, text, colorClass = "") => (text ? [createElement("h3", "", title), createElement("pre", colorClass, text)] : []);
