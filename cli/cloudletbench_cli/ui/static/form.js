// Draws the form for a part of the draft from its schema.

import { opening } from "./api.js";
import { h, prose, put } from "./dom.js";
import { hasConversations, setValue, valueAt } from "./draft.js";
import { field, findingSlot, idOf, labelOf, labelled, select } from "./fields.js";
import { isMapping, toText } from "./typed.js";

/** Shown first, even when they are not set. Any other field waits under "More". */
const PROMINENT = `task shift order count look images classes corruption severity stepEnds
  users weight arrival model link preset delay loss rate groups thinkTime wordsPerMinute interrupt
  openai.extraBody openai.headers
  compression pruning criterion ratio quantisation quantisation.mode
  method search sampler trials period backend.nodeSelector
  objective profile percentile duration repetitions sweep axes capacity shaping spec.seed`.split(/\s+/);
/** A profile's bounds are those of frames. */
const FOR_CONVERSATIONS = PROMINENT.flatMap((name) =>
  name === "profile" ? ["firstToken", "betweenTokens"] : name,
);

export class Form {
  /** `redraw(id)` draws the step again, and focuses that element. */
  constructor(redraw) {
    this.redraw = redraw;
    this.opened = new Map();
    // So that a field stays where it is while it is being filled in.
    this.inFront = new Map();
    // What was switched off, for when it is switched on again.
    this.putAside = new Map();
  }

  /** `names` are those of the object's fields to draw. */
  fields(schema, path, names = namesIn(schema, valueAt(path))) {
    const value = valueAt(path) ?? {};
    const variants = (schema.variants ?? []).filter((name) => names.includes(name));
    const chosen = variants.find((name) => name in value);
    const needing = (variant) =>
      (schema.needs ?? []).filter((pair) => pair[1] === variant).map(([name]) => name);
    const unchosen = variants.filter((name) => name !== chosen).flatMap((name) => [name, ...needing(name)]);
    const others = names.filter((name) => name !== chosen && (name in value || !unchosen.includes(name)));
    const isRequired = (name) =>
      schema.required?.includes(name) || schema.needs?.some((pair) => pair[0] === chosen && pair[1] === name);

    const key = `${idOf(path)}-${names[0]}`;
    if (!this.inFront.has(key)) this.inFront.set(key, Object.keys(value));
    const first = hasConversations() ? FOR_CONVERSATIONS : PROMINENT;
    const rank = (name) => first.findIndex((one) => one === name || one === `${path.at(-1)}.${name}`);
    // `instead` is a field with which neither a name nor a variant is needed.
    const shown = [...this.inFront.get(key), ...(schema.instead ? ["name", schema.instead] : [])];
    const isInFront = (name) => isRequired(name) || rank(name) >= 0 || shown.includes(name);
    const draw = (name) => this.#member(schemaOf(schema, path, name), [...path, name], isRequired(name));
    const front = others.filter(isInFront);
    const behind = others.filter((name) => !isInFront(name));
    const prominent = front.filter((name) => rank(name) >= 0).sort((a, b) => rank(a) - rank(b));
    const rest = [...prominent, ...front.filter((name) => rank(name) < 0 && name !== "name")];
    const isGroup = (name) => hasFields(schemaOf(schema, path, name));
    return h(
      "div.fields",
      {},
      front.includes("name") && draw("name"),
      variants.length > 0 && this.#variantChoice(schema, path, variants, chosen, needing),
      chosen && this.#variant(schema.properties[chosen], [...path, chosen]),
      rest.filter((name) => !isGroup(name)).map(draw),
      rest.filter(isGroup).map(draw),
      behind.length > 0 &&
        this.fold(
          "details.more",
          `${key}-more`,
          `More: ${behind.map(labelOf).join(", ")}`,
          h("div.fields", {}, behind.map(draw)),
        ),
    );
  }

  #member(schema, path, isRequired) {
    const value = valueAt(path);
    if (!isDrawable(schema, value))
      return this.#plain(schema, path, isRequired && schema.enum ? "" : undefined);
    const id = idOf(path);
    const label = labelOf(path.at(-1));
    const toggle = () => {
      if (value !== undefined) this.putAside.set(id, value);
      setValue(path, value === undefined ? (this.putAside.get(id) ?? initial(schema)) : undefined);
      this.redraw(id);
    };
    const box = { type: "checkbox", id, checked: value !== undefined, "aria-describedby": `${id}-findings` };
    const isOn = isRequired || value !== undefined;
    return h(
      `fieldset.group.${isOn ? "on" : "off"}`,
      {},
      h(
        "legend",
        {},
        isRequired ? h("span", {}, label) : h("label", {}, h("input", { ...box, onchange: toggle }), label),
        h("span.hint", {}, prose(schema.description)),
      ),
      findingSlot(path),
      isOn && (schema.items ? this.#list(schema, path) : this.fields(schema, path)),
    );
  }

