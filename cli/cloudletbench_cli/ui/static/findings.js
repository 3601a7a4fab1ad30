// Shows what `validate` found: beside each field, and as a list that leads to the fields.

import { h, prose, put } from "./dom.js";
import { draft, verdict } from "./draft.js";
import { sectionOf, sections } from "./sections.js";

const pathOf = (finding) => [finding.document, ...finding.field];

export function mistakesIn(step) {
  const all = sections();
  return verdict.mistakes.filter((mistake) => sectionOf(pathOf(mistake), all)?.step === step);
}

/** The slot of the field itself or, where that is not drawn, of the nearest one around it. */
function slotOf(finding, all) {
  const path = pathOf(finding);
  const card = document.querySelector(`[data-section="${all.indexOf(sectionOf(path, all))}"]`);
  const slots = [...(card?.querySelectorAll(".findings") ?? [])];
  for (let length = path.length; length > 0; length -= 1) {
    const slot = slots.find(({ dataset }) => dataset.path === JSON.stringify(path.slice(0, length)));
    if (slot) return slot;
  }
  return slots[0];
}

export function showFindings() {
  const all = sections();
  for (const slot of document.querySelectorAll(".findings")) put(slot);
  for (const control of document.querySelectorAll("[aria-invalid]")) control.removeAttribute("aria-invalid");
  for (const [kind, findings] of [
    ["mistake", verdict.mistakes],
    ["note", verdict.notes],
  ]) {
    for (const finding of findings) {
      const slot = slotOf(finding, all);
      slot?.append(h(`p.${kind}`, {}, prose(finding.message)));
      if (!slot || kind === "note") continue;
      if (slot.parentElement.matches(".field")) slot.previousElementSibling.ariaInvalid = "true";
      for (let fold = slot; (fold = fold.parentElement.closest("details"));) fold.open = true;
    }
  }
}

function goTo(finding) {
  const all = sections();
  const focus = () => {
    const slot = slotOf(finding, all);
    // A slot of a whole object may stand just before its first field.
    const around = slot?.parentElement.matches(".field") ? slot.parentElement : slot?.nextElementSibling;
    (
      around?.querySelector("input, select, button") ?? slot?.parentElement.querySelector("input, select")
    )?.focus();
    slot?.scrollIntoView({ block: "center" });
  };
  const step = `#${sectionOf(pathOf(finding), all)?.step ?? "manifest"}`;
  if (location.hash === step) return focus();
  addEventListener("hashchange", focus, { once: true });
  location.hash = step;
}

export function goToFirstMistake() {
  goTo(verdict.mistakes[0]);
}

export function findingList(findings, kind) {
  const place = ({ document, field }) => {
    const keys = field.map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`)).join("");
    return `${draft.documents[document]?.kind ?? ""} ${keys.slice(1)}`.trim();
  };
  const item = (finding) =>
    h(
      "li",
      {},
      h("button.link", { type: "button", onclick: () => goTo(finding) }, place(finding)),
      " ",
      prose(finding.message),
    );
  return findings.length > 0 && h(`ul.callout.${kind}`, {}, findings.map(item));
}
