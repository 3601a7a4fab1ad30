// What `trace inspect` tells of each TraceSet, with pictures.

import { api } from "./api.js";
import { badge, counted, h, prose, put } from "./dom.js";
import { draft, verdict, verdicts } from "./draft.js";
import { current, runs } from "./run-state.js";

const MOST_CHIPS = 30;
const READING = "Reading it. The first time can take a while.";
const latest = new Map();

export function previews(signal) {
  const traceSets = draft.documents.filter(({ kind }) => kind === "TraceSet");
  return h(
    "div.cards",
    {},
    !traceSets.length && h("p.card.hint", {}, "This manifest has no TraceSet, so there is nothing to preview."),
    traceSets.map((traceSet, place) => {
      const title = traceSets.length > 1 ? `Preview: ${traceSet.metadata?.name ?? ""}` : "Preview";
      return panel(traceSet, place, title, signal);
    }),
  );
}

function panel(traceSet, place, title, signal) {
  const status = h("div", { role: "status" });
  const content = h("div.previewed");
  let loading;
  const wanted = () => JSON.stringify([draft.folder, traceSet.spec]);
  const show = (message) => {
    put(status, message);
    content.classList.toggle("stale", Boolean(message));
  };

  async function load() {
    loading?.request.abort();
    const { key, request } = (loading = { key: wanted(), request: new AbortController() });
    show(h("p.hint.busy", {}, READING));
    try {
      const preview = await api(
        "preview",
        { ...draft, documents: [traceSet] },
        AbortSignal.any([signal, request.signal]),
      );
      latest.set(place, { key, preview });
      put(content, drawn(preview));
      show();
    } catch (error) {
      if (!request.signal.aborted) show(h("p.mistake", {}, prose(error.message)));
    }
  }

  function update() {
    if (loading?.key === wanted()) return;
    if (!verdict.current)
      return latest.get(place)?.key === wanted() ? show() : show(h("p.hint.busy", {}, READING));
    loading?.request.abort();
    loading = undefined;
    const offer = (reason) =>
      show(h("p.hint", {}, reason, " ", h("button.small", { type: "button", onclick: load }, "Show the preview")));
    const mistake = verdict.mistakes.find(({ document }) => draft.documents[document] === traceSet);
    if (latest.get(place)?.key === wanted()) show();
    else if (mistake)
      show([h("p.hint", {}, "There is nothing to show yet:"), h("p.note", {}, prose(mistake.message))]);
    else if (/"claim":/.test(wanted()))
      show(h("p.hint", {}, "Its data is on a cluster's volume, which cannot be read from here."));
    else if (/"(url|zoo)":/.test(wanted())) offer("This may download its data.");
    else if (current.run?.where === "local" && current.run.stage !== "ended")
      offer("This takes CPU from the run that is going on.");
    else load();
  }

  if (latest.get(place)?.key === wanted()) put(content, drawn(latest.get(place).preview));
  for (const event of ["stale", "judged"]) verdicts.addEventListener(event, update, { signal });
  runs.addEventListener("ended", update, { signal });
  update();
  return h("section.card", { "aria-label": title }, h("h2", {}, title), status, content);
}

function drawn(preview) {
  if (preview.description.conversations) return conversations(preview);
  return preview.description.domains ? domains(preview) : steps(preview);
}

function facts(description, ...texts) {
  return h(
    "p.facts",
    {},
    texts.map((text) => text && badge(text)),
    description.synthetic && badge("synthetic", "open"),
  );
}

function moment({ source, caption }) {
  return h("figure", {}, h("img", { src: source, alt: `The camera at ${caption}` }), h("figcaption", {}, caption));
}

