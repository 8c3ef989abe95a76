// The form, generated from the schema. Typing changes a node in place; a structural edit renders the form again.
import { createControl } from "./controls.js";
import { $, createButton, createElement, formatLabel } from "./dom.js";
import { highlightEvidence } from "./source.js";
import { attachIssues, createAbsent, createNull, createValue, ensureMember, getChild, isContainer, isEmpty, iterateNodes, replaceValue, selectOption } from "./tree.js";

const ANY_SCHEMA_INDEX = 1, ITEMS_PER_PAGE = 500;
// In characters.
const MIN_COLUMN_WIDTH = 7, MAX_COLUMN_WIDTH = 30;
const KIND_NAMES = { string: "Text", integer: "Whole number", boolean: "Yes or no", array: "List", object: "Group" };
export const listProblems = (node) => (node.issues?.length ? node.issues : node.doubt ? [node.doubt] : []);

export class Form {
  constructor(schemas, root, onEdit) {
    Object.assign(this, { schemas, root, onEdit });
    if (root.type === "absent" && schemas[0].options.length) replaceValue(root, createValue(schemas[0].options[0]));
    this.render();
  }

  render() {
    this.elements = new Map();
    const { scrollTop } = $("editor");
    $("form").replaceChildren(this.renderValue(this.root, this.schemas[0], "Value"));
    $("editor").scrollTop = scrollTop;
  }

  showIssues(issues) {
    attachIssues(this.root, issues);
    this.render();
  }

  focusNode(target) {
    const [, path] = iterateNodes(this.root).find(([node]) => node === target) ?? [];
    if (!path) return;
    if (!this.elements.has(target)) {
      path.reduce((node, step) => getChild(Object.assign(node, { pageIndex: Math.floor(step / ITEMS_PER_PAGE) || 0 }), step), this.root);
      this.render();
    }
    const element = this.elements.get(target);
    (element.querySelector("input, textarea, select") ?? element.querySelector("button"))?.focus();
  }

  // `edit` changes the tree, and returns the node to focus.
  editStructure(edit) {
    const target = edit();
    this.render();
    this.onEdit();
    this.focusNode(target);
  }

  replaceNode(node, value) {
    this.editStructure(() => (replaceValue(node, value), node));
  }

  renderValue(node, schema, label, isRequired = true) {
    const option = selectOption(node, schema, this.schemas) ?? { kind: "string" };
    const element = createElement("div", { className: "value" });
    if (schema.options.length > 1) element.append(this.renderOptionSelect(node, schema, label));
    if (!isContainer(node) && !isContainer(option)) element.append(this.renderScalar(node, schema, option, label, element));
    else if (isEmpty(node)) element.append(createButton("Add", `Add ${label}`, () => this.replaceNode(node, createValue(option))));
    else {
      const isMismatch = node.type !== option.kind;
      // A value of the wrong type is shown as it is, so that the reviewer can copy from it before clearing it.
      if (isMismatch) element.append(this.renderValue(node, this.schemas[ANY_SCHEMA_INDEX], label).querySelector(":scope > :not(.option, .problem, .clear)"));
      else element.append(node.type === "object" ? this.renderObject(node, option) : this.renderArray(node, option, label));
      if (isMismatch || schema.nullable || !isRequired) {
        element.append(createButton("Clear", `Clear ${label}`, () => this.replaceNode(node, schema.nullable ? createNull() : createAbsent()), { className: "clear" }));
      }
    }
    this.elements.set(node, element);
    return this.addProblems(node, element);
  }

  addProblems(node, element) {
    const problems = listProblems(node).map((text) => createElement("p", { className: "problem" }, text));
    if (problems.length) element.classList.add(node.issues?.length ? "failed" : "doubtful");
    element[isContainer(node) ? "prepend" : "append"](...problems);
    return element;
  }

  renderOptionSelect(node, { options }, label) {
    const formatOption = ({ kind, title }) => (kind === "object" && title) || KIND_NAMES[kind] || formatLabel(kind);
    const select = createElement("select", { className: "option", ariaLabel: `Type of ${label}` }, ...options.map((option) => new Option(formatOption(option))));
    select.selectedIndex = options.indexOf(node.option);
    select.oninput = () => this.replaceNode(node, createValue((node.option = options[select.selectedIndex])));
    return select;
  }

  renderScalar(node, schema, option, label, element) {
    const control = createControl(node, schema, option, (value) => {
      replaceValue(node, value);
      Object.assign(node, { issues: [], doubt: null });
      element.className = "value corrected";
      for (const problem of element.querySelectorAll(".problem")) problem.remove();
      control.ariaInvalid = control.ariaDescription = null;
      this.onEdit();
    });
    const onfocus = () => highlightEvidence((this.focusedNode = node).evidence);
    return Object.assign(control, { onfocus, ariaLabel: label, ariaInvalid: node.issues?.length ? "true" : null, ariaDescription: listProblems(node).join("; ") || null });
  }

  // Returns the declared fields of the object, then the members that the schema does not declare.
  listMembers(node, { fields, map_value: mapValue }) {
    const declared = fields.map((field) => ({
      label: field.title ?? formatLabel(field.keys[0]), child: ensureMember(node, field, this.schemas), schema: this.schemas[field.schema], isRequired: field.required,
    }));
    const undeclared = node.members.filter(([, child]) => !declared.some((member) => member.child === child));
    return [...declared, ...undeclared.map(([label, child]) => ({ label, child, schema: this.schemas[mapValue ?? ANY_SCHEMA_INDEX], isRemovable: true }))];
  }

