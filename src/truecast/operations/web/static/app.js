// The row list, the decisions and the keyboard shortcuts.
import { $, createElement } from "./dom.js";
import { focusNextDoubt, showDoubts } from "./doubts.js";
import { Form } from "./form.js";
import { showSource } from "./source.js";
import { createAbsent, serializeValue } from "./tree.js";

const STATUS_TEXTS = { failed: "to review", ok: "successful", corrected: "corrected", overridden: "overridden", rejected: "rejected", outage: "outage" };
const DECIDED_STATUSES = ["corrected", "overridden", "rejected"];
let schemas, rows = [], currentRow, form, isEdited = false, pendingTask = Promise.resolve();

async function callApi(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("the review server is not running");
  });
  const data = await response.json();
  if (!response.ok) throw Object.assign(new Error(data.message), data);
  return data;
}

// Runs tasks one at a time, so that a late response cannot replace a newer one.
function enqueueTask(task) {
  pendingTask = pendingTask.then(task).catch((error) => showMessage(`Error: ${error.message}`, "failed"));
}

function showMessage(textContent, className) {
  Object.assign($("message"), { textContent, className, title: textContent });
}

const createStatus = (status) => createElement("span", { className: `status ${status}` }, STATUS_TEXTS[status]);
const confirmDiscard = () => !isEdited || confirm("Discard the changes to this row?");

function showCounts(counts) {
  $("counts").textContent = Object.entries(STATUS_TEXTS).filter(([status]) => counts[status] || status === "failed")
    .map(([status, text]) => `${(counts[status] ?? 0).toLocaleString("en")} ${text}`).join(" · ");
}

function showRows() {
  $("rows").replaceChildren(...rows.map((row) => {
    const isCurrent = row.position === currentRow?.position;
    return createElement("button", { ariaCurrent: isCurrent ? "true" : null, tabIndex: isCurrent ? 0 : -1, onclick: () => enqueueTask(() => confirmDiscard() && openRow(row)) },
      createElement("b", {}, row.id), createStatus(row.status), createElement("small", {}, row.preview));
  }));
  $("rows").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
}

async function loadRows(previousRows) {
  const query = new URLSearchParams({ search: $("search").value, after: previousRows.at(-1)?.position ?? 0 });
  if ($("status").value) query.set("status", $("status").value);
  const page = await callApi(`rows?${query}`);
  rows = [...previousRows, ...page.rows];
  $("more").hidden = !page.has_more;
  showRows();
}

async function applyFilter() {
  await loadRows([]);
  if (isEdited) return;
  $("empty").hidden = rows.length > 0;
  $("row").hidden = !rows.length;
  if (rows.length) await openRow(rows[0], { shouldFocus: !document.activeElement.closest("nav") });
}

function showNotices(row) {
  const notices = [
    [row.failure && `Extraction failed: ${row.failure.message}`, "failed"],
    [row.is_partial && "Lines may be missing. Compare with the source before you save.", "doubtful"],
    [!row.value && "There is no answer to start from. Fill in the form, or reject the row.", "outage"],
    [/\*{13}/.test(row.source) && "Card and registration numbers are masked with asterisks. A mask is never saved: if you edit the form, type the number again.", "outage"],
    ...row.overrides.map((text) => [`Overridden: ${text}`, "overridden"]),
  ];
  $("notices").replaceChildren(...notices.filter(([text]) => text).map(([text, style]) => createElement("p", { className: `notice ${style}` }, text)));
}

function showIssues(issues) {
  form.showIssues(issues);
  showDoubts(form);
  $("editor").scrollTop = 0;
}

function focusFirstField() {
  form.focusedNode = null;
  if (!focusNextDoubt(form)) form.focusNode(form.root);
}

function handleEdit() {
  isEdited = true;
  $("override-panel").hidden = true;
  showDoubts(form);
}

async function openRow({ position, key }, { shouldFocus = true } = {}) {
  const row = (currentRow = await callApi(`row?${new URLSearchParams({ position, key })}`));
  isEdited = $("row").hidden = false;
  $("empty").hidden = $("override-panel").hidden = true;
  $("undo").hidden = !DECIDED_STATUSES.includes(row.status);
  $("row-id").textContent = row.id;
  $("row-status").replaceChildren(createStatus(row.status));
  $("note").value = row.note;
  showRows();
  showSource(row.source);
  showNotices(row);
  form = new Form(schemas, row.value ?? createAbsent(), handleEdit);
  showIssues(row.failure?.issues ?? []);
  if (shouldFocus) focusFirstField();
}

