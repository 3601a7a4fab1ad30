// Where a draft starts: a ready scenario, or a manifest in the folder.

import { api, opening } from "./api.js";
import { actionButton, badge, h, heading, outcomeLine, prose, put } from "./dom.js";
import { draft, startFrom } from "./draft.js";
import { labelled } from "./fields.js";
import { ownService } from "./own-service.js";
import { stoppedRuns } from "./resume.js";

const specOf = ({ draft: { documents } }, kind) => documents.find((document) => document.kind === kind)?.spec;

const GROUPS = [
  [
    "Examples with people and a backend",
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

export function scenariosStep(signal) {
  const byDemoFirst = opening.scenarios.toSorted((a, b) => (b.name === "demo") - (a.name === "demo"));
  const group = ([title, lead], index) => {
    const members = byDemoFirst.filter((scenario) => GROUPS.findIndex((one) => one[2](scenario)) === index);
    return h("section.gallery", {}, h("h2", {}, title), h("p.hint", {}, lead), h("ul", {}, members.map(tile)));
  };
  const [people, ...models] = GROUPS.map(group);
  return [
    heading("Start from a scenario", "Every setting can be changed in the steps that follow."),
    stoppedRuns(signal),
    ownManifests(),
    ownService(begin),
    people,
    assistant(),
    models,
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
    ...(backend.pools ?? []).map(({ app }) => app),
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
      h("button.link", { type: "button", onclick: () => begin(scenario.name, scenario.draft) }, scenario.name),
    ),
    h("p", {}, prose(scenario.description)),
    h(
      "p.facts",
      {},
      marks.map((mark) => mark && badge(mark)),
    ),
  );
}

/** It has no backend of its own, so it begins by asking for one. */
function assistant() {
  const input = (id, placeholder) =>
    h("input", { id, type: "text", placeholder, required: true, pattern: ".*\\S.*", spellcheck: "false" });
  const server = input("assistant-server", "like http://localhost:8000/v1");
  const model = input("assistant-model", "like Qwen/Qwen3-8B");
  const onsubmit = (event) => {
    event.preventDefault();
    const start = structuredClone(opening.assistant);
    const { backend } = specOf({ draft: start }, "Experiment");
    backend.endpoint = server.value.trim();
    backend.protocol.openai.model = model.value.trim();
    begin("assistant", start);
  };
  return h(
    "section.gallery",
    {},
    h("h2", {}, "People and an assistant"),
    h("p.hint", {}, "How many people can talk with your language model before its replies come too slowly?"),
    h(
      "form.card",
      { onsubmit, "aria-label": "Your assistant" },
      h(
        "div.fields.pair",
        {},
        labelled("Server", server, "One that runs already, with OpenAI's API. Its address ends in /v1."),
        labelled("Model", model, "The name under which that server offers it."),
      ),
      h(
        "p.actions",
        {},
        h("button.primary", { type: "submit" }, "Build the experiment"),
        h("span.hint", {}, "Nothing is sent to the server until you start a run."),
      ),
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
