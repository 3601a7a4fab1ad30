// The scenario for an HTTP service of the user's own, as `init own-service --service` writes it.

import { api } from "./api.js";
import { h, outcomeLine, prose, put, suggest } from "./dom.js";
import { labelled } from "./fields.js";
import { frameSender } from "./send-frame.js";

/** Kept while other steps are shown. */
const asked = { service: "", video: "", path: "", formField: "" };

export function ownService(begin) {
  const outcome = outcomeLine();
  const tell = (error) => put(outcome, prose(error.message)).classList.add("bad");
  const input = (name, placeholder, more) =>
    h("input", {
      id: `own-${name}`,
      type: "text",
      value: asked[name],
      placeholder,
      spellcheck: "false",
      autocomplete: "off",
      oninput: ({ target }) => (asked[name] = target.value.trim()),
      ...more,
    });
  const video = input("video", "like clip.mov", { list: "videos" });
  api("contents").then(
    ({ paths }) => suggest("videos", paths),
    () => {},
  );

  let copying;
  const picker = h("input", {
    type: "file",
    accept: "video/*,.trace",
    hidden: true,
    "aria-label": "Video to copy",
  });
  const choose = h("button", { type: "button", onclick: () => picker.click() }, "Choose…");
  picker.addEventListener("change", () => {
    const [file] = picker.files;
    if (!file) return;
    put(outcome);
    choose.ariaBusy = "true";
    copying = api(`upload?name=${encodeURIComponent(file.name)}`, file)
      .then((copy) => (video.value = asked.video = copy.file), tell)
      .finally(() => (choose.ariaBusy = "false"));
  });

  const draftOf = async () => {
    put(outcome);
    await copying;
    return form.reportValidity() && api("own-service", asked);
  };
  const onsubmit = (event) => {
    event.preventDefault();
    draftOf().then((draft) => draft && begin("your own service", draft), tell);
  };
  const sender = frameSender(draftOf, h("button.primary", { type: "submit" }, "Build the capacity search"));
  const form = h(
    "form.card",
    { onsubmit, oninput: sender.forget, "aria-label": "Your own HTTP service" },
    h(
      "div.fields.pair",
      {},
      labelled(
        "Command or address",
        input("service", "like python service.py", { required: true, pattern: ".*\\S.*" }),
        "A command that starts it on the port in `$PORT`, or where it runs already, like `http://localhost:8000/detect`.",
      ),
      h(
        "div.with-button",
        {},
        labelled(
          "Video",
          video,
          "What the cameras see. Ten seconds are enough, and more take longer. One that you choose is copied to this folder. Empty: a synthetic LEGO task.",
        ),
        choose,
        picker,
      ),
    ),
    h(
      "div.fields.pair",
      {},
      labelled("Path", input("path", "like /detect"), "Where frames are posted, unless the address says so."),
      labelled(
        "Form field",
        input("formField", "like file"),
        "If it expects an uploaded file. Empty: the JPEG is the request's body.",
      ),
    ),
    outcome,
    sender,
  );
  return h(
    "section.gallery",
    {},
    h("h2", {}, "Your own HTTP service"),
    h("p.hint", {}, "How many cameras can post their frames to it before its answers come too late?"),
    form,
  );
}