function steps({ description, rows, uncut }) {
  const { fps, width, height, frames, mistakes } = description;
  const all = [...description.byStep, ...description.byBranch.flatMap((branch) => branch.steps)];
  const step = ([{ source, caption }], index) =>
    h(
      "figure",
      {},
      h("img", { src: source, alt: `The end of ${caption.toLowerCase()}` }),
      h(
        "figcaption",
        {},
        h("strong", {}, caption),
        ` ${(all[index].frames / fps).toFixed(1)} s, ${counted(all[index].frames, "frame")}`,
      ),
    );
  return [
    facts(
      description,
      !uncut && counted(description.byStep.length, "step"),
      `${(frames / fps).toFixed(1)} s`,
      `${fps} frames a second`,
      `${width}×${height}`,
      mistakes > 0 && counted(mistakes, "mistake"),
    ),
    uncut ? h("div.samples", {}, rows[0].map(moment)) : h("div.steps", {}, rows.map(step)),
    all.length > rows.length && h("p.hint", {}, `These are the first ${rows.length} of ${all.length}.`),
  ];
}

function conversations({ description, rows: [camera] }) {
  const { count, notes } = description.conversations;
  const said = (role, text) => text !== null && [h("dt", {}, role), h("dd", {}, text)];
  const turn = ({ question, reply, replyTokens }) => [
    said("user", question),
    said("assistant", replyTokens ? `[${counted(replyTokens, "token")}]` : reply),
  ];
  const conversation = ({ turns, system, firstTurns }, index) =>
    h(
      "article.domain",
      {},
      h("h3", {}, `Conversation ${index + 1} `, h("span.hint", {}, counted(turns, "turn"))),
      h("dl", {}, said("system", description.systemPrompt), said("system", system), firstTurns.map(turn)),
    );
  const shown = description.firstConversations;
  return [
    facts(description, ...Object.entries(description.facts).map(([name, fact]) => `${name}: ${fact}`)),
    notes.map((note) => h("p.hint", {}, note)),
    camera.length > 0 && h("div.samples", {}, camera.map(moment)),
    shown.map(conversation),
    shown.length < count && h("p.hint", {}, `These are the first ${shown.length}.`),
  ];
}

function domains({ description, rows, legend }) {
  const { task, shift, width, height, ownSizes, clipFrames, sources } = description.domains;
  const noun = clipFrames ? "clip" : "image";
  const size = ownSizes ? "each image at its own size" : `${width}×${height}`;
  const chips = (role, names) =>
    names.length > 0 && [
      h("dt", {}, role),
      h(
        "dd",
        {},
        names
          .slice(0, MOST_CHIPS)
          .map((name) => h(`span.chip.${role}`, {}, swatch(legend[role === "unknown" ? role : name]), name)),
        names.length > MOST_CHIPS && ` and ${names.length - MOST_CHIPS} more`,
      ),
    ];
  const row = (title, detail, pictures, classes) =>
    h(
      "article.domain",
      { "aria-label": title },
      h("h3", {}, title, " ", h("span.hint", {}, detail)),
      h(
        "div.samples",
        {},
        pictures.map(({ source, caption }) =>
          h(
            "figure",
            {},
            h("img", { src: source, alt: `A sample of ${title}` }),
            caption && h("figcaption", {}, caption),
          ),
        ),
      ),
      h("dl", {}, classes),
    );
  const domain = (one, index) => {
    const effect = one.corruption ? `${one.corruption} at severity ${one.severity}; ` : "";
    const sizes = `${counted(one.adaptImages, noun)} to adapt on, ${one.testImages.toLocaleString("en")} to score`;
    const classes = ["shared", "missing", "unknown"].map((role) => chips(role, one[role]));
    return row(`${index + 1}. ${one.name}`, effect + sizes, rows[index + 1], classes);
  };
  const shown = description.byDomain.slice(0, rows.length - 1);
  return [
    facts(description, task, shift, counted(description.byDomain.length, "domain"), size),
    row(
      `Source: ${sources.join(", ") || "a pretrained model"}`,
      sources.length ? `${counted(description.trainImages, noun)} to train on` : "It needs no images of its own.",
      rows[0],
      chips("classes", description.classes),
    ),
    shown.map(domain),
    shown.length < description.byDomain.length && h("p.hint", {}, `These are the first ${shown.length}.`),
  ];
}

function swatch(colour) {
  if (!Array.isArray(colour)) return false;
  const element = h("span.swatch");
  element.style.background = `rgb(${colour})`;
  return element;
}
