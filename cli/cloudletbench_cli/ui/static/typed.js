// Values that are typed as YAML. The server reads them, as it reads any manifest.

const TYPED = "$yaml";
const BRACKETS = { array: "[]", object: "{}" };
// Quotes are never wrong, so only the plainest words go without.
const PLAIN = /^(?!(y|n|yes|no|on|off|true|false|null)$)([a-z][\w./-]*|\d+(%|ms|s|Mbit))$/i;

export function isMapping(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(TYPED in value);
}

/** A list or a mapping is typed without its outer brackets. */
export function fromText(text, type) {
  const [open = "", close = ""] = BRACKETS[type] ?? [];
  return { [TYPED]: open + text + close };
}

export function toText(value, type) {
  if (value === undefined || value === "") return "";
  const text = flow(value);
  return text[0] + text.at(-1) === BRACKETS[type] ? text.slice(1, -1) : text;
}

function flow(value) {
  if (Array.isArray(value)) return `[${value.map(flow).join(", ")}]`;
  if (isMapping(value)) {
    return `{${Object.entries(value)
      .map(([key, item]) => `${flow(key)}: ${flow(item)}`)
      .join(", ")}}`;
  }
  return value?.[TYPED] ?? (typeof value === "string" && PLAIN.test(value) ? value : JSON.stringify(value));
}
