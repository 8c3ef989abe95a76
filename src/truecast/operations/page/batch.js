const { summary, timeline, rows, cost } = pageData;
const PAGE_SIZE = 50, MAX_BARS = 8;
const PURPOSES = { ask: "first request", reask: "retry", mend: "field correction", continue: "continuation", screen: "source check",
  verify: "verification", reread: "second reading", scope: "scope question", chunk: "chunk" };
const formatCompact = (n) => n.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });
const formatPercent = (fraction) => fraction.toLocaleString("en", { style: "percent", maximumSignificantDigits: fraction < 0.1 ? 2 : 3 });
const formatTime = (at, style) => new Date(at * 1000).toLocaleString("en-GB", style);

function createSvgElement(tag, attributes, ...children) {
  const node = document.createElementNS($("tokens").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function drawHeader() {
  const { first_try, final, tokens, calls, saved_by_repair: saved } = summary;
  document.title = $("title").textContent = `${summary.schema}: batch report`;
  const last = timeline.length && `last row ${formatTime(timeline.at(-1).at, { dateStyle: "medium", timeStyle: "short" })}`;
  $("about").textContent = [summary.model, last, !summary.finished && "the run is not finished"].filter(Boolean).join(" · ");
  const cards = [
    ["", "Rows", formatNumber(summary.rows), Object.entries(summary.by_status).map(([name, n]) => `${formatNumber(n)}\u00a0${name}`).join(", ")
      + (summary.overridden ? ` (${formatNumber(summary.overridden)}\u00a0overridden)` : "")],
    ["", "First-try errors", formatPercent(first_try.rate), `${formatNumber(first_try.failed)} rows`],
    [final.failed ? "final" : "", "Final errors", formatPercent(final.rate), `${formatNumber(final.failed)} rows, before review`],
    ["", "Tokens", formatCompact(tokens.total), `${formatCompact(tokens.input_tokens)} in, ${formatCompact(tokens.output_tokens)} out`],
    ["", "Cost", cost, summary.cost === null ? "a model has no known price" : "USD, at list prices"],
    ["saved", "Calls saved by repair", formatNumber(saved.calls), `${formatNumber(calls.total)} calls were made`],
  ];
  $("cards").append(...cards.map((card) => createCard(...card)));
}

// `getStack` returns a bucket's stack, from the bottom up, as {colorClass: total}. Each is drawn per row.
function drawColumns(chart, getStack, format) {
  const left = 44, width = 510, top = 8, height = 138, step = width / timeline.length;
  const totals = timeline.map((bucket) => Object.values(getStack(bucket)).reduce((a, b) => a + b) / bucket.rows);
  const maxTotal = Math.max(...totals, 0) || 1, unit = 10 ** Math.floor(Math.log10(maxTotal));
  const axisMax = Math.ceil(maxTotal / unit) * unit;
  for (const fraction of [0, 0.5, 1]) {
    const y = top + height * (1 - fraction);
    chart.append(createSvgElement("line", { x1: left, x2: left + width, y1: y, y2: y }));
    chart.append(createSvgElement("text", { x: left - 6, y: y + 4, "text-anchor": "end" }, format(axisMax * fraction)));
  }
  timeline.forEach((bucket, index) => {
    const column = createSvgElement("g", {}, createSvgElement("title", {}, `${format(totals[index])}, over ${formatNumber(bucket.rows)} rows up to ${formatTime(bucket.at)}`));
    let y = top + height;
    for (const [colorClass, total] of Object.entries(getStack(bucket))) {
      const size = (height * total) / bucket.rows / axisMax;
      column.append(createSvgElement("rect", { class: colorClass, x: left + (index + 0.1) * step, y: (y -= size), width: step * 0.8, height: size }));
    }
    chart.append(column);
  });
  if (!timeline.length) return;
  const isOneDay = formatTime(timeline[0].at, { dateStyle: "short" }) === formatTime(timeline.at(-1).at, { dateStyle: "short" });
  ["start", "middle", "end"].forEach((anchor, index) => {
    const { at } = timeline[Math.round(((timeline.length - 1) * index) / 2)];
    const label = formatTime(at, isOneDay ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
    chart.append(createSvgElement("text", { x: left + (width * index) / 2, y: 164, "text-anchor": anchor }, label));
  });
}

// `series` is {colorClass: {name: count}}. With a `filter`, a click on a bar shows its rows.
function drawBars(chart, series, filter) {
  const counts = new Map();
  for (const [colorClass, byName] of Object.entries(series)) {
    for (const [name, count] of Object.entries(byName)) counts.set(name, [...(counts.get(name) ?? []), [colorClass, count]]);
  }
  const getMaxCount = (bars) => Math.max(...bars.map(([, count]) => count));
  const ranked = [...counts].sort(([, a], [, b]) => getMaxCount(b) - getMaxCount(a));
  for (const [name, bars] of ranked.slice(0, MAX_BARS)) {
    const track = createElement("span", "track", ...bars.map(([colorClass]) => createElement("i", colorClass)));
    bars.forEach(([, count], index) => (track.children[index].style.width = `${count && Math.max(1, (100 * count) / getMaxCount(ranked[0][1]))}%`));
    const countLabel = bars.map(([, count]) => formatNumber(count)).join(" / ");
    const bar = createElement(filter ? "button" : "div", "bar", createElement("span", "", name), createElement("span", "", countLabel), track);
    bar.title = name;
    if (filter) bar.onclick = () => filterBy(filter, name);
    chart.append(bar);
  }
  if (!ranked.length) chart.append(createElement("p", "note", "None."));
  if (ranked.length > MAX_BARS) chart.append(createElement("p", "note", `and ${ranked.length - MAX_BARS} more`));
}

function drawEvidence({ evidence, evidence_count: count, status }) {
  if (!evidence.length) return "";
  const createRow = (tag, className, cells) => createElement("tr", className, ...cells.map((cell) => createElement(tag, "", cell)));
  const drawPassage = ([before, text, after]) => (text ? createElement("span", "", before, createElement("mark", "", text), after) : "");
  const body = evidence.map(({ path, value, status, doubt, page, passage }) =>
    createRow("td", doubt ? "doubtful" : "", [path, value, doubt ?? status, String(page ?? ""), drawPassage(passage)]));
  const header = createElement("thead", "", createRow("th", "", ["Field", "Value", "Evidence", "Page", "Source"]));
  return createElement("div", "evidence", createElement("h3", "", status === "corrected" ? "Evidence for the model's value, before the correction" : "Evidence"),
    createElement("table", "", header, createElement("tbody", "", ...body)),
    count > evidence.length ? createElement("p", "note", `and ${formatNumber(count - evidence.length)} more values`) : "");
}

function drawRow(row) {
  const outcome = row.error.length ? row.error[Math.min(1, row.error.length - 1)] : row.tags.repair.join(", ");
  const cells = [row.id, getTags(row, "status").at(-1), row.source.slice(0, 200), outcome, `${formatNumber(row.tokens)} tokens`];
  const node = createElement("details", "", createElement("summary", "", ...cells.map((text, index) => createElement("span", index === 1 ? `status ${text}` : "", text))));
  const outcomes = createElement("div", "", ...createBlock(`Source of ${row.id}`, row.source || "(empty)"),
    ...createBlock(row.status === "corrected" ? "Value, corrected by a person" : "Value", row.value),
    ...createBlock("Rules that the reviewer overrode", row.overrides.join("\n"), "overridden"),
    ...createBlock("Error", row.error.join("\n"), "final"), ...createBlock("Repairs", row.repairs.join("\n")), ...createBlock("Note", row.note));
  const calls = createElement("div", "", ...row.attempts.flatMap((call, index) => [
    createElement("h3", "", `Call ${index + 1}: ${PURPOSES[call.purpose] ?? call.purpose} (${call.about})`),
    call.reply === null ? "" : createElement("pre", "", call.reply || "(empty)"),
    call.error.length ? createElement("pre", "final", call.error.join("\n")) : "",
  ]));
  node.append(createElement("div", "", outcomes, calls, drawEvidence(row)));
  return node;
}

const FILTERS = ["status", "kind", "field", "repair"];
const getTags = (row, filter) => (filter === "status" ? [row.status, ...(row.overrides.length ? ["overridden"] : [])] : row.tags[filter]);
const normalizeText = (text) => text.normalize("NFC").toLowerCase();
const getSearchText = (row) => (row.text ??= normalizeText(
  [row.id, row.source, row.value, row.note, row.error, row.repairs, row.attempts.map((call) => [call.reply, call.error])].flat(3).join("\n")));
let matches = rows;

function showMore() {
  const shown = $("rows").children.length;
  $("rows").append(...matches.slice(shown, shown + PAGE_SIZE).map(drawRow));
  $("more").hidden = $("rows").children.length === matches.length;
  $("count").textContent = `Showing ${formatNumber($("rows").children.length)} of ${formatNumber(matches.length)} matching rows.`;
}

function applyFilters() {
  const query = normalizeText($("search").value.trim()), activeFilters = FILTERS.filter((filter) => $(filter).value);
  matches = rows.filter((row) => activeFilters.every((filter) => getTags(row, filter).includes($(filter).value)) && (!query || getSearchText(row).includes(query)));
  $("rows").replaceChildren();
  showMore();
}

function filterBy(filter, name) {
  for (const id of ["search", ...FILTERS]) $(id).value = "";
  // A name may have no option if all of its rows were omitted.
  if (![...$(filter).options].some((option) => option.value === name)) $(filter).add(new Option(name, name));
  $(filter).value = name;
  applyFilters();
  $("list").scrollIntoView();
}

function drawList() {
  for (const filter of FILTERS) {
    for (const name of [...new Set(rows.flatMap((row) => getTags(row, filter)))].sort()) $(filter).add(new Option(name, name));
  }
  const omittedCounts = Object.entries(summary.by_status)
    .map(([status, count]) => [status, count - rows.filter((row) => row.status === status).length])
    .filter(([, count]) => count).map(([status, count]) => `${formatNumber(count)} ${status}`);
  $("omitted").hidden = !omittedCounts.length;
  $("omitted").textContent = `To limit the file size, this list has ${formatNumber(rows.length)} of the ${formatNumber(summary.rows)} rows, and omits ${omittedCounts.join(", ")}. The charts count every row.`;
  $("filters").oninput = applyFilters;
  $("more").onclick = showMore;
  applyFilters();
}

// Both stages get a bar for each name, so that the two counts are always in the same order.
function getSeriesByStage(key) {
  const first = summary.first_try[key], final = summary.final[key];
  const zeros = Object.fromEntries(Object.keys({ ...first, ...final }).map((name) => [name, 0]));
  return { final: { ...zeros, ...final }, first: { ...zeros, ...first } };
}

drawHeader();
drawColumns($("failures"), (bucket) => ({ final: bucket.failed, first: bucket.recovered, outage: bucket.outage }), formatPercent);
drawColumns($("tokens"), (bucket) => ({ output: bucket.output_tokens, input: bucket.input_tokens }), formatCompact);
drawBars($("by-field"), getSeriesByStage("by_field"), "field");
drawBars($("by-kind"), { ...getSeriesByStage("by_kind"), outage: summary.provider_errors }, "kind");
drawBars($("by-repair"), { saved: summary.repairs }, "repair");
const callCounts = Object.entries(summary.calls.by_purpose).map(([purpose, count]) => [PURPOSES[purpose] ?? purpose, count]);
drawBars($("by-purpose"), { output: Object.fromEntries(callCounts), saved: { "not needed": summary.saved_by_repair.calls } });
drawList();
