// The manifest being built, and what the server last said of it. A path is [document's index, ...keys].

import { api, opening } from "./api.js";

const KEY = `cloudletbench draft ${opening.folder}`;
const CHECK_DELAY_MS = 250;

/** `results` is the folder of the run that it last started. */
export const draft = { documents: [], folder: ".", where: "local", origin: "", edited: false, results: null };
Object.assign(draft, JSON.parse(sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY) ?? "{}"));

/** `current` is false from a change until the server has judged it. */
const UNJUDGED = { mistakes: [], notes: [], files: [], commands: [], experiment: null, duration: null };
export const verdict = { current: false, manifest: "", ...UNJUDGED };
export const verdicts = new EventTarget();

export function valueAt(path) {
  return path.reduce((value, key) => value?.[key], draft.documents);
}

export function indexOfKind(kind) {
  return draft.documents.findIndex((document) => document.kind === kind);
}

export function hasConversations() {
  return draft.documents.some(({ kind, spec }) => kind === "TraceSet" && spec?.conversations);
}

export function isSwept([document, top, ...keys]) {
  const prefix = { UserPopulation: ["population"], Experiment: [] }[draft.documents[document].kind];
  const axes = valueAt([indexOfKind("Experiment"), "spec", "sweep", "axes"]);
  const name = prefix && top === "spec" && [...prefix, ...keys].join(".");
  return Boolean(name) && Array.isArray(axes) && axes.some((axis) => axis?.path === name);
}

/** Undefined removes the field. */
export function setValue(path, value) {
  if (path.length === 3 && path[1] === "metadata" && path[2] === "name") renameReferences(path, value);
  const parent = path.slice(0, -1).reduce((object, key) => (object[key] ??= {}), draft.documents);
  if (value === undefined) delete parent[path.at(-1)];
  else parent[path.at(-1)] = value;
  change({ edited: true });
}

/** By document, the Experiments' specs and the groups that named it when its name was last its own. */
const referrers = new WeakMap();

/** While a name is typed, it may be empty or another document's, and then says nothing of who means it. */
function renameReferences(path, name) {
  const renamed = draft.documents[path[0]];
  const field = { TraceSet: "traceSet", UserPopulation: "population" }[renamed.kind];
  if (!field) return;
  const before = valueAt(path);
  const namesakes = draft.documents.filter((one) => one.kind === renamed.kind && one.metadata?.name === before);
  if (before !== undefined && namesakes.length === 1) {
    const all = draft.documents.flatMap(({ kind, spec }) => (kind === "Experiment" ? spec : spec?.groups));
    referrers.set(
      renamed,
      all.filter((one) => one?.[field] === before),
    );
  }
  for (const one of referrers.get(renamed) ?? []) if (one[field] === before) one[field] = name;
}

export function startFrom(origin, { documents, folder }) {
  Object.assign(verdict, UNJUDGED, { manifest: "" });
  change({ documents: structuredClone(documents), folder, origin, edited: false, results: null });
}

let timer;
let isChecking = false;
let version = 0;

export function change(fields) {
  Object.assign(draft, fields);
  // Each tab keeps its own draft, and a new tab starts from the latest, unless that would keep a Secret.
  sessionStorage.setItem(KEY, JSON.stringify(draft));
  if (indexOfKind("Secret") < 0) localStorage.setItem(KEY, JSON.stringify(draft));
  version += 1;
  verdict.current = false;
  verdicts.dispatchEvent(new Event("stale"));
  clearTimeout(timer);
  timer = setTimeout(check, CHECK_DELAY_MS);
}

/** One request at a time, since a large data set takes a while. */
export async function check() {
  if (isChecking || !draft.documents.length) return;
  isChecking = true;
  const asked = version;
  const answer = await api("check", draft).catch((error) => ({
    mistakes: [{ document: 0, field: [], message: error.message }],
  }));
  isChecking = false;
  if (asked !== version) return check();
  Object.assign(verdict, UNJUDGED, answer, { current: true });
  verdicts.dispatchEvent(new Event("judged"));
}
