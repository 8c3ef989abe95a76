// The value that is being edited, as `forms.py` describes it. A node's `type` is `object` (with `members`),
// `array` (with `items`), `scalar` (with `json` and `text`) or `absent`. No number is ever parsed here.
const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/;

export const createAbsent = () => ({ type: "absent" });
export const createNull = () => ({ type: "scalar", json: "null", text: "" });
export const isEmpty = (node) => node.type === "absent" || node.json === "null";
export const isContainer = ({ kind, type }) => ["object", "array"].includes(kind ?? type);
export const getChildren = (node) => node.members ?? [...(node.items ?? []).entries()];

export function createValue({ kind, choices }) {
  if (kind === "object") return { type: "object", members: [] };
  if (kind === "array") return { type: "array", items: [] };
  return choices?.length === 1 ? { ...choices[0] } : createAbsent();
}

// The node keeps its evidence, so that the source still shows where the model read the old value.
export function replaceValue(node, value) {
  for (const name of ["members", "items", "json", "text"]) delete node[name];
  Object.assign(node, value);
}

// Text that is not a JSON number is sent as a string, for the server to convert exactly or to reject.
export function parseInput(text, { kind }, nullable) {
  const isNumeric = kind === "integer" || kind === "number";
  if (text === "" && (nullable || kind !== "string")) return nullable ? createNull() : createAbsent();
  return { type: "scalar", text, json: isNumeric && JSON_NUMBER.test(text.trim()) ? text.trim() : JSON.stringify(text) };
}

export function serializeValue(node) {
  if (node.type === "array") return `[${node.items.map(serializeValue).join(",")}]`;
  if (node.type !== "object") return node.json ?? "null";
  const members = node.members.filter(([, member]) => member.type !== "absent");
  return `{${members.map(([key, member]) => `${JSON.stringify(key)}:${serializeValue(member)}`).join(",")}}`;
}

export function* iterateNodes(node, path = []) {
  yield [node, path];
  for (const [step, child] of getChildren(node)) yield* iterateNodes(child, [...path, step]);
}

export const getChild = (node, step) => (typeof step === "number" ? node.items?.[step] : node.members?.find(([key]) => key === step)?.[1]);

// Attaches each issue to its node, or to the nearest ancestor if the path has no node.
export function attachIssues(root, issues) {
  for (const [node] of iterateNodes(root)) node.issues = [];
  for (const { path, message } of issues) {
    let node = root, depth = 0;
    while (depth < path.length && getChild(node, path[depth])) node = getChild(node, path[depth++]);
    node.issues.push(depth < path.length ? `${path.slice(depth).join(" › ")}: ${message}` : message);
  }
}

// Returns the member for `field`, after adding it if the object lacks it.
export function ensureMember(node, field, schemas) {
  const member = node.members.find(([key]) => field.keys.includes(key));
  if (member) return member[1];
  const { options, nullable } = schemas[field.schema];
  const child = field.required && !nullable && options.length === 1 && !isContainer(options[0]) ? createValue(options[0]) : createAbsent();
  node.members.push([field.keys[0], child]);
  return child;
}

// Returns the branch of a union that best fits `node`, unless the reviewer has selected one.
export function selectOption(node, { options }, schemas) {
  const scoreField = (field) => {
    const member = getChild(node, field.keys[0]), choices = schemas[field.schema].options[0]?.choices;
    if (!member || member.type === "absent") return field.required ? -1 : 0;
    return !choices || isEmpty(member) || choices.some(({ json }) => json === member.json) ? 1 : -100;
  };
  const scoreOption = (option) => {
    if (isContainer(node)) return option.kind === node.type ? (option.fields ?? []).reduce((sum, field) => sum + scoreField(field), 0) : -Infinity;
    if (isContainer(option)) return -1;
    if (option.choices) return option.choices.some(({ json }) => json === node.json) ? 2 : 0;
    return ["integer", "number"].includes(option.kind) === JSON_NUMBER.test(node.json) ? 1 : 0;
  };
  if (options.length > 1 && !options.includes(node.option)) node.option = options.toSorted((a, b) => scoreOption(b) - scoreOption(a) || 0)[0];
  return options.length > 1 ? node.option : options[0];
}
