const { schema, configurations, tables } = pageData;
const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

// The first `labelCount` columns are labels, and a row with an empty first cell continues the one above it.
function createTable(header, rows, labelCount) {
  const createRow = (tag, cells) => createElement("tr", cells[0] ? "" : "continued",
    ...cells.map((cell, index) => createElement(tag, index < labelCount ? "" : "number", cell)));
  const body = createElement("tbody", "");
  for (const cells of rows) body.append(createRow("td", cells));
  return createElement("table", "", createElement("thead", "", createRow("th", header)), body);
}

function createExample({ id, error, message, source, differences, difference_count: count }) {
  const summary = createElement("summary", "", createElement("span", "", String(id ?? "")),
    createElement("span", `status ${error ? "error" : "silently_wrong"}`, error ?? "silently wrong"),
    createElement("span", "", source?.slice(0, 200) ?? ""), createElement("span", "", formatCount(count, "differing fact")));
  return createElement("details", "", summary, createElement("div", "",
    count ? createTable(["Path", "Expected", "Got", "Evidence"], differences, 4) : "",
    count > differences.length ? createElement("p", "note", `and ${formatNumber(count - differences.length)} more`) : "",
    ...createBlock("Error", message, "final"), ...createBlock("Source", source)));
}

document.title = $("title").textContent = `${schema}: evaluation`;
$("about").textContent = `${formatCount(configurations[0].rows, "labelled row")} · ${formatCount(configurations.length, "configuration")}`;
for (const { name, f1, correct, silently_wrong: wrong, failed, worst } of configurations) {
  const counts = `${formatNumber(correct)} correct, ${formatNumber(wrong)} silently wrong, ${formatNumber(failed)} failed`;
  $("cards").append(createCard("", name, `F1 ${f1}`, counts));
  if (worst.length) $("examples").append(createElement("section", "", createElement("h2", "", `Worst examples of ${name}`), ...worst.map(createExample)));
}
for (const { title, header, rows, label_count: labelCount } of tables) {
  $("tables").append(createElement("section", "", createElement("h2", "", title), createTable(header, rows, labelCount)));
}
