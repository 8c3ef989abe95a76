// The list of fields to check: those with an issue, then those with weak evidence.
import { $, createElement, formatLabel } from "./dom.js";
import { listProblems } from "./form.js";
import { iterateNodes } from "./tree.js";

const MAX_LISTED = 5;
const formatPath = (path) => path.map((step) => (typeof step === "number" ? step + 1 : formatLabel(step))).join(" › ");

function findDoubts(form) {
  const doubts = iterateNodes(form.root).filter(([node, path]) => listProblems(node).length && path.length).toArray();
  return doubts.sort(([a], [b]) => !a.issues?.length - !b.issues?.length);
}

export function showDoubts(form) {
  const doubts = findDoubts(form);
  const links = doubts.slice(0, MAX_LISTED).map(([node, path]) => createElement("button",
    { className: node.issues?.length ? "failed" : "doubtful", onclick: () => form.focusNode(node) },
    createElement("b", {}, formatPath(path)), ` ${listProblems(node)[0]}`));
  const heading = createElement("h3", {}, `${doubts.length} to check`, createElement("span", {}, "Alt+N goes to the next"));
  $("doubts").replaceChildren(...(doubts.length ? [heading, ...links] : []));
}

// Focuses the doubtful field after the focused one, and returns whether there is any.
export function focusNextDoubt(form) {
  const nodes = findDoubts(form).map(([node]) => node);
  if (!nodes.length) return false;
  const target = nodes[(nodes.indexOf(form.focusedNode) + 1) % nodes.length];
  form.focusNode(target);
  form.focusedNode = target;
  return true;
}
