// Draws a card's form: the decisions that it asks for, and under "More" the rest of its schema.

import { opening } from "./api.js";
import { h, prose, put } from "./dom.js";
import { setValue, valueAt } from "./draft.js";
import { field, findingSlot, idOf, labelled, select } from "./fields.js";
import { choiceFor, optionFor, spelt, wordsFor } from "./labels.js";
import { isMapping, toText } from "./typed.js";

/** Within a list's item or a group, these come first even when they are not set. */
const PROMINENT = `look images classes corruption severity weight model link preset delay loss rate
  criterion ratio quantisation.mode sampler trials axes multipart.field against protocol`.split(/\s+/);
/** What a backend of that kind cannot have. */
const CLASHES = { app: ["protocol", "metrics", "tap"], endpoint: ["tap"] };
/** Two ways to give the objective's bound. The later one holds. */
const RIVALS = { __proto__: null, profile: "flawless", flawless: "profile" };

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

  /** A decision is a field's path from the card's object, or with "?" the choice among an object's kinds. */
  card({ schema, path, names, decisions }, id) {
    const asked = decisions.flatMap((decision) => resolved(decision, schema, path, names) ?? []);
    this.decided = new Set(asked.map((one) => idOf(one.path) + (one.kinds ? "-variant" : "")));
    // They have no switch, since a decision within them is always offered.
    this.around = new Set(asked.flatMap((one) => one.around.map(idOf)));
    const slotted = new Set();
    const front = asked.map((one) => [
      one.around
        .filter((outer) => !slotted.has(idOf(outer)) && slotted.add(idOf(outer)))
        .map((outer) => findingSlot(outer)),
      this.#decision(one),
    ]);
    const rest = this.fields(schema, path, names, true);
    const given = names.flatMap((name) => this.#given([...path, name])).join(", ");
    const summary = ["More", given && h("span.gist", {}, ` ${given}`)];
    const more = rest.childElementCount > 0 && this.fold("details.more", `${id}-more`, summary, rest);
    return [findingSlot(path, id), asked.length ? h("div.fields", {}, front, more) : rest];
  }

  #decision({ schema, path, kinds, parent }) {
    if (kinds) return this.#variantChoice(schema, path, kinds);
    const name = path.at(-1);
    const isChosen = parent.variants?.includes(name) && this.decided.has(`${idOf(path.slice(0, -1))}-variant`);
    if (isChosen) return this.#variant(schema, path);
    return this.#member(schema, path, parent.required?.includes(name));
  }

  /** What is set under "More", so that no setting is out of sight. */
  #given(path) {
    const [id, value] = [idOf(path), valueAt(path)];
    if (value === undefined || this.decided.has(id)) return [];
    if (this.around.has(id)) return Object.keys(value).flatMap((name) => this.#given([...path, name]));
    const isBareKind = this.decided.has(`${idOf(path.slice(0, -1))}-variant`) && toText(value, {}) === "{}";
    return isBareKind ? [] : [`${path.at(-1)}: ${toText(value, {})}`];
  }

  /** An object without a switch goes with its last field, unless it is the kind that was chosen. */
  #setter(path) {
    const { around, decided } = this;
    return (value, at = path) => {
      setValue(at, value);
      const rival = value !== undefined && at.at(-2) === "objective" && RIVALS[at.at(-1)];
      if (rival) {
        setValue(at.with(-1, rival), undefined);
        const control = document.getElementById(idOf(at.with(-1, rival)));
        if (control) control.value = "";
      }
      for (let outer = at.slice(0, -1); around.has(idOf(outer)); outer = outer.slice(0, -1)) {
        const isKind = decided.has(`${idOf(outer.slice(0, -1))}-variant`) && isVariant(outer);
        if (isKind || outer.at(-1) === "backend" || Object.keys(valueAt(outer) ?? {}).length) break;
        setValue(outer, undefined);
      }
    };
  }

  /** `names` are those of the object's fields to draw. Unless it is `flat`, the rarer ones are folded. */
  fields(schema, path, names = namesIn(schema, valueAt(path)), flat = this.around.has(idOf(path))) {
    const value = valueAt(path) ?? {};
    const variants = (schema.variants ?? []).filter((name) => names.includes(name));
    const chosen = variants.find((name) => name in value);
    const unchosen = variants
      .filter((name) => name !== chosen)
      .flatMap((name) => [name, ...needing(schema, name)]);
    const isLeft = (name) => !this.decided.has(idOf([...path, name]));
    const others = names.filter(
      (name) => name !== chosen && isLeft(name) && (name in value || !unchosen.includes(name)),
    );
    const isRequired = (name) =>
      schema.required?.includes(name) || schema.needs?.some((pair) => pair[0] === chosen && pair[1] === name);

    const key = `${idOf(path)}-${names[0]}`;
    if (!this.inFront.has(key)) this.inFront.set(key, Object.keys(value));
    const rank = (name) => PROMINENT.findIndex((one) => one === name || one === `${path.at(-1)}.${name}`);
    // `instead` is a field with which neither a name nor a variant is needed.
    const shown = [...this.inFront.get(key), ...(schema.instead ? ["name", schema.instead] : [])];
    const isInFront = (name) => flat || isRequired(name) || rank(name) >= 0 || shown.includes(name);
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
      variants.length > 0 &&
        !this.decided.has(`${idOf(path)}-variant`) &&
        this.#variantChoice(schema, path, variants),
      chosen && isLeft(chosen) && this.#variant(schema.properties[chosen], [...path, chosen]),
      rest.filter((name) => !isGroup(name)).map(draw),
      rest.filter(isGroup).map(draw),
      behind.length > 0 &&
        this.fold(
          "details.more",
          `${key}-more`,
          `More: ${behind.map(spelt).join(", ")}`,
          h("div.fields", {}, behind.map(draw)),
        ),
    );
  }

  #member(schema, path, isRequired) {
    const value = valueAt(path);
    if (!isDrawable(schema, value)) return this.#plain(schema, path, isRequired && schema.enum ? "" : undefined);
    const id = idOf(path);
    const { label, hint } = wordsFor(path, schema);
    if (this.around.has(id)) {
      const rest = this.fields(schema, path);
      return rest.childElementCount > 0 && h("fieldset.group.on", {}, h("legend", {}, spelt(path.at(-1))), rest);
    }
    const set = this.#setter(path);
    const toggle = () => {
      if (value !== undefined) this.putAside.set(id, value);
      set(value === undefined ? (this.putAside.get(id) ?? initial(schema)) : undefined);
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
        h("span.hint", {}, prose(hint)),
      ),
      findingSlot(path),
      isOn && (schema.items ? this.#list(schema, path) : this.fields(schema, path)),
    );
  }

  /** Also for a value of the wrong shape, which can then be seen and cleared. */
  #plain(schema, path, blank) {
    const shown = hasFields(schema) ? { description: schema.description } : schema;
    return field(shown, path, { set: this.#setter(path), redraw: () => this.redraw(idOf(path)), blank });
  }

  #variantChoice(schema, path, variants) {
    const id = `${idOf(path)}-variant`;
    const chosen = variants.find((name) => name in (valueAt(path) ?? {}));
    const set = this.#setter(path);
    const clashing = (variant) => (schema.properties.tap && CLASHES[variant]) || [];
    const choose = (variant) => {
      for (const name of [...(chosen ? [chosen, ...needing(schema, chosen)] : []), ...clashing(variant)]) {
        if (valueAt([...path, name]) === undefined) continue;
        this.putAside.set(idOf([...path, name]), valueAt([...path, name]));
        set(undefined, [...path, name]);
      }
      const allowed = clashing(chosen).filter((name) => !clashing(variant).includes(name));
      for (const name of variant ? [variant, ...needing(schema, variant), ...allowed] : []) {
        const fresh = name === variant ? initial(schema.properties[name]) : undefined;
        const value = valueAt([...path, name]) ?? this.putAside.get(idOf([...path, name])) ?? fresh;
        if (value !== undefined) setValue([...path, name], value);
      }
      this.redraw(id);
    };
    const { label, none } = choiceFor(path);
    const options = variants.map((name) => [optionFor(path, name) ?? spelt(name), name]);
    const stands = schema.instead ?? (schema.properties.pools && "pools");
    if (stands ? valueAt([...path, stands]) : schema.optional || !chosen) options.push([none, undefined]);
    const described = chosen && schema.properties[chosen];
    const isPlain = this.decided.has(id) && path.at(-1) !== "model";
    const hint = !isPlain && described?.properties && described.description;
    const element = labelled(label, select(id, options, chosen, choose), hint || undefined);
    element.classList.toggle("wide", path.at(-1) === "model");
    return element;
  }

  #variant(schema, path) {
    if (!isDrawable(schema, valueAt(path))) return this.#plain(schema, path, "");
    if (schema.items) return this.#member(schema, path, true);
    const rest = this.fields(schema, path);
    const slot = !this.around.has(idOf(path)) && findingSlot(path);
    return (slot || rest.childElementCount > 0) && h("div.variant", {}, slot, rest);
  }

  #list(schema, path) {
    const items = valueAt(path) ?? [];
    const id = idOf(path);
    const noun = spelt(path.at(-1))
      .toLowerCase()
      .replace(/^axes$/, "setting")
      .replace(/s$/, "");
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
          isNamed && tool("down", "↓", `Move ${name} down`, moveTo(index + 1, "down"), index === items.length - 1),
          tool("remove", "×", `Remove ${name}`, () => rewrite(items.toSpliced(index, 1))),
        ),
      );
    });
    const added = `${id}.${items.length}-item`;
    const add = () => rewrite([...items, nextItem(schema.items, items)], added, true);
    return [
      h("ol.items", {}, rows),
      h(
        "button.small",
        { id: `${id}-add`, type: "button", onclick: add },
        `Add ${noun === "among" ? "data set" : noun}`,
      ),
    ];
  }

  fold(name, id, summary, content) {
    const details = h(name, { open: this.opened.get(id)?.open }, h("summary", { id }, summary), content);
    // The element is kept, since its toggle event may come only after the next drawing.
    this.opened.set(id, details);
    return details;
  }
}

