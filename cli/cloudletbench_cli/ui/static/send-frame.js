// A button that sends one frame to a draft's backend, as `trace send` does, and shows the reply.

import { api } from "./api.js";
import { actionButton, badge, h, outcomeLine, put } from "./dom.js";

/** `draftOf` is called when the button is pressed, and may be asynchronous. Without a draft, nothing is sent. */
export function frameSender(draftOf, ...beside) {
  const outcome = outcomeLine();
  const shown = h("div", { role: "status", "aria-label": "The reply" });
  const send = actionButton("button", "Send one frame", outcome, async () => {
    put(shown);
    const draft = await draftOf();
    if (!draft) return;
    put(shown, h("p.hint", {}, "Reading the video and reaching the service. The first time can take a minute."));
    const sent = await api("send", draft).finally(() => put(shown));
    put(shown, drawn(sent));
  });
  const element = h("div", {}, h("p.actions", {}, send, beside), outcome, shown);
  /** The reply was to other settings. */
  element.forget = () => [shown, outcome].forEach((part) => put(part));
  return element;
}

function drawn({ jpeg, width, height, sizeBytes, answered, roundTripMs, reply }) {
  const frame = `a JPEG of ${width}×${height}, ${Math.round(sizeBytes / 1000)} kB`;
  const told = answered
    ? [badge("Answered", "good"), ` The service answered ${frame}, in ${Math.round(roundTripMs)} ms.`]
    : [badge("Refused", "bad"), ` The service refused ${frame}. Check the path, and whether it expects a form.`];
  return h(
    "div.sent",
    {},
    h("img", { src: `data:image/jpeg;base64,${jpeg}`, alt: "The frame that was sent" }),
    h("div", {}, h("p", {}, told), h("pre", {}, reply || "(an empty reply)")),
  );
}
