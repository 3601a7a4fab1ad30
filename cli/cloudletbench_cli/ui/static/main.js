// Shows the step that the address names.

import { opening } from "./api.js";
import { badge, h, put } from "./dom.js";
import { check, draft, verdicts } from "./draft.js";
import { buildStep, settingsStep } from "./editing.js";
import { mistakesIn, showFindings } from "./findings.js";
import { manifestStep } from "./manifest.js";
import { resultsStep } from "./results.js";
import { current, isRunning, runs } from "./run-state.js";
import { runStep } from "./run.js";
import { scenariosStep } from "./scenarios.js";

const STEPS = {
  scenarios: { title: "Scenarios", draw: scenariosStep },
  build: { title: "Build", draw: buildStep, needsDraft: true },
  settings: { title: "Settings", draw: settingsStep, needsDraft: true },
  manifest: { title: "Manifest", draw: manifestStep, needsDraft: true },
  run: { title: "Run", draw: runStep, needsDraft: true },
  results: { title: "Results", draw: resultsStep },
};

const marks = Object.fromEntries(Object.keys(STEPS).map((name) => [name, h("span")]));
const links = Object.entries(STEPS).map(([name, { title }], number) =>
  h(
    "a",
    { href: `#${name}` },
    number > 0 && h("span.ordinal", { "aria-hidden": "true" }, number),
    title,
    marks[name],
  ),
);
let leaving = new AbortController();

function show() {
  let name = location.hash.slice(1);
  const canShow =
    Object.hasOwn(STEPS, name) &&
    (!STEPS[name].needsDraft || draft.documents.length || (name === "run" && current.run));
  if (!canShow) history.replaceState(null, "", `#${(name = "scenarios")}`);
  leaving.abort();
  leaving = new AbortController();
  put(document.querySelector("main"), STEPS[name].draw(leaving.signal));
  document.title = `${STEPS[name].title} · cloudletbench`;
  for (const link of links) link.ariaCurrent = link.hash === `#${name}` ? "step" : null;
  showFindings();
  mark();
  scrollTo(0, 0);
  document.querySelector("h1").focus();
}

function mark() {
  for (const step of ["build", "settings"]) {
    const { length } = mistakesIn(step);
    put(marks[step], length > 0 && badge([length, h("span.unseen", {}, " to mend")], "bad"));
  }
  put(marks.run, isRunning() && h("span.busy", {}, h("span.unseen", {}, " (running)")));
}

put(document.querySelector("nav"), links);
put(document.getElementById("folder"), opening.folder).title = opening.folder;
addEventListener("hashchange", show);
verdicts.addEventListener("judged", mark);
runs.addEventListener("heard", mark);
show();
check();
