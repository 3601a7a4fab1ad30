// The labelled control for one value, chosen by its schema.

import { h, prose } from "./dom.js";
import { setValue, valueAt } from "./draft.js";
import { fromText, toText } from "./typed.js";

const EXAMPLES = {
  duration: "like 20ms or 5s",
  rate: "like 50Mbit",
  percentage: "like 5%",
  array: "one, another",
  object: "key: value, key: value",
};

export function idOf(path) {
  return `field-${encodeURIComponent(path.join("."))}`;
}

export function labelOf(name) {
  if (name === "openai") return "OpenAI";
  const words = String(name).replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  const spelt = words.replace(/\b(api|cpu|gpu|url|fps|jpeg|tls|http)\b/, (letters) => letters.toUpperCase());
  return spelt[0].toUpperCase() + spelt.slice(1);
}

/** Where mistakes and notes about the path appear. */
export function findingSlot(path, id = idOf(path)) {
  return h("div.findings", { id: `${id}-findings`, "data-path": JSON.stringify(path) });
}

export function labelled(label, control, description, slot) {
  const hintId = `${control.id}-hint`;
  control.setAttribute("aria-describedby", `${slot?.id ?? ""} ${hintId}`.trim());
  return h(
    "div.field",
    { title: description },
    h("label", { for: control.id }, label),
    control,
    slot,
    h("p.hint", { id: hintId }, prose(description)),
  );
}

export function select(id, options, chosen, choose) {
  const control = h(
    "select",
    { id },
    options.map(([text]) => h("option", {}, text)),
  );
  control.selectedIndex = options.findIndex(([, value]) => value === chosen);
  control.addEventListener("change", () => choose(options[control.selectedIndex][1]));
  return control;
}

/** `blank` is what an emptied control stands for. */
export function field(schema, path, { redraw, blank, label = labelOf(path.at(-1)) }) {
  const choices = schema.type === "boolean" ? [true, false] : schema.enum;
  const control = choices ? choice(schema, path, choices, redraw, blank) : textInput(schema, path, blank);
  const element = labelled(label, control, schema.description, findingSlot(path));
  element.classList.toggle("wide", ["object", "array"].includes(schema.type) || control.hasAttribute("list"));
  return element;
}

function choice(schema, path, choices, redraw, blank) {
  const value = valueAt(path);
  const options = [...new Set([...choices, value])]
    .filter((one) => one !== undefined)
    .map((one) => [String(one), one]);
  if (blank === undefined || value === undefined) {
    const unset = "default" in schema ? `${schema.default} (default)` : "default";
    options.unshift([blank === undefined ? unset : "choose one", undefined]);
  }
  return select(idOf(path), options, value, (chosen) => {
    setValue(path, chosen);
    redraw();
  });
}

function textInput(schema, path, blank) {
  const value = valueAt(path);
  const isText = schema.type === "string";
  const suggestions = path.includes("sweep") ? "sweep-paths" : !path.includes("claim") && "local-paths";
  return h("input", {
    id: idOf(path),
    type: "text",
    value: isText && typeof value === "string" ? value : toText(value, schema.type),
    placeholder: schema.default ?? EXAMPLES[schema.unit ?? schema.type],
    list: path.at(-1) === "path" && suggestions,
    autocomplete: "off",
    spellcheck: "false",
    oninput({ target }) {
      const text = target.value.trim();
      setValue(path, text === "" ? blank : isText ? text : fromText(text, schema.type));
    },
  });
}
