// The input for one scalar. An input that the reviewer does not touch leaves its node unchanged.
import { createElement } from "./dom.js";
import { createAbsent, createNull, isEmpty, parseInput } from "./tree.js";

const FORMAT_HINTS = { date: "YYYY-MM-DD", "date-time": "YYYY-MM-DDThh:mm:ss", time: "hh:mm:ss" };
const BOOLEAN_TEXTS = new Map([["true", "Yes"], ["false", "No"]]);
const MAX_SINGLE_LINE_LENGTH = 80;

function describeEmptyValue(node, schema, option) {
  if (node.type === "absent" && schema.default) return `(default: ${schema.default})`;
  if (!isEmpty(node)) return "(empty text)";
  return FORMAT_HINTS[option.kind] ?? "(none)";
}

function createSelect(node, schema, option, onChange) {
  const empty = node.type === "absent" || !schema.nullable ? createAbsent() : createNull();
  const choices = [empty, ...option.choices];
  if (schema.nullable && schema.default && empty.type === "absent") choices.push(createNull());
  // An invalid value stays visible until the reviewer replaces it.
  if (!choices.some(({ json }) => json === node.json)) choices.push({ type: "scalar", json: node.json, text: node.text });
  const formatChoice = (choice) => (isEmpty(choice) ? describeEmptyValue(choice, schema, option) : (BOOLEAN_TEXTS.get(choice.json) ?? choice.text));
  const select = createElement("select", {}, ...choices.map((choice) => new Option(formatChoice(choice))));
  select.selectedIndex = choices.findIndex(({ json }) => json === node.json);
  select.oninput = () => onChange(choices[select.selectedIndex]);
  return select;
}

function createTextInput(node, schema, option, onChange) {
  const text = node.text ?? "", isMultiline = text.length > MAX_SINGLE_LINE_LENGTH || /[\r\n]/.test(text);
  const input = createElement(isMultiline ? "textarea" : "input", {
    value: text, spellcheck: false, autocomplete: "off", placeholder: text ? "" : describeEmptyValue(node, schema, option),
    className: ["integer", "number", "decimal"].includes(option.kind) ? "numeric" : "",
  });
  input.oninput = () => {
    onChange(parseInput(input.value, option, schema.nullable));
    input.placeholder = describeEmptyValue(node, schema, option);
  };
  return input;
}

export const createControl = (node, schema, option, onChange) => (option.choices ? createSelect : createTextInput)(node, schema, option, onChange);
