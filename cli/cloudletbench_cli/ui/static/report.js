// Shows a report in a frame, where it can run no script.

import { api } from "./api.js";
import { actionButton, h, put } from "./dom.js";

/** `folders` is called when the button is pressed, and may be asynchronous. */
export function reportButton(name, label, folders, place, outcome) {
  return actionButton(name, label, outcome, async () => {
    const chosen = await folders();
    const { url } = await api("report", { folders: chosen });
    const title = h("h2", { tabindex: -1 }, `Report of ${chosen.join(" and ")}`);
    put(
      place,
      h(
        "section.card.report",
        {},
        h(
          "div.starter",
          {},
          title,
          h("a", { href: url, target: "_blank", rel: "noreferrer" }, "Open in a new tab"),
        ),
        h("iframe", { src: url, sandbox: "", title: "Report" }),
      ),
    );
    title.focus({ preventScroll: true });
    place.scrollIntoView();
  });
}