  /** Also for a value of the wrong shape, which can then be seen and cleared. */
  #plain(schema, path, blank) {
    const shown = hasFields(schema) ? { description: schema.description } : schema;
    return field(shown, path, { redraw: () => this.redraw(idOf(path)), blank });
  }

  #variantChoice(schema, path, variants, chosen, needing) {
    const id = `${idOf(path)}-variant`;
    const choose = (variant) => {
      for (const name of chosen ? [chosen, ...needing(chosen)] : []) {
        this.putAside.set(idOf([...path, name]), valueAt([...path, name]));
        setValue([...path, name], undefined);
      }
      for (const name of variant ? [variant, ...needing(variant)] : []) {
        const fresh = name === variant ? initial(schema.properties[name]) : undefined;
        setValue([...path, name], this.putAside.get(idOf([...path, name])) ?? fresh);
      }
      this.redraw(id);
    };
    const options = variants.map((name) => [name, name]);
    if (schema.properties.pools && valueAt([...path, "pools"])) options.push(["each pool", undefined]);
    if (schema.instead && valueAt([...path, schema.instead])) options.push(["its usual folder", undefined]);
    const control = select(id, options, chosen, choose);
    const described = chosen && schema.properties[chosen];
    return labelled("Given by", control, described?.properties && described.description);
  }

  #variant(schema, path) {
    if (!isDrawable(schema, valueAt(path))) return this.#plain(schema, path, "");
    if (schema.items) return this.#member(schema, path, true);
    return h("div.variant", {}, findingSlot(path), this.fields(schema, path));
  }

  #list(schema, path) {
    const items = valueAt(path) ?? [];
    const id = idOf(path);
    const noun = labelOf(path.at(-1)).toLowerCase();
    const rewrite = (changed, focus, opened) => {
      for (const memory of [this.opened, this.inFront, this.putAside]) {
        for (const key of memory.keys()) if (key.startsWith(`${id}.`)) memory.delete(key);
      }
      if (opened) this.opened.set(focus, { open: true });
      setValue(path, changed.length ? changed : undefined);
      this.redraw(focus, `${id}-add`, id);
    };
    const rows = items.map((item, index) => {
      const place = [...path, index];
      const name = item.name ?? item.dataset ?? `${noun} ${index + 1}`;
      const moveTo = (other, way) => () =>
        items[other] && rewrite(items.with(index, items[other]).with(other, item), `${id}.${other}-${way}`);
      const tool = (way, sign, label, onclick, isOff) =>
        h(
          "button.tool",
          {
            id: `${id}.${index}-${way}`,
            type: "button",
            "aria-label": label,
            title: label,
            "aria-disabled": isOff && "true",
            onclick,
          },
          sign,
        );
      const isNamed = "name" in schema.items.properties;
      const summary = h("span");
      const summarise = () =>
        put(summary, h("strong", {}, String(item.name ?? name)), " ", h("span.gist", {}, gist(item)));
      summarise();
      const body = [findingSlot(place), this.fields(schema.items, place)];
      return h(
        "li",
        { oninput: summarise },
        isNamed ? this.fold("details", `${idOf(place)}-item`, summary, body) : body,
        h(
          "span.tools",
          {},
          isNamed && tool("up", "↑", `Move ${name} up`, moveTo(index - 1, "up"), index === 0),
          isNamed &&
            tool("down", "↓", `Move ${name} down`, moveTo(index + 1, "down"), index === items.length - 1),
          tool("remove", "×", `Remove ${name}`, () => rewrite(items.toSpliced(index, 1))),
        ),
      );
    });
    const added = `${id}.${items.length}-item`;
    const add = () => rewrite([...items, nextItem(schema.items, items)], added, true);
    return [
      h("ol.items", {}, rows),
      h("button.small", { id: `${id}-add`, type: "button", onclick: add }, `Add to ${noun}`),
    ];
  }

  fold(name, id, summary, content) {
    const details = h(name, { open: this.opened.get(id)?.open }, h("summary", { id }, summary), content);
    // The element is kept, since its toggle event may come only after the next drawing.
    this.opened.set(id, details);
    return details;
  }
}

/** With those that the schema does not know, so that a misspelt one can be cleared. */
export function namesIn(schema, value) {
  return [...new Set([...Object.keys(schema.properties), ...Object.keys(isMapping(value) ? value : {})])];
}

function schemaOf(parent, path, name) {
  const schema = Object.hasOwn(parent.properties, name) ? parent.properties[name] : {};
  const isOfMethod = name === "parameters" && path.at(-1) === "method";
  const own = isOfMethod && opening.methodParameters[valueAt([...path, "name"])];
  return own ? { ...own, description: schema.description } : schema;
}

function hasFields(schema) {
  return Boolean(schema.properties ?? schema.items?.properties);
}

function isDrawable(schema, value) {
  if (!hasFields(schema)) return false;
  return (
    value === undefined || (schema.items ? Array.isArray(value) && value.every(isMapping) : isMapping(value))
  );
}

/** As little as gives the form its shape. */
function initial(schema) {
  if (schema.items?.properties) return [initial(schema.items)];
  if (!schema.properties) return schema.enum?.[0] ?? "";
  const required = (schema.required ?? []).filter((name) => hasFields(schema.properties[name]));
  const names = [...required, schema.variants?.[0], schema.properties.axes && "axes"];
  return Object.fromEntries(names.filter(Boolean).map((name) => [name, initial(schema.properties[name])]));
}

/** Like the last one, since the next data set or group mostly differs in little. */
function nextItem(schema, items) {
  const last = items.at(-1);
  if (typeof last?.name !== "string") return initial(schema);
  const stem = last.name.replace(/-\d+$/, "");
  let number = 2;
  while (items.some((item) => item.name === `${stem}-${number}`)) number += 1;
  return { ...structuredClone(last), name: `${stem}-${number}` };
}

function gist({ name, ...rest }) {
  return toText(rest, "object");
}