/** Null where the card does not hold it, or where something around it has the wrong shape. */
function resolved(decision, schema, path, names) {
  const isChoice = decision.endsWith("?");
  const keys = decision.replace("?", "").split(".").filter(Boolean);
  if (keys.length && !names.includes(keys[0])) return null;
  const around = keys
    .slice(0, isChoice ? undefined : -1)
    .map((_, index) => [...path, ...keys.slice(0, index + 1)]);
  if (!around.every((outer) => isMapping(valueAt(outer) ?? {}))) return null;
  const parent = keys.slice(0, -1).reduce((outer, key) => outer.properties[key], schema);
  const own = keys.length ? parent.properties[keys.at(-1)] : schema;
  const kinds = isChoice && own.variants.filter((name) => keys.length || names.includes(name));
  return { schema: own, path: [...path, ...keys], parent, around, kinds };
}

function isVariant(path) {
  const top = opening.schemas[valueAt([path[0], "kind"])];
  return path
    .slice(1, -1)
    .reduce((outer, key) => outer.properties[key], top)
    .variants?.includes(path.at(-1));
}

function needing(schema, variant) {
  return (schema.needs ?? []).filter((pair) => pair[1] === variant).map(([name]) => name);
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
  return value === undefined || (schema.items ? Array.isArray(value) && value.every(isMapping) : isMapping(value));
}

/** As little as gives the form its shape. */
function initial(schema) {
  if (schema.items?.properties) return [initial(schema.items)];
  if (!schema.properties) return schema.enum?.[0] ?? "";
  const required = (schema.required ?? []).filter((name) => hasFields(schema.properties[name]));
  const kind = (schema.instead || !schema.optional) && schema.variants?.[0];
  const names = [...required, kind, schema.properties.axes && "axes"];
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
  return toText(rest, { type: "object" });
}
