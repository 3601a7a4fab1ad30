// The cards of the forms: which part of the draft each holds, and which decisions it asks for.

import { opening } from "./api.js";
import { draft, hasConversations, indexOfKind, valueAt } from "./draft.js";
import { namesIn } from "./form.js";
import { isMapping } from "./typed.js";

/** The rank of sections that few need. */
export const FOLDED = 9;

const OF_THE_SOURCE = ["sources", "sourceClasses", "sourceDataset"];
const OF_TARGETS = ["targets", "pairs", "digest"];
const OF_THE_METHOD = [
  "method",
  "search",
  "protocol",
  "state",
  "batchSize",
  "batching",
  "falseRejection",
  "rejectBelow",
];
const OF_USERS = ["objective", "duration", "capacity", "shaping", "emulator", "accuracy"];
const PLACES = ["path", "url", "claim", "digest"];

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

/** `decisions` are what the card asks for (see Form.card). False ones do not apply to this draft. */
function section(step, rank, title, path, decisions, wanted = () => true) {
  const top = opening.schemas[valueAt([path[0], "kind"])];
  const schema = path.slice(1).reduce((parent, key) => parent.properties[key], top);
  const isOneOfSeveral = draft.documents.filter(({ kind }) => kind === valueAt([path[0], "kind"])).length > 1;
  const whose = isOneOfSeveral ? ` (${valueAt([path[0], "metadata", "name"])})` : "";
  return {
    step,
    rank,
    title: title + whose,
    schema,
    path,
    decisions: decisions.flat(Infinity).filter(Boolean),
    names: namesIn(schema, valueAt(path)).filter(wanted),
  };
}

const among = (names) => (name) => names.includes(name);
const besides = (names) => (name) => !names.includes(name);
/** Tells whether a field below the path is set. */
const below = (path) => (field) => valueAt([...path, ...field.split(".")]) !== undefined;
const specOf = (kind) => [indexOfKind(kind), "spec"];

function everyUserIs(kind) {
  const { model, groups } = valueAt(specOf("UserPopulation")) ?? {};
  return (Array.isArray(groups) ? groups : [{}]).every((group) => (group?.model ?? model)?.[kind]);
}

function ofTraceSet(index) {
  const naming = section("settings", FOLDED, "The TraceSet's name", [index, "metadata"], []);
  const [spec, domains] = [
    [index, "spec"],
    [index, "spec", "domains"],
  ];
  if (!isMapping(valueAt(domains))) {
    const has = below(spec);
    const lengths = ["turns", "questionTokens", "replyTokens"].map((name) => `conversations.synthetic.${name}`);
    const decisions = [
      "?",
      has("rendered") && !has("rendered.states") && "rendered.task",
      has("recording") && ["recording?", ...PLACES.map((place) => `recording.${place}`).filter(has)],
      has("recording") && !has("recording.digest") && !everyUserIs("stream") && "recording.stepEnds",
      has("conversations") && ["conversations?", ...PLACES.map((place) => `conversations.${place}`).filter(has)],
      has("conversations.synthetic") && lengths,
      has("recording.url") && "recording.sha256",
      has("conversations.url") && "conversations.sha256",
    ];
    const title = has("conversations") ? "What do people ask?" : "What do the cameras see?";
    return [section("build", 1, title, spec, decisions, besides(["domains"])), naming];
  }
  // Pairs and a digest bring their own source.
  const hasSource = ["targets", ...OF_THE_SOURCE].some(below(domains));
  const ofTask = besides([...OF_THE_SOURCE, ...OF_TARGETS]);
  return [
    section("build", 1, "What does the model do?", domains, ["task", "shift", "period"], ofTask),
    section(
      "build",
      1,
      "What does it learn from first?",
      domains,
      ["sources"],
      among(hasSource ? OF_THE_SOURCE : []),
    ),
    section(
      "build",
      1,
      "Which domains does it then meet?",
      domains,
      ["?", OF_TARGETS.filter(below(domains))],
      among(OF_TARGETS),
    ),
    naming,
  ];
}

