// Values that are typed as text. The server reads them, as it reads any manifest (typed.py).

const [YAML, TEXTS, COMMAND] = ["$yaml", "$texts", "$command"];
const BRACKETS = { array: "[]", object: "{}" };
// Quotes are never wrong, so only the plainest words go without.
const PLAIN = /^(?!(y|n|yes|no|on|off|true|false|null)$)([a-z][\w./-]*|\d+(%|ms|s|Mbit))$/i;
const PLAIN_TEXT = /^\w([\w ./-]*\w)?$/;

const typedText = (value) => value?.[YAML] ?? value?.[TEXTS] ?? value?.[COMMAND];

export function isMapping(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value) && typedText(value) === undefined;
}

function holdsTexts({ type, items, additionalProperties }) {
  const inner = items ?? additionalProperties;
  return inner ? holdsTexts(inner) : type === "string";
}

/** A list or a mapping is typed without its outer brackets. */
export function fromText(text, schema) {
  if (schema.type === "string") return text;
  const [open = "", close = ""] = BRACKETS[schema.type] ?? [];
  return { [holdsTexts(schema) ? TEXTS : YAML]: open + text + close };
}

export function toText(value, schema) {
  if (value === undefined || value === "") return "";
  if (schema.type === "string" && typeof value === "string") return value;
  const text = flow(value, holdsTexts(schema) ? PLAIN_TEXT : PLAIN);
  return text[0] + text.at(-1) === BRACKETS[schema.type] ? text.slice(1, -1) : text;
}

export const fromCommand = (text) => ({ [COMMAND]: text });

export function toCommand(value) {
  if (!Array.isArray(value)) return toText(value, { type: "string" });
  const quoted = (word) =>
    /^[\w./:@%+,-][\w./:=@%+,-]*$/.test(word) ? word : `'${String(word).replaceAll("'", "'\\''")}'`;
  return value.map(quoted).join(" ");
}

function flow(value, plain) {
  if (Array.isArray(value)) return `[${value.map((item) => flow(item, plain)).join(", ")}]`;
  if (isMapping(value)) {
    const entries = Object.entries(value).map(([key, item]) => `${flow(key, plain)}: ${flow(item, plain)}`);
    return `{${entries.join(", ")}}`;
  }
  return typedText(value) ?? (typeof value === "string" && plain.test(value) ? value : JSON.stringify(value));
}