async function findAdjacentRow(step) {
  const index = rows.findIndex(({ position }) => position === currentRow?.position) + step;
  if (index === rows.length && !$("more").hidden) await loadRows(rows);
  return rows[index];
}

function showRefusal(error) {
  showMessage(`Not saved: ${error.message}`, "failed");
  $("override-panel").hidden = !error.is_overridable;
  $("override-rules").replaceChildren(...error.issues.map(({ message }) => createElement("li", {}, message)));
  showIssues(error.issues);
  focusFirstField();
}

async function sendDecision(action, details) {
  const { position, key } = currentRow;
  const outcome = await callApi("decision", { position, key, action, note: $("note").value, ...details }).catch((error) => {
    if (!error.issues) throw error;
    showRefusal(error);
  });
  if (!outcome) return;
  const { row, repairs, counts } = outcome;
  // Rows with the same text share a key and a decision.
  for (const listedRow of rows) if (listedRow.key === key) listedRow.status = row.status;
  showCounts(counts);
  showMessage([`${row.id}: ${STATUS_TEXTS[row.status]}`, ...repairs].join("; converted "), row.status);
  // A conversion changed what the reviewer typed, so the row stays open to show the saved value.
  await openRow((action !== "reopen" && !repairs.length && (await findAdjacentRow(1))) || row);
}

// Binds a decision to the row on screen, so that a double click cannot decide the next row unseen.
function requestDecision(action, details = {}) {
  const row = currentRow;
  enqueueTask(() => row === currentRow && sendDecision(action, details));
}

function saveRow(override) {
  if (isEdited || !currentRow.value) requestDecision("correct", { text: serializeValue(form.root), override });
  else requestDecision("accept", { override });
}

async function finishReview() {
  if (!confirmDiscard()) return;
  await callApi("finish", {});
  isEdited = false;
  document.onkeydown = null;
  document.body.replaceChildren(createElement("p", { id: "empty" }, "The review has ended, and every decision is saved. You can close this tab."));
}

function moveInColumn(input, step) {
  const cell = input.closest("td"), row = cell.parentElement[step > 0 ? "nextElementSibling" : "previousElementSibling"];
  row?.cells[cell.cellIndex].querySelector("input, textarea, select")?.focus();
}

function findShortcutAction({ code, key, altKey, ctrlKey, metaKey, target }) {
  const clickButton = (button) => button && (() => button.checkVisibility() && button.click());
  const moveToRow = (step) => () => enqueueTask(async () => {
    const row = await findAdjacentRow(step);
    if (row && confirmDiscard()) await openRow(row);
  });
  if (ctrlKey || metaKey) return key === "Enter" && clickButton($("save"));
  if (!altKey) return ["ArrowDown", "ArrowUp"].includes(key) && target.matches("td input") && (() => moveInColumn(target, key === "ArrowDown" ? 1 : -1));
  const clickLineButton = (name) => clickButton(target.closest("tr")?.querySelector(`:scope > .actions > .${name}`));
  const actions = { KeyJ: moveToRow(1), KeyK: moveToRow(-1), KeyN: () => form && focusNextDoubt(form), KeyA: clickLineButton("insert"), KeyX: clickLineButton("remove") };
  return actions[code] ?? clickButton([...document.querySelectorAll("[data-shortcut]")].find((button) => button.dataset.shortcut === code));
}

document.onkeydown = (event) => {
  // While Hangul is being composed, the keys belong to the input method.
  const action = !event.isComposing && findShortcutAction(event);
  if (!action) return;
  event.preventDefault();
  // A held key must not decide one row after another.
  if (!event.repeat || event.key.startsWith("Arrow")) action();
};
window.onbeforeunload = (event) => void (isEdited && event.preventDefault());
$("save").onclick = (event) => event.detail < 2 && saveRow(false);
$("reject").onclick = (event) => event.detail < 2 && requestDecision("reject");
$("override").onclick = () => saveRow(true);
$("undo").onclick = () => requestDecision("reopen");
$("more").onclick = () => enqueueTask(() => loadRows(rows));
$("status").onchange = $("search").onchange = () => enqueueTask(applyFilter);
$("finish").onclick = () => enqueueTask(finishReview);
$("help").onclick = () => $("shortcuts").showModal();

enqueueTask(async () => {
  const batch = await callApi("batch");
  schemas = batch.schemas;
  document.title = $("title").textContent = `${batch.name}: review`;
  if (!batch.counts.failed) $("status").value = "";
  showCounts(batch.counts);
  await applyFilter();
});