  renderObject(node, option) {
    const getRank = ({ child }) => (isContainer(child) ? 3 : child.issues?.length ? 0 : child.doubt ? 1 : 2);
    const fields = this.listMembers(node, option).toSorted((a, b) => getRank(a) - getRank(b)).map(({ label, child, schema, isRequired, isRemovable }) => {
      const removeMember = () => this.editStructure(() => ((node.members = node.members.filter(([, member]) => member !== child)), node));
      const name = createElement("span", { className: "label", title: schema.description ?? "", onclick: () => this.focusNode(child) }, label);
      return createElement("div", { className: isContainer(child) ? "field group" : "field" }, name,
        this.renderValue(child, schema, label, isRequired || isRemovable === true), isRemovable ? createButton("×", `Remove ${label}`, removeMember, { className: "icon" }) : "");
    });
    return createElement("div", { className: "object" }, ...fields, option.map_value === null ? "" : this.renderKeyInput(node));
  }

  renderKeyInput(node) {
    const input = createElement("input", { placeholder: "Name of a new entry", ariaLabel: "Name of a new entry" });
    const addMember = () => input.value && this.editStructure(() => getChild(node, input.value) ?? node.members[node.members.push([input.value, createAbsent()]) - 1][1]);
    return createElement("div", { className: "field" }, input, createButton("Add entry", "Add entry", addMember));
  }

  renderArray(node, option, label) {
    const getSchema = (index) => this.schemas[option.prefix_items[index] ?? option.item];
    const insertItem = (index) => this.editStructure(() => {
      const { options } = getSchema(index);
      node.items.splice(index, 0, options.length ? createValue(options[0]) : createAbsent());
      return node.items[index];
    });
    const removeItem = (index) => this.editStructure(() => (node.items.splice(index, 1), node.items[index] ?? node.items.at(-1) ?? node));
    const pageCount = Math.ceil(node.items.length / ITEMS_PER_PAGE);
    const offset = Math.max(Math.min(node.pageIndex ?? 0, pageCount - 1), 0) * ITEMS_PER_PAGE;
    const items = node.items.slice(offset, offset + ITEMS_PER_PAGE);
    const columns = this.listColumns(items, option);
    const rows = items.map((item, itemIndex) => {
      const index = offset + itemIndex, itemLabel = `${label} ${index + 1}`;
      const cells = columns
        ? this.listMembers(item, getSchema(index).options[0]).map((member) => this.renderValue(member.child, member.schema, `${itemLabel} ${member.label}`, member.isRequired))
        : [this.renderValue(item, getSchema(index), itemLabel)];
      // In a table, an issue of the whole item is shown under its first cell.
      if (columns && item.issues?.length) this.addProblems(item, cells[0]);
      const row = createElement("tr", {}, createElement("th", { scope: "row" }, index + 1), ...cells.map((cell) => createElement("td", {}, cell)),
        createElement("td", { className: "actions" },
          createButton("+", `Add below ${itemLabel}`, () => insertItem(index + 1), { className: "icon insert", tabIndex: -1 }),
          createButton("×", `Remove ${itemLabel}`, () => removeItem(index), { className: "icon remove", tabIndex: -1 })));
      if (columns) this.elements.set(item, row);
      return row;
    });
    const header = columns ? createElement("thead", {}, createElement("tr", {}, ...["", ...columns, ""].map((text) => createElement("th", {}, text)))) : "";
    const table = createElement("table", { ariaLabel: label }, header, createElement("tbody", {}, ...rows));
    if (columns) this.setColumnWidths(table, columns, items, getSchema(0).options[0]);
    return createElement("div", { className: "array" }, pageCount > 1 ? this.renderPageSelect(node, pageCount, offset) : "", table,
      createButton("Add line", `Add to ${label}`, () => insertItem(node.items.length)));
  }

  // Returns the column labels if `items` are objects of one class with only its fields, and otherwise null.
  listColumns(items, { item, prefix_items: prefixItems }) {
    const { options } = this.schemas[item], fields = options[0]?.fields;
    if (prefixItems.length || options.length !== 1 || !fields?.length || !items.length) return null;
    const isRegular = (node) => node.type === "object" && this.listMembers(node, options[0]).length === fields.length;
    return items.every(isRegular) ? this.listMembers(items[0], options[0]).map(({ label }) => label) : null;
  }

  // The widths come from the text, so that the browser need not lay out the lines that are off screen.
  setColumnWidths(table, columns, items, option) {
    const measureNode = (node) => (isContainer(node) ? MAX_COLUMN_WIDTH : Math.min(node.text?.length ?? 0, MAX_COLUMN_WIDTH));
    const lengths = items.map((item) => this.listMembers(item, option).map(({ child }) => measureNode(child)));
    const widths = columns.map((_, index) => Math.max(MIN_COLUMN_WIDTH, ...lengths.map((row) => row[index])) + 3);
    table.style.setProperty("--columns", widths.map((width) => `minmax(0, ${width}fr)`).join(" "));
    table.style.minWidth = `${widths.reduce((sum, width) => sum + width) * 0.8 + 10}ch`;
  }

  renderPageSelect(node, pageCount, offset) {
    const formatRange = (_, index) => new Option(`Lines ${index * ITEMS_PER_PAGE + 1} to ${Math.min((index + 1) * ITEMS_PER_PAGE, node.items.length)}`);
    const select = createElement("select", { className: "option", ariaLabel: "Lines to show" }, ...Array.from({ length: pageCount }, formatRange));
    select.selectedIndex = offset / ITEMS_PER_PAGE;
    select.oninput = () => {
      node.pageIndex = select.selectedIndex;
      this.render();
      this.focusNode(node);
    };
    return select;
  }
}