function ofPopulation(index) {
  const spec = [index, "spec"];
  const has = below(spec);
  const isSearched = below(specOf("Experiment"))("capacity");
  const users = [
    !isSearched && "users",
    (has("model") || !has("groups")) && "model?",
    has("model.stream") && [
      "camera.resolution",
      (has("sampling.periodic") || !has("sampling")) && "sampling.periodic.interval",
    ],
    has("model.conversation") && ["model.conversation.wordsPerMinute", "model.conversation.thinkTime"],
    has("groups") && "groups",
  ];
  const groups = valueAt([...spec, "groups"]);
  // A link that reaches nobody would be refused.
  const isLinkShared = has("link") || !(Array.isArray(groups) && groups.every((group) => group?.link));
  const link = ["link.preset", "link.delay", "link.rate", "link.loss"];
  return [
    section("build", 2, "Who are the users?", spec, users, besides(isLinkShared ? ["link"] : [])),
    section("build", 3, "Which network are they on?", spec, link, among(isLinkShared ? ["link"] : [])),
    section("settings", FOLDED, "The UserPopulation's name", [index, "metadata"], []),
  ];
}

function ofBackend(backend) {
  const has = below(backend);
  const isOwn = ["command", "endpoint", "template"].some(has);
  return [
    "?",
    ["app", "command", "endpoint", "template"].filter(has),
    has("template") && "port",
    isOwn && "protocol?",
    has("protocol.http") && ["protocol.http.path", !has("protocol.http.template") && "protocol.http.multipart"],
    has("protocol.openai") && ["protocol.openai.model", "protocol.openai.extraBody"],
    has("protocol.websocket") && "protocol.websocket.path",
    ["protocol.grpc", "protocol.custom", "footprint", "pools"].filter(has),
    !has("endpoint") && !has("pools") && "replicas",
  ];
}

function ofObjective(spec) {
  const has = below(spec);
  const isOwn = ["command", "endpoint", "template"].some((kind) => has(`backend.${kind}`));
  return [
    hasConversations()
      ? ["objective.firstToken", "objective.betweenTokens"]
      : ["objective.flawless", !everyUserIs("stream") && "objective.profile"],
    "objective.percentile",
    (has("accuracy") || valueAt([...spec, "backend", "app"]) === "vision") && "objective.minAccuracy",
    (isOwn || has("accuracy")) && "accuracy",
  ];
}

function ofExperiment(index) {
  const spec = [index, "spec"];
  const backend = [...spec, "backend"];
  const vision = [...backend, "vision"];
  const isVision = valueAt([...backend, "app"]) === "vision";
  const hasUsers = below(spec)("population");
  const ofSpec = (wanted) => (name) => wanted(name) && (hasUsers || !OF_USERS.includes(name) || below(spec)(name));
  const hasDocument = (kind, field) =>
    draft.documents.some((one) => one.kind === kind && one.metadata?.name === valueAt([...spec, field]));
  // References follow a renaming by themselves, and the last two are for an Experiment that runs.
  const settled = [
    hasDocument("TraceSet", "traceSet") && "traceSet",
    (!hasUsers || hasDocument("UserPopulation", "population")) && "population",
    ...["suspend", "cancel"].filter((name) => !valueAt([...spec, name])),
  ];
  const judging = ["objective", "accuracy"];
  const model = ["model", "compression.pruning", "compression.quantisation"];
  const method = [
    below(vision)("method.import") ? "method.import" : "method.name",
    !hasUsers && "protocol",
    "search",
  ];
  const ofRest = besides(isVision ? ["vision"] : []);
  const plan = ["capacity", "sweep", "duration", "repetitions"];
  return [
    isVision && section("settings", 1, "Which model?", vision, model, besides(OF_THE_METHOD)),
    isVision && section("settings", 2, "How does it adapt?", vision, method, among(OF_THE_METHOD)),
    hasUsers || !isVision
      ? {
          ...section("settings", 4, "What answers the users?", backend, ofBackend(backend), ofRest),
          isService: true,
        }
      : section("settings", 4, "On which device?", backend, ["nodeSelector"], ofRest),
    section("settings", 5, "What is good enough?", spec, ofObjective(spec), ofSpec(among(judging))),
    section(
      "settings",
      6,
      "What do you want to find out?",
      spec,
      plan,
      ofSpec(besides(["backend", ...settled, ...judging])),
    ),
    section("settings", 8, "What is it called?", [index, "metadata"], ["name"]),
  ].filter(Boolean);
}

/** The section that comes nearest to showing the path, if any does. */
export function sectionOf(path, all = sections()) {
  const nearness = (one) => {
    const shared = one.path.findIndex((key, index) => key !== path[index]);
    return shared < 0 ? one.path.length + (one.names.includes(path[one.path.length]) ? 0.5 : 0) : shared - 0.5;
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
