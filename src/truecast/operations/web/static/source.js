// The source pane. Form feeds separate pages, and evidence offsets count code points, not UTF-16 units.
import { $, createElement } from "./dom.js";

const STATUS_TEXTS = { quoted: "Quoted", normalized: "Stated in another form", inferred: "Inferred", unsupported: "Not found in the source" };
let pages = [], markedPages = [];

export function showSource(source) {
  let offset = 0;
  markedPages = [];
  pages = (source ?? "").split("\f").map((text) => {
    const page = { text, start: offset, end: offset + Array.from(text).length, element: createElement("pre", {}, text) };
    offset = page.end + 1;
    return page;
  });
  const createHeading = (index) => (pages.length > 1 ? createElement("h3", {}, `Page ${index + 1}`) : "");
  $("source").replaceChildren(...pages.flatMap((page, index) => [createHeading(index), page.element]));
  const reason = source === null ? "The source is not stored, because the schema has a secret field." : "This row has no text.";
  if (!source?.trim()) $("source").replaceChildren(createElement("p", { className: "notice outage" }, `${reason} Compare with the original document.`));
  $("source").scrollTop = 0;
  highlightEvidence(null);
}

export function highlightEvidence(evidence) {
  for (const page of markedPages) page.element.textContent = page.text;
  const { status, start = null, end } = evidence ?? {};
  markedPages = start === null ? [] : pages.filter((page) => page.start < end && start < page.end);
  for (const page of markedPages) {
    const codePoints = Array.from(page.text), from = Math.max(start - page.start, 0), to = end - page.start;
    const sliceText = (...bounds) => codePoints.slice(...bounds).join("");
    page.element.replaceChildren(sliceText(0, from), createElement("mark", { className: evidence.is_context ? "context" : "" }, sliceText(from, to)), sliceText(to));
  }
  $("evidence").textContent = [STATUS_TEXTS[status], evidence?.page && `page ${evidence.page}`].filter(Boolean).join(" · ");
  if (markedPages.length) scrollToMark(markedPages[0].element.querySelector("mark"));
}

function scrollToMark(mark) {
  const pane = $("source").getBoundingClientRect(), { top, bottom } = mark.getBoundingClientRect();
  if (top < pane.top + 40 || bottom > pane.bottom - 40) $("source").scrollTop += top - pane.top - pane.height / 3;
}
