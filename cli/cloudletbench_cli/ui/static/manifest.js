// Step 3: the manifest that the forms make.

import { api, opening } from "./api.js";
import { actionButton, h, heading, outcomeLine, put } from "./dom.js";
import { change, draft, indexOfKind, valueAt, verdict, verdicts } from "./draft.js";
import { findingList } from "./findings.js";

export function manifestStep(signal) {
  const findings = h("div");
  const text = h("pre.manifest", { tabindex: 0, role: "region", "aria-label": "The manifest" });
  const commands = h("div");
  const files = h("div");
  const outcome = outcomeLine();
  const name = `${valueAt([indexOfKind("Experiment"), "metadata", "name"]) ?? "manifest"}.yaml`;

  const copy = actionButton("button", "Copy", outcome, async () => {
    await navigator.clipboard.writeText(verdict.manifest);
    put(outcome, "Copied.");
  });
  const download = actionButton("button", "Download", outcome, () => {
    const href = URL.createObjectURL(new Blob([verdict.manifest], { type: "application/yaml" }));
    h("a", { href, download: name }).click();
    URL.revokeObjectURL(href);
  });
  const save = actionButton("button", "Save in the folder", outcome, async () => {
    const { file } = await api("save", draft);
    change({ edited: false });
    put(outcome, `Saved as ${file}.`);
  });

  const update = () => {
    put(findings, findingList(verdict.mistakes, "bad"), findingList(verdict.notes, "open"));
    put(text, verdict.manifest.split(/(?<=\n)/).map(coloured));
    put(
      commands,
      verdict.current && verdict.commands.length > 0
        ? [
            h("pre", { "aria-label": "Commands" }, verdict.commands.join("\n")),
            h("p.hint", {}, `Run them in ${opening.folder}.`),
          ]
        : h("p.hint", {}, "No file holds this manifest yet. Save it in the folder, and its commands appear here."),
    );
    put(
      files,
      verdict.files.length > 0 &&
        h(
          "div.callout.open",
          {},
          "To run it elsewhere, bring these along. A relative path starts at the manifest.",
          h(
            "ul",
            { "aria-label": "Files to bring along" },
            verdict.files.map((file) => h("li", {}, h("code", {}, file))),
          ),
        ),
    );
    for (const button of [copy, download, save]) button.ariaDisabled = String(!verdict.current);
  };
  for (const event of ["stale", "judged"]) verdicts.addEventListener(event, update, { signal });
  update();
  return [
    heading(
      "Manifest",
      "The whole experiment, for the command line or kubectl. A run from this page uses nothing else.",
    ),
    findings,
    h(
      "div.beside",
      {},
      h("section.card", {}, text),
      h(
        "div.cards",
        {},
        h(
          "section.card",
          {},
          h("h2", {}, "Keep it"),
          h("p.actions", {}, copy, download, save),
          outcome,
          files,
          h("p.hint", {}, "Saving replaces no file. If the name is taken, this one gets a number."),
        ),
        h("section.card", {}, h("h2", {}, "The same from a terminal"), commands),
      ),
    ),
    h("div.footer", {}, h("span"), h("a.button.primary", { href: "#run" }, "Next: Run")),
  ];
}

function coloured(line) {
  const [, indent, key, rest] = line.match(/^([ -]*)([\w./-]+:(?=\s))?(.*)$/s);
  return [indent, key && h("span.key", {}, key), rest];
}
