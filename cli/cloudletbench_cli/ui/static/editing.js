// Steps 1 and 2, which are forms.

import { api, opening } from "./api.js";
import { badge, counted, h, heading, put, suggest } from "./dom.js";
import { change, draft, hasConversations, indexOfKind, setValue, valueAt, verdict, verdicts } from "./draft.js";
import { goToFirstMistake, showFindings } from "./findings.js";
import { Form } from "./form.js";
import { previews } from "./preview.js";
import { frameSender } from "./send-frame.js";
import { FOLDED, sections, sweepPaths } from "./sections.js";

export function buildStep(signal) {
  const lead = hasConversations()
    ? "What is asked, and who asks it"
    : indexOfKind("UserPopulation") < 0
      ? "The data that a model learns from, and how its surroundings then change"
      : "What the cameras see, and who holds them";
  return [
    heading("Build", `${lead}. Started from ${draft.origin}.`),
    h("div.beside", {}, cards("build", signal), previews(signal)),
    footer(signal, "#settings", "Next: Settings"),
  ];
}

export function settingsStep(signal) {
  return [
    heading("Settings", "What runs, what counts as good enough, and what to vary."),
    cards("settings", signal),
    footer(signal, "#manifest", "Next: Manifest"),
  ];
}

function cards(step, signal) {
  const container = h(step === "build" ? "div.cards" : "div.beside");
  const form = new Form((...ids) => {
    draw();
    showFindings();
    ids
      .map((id) => document.getElementById(id))
      .find(Boolean)
      ?.focus();
  });
  const sender = frameSender(() => draft);
  verdicts.addEventListener("stale", sender.forget, { signal });
  const card = (section, index) => {
    const { title, rank, isService } = section;
    const id = `section-${index}`;
    const content = [form.card(section, id), isService && canSendFrame() && sender];
    const element =
      rank === FOLDED
        ? form.fold("details.card", id, title, content)
        : h("section.card", { "aria-labelledby": id }, h("h2", { id }, title), content);
    element.dataset.section = index;
    return element;
  };
  const draw = () => {
    const all = sections().flatMap((section, index) => (section.step === step ? [card(section, index)] : []));
    const half = Math.floor(all.filter((element) => element.matches("section")).length / 2);
    if (step === "build") put(container, all, servingSwitch(form));
    else
      put(
        container,
        [all.slice(0, half), all.slice(half)].map((some) => h("div.cards", {}, some)),
      );
  };
  draw();
  verdicts.addEventListener("judged", showFindings, { signal });
  suggest("sweep-paths", sweepPaths());
  suggest("models", ["smallCnn", "resnet18", "timm/resnet50", "transformers/facebook/detr-resnet-50"]);
  const prefix = draft.folder === "." ? "" : `${draft.folder}/`;
  api("contents").then(
    ({ paths }) =>
      suggest(
        "local-paths",
        paths.filter((path) => path.startsWith(prefix)).map((path) => path.slice(prefix.length)),
      ),
    () => {},
  );
  return container;
}

function canSendFrame() {
  const { command, endpoint } = valueAt([indexOfKind("Experiment"), "spec", "backend"]) ?? {};
  const hasFrames = ({ kind, spec }) => kind !== "TraceSet" || spec?.recording || spec?.rendered;
  return (command ?? endpoint) !== undefined && draft.documents.every(hasFrames);
}

/** Domains are met on the device, unless there are users to stream them. */
function servingSwitch(form) {
  const experiment = indexOfKind("Experiment");
  // The device takes the Experiment's own TraceSet, and no group's.
  const traceSets = draft.documents.filter(({ kind }) => kind === "TraceSet");
  const hasDomains = traceSets.length > 0 && traceSets.every(({ spec }) => spec?.domains);
  if (!hasDomains || valueAt([experiment, "spec", "traceSet"]) === undefined) return false;
  const isServed = indexOfKind("UserPopulation") >= 0;
  const onchange = () => {
    let { documents } = draft;
    if (isServed) {
      form.putAside.set("population", documents[indexOfKind("UserPopulation")]);
      documents = documents.filter(({ kind }) => kind !== "UserPopulation");
    } else {
      const served = opening.scenarios.find(({ name }) => name === "served").draft.documents;
      const fresh = structuredClone(served.find(({ kind }) => kind === "UserPopulation"));
      fresh.metadata.name = valueAt([experiment, "metadata", "name"]);
      documents = documents.toSpliced(experiment, 0, form.putAside.get("population") ?? fresh);
    }
    change({ documents });
    setValue(
      [indexOfKind("Experiment"), "spec", "population"],
      valueAt([indexOfKind("UserPopulation"), "metadata", "name"]),
    );
    form.redraw("serving");
  };
  return h(
    "div.card",
    {},
    h(
      "label.check",
      {},
      h("input", { id: "serving", type: "checkbox", checked: isServed, onchange }),
      "Users stream the domains to a backend",
    ),
    h(
      "p.hint",
      {},
      "The model then adapts as it serves, so accuracy and latency are measured together. Otherwise it adapts on the device.",
    ),
  );
}

function footer(signal, next, label) {
  const status = h("span", { role: "status" });
  let shown;
  const update = () => {
    const mistakes = verdict.mistakes.length;
    const text = !verdict.current ? "Checking…" : mistakes ? counted(mistakes, "mistake") : "No mistakes";
    if (text === shown) return;
    shown = text;
    const link = h("button.link", { type: "button", onclick: goToFirstMistake }, "Go to the first");
    put(
      status,
      verdict.current ? [badge(text, mistakes ? "bad" : "good"), " ", mistakes > 0 && link] : badge(text),
    );
  };
  for (const event of ["stale", "judged"]) verdicts.addEventListener(event, update, { signal });
  update();
  return h(
    "div.footer",
    {},
    status,
    h(
      "span.actions",
      {},
      next === "#manifest" && h("a", { href: "#run" }, "Skip to Run"),
      h("a.button.primary", { href: next }, label),
    ),
  );
}
