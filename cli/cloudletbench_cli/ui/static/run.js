// Step 4: start a run, watch it, cancel it.

import { api } from "./api.js";
import { blocks } from "./blocks.js";
import { chartsOf } from "./chart.js";
import { actionButton, badge, h, heading, outcomeLine, put } from "./dom.js";
import { change, draft, verdict, verdicts } from "./draft.js";
import { findingList } from "./findings.js";
import { reportButton } from "./report.js";
import { resumeButton, stoppedRuns } from "./resume.js";
import { current, setRun, isRunning, runs } from "./run-state.js";

const MOST_JUDGED = 12;

export function runStep(signal) {
  return [
    heading("Run"),
    draft.documents.length > 0 && starter(signal),
    watching(signal),
    stoppedRuns(signal, () => current.run?.folder),
  ];
}

function starter(signal) {
  const outcome = outcomeLine();
  const findings = h("div");
  const estimate = h("p.estimate", { role: "status" });
  let past = [];
  const cluster = h("span.hint", {}, "Through kubectl");
  const nameCluster = () =>
    api("cluster").then(
      ({ context, namespace }) => put(cluster, `Context ${context}, namespace ${namespace}`),
      (error) => put(cluster, error.message),
    );
  const place = (where, label, hint) => {
    const onchange = () => {
      change({ where });
      if (where === "cluster") nameCluster();
    };
    return h(
      "label.place",
      {},
      h("input", { type: "radio", name: "where", checked: draft.where === where, onchange }),
      h("span", {}, h("strong", {}, label), hint),
    );
  };
  if (draft.where === "cluster") nameCluster();
  const start = actionButton("button.primary", "Start", outcome, async () => {
    const run = await api("run", draft);
    change({ edited: false, results: run.folder });
    setRun(run);
  });
  const update = () => {
    start.ariaDisabled = String(isRunning() || (verdict.current && verdict.mistakes.length > 0));
    put(start, verdict.experiment ? `Start ${verdict.experiment}` : "Start");
  };
  const judged = () => {
    put(findings, findingList(verdict.mistakes, "bad"));
    const last = past.find(
      ({ name, phase, endedAt }) => name === verdict.experiment && phase === "Complete" && endedAt,
    );
    put(
      estimate,
      !verdict.current
        ? h("span.busy", {}, "Checking the settings…")
        : verdict.duration && `It takes ${verdict.duration}.`,
      verdict.current && last && ` The last experiment of this name took ${timeOf(last)}.`,
    );
    update();
  };
  for (const event of ["stale", "judged"]) verdicts.addEventListener(event, judged, { signal });
  api("results").then(
    (found) => judged((past = found)),
    () => {},
  );
  runs.addEventListener("heard", update, { signal });
  judged();
  return h(
    "section.card",
    { "aria-label": "Start a run" },
    h(
      "div.starter",
      {},
      h(
        "div.actions",
        { role: "radiogroup", "aria-label": "Where" },
        place("local", "This machine", h("span.hint", {}, "As processes")),
        place("cluster", "The cluster", cluster),
      ),
      start,
    ),
    estimate,
    findings,
    outcome,
  );
}

