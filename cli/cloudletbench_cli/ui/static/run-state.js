// The server's run, which outlasts a reload.

import { api } from "./api.js";

const POLL_MS = 1000;

export const current = { run: await api("run") };
export const runs = new EventTarget();

export const isRunning = () => Boolean(current.run) && current.run.stage !== "ended";

export function setRun(run) {
  const wasRunning = isRunning();
  current.run = run;
  runs.dispatchEvent(new Event("heard"));
  if (wasRunning && !isRunning()) runs.dispatchEvent(new Event("ended"));
}

async function poll() {
  const known = current.run;
  // An answer that was overtaken by a start or a cancel is out of date.
  if (!document.hidden)
    await api("run").then(
      (run) => current.run === known && setRun(run),
      () => {},
    );
  setTimeout(poll, POLL_MS);
}
setTimeout(poll, POLL_MS);
