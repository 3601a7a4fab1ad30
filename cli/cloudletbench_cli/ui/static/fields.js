// The labelled control for one value, chosen by its schema.

import { h, prose } from "./dom.js";
import { isSwept, valueAt } from "./draft.js";
import { optionFor, wordsFor } from "./labels.js";
import { fromCommand, fromText, toCommand, toText } from "./typed.js";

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
    options.map(([text, value]) => h("option", { value: String(value ?? "") }, text)),
  );
  control.selectedIndex = options.findIndex(([, value]) => value === chosen);
  control.addEventListener("change", () => choose(options[control.selectedIndex][1]));
  return control;
}

/** `blank` is what an emptied control stands for. */
export function field(schema, path, { set, redraw, blank }) {
  const choices = schema.type === "boolean" ? [true, false] : schema.enum;
  const choose = (chosen) => {
    set(chosen);
    redraw();
  };
  const control = choices ? choice(schema, path, choices, choose, blank) : textInput(schema, path, set, blank);
  const { label, hint } = wordsFor(path, schema);
  const element = labelled(label, control, isSwept(path) ? "The sweep sets this." : hint, findingSlot(path));
  const isLong = ["object", "array"].includes(schema.type) || control.hasAttribute("list");
  element.classList.toggle("wide", isLong || path.at(-1) === "endpoint");
  return element;
}

function choice(schema, path, choices, choose, blank) {
  const value = valueAt(path);
  const named = (one) => optionFor(path, one) ?? String(one);
  const options = [...new Set([...choices, value])]
    .filter((one) => one !== undefined)
    .map((one) => [named(one), one]);
  if (blank === undefined || value === undefined) {
    const unset = "default" in schema ? `Default: ${named(schema.default)}` : wordsFor(path).unset;
    options.unshift([blank === undefined ? unset : "Choose one", undefined]);
  }
  return select(idOf(path), options, value, choose);
}

function suggestionsFor(path) {
  if (path.slice(-2).join(".") === "vision.model") return "models";
  if (path.at(-1) !== "path" || ["claim", "protocol", "metrics"].some((key) => path.includes(key))) return false;
  return path.includes("sweep") ? "sweep-paths" : "local-paths";
}

function textInput(schema, path, set, blank) {
  const isCommand = path.at(-1) === "command";
  return h("input", {
    id: idOf(path),
    type: "text",
    value: isCommand ? toCommand(valueAt(path)) : toText(valueAt(path), schema),
    placeholder: isCommand ? "like python service.py" : (schema.default ?? EXAMPLES[schema.unit ?? schema.type]),
    list: suggestionsFor(path),
    autocomplete: "off",
    spellcheck: "false",
    oninput({ target }) {
      const text = target.value.trim();
      set(text === "" ? blank : isCommand ? fromCommand(text) : fromText(text, schema));
    },
  });
}