function timeOf({ startedAt, endedAt }) {
  const seconds = (new Date(endedAt) - new Date(startedAt)) / 1000;
  return seconds < 120 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`;
}

/** An element that is drawn again only when its data change, so that focus and selections stay. */
function part(name, attributes, draw) {
  const element = h(name, attributes);
  let shown;
  element.update = (data) => {
    const hasChanged = shown !== (shown = JSON.stringify(data));
    if (hasChanged) put(element, draw(data));
    return hasChanged;
  };
  return element;
}

function watching(signal) {
  const outcome = outcomeLine();
  const cancel = actionButton("button.danger", "Cancel the run", outcome, async () =>
    setRun(await api("cancel", {})),
  );
  const edits = h("div");
  const resume = resumeButton(
    "button",
    () => ({ folder: current.run.folder, name: current.run.experiment }),
    edits,
    outcome,
  );
  const title = part("h2", { role: "status", tabindex: -1 }, ([experiment, where, text, tone]) => [
    `${experiment}, ${where === "local" ? "on this machine" : "on the cluster"} `,
    badge(text, tone),
  ]);
  const counters = part("dl.counters", {}, (entries) =>
    entries.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
  const summary = part("div", {}, (folder) => folder && findingsOf(folder));
  const charts = part("div", {}, liveCharts);
  const judged = part("div", {}, judgedRuns);
  const log = part(
    "pre.log",
    { tabindex: 0, role: "log", "aria-live": "off", "aria-label": "The command's output" },
    (lines) => lines.join("\n"),
  );
  const output = h("details.card", { open: true }, h("summary", {}, "The command's output"), log);
  const failure = part("div", {}, (lines) => lines && h("pre.callout.bad", {}, lines));
  const whole = h(
    "div.cards",
    {},
    h(
      "section.card",
      { "aria-label": "This run" },
      h("div.starter", {}, title, cancel, resume),
      outcome,
      edits,
      failure,
      counters,
      summary,
    ),
    charts,
    judged,
    output,
  );

  const update = () => {
    const { run } = current;
    whole.hidden = !run;
    if (!run) return;
    if (isRunning()) put(edits);
    title.update([run.experiment, run.where, ...stageOf(run)]);
    for (const [button, isOffered] of [
      [cancel, isRunning()],
      [resume, run.canResume],
    ]) {
      if (!isOffered && document.activeElement === button) title.focus();
      button.hidden = !isOffered;
    }
    const { run: label, counters: told } = run.live;
    counters.update(
      isRunning() ? Object.entries({ ...(label && { Run: label.replace("Run ", "") }), ...told }) : [],
    );
    if (summary.update(run.results)) output.open = !run.results;
    failure.update(!isRunning() && !run.results && run.log.join("\n").match(/^error: .*/ms)?.[0]);
    charts.update([run.live.charts, isRunning()]);
    judged.update(run.live.judged);
    const isAtEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
    log.update([`$ ${run.command.join(" ")}`, ...run.log]);
    if (isAtEnd) log.scrollTop = log.scrollHeight;
  };
  runs.addEventListener("heard", update, { signal });
  update();
  return whole;
}

function stageOf({ stage, exitStatus, wasCancelled }) {
  if (stage !== "ended") return [stage, "busy"];
  const byStatus = { 0: ["finished", "plain"], 3: ["objective missed", "bad"], 4: ["not valid", "bad"] };
  return byStatus[exitStatus] ?? (wasCancelled ? ["cancelled", "open"] : ["failed", "bad"]);
}

function findingsOf(folder) {
  const text = h("div");
  const outcome = outcomeLine();
  const report = h("div");
  api("summary", { folder }).then(
    (found) => put(text, blocks(found)),
    (error) => put(text, h("p.mistake", {}, error.message)),
  );
  const open = reportButton("button.primary", "Open the report", () => [folder], report, outcome);
  return [text, h("p.actions", {}, open, h("span.hint", {}, `The results are in ${folder}.`)), outcome, report];
}

function liveCharts([charts, isWaiting]) {
  if (!charts.length)
    return (
      isWaiting &&
      h("p.card.hint.busy", {}, "The charts appear with the first samples, about ten seconds into a run.")
    );
  return [
    chartsOf(charts.toSorted((a, b) => (b.style === "bars") - (a.style === "bars"))),
    h(
      "p.hint",
      {},
      "These are raw samples, for watching. Take figures from the summary and the report, which check that the measurement is valid.",
    ),
  ];
}

function judgedRuns(all) {
  const item = ({ run, outcome, problems }) =>
    h(
      "li",
      {},
      badge(outcome, outcome === "valid" ? "good" : "bad"),
      ` ${run}`,
      problems.map((problem) => h("p.hint", {}, problem)),
    );
  const earlier = all.slice(0, -MOST_JUDGED);
  const doubted = earlier.filter(({ outcome }) => outcome !== "valid").length;
  return (
    all.length > 0 &&
    h(
      "section.card",
      {},
      h("h2", {}, "Runs so far"),
      earlier.length > 0 &&
        h("p.hint", {}, `Of ${earlier.length} earlier ones, ${doubted} gave no valid measurement.`),
      h("ul.judged", {}, all.slice(-MOST_JUDGED).map(item)),
    )
  );
}
