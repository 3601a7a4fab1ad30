// Step 5: past results, here and on the cluster.

import { api } from "./api.js";
import { blocks } from "./blocks.js";
import { actionButton, badge, h, heading, outcomeLine, put } from "./dom.js";
import { labelled } from "./fields.js";
import { reportButton } from "./report.js";
import { isStopped, resumeButton } from "./resume.js";
import { runs } from "./run-state.js";

const when = (time) =>
  time ? new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }) : "";

export function resultsStep(signal) {
  const list = h("div", {}, h("p.hint.busy", {}, "Looking…"));
  const shown = h("div");
  const outcome = outcomeLine();
  const edits = h("div");
  const comparer = comparing(shown);
  let here = [];

  async function refresh() {
    here = await api("results");
    const report = (result) => [
      isStopped(result) && resumeButton("button.small", () => result, edits, outcome),
      reportButton("button.small", "Report", () => [result.folder], shown, outcome),
    ];
    put(list, here.length ? table(here, report) : h("p.hint", {}, "There are no results in this folder yet."));
    comparer.offer(here);
  }
  const refreshAside = () => refresh().catch((error) => put(list, h("p.mistake", {}, error.message)));
  runs.addEventListener("ended", refreshAside, { signal });
  refreshAside();

  /** The local copy of what a cluster keeps. One that was taken before the end is fetched anew. */
  async function copyOf({ name, uid }) {
    const copy = here.find((result) => result.uid === uid && result.phase !== "Running");
    if (copy) return copy.folder;
    const { folder } = await api("cluster/download", { name, uid });
    await refresh();
    return folder;
  }

  return [
    heading(
      "Results",
      "Three separate answers: did it finish, is the measurement valid, and was the objective met?",
    ),
    h(
      "div.cards",
      {},
      h("section.card", { "aria-label": "In this folder" }, h("h2", {}, "In this folder"), list, outcome, edits),
      onCluster(copyOf, shown),
      comparer.element,
      shown,
    ),
  ];
}

function onCluster(copyOf, shown) {
  const list = h("div", {}, h("p.hint", {}, "The page asks the cluster only when you do."));
  const outcome = outcomeLine();
  const load = actionButton("button", "List the cluster's results", outcome, async () => {
    const [{ context, namespace }, { items }] = await Promise.all([api("cluster"), api("cluster/results")]);
    const report = (stored) =>
      reportButton("button.small", "Download and open", async () => [await copyOf(stored)], shown, outcome);
    const place = `Context ${context}, namespace ${namespace}`;
    put(
      list,
      h(
        "p.hint",
        {},
        items.length ? `${place}. What you download can be compared below.` : `${place}: there are none.`,
      ),
      items.length > 0 && table(items.toReversed(), report),
    );
  });
  return h(
    "section.card",
    { "aria-label": "On the cluster" },
    h("div.starter", {}, h("h2", {}, "On the cluster"), load),
    list,
    outcome,
  );
}

function table(results, buttonOf) {
  const answer = (value) =>
    value === null ? badge("undecided", "open") : badge(value ? "yes" : "no", value ? "good" : "bad");
  const row = (result) => {
    const { name, folder, uid, startedAt, phase, reason, headline, marks = [] } = result;
    const finished = { Complete: answer(true), Running: badge("not ended", "open") }[phase] ?? answer(false);
    const buttons = [phase !== "Unreadable" && buttonOf(result)].flat().filter(Boolean);
    for (const button of buttons) button.ariaLabel = `${button.textContent}: ${folder ?? name}`;
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, name, h("small", {}, folder ?? uid), h("small", {}, when(startedAt))),
      h(
        "td",
        {},
        headline?.sentence ?? reason,
        marks.length > 0 &&
          h(
            "p.facts",
            {},
            marks.map((mark) => badge(mark, "open")),
          ),
      ),
      h("td", {}, finished, phase === "Failed" && h("small", {}, reason)),
      h("td", {}, headline ? [answer(headline.valid), h("small", {}, headline.problem?.reason)] : "–"),
      h("td", {}, headline?.points && headline.users !== 0 ? answer(headline.objectiveMet) : "–"),
      h("td.number", {}, buttons),
    );
  };
  const headings = ["Experiment", "Finding", "Finished", "Valid", "Objective met", ""];
  return h(
    "div.scroll",
    {},
    h(
      "table.results",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          headings.map((text) => h(text ? "th" : "td", {}, text)),
        ),
      ),
      h("tbody", {}, results.map(row)),
    ),
  );
}

function comparing(shown) {
  const [baseline, candidate] = ["baseline", "candidate"].map((id) => h("select", { id }));
  const tolerance = h("input", { id: "tolerance", type: "text", value: "10%" });
  const mixed = h("input", { type: "checkbox" });
  const outcome = outcomeLine();
  const compare = actionButton("button.primary", "Compare", outcome, async () => {
    const pair = { baseline: baseline.value, candidate: candidate.value };
    put(shown);
    const found = await api("compare", {
      ...pair,
      tolerance: tolerance.value.trim(),
      allowMixedShaping: mixed.checked,
    });
    const title = h("h2", { tabindex: -1 }, `${pair.candidate} against ${pair.baseline}`);
    put(shown, h("section.card", { "aria-label": "Comparison" }, title, blocks(found)));
    title.focus();
  });
  const element = h(
    "section.card",
    { hidden: true },
    h("h2", {}, "Compare two"),
    h(
      "div.fields.pair",
      {},
      labelled("Baseline", baseline),
      labelled("Candidate", candidate),
      labelled("Tolerance", tolerance, "How much worse a figure may get."),
    ),
    h(
      "p.actions",
      {},
      compare,
      reportButton("button", "One report of both", () => [baseline.value, candidate.value], shown, outcome),
      h("label.check", {}, mixed, "Allow mixed shaping"),
    ),
    outcome,
  );
  const offer = (results) => {
    const folders = results.filter(({ phase }) => phase !== "Unreadable").map(({ folder }) => folder);
    element.hidden = folders.length < 2;
    for (const [control, first] of [
      [baseline, folders[1]],
      [candidate, folders[0]],
    ]) {
      const chosen = folders.includes(control.value) && element.dataset.offered ? control.value : first;
      put(
        control,
        folders.map((value) => h("option", { value, selected: value === chosen }, value)),
      );
    }
    if (!element.hidden) element.dataset.offered = "yes";
  };
  return { element, offer };
}
