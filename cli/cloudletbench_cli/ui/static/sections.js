// Which part of the draft each step shows, under which title.

import { opening } from "./api.js";
import { draft, valueAt } from "./draft.js";
import { namesIn } from "./form.js";
import { isMapping } from "./typed.js";

/** The rank of sections that few need. */
export const FOLDED = 9;

const OF_THE_SOURCE = ["sources", "sourceClasses", "sourceDataset"];
const OF_TARGETS = ["targets", "pairs", "digest"];
const OF_THE_METHOD = ["method", "search", "protocol", "state", "batchSize", "batching", "falseRejection", "rejectBelow"];
const OF_USERS = ["objective", "duration", "capacity", "shaping", "emulator"];
const OF_THE_SWEEP = ["sweep", "capacity", "repetitions"];

/** Each has a step, a title, and the schema, path and names of its fields. Together they cover every spec. */
export function sections() {
  const byKind = { TraceSet: ofTraceSet, UserPopulation: ofPopulation, Experiment: ofExperiment };
  const all = draft.documents.flatMap(({ kind }, index) =>
    Object.hasOwn(byKind, kind) ? byKind[kind](index) : [],
  );
  return all
    .filter(({ path, names }) => names.length && isMapping(valueAt(path) ?? {}))
    .sort((a, b) => a.rank - b.rank);
}

function section(step, rank, title, path, wanted = () => true) {
  const top = opening.schemas[valueAt([path[0], "kind"])];
  const schema = path.slice(1).reduce((parent, key) => parent.properties[key], top);
  const isOneOfSeveral = draft.documents.filter(({ kind }) => kind === valueAt([path[0], "kind"])).length > 1;
  const whose = isOneOfSeveral ? `: ${valueAt([path[0], "metadata", "name"])}` : "";
  return {
    step,
    rank,
    title: title + whose,
    schema,
    path,
    names: namesIn(schema, valueAt(path)).filter(wanted),
  };
}

const among = (names) => (name) => names.includes(name);
const besides = (names) => (name) => !names.includes(name);

function ofTraceSet(index) {
  const naming = section("settings", FOLDED, "The TraceSet's name", [index, "metadata"]);
  const domains = [index, "spec", "domains"];
  if (!isMapping(valueAt(domains))) {
    return [section("build", 1, "Trace", [index, "spec"], besides(["domains"])), naming];
  }
  const elsewhere = [...OF_THE_SOURCE, ...OF_TARGETS, "period"];
  // Pairs and a digest bring their own source.
  const hasSource = ["targets", ...OF_THE_SOURCE].some((name) => name in valueAt(domains));
  return [
    section("build", 1, "Task, label shift and arrival", domains, besides(elsewhere)),
    section("build", 1, "Source", domains, among(hasSource ? OF_THE_SOURCE : [])),
    section("build", 1, "Data sets to adapt to", domains, among(OF_TARGETS)),
    section("settings", 3, "Period", domains, among(["period"])),
    naming,
  ];
}

function ofPopulation(index) {
  return [
    section("build", 2, "Users and links", [index, "spec"]),
    section("settings", FOLDED, "The UserPopulation's name", [index, "metadata"]),
  ];
}

function ofExperiment(index) {
  const spec = [index, "spec"];
  const backend = [...spec, "backend"];
  const vision = [...backend, "vision"];
  const isVision = valueAt([...backend, "app"]) === "vision";
  const hasUsers = valueAt([...spec, "population"]) !== undefined;
  const applies = (name) => hasUsers || !OF_USERS.includes(name) || valueAt([...spec, name]) !== undefined;
  const ofSpec = (wanted) => (name) => wanted(name) && applies(name);
  const hasDocument = (kind, field) =>
    draft.documents.some((one) => one.kind === kind && one.metadata?.name === valueAt([...spec, field]));
  // References follow a renaming by themselves, and the last two are for an Experiment that runs.
  const settled = [
    hasDocument("TraceSet", "traceSet") && "traceSet",
    (!hasUsers || hasDocument("UserPopulation", "population")) && "population",
    ...["suspend", "cancel"].filter((name) => !valueAt([...spec, name])),
  ];
  const ofObjective = ["objective", "duration"];
  return [
    ...(isVision
      ? [
          section("settings", 1, "Model and compression", vision, besides(OF_THE_METHOD)),
          section("settings", 2, "Method and search", vision, among(OF_THE_METHOD)),
        ]
      : []),
    section("settings", 4, hasUsers ? "Backend" : "Device", backend, besides(isVision ? ["vision"] : [])),
    section("settings", 5, "Objective", spec, ofSpec(among(ofObjective))),
    section("settings", 6, "Sweep and repetitions", spec, ofSpec(among(OF_THE_SWEEP))),
    section(
      "settings",
      7,
      "Runs",
      spec,
      ofSpec(besides(["backend", ...settled, ...ofObjective, ...OF_THE_SWEEP])),
    ),
    section("settings", 8, "Name", [index, "metadata"]),
  ];
}

/** The section that comes nearest to showing the path, if any does. */
export function sectionOf(path, all = sections()) {
  const nearness = (one) => {
    const shared = one.path.findIndex((key, index) => key !== path[index]);
    return shared < 0
      ? one.path.length + (one.names.includes(path[one.path.length]) ? 0.5 : 0)
      : shared - 0.5;
  };
  const inDocument = all.filter((one) => one.path[0] === path[0]);
  return inDocument.reduce((best, one) => (nearness(one) > nearness(best) ? one : best), inDocument[0]);
}

/** The fields that a sweep can vary, to suggest. */
export function sweepPaths() {
  const leaves = (schema, path) =>
    schema.properties
      ? Object.entries(schema.properties).flatMap(([name, inner]) => leaves(inner, `${path}.${name}`))
      : [path];
  const { Experiment, UserPopulation } = opening.schemas;
  return [
    ...leaves(UserPopulation.properties.spec, "population"),
    ...leaves(Experiment.properties.spec.properties.backend, "backend"),
  ];
}
