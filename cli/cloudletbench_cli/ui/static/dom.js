// Builds elements. Text only ever becomes text nodes.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

/** Replaces the element's children. False, null and undefined are left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** The name may carry classes, as in "p.hint". */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = fill(document.createElement(tag), attributes, children);
  element.classList.add(...classes);
  return element;
}

/** Offers the values in each input whose `list` is that id. */
export function suggest(id, values) {
  const list = document.getElementById(id) ?? document.body.appendChild(h("datalist", { id }));
  put(
    list,
    values.map((value) => h("option", { value })),
  );
}

/** Messages and descriptions put code between backticks. */
export function prose(text = "") {
  return text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

export function heading(title, lead) {
  return [h("h1", { tabindex: -1 }, title), lead && h("p.lead", {}, lead)];
}

export function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function badge(text, tone = "plain") {
  return h(`span.badge.${tone}`, {}, text);
}

/** A place for a failure or a confirmation, beside the control that led to it. */
export function outcomeLine() {
  return h("p.outcome", { role: "status" });
}

/** While `work` goes on, the button keeps the focus and ignores presses. */
export function actionButton(name, label, outcome, work) {
  const button = h(name, { type: "button" }, label);
  button.addEventListener("click", async () => {
    if (button.ariaBusy === "true" || button.ariaDisabled === "true") return;
    button.ariaBusy = "true";
    put(outcome).classList.remove("bad");
    try {
      await work();
    } catch (error) {
      put(outcome, prose(error.message)).classList.add("bad");
    } finally {
      button.ariaBusy = "false";
    }
  });
  return button;
}
