// Where a draft starts: a ready scenario, or a manifest in the folder.

import { api, opening } from "./api.js";
import { actionButton, badge, h, heading, outcomeLine, prose, put } from "./dom.js";
import { draft, startFrom } from "./draft.js";

const specOf = ({ draft: { documents } }, kind) => documents.find((document) => document.kind === kind)?.spec;

const GROUPS = [
  [
    "People and a backend",
    "How many people can this site serve, over this network, before the application feels slow?",
    (scenario) => !specOf(scenario, "TraceSet").domains,
  ],
  [
    "EdgeVisionBench's four scenarios",
    "A node selector picks the board on a cluster. Here, each runs on the CPU, with synthetic images.",
    (scenario) => specOf(scenario, "Experiment").backend.nodeSelector,
  ],
  [
    "Models in evolving domains",
    "How well does a model keep up as its surroundings change, and at what cost?",
    () => true,
  ],
];

export function scenariosStep() {
  const byDemoFirst = opening.scenarios.toSorted((a, b) => (b.name === "demo") - (a.name === "demo"));
  const group = ([title, lead], index) => {
    const members = byDemoFirst.filter((scenario) => GROUPS.findIndex((one) => one[2](scenario)) === index);
    return h(
      "section.gallery",
      {},
      h("h2", {}, title),
      h("p.hint", {}, lead),
      h("ul", {}, members.map(tile)),
    );
  };
  return [
    heading("Start from a scenario", "Every setting can be changed in the steps that follow."),
    ownManifests(),
    GROUPS.map(group),
  ];
}

function begin(origin, start) {
  if (draft.edited && !confirm(`Drop your changes to ${draft.origin}? They have not been saved.`)) return;
  startFrom(origin, start);
  location.hash = "#build";
}

function tile(scenario) {
  const { backend, capacity, sweep } = specOf(scenario, "Experiment");
  const users = specOf(scenario, "UserPopulation");
  const marks = [
    specOf(scenario, "TraceSet").domains?.task ?? backend.app,
    ...Object.values(backend.nodeSelector ?? {}),
    users && backend.app === "vision" && "served",
    capacity && "capacity search",
    sweep && "sweep",
  ];
  return h(
    "li.card",
    {},
    h(
      "h3",
      {},
      h(
        "button.link",
        { type: "button", onclick: () => begin(scenario.name, scenario.draft) },
        scenario.name,
      ),
    ),
    h("p", {}, prose(scenario.description)),
    h(
      "p.facts",
      {},
      marks.map((mark) => mark && badge(mark)),
    ),
  );
}

function ownManifests() {
  const section = h("section.gallery");
  const outcome = outcomeLine();
  const opener = (file) =>
    actionButton("button.small", file, outcome, async () => begin(file, await api("open", { file })));
  api("contents").then(
    ({ manifests }) =>
      manifests.length > 0 &&
      put(section, h("h2", {}, "In this folder"), h("p.actions", {}, manifests.map(opener)), outcome),
    () => {},
  );
  return section;
}
