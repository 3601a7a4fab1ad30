// Going on with a local run that stopped, as `run --resume` does.

import { api } from "./api.js";
import { actionButton, h, outcomeLine, put } from "./dom.js";
import { draft, indexOfKind, valueAt } from "./draft.js";
import { current, isRunning, runs, setRun } from "./run-state.js";

const MOST_LISTED = 3;

export const isStopped = ({ canResume, folder }) => canResume && !(isRunning() && current.run.folder === folder);

/** `resultOf` gives its folder and name. If the draft has been edited since it stopped, `place` says so. */
export function resumeButton(name, resultOf, place, outcome) {
  const resume = async (asked) => {
    const { run, edits } = await api("resume", asked);
    put(place, !run && warning(edits, () => resume({ folder: asked.folder }), outcome));
    if (!run) return place.querySelector("button").focus();
    setRun(run);
    location.hash = "#run";
  };
  return actionButton(name, "Resume", outcome, () => {
    const result = resultOf();
    const isItsDraft =
      draft.results === result.folder || valueAt([indexOfKind("Experiment"), "metadata", "name"]) === result.name;
    return resume({ folder: result.folder, draft: isItsDraft ? draft : null });
  });
}

function warning(edits, resume, outcome) {
  return h(
    "div.callout.open",
    { role: "alert" },
    h(
      "p",
      {},
      "Your edits need a new run, which Start begins. The stopped one can go on only with the settings that it began with.",
    ),
    h(
      "ul",
      {},
      edits.map((edit) => h("li", {}, edit)),
    ),
    h("p.actions", {}, actionButton("button", "Resume without the edits", outcome, resume)),
  );
}

/** The newest, whichever server or command began them. `besides` gives a folder that is shown elsewhere. */
export function stoppedRuns(signal, besides = () => null) {
  const section = h("section.gallery");
  const [edits, outcome] = [h("div"), outcomeLine()];
  const row = (result) => {
    const button = resumeButton("button.small", () => result, edits, outcome);
    button.ariaLabel = `Resume: ${result.folder}`;
    return h("p.actions", {}, button, h("strong", {}, result.name), h("span.hint", {}, result.folder));
  };
  let all = [];
  let shown;
  const draw = () => {
    const stopped = isRunning() ? [] : all.filter((one) => isStopped(one) && one.folder !== besides());
    if (shown === (shown = JSON.stringify(stopped))) return;
    const rest = stopped.length > MOST_LISTED && h("p.hint", {}, "Older ones are under Results.");
    put(
      section,
      stopped.length > 0 && [
        h("h2", {}, "Stopped before their end"),
        h("div.card.stopped", {}, stopped.slice(0, MOST_LISTED).map(row), rest, outcome, edits),
      ],
    );
  };
  const load = () =>
    api("results").then(
      (found) => draw((all = found)),
      () => {},
    );
  runs.addEventListener("heard", draw, { signal });
  runs.addEventListener("ended", () => load((all = [])), { signal });
  load();
  return section;
}
